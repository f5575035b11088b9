"""MCP over a process's standard input and output."""

import asyncio
import contextlib

from troth.conformance.client.messages import Message, decode, encode, is_response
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
        self._waiting: dict[int, asyncio.Future[JsonObject | None]] = {}
        self._reader = asyncio.create_task(self._read())

    async def prepare(self) -> None:
        """The pipes are always open."""

    async def request(self, message: Message) -> JsonObject:
        if self._reader.done() or self._input.is_closing():
            raise NoReply("the server closed its output")
        self._input.write(message.body + b"\n")
        if message.id is None:
            return {}
        reply: asyncio.Future[JsonObject | None] = asyncio.Future()
        self._waiting[message.id] = reply
        try:
            response = await asyncio.wait_for(reply, self._timeout)
        except TimeoutError:
            raise TimedOut(self._timeout) from None
        finally:
            self._waiting.pop(message.id, None)
        if response is None:
            raise NoReply("the server closed its output")
        return response

    async def abandon(self, message: Message) -> None:
        """There is no connection to drop, so the request is cancelled instead."""
        cancel = encode({"method": "notifications/cancelled", "params": {"requestId": message.id}})
        if not self._input.is_closing():
            self._input.write(message.body + b"\n" + cancel + b"\n")

    async def close(self) -> None:
        self._reader.cancel()
        await asyncio.wait([self._reader])

    async def _read(self) -> None:
        try:
            with contextlib.suppress(ValueError, OSError):
                async for line in self._output:
                    if line.strip():
                        self._receive(line)
        finally:
            for reply in self._waiting.values():
                if not reply.done():
                    reply.set_result(None)

    def _receive(self, line: bytes) -> None:
        message = decode(line)
        if not isinstance(message, dict) or "jsonrpc" not in message:
            # Only the length: a stray log line may hold anyone's data.
            self._stray_lines.append(len(line))
            # Text printed without a line break ends up in front of the next message.
            message = decode(line[line.find(b'{"') :])
        if is_response(message):
            request_id = message.get("id")
            if request_id is None and len(self._waiting) == 1:
                # A parse error cannot name its request.
                [request_id] = self._waiting
            if isinstance(request_id, int) and (reply := self._waiting.pop(request_id, None)) and not reply.done():
                reply.set_result(message)
        elif (
            isinstance(message, dict)
            and message.get("method") == "ping"
            and "id" in message
            and not self._input.is_closing()
        ):
            self._input.write(encode({"id": message["id"], "result": {}}) + b"\n")
