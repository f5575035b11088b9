"""MCP over a process's standard input and output."""

import asyncio
import contextlib
from codecs import BOM_UTF8

from troth.conformance.client.inbox import Inbox
from troth.conformance.client.messages import Message, cancellation_of, decode, unbatched
from troth.conformance.client.process import Process
from troth.conformance.client.target import NoReply, TimedOut
from troth.contract.documents.values import JsonObject


class StdioTransport:
    def __init__(self, process: Process, timeout: float, stray_lines: list[int]) -> None:
        assert process.child.stdin
        assert process.child.stdout
        self._input, self._output = process.child.stdin, process.child.stdout
        self._timeout = timeout
        self._stray_lines = stray_lines
        self._inbox, self._outgoing = Inbox(), list[bytes]()
        self._reader = asyncio.create_task(self._read())

    async def prepare(self) -> None:
        """The pipes are always open."""

    async def request(self, message: Message) -> JsonObject:
        if self._reader.done() or self._input.is_closing():
            raise NoReply("the server closed its output")
        self._write(message.body)
        if message.id is None:
            return {}
        with self._inbox.expecting(message.id) as reply:
            await asyncio.wait([reply], timeout=self._timeout)
        if not reply.done():
            raise TimedOut(self._timeout)
        if (response := reply.result()) is None:
            raise NoReply("the server closed its output")
        return response

    async def abandon(self, message: Message) -> None:
        """There is no connection to drop, so the request is cancelled instead."""
        self._write(message.body, cancellation_of(message))

    async def close(self) -> None:
        self._reader.cancel()
        await asyncio.wait([self._reader])

    def _write(self, *messages: bytes) -> None:
        # Racers leave in one write. Otherwise a busy machine lets the server finish each before the next is sent.
        if messages and not self._outgoing:
            asyncio.get_running_loop().call_soon(self._flush)
        self._outgoing += messages

    def _flush(self) -> None:
        messages, self._outgoing = self._outgoing, []
        if not self._input.is_closing():
            self._input.write(b"\n".join([*messages, b""]))

    async def _read(self) -> None:
        try:
            with contextlib.suppress(ValueError, OSError):
                async for line in self._output:
                    if line.removeprefix(BOM_UTF8).strip():
                        self._receive(line)
        finally:
            self._inbox.end()

    def _receive(self, line: bytes) -> None:
        payload = decode(line)
        if not any("jsonrpc" in each for each in unbatched(payload)):
            # Only the length: a stray log line may hold anyone's data.
            self._stray_lines.append(len(line))
            # Text printed without a line break ends up in front of the next message.
            payload = decode(line[line.find(b'{"') :])
        self._write(*self._inbox.receive(payload))
