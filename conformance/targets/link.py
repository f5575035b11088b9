"""The suite's hold on a target for one run: its connections and, if the suite started it, its process."""

import asyncio
import contextlib
import tempfile
import time
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from troth.conformance.targets.connection import port_of
from troth.conformance.targets.http import ActionTransport, HttpTransport, Refused
from troth.conformance.targets.messages import Message, Transport
from troth.conformance.targets.process import Process
from troth.conformance.targets.session import Session
from troth.conformance.targets.stdio import StdioTransport
from troth.conformance.targets.target import NoReply, Target, Unreachable
from troth.contract.values import JsonObject, compact

_POLL_SECONDS = 0.01


class Link:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.process: Process | None = None
        self.tools: dict[str, JsonObject] = {}
        self.stray_lines: list[int] = []
        self._sessions: list[Session] = []
        self._scratch = tempfile.TemporaryDirectory(prefix="troth-", ignore_cleanup_errors=True)

    @property
    def over_stdio(self) -> bool:
        return self.target.url is None

    async def __aenter__(self) -> Self:
        try:
            if self.target.argv and not self.over_stdio and await self._is_listening():
                raise Unreachable(f"Something already listens at {self.target.label}. Stop it, or use another port.")
            await self.start()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            await self.stop()
        finally:
            if self.process:
                await self.process.kill()
            self._scratch.cleanup()

    async def start(self) -> None:
        if self.target.argv:
            self.process = await Process.start(self.target, Path(self._scratch.name))
        deadline = time.monotonic() + self.target.timeout
        while self.process and not self.over_stdio and not await self._is_listening():
            await self._require_running()
            if time.monotonic() > deadline:
                raise Unreachable(f"The server started, but nothing listened at {self.target.label} in time.")
            await asyncio.sleep(_POLL_SECONDS)
        try:
            self.tools = await (await self.session()).tools()
        except NoReply as error:
            await self._require_running(within=0.5)
            verb = "connect to" if isinstance(error, Refused) else "talk to"
            raise Unreachable(f"Cannot {verb} {self.target.label}: {error}.") from None

    async def stop(self) -> None:
        await self._disconnect()
        if self.process:
            await self.process.stop()

    async def kill(self) -> None:
        assert self.process
        await self.process.kill()
        # Behind a wrapper, the server itself may take a moment longer to let go of its port.
        deadline = time.monotonic() + self.target.timeout
        while not self.over_stdio and await self._is_listening():
            if time.monotonic() > deadline:
                raise Unreachable(f"{self.target.label} outlived its command. Launch a server that stays in front.")
            await asyncio.sleep(_POLL_SECONDS)

    async def restart(self) -> None:
        await self.stop()
        await self.start()

    async def session(self, lane: int = 0) -> Session:
        """Each lane is a connection of its own, except over stdio, where there is only one."""
        while len(self._sessions) <= (lane := 0 if self.over_stdio else lane):
            self._sessions.append(session := Session(self._transport(), self.target))
            await session.open()
        return self._sessions[lane]

    async def call_as_owner(self, tool: str, arguments: JsonObject) -> JsonObject:
        transport = ActionTransport(self.target.for_owner(tool))
        try:
            return await transport.request(Message(None, compact(arguments).encode(errors="backslashreplace")))
        except Refused as error:
            raise Unreachable(f"Cannot connect to the owner's URL: {error}.") from None
        finally:
            await transport.close()

    def unused_lane(self) -> int:
        return len(self._sessions)

    async def is_alive(self) -> bool:
        with contextlib.suppress(NoReply):
            return bool(await (await self.session()).tools())
        return False

    def _transport(self) -> Transport:
        if not self.over_stdio:
            return HttpTransport(self.target)
        assert self.process
        return StdioTransport(self.process, self.target.timeout, self.stray_lines)

    async def _disconnect(self) -> None:
        sessions, self._sessions = self._sessions, []
        await asyncio.gather(*(session.close() for session in sessions))

    async def _require_running(self, within: float = 0.0) -> None:
        if self.process and await self.process.exited(within):
            raise Unreachable(f"The server stopped as it started, with {self.process.last_words()}")

    async def _is_listening(self) -> bool:
        url = urlsplit(self.target.url or "")
        try:
            _, writer = await asyncio.wait_for(asyncio.open_connection(url.hostname, port_of(url)), self.target.timeout)
        except OSError:
            return False
        writer.close()
        return True
