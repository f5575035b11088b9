"""One server of a deployment: its connections and, if the suite started it, its process."""

import asyncio
import contextlib
import time
from pathlib import Path
from urllib.parse import urlsplit

from troth.conformance.client.confinement import ConfinedServer
from troth.conformance.client.connection import port_of
from troth.conformance.client.http import HttpTransport, Refused
from troth.conformance.client.messages import Transport
from troth.conformance.client.process import Process
from troth.conformance.client.session import Session
from troth.conformance.client.stdio import StdioTransport
from troth.conformance.client.target import NoReply, OAuthTarget, Target, TimedOut, Unreachable
from troth.contract.documents.values import JsonObject

_POLL_SECONDS = 0.01
_EXIT_SECONDS = 5


class Replica:
    def __init__(self, target: Target, data: Path, log: Path, label: str = "") -> None:
        self.target, self.label = target, label or target.label
        self.data = data
        """The folder that `{tmp}` stands for when it next starts."""
        self.is_up = False
        self.process: Process | None = None
        self.tools: dict[str, JsonObject] = {}
        self.stray_lines: list[int] = []
        self._sessions: list[Session] = []
        self._log = log

    @property
    def over_stdio(self) -> bool:
        return self.target.url is None

    @property
    def folders(self) -> list[Path]:
        """Those of the run's own in which it may keep its data."""
        if isinstance(self.target, ConfinedServer):
            return [self.data, *self.target.confinement.data_among_packages]
        return [self.data]

    @property
    def lanes(self) -> int:
        return len(self._sessions)

    async def require_free_port(self) -> None:
        if self.target.argv and not self.over_stdio and await self._is_listening():
            raise Unreachable(f"Something already listens at {self.target.label}. Stop it, or use another port.")

    async def start(self) -> None:
        if self.target.argv:
            await self._start_process()
        deadline = time.monotonic() + self.target.timeout
        while self.process and not self.over_stdio and not await self._is_listening():
            await self._require_running()
            if time.monotonic() > deadline:
                raise Unreachable(f"The server started, but nothing listened at {self.target.label} in time.")
            await asyncio.sleep(_POLL_SECONDS)
        if isinstance(self.target, OAuthTarget):
            await self.target.grant.sign_in()
        try:
            self.tools = await (await self.session()).tools()
        except NoReply as error:
            # A server may take its port, find that it cannot start, and be slow to exit.
            await self._require_running(within=0.5 if isinstance(error, TimedOut) else _EXIT_SECONDS)
            verb = "connect to" if isinstance(error, Refused) else "talk to"
            raise Unreachable(f"Cannot {verb} {self.target.label}: {error}.") from None
        self.is_up = True

    async def stop(self) -> None:
        self.is_up = False
        await self._disconnect()
        if self.process:
            await self.process.stop()

    async def kill(self) -> bool:
        """Whether that ended the server. Behind a wrapper, it may take a moment longer than its command."""
        assert self.process
        self.is_up = False
        await self.process.kill()
        deadline = time.monotonic() + self.target.timeout
        while await (self.is_alive() if self.over_stdio else self._is_listening()):
            if time.monotonic() > deadline:
                return False
            await asyncio.sleep(_POLL_SECONDS)
        return True

    async def session(self, lane: int = 0) -> Session:
        """Each lane is a connection of its own, except over stdio, where there is only one."""
        while len(self._sessions) <= (lane := 0 if self.over_stdio else lane):
            beside = self._sessions[0] if self._sessions else None
            self._sessions.append(session := Session(self._transport(), self.target, beside))
            await session.open()
        return self._sessions[lane]

    async def is_alive(self) -> bool:
        with contextlib.suppress(NoReply):
            return await (await self.session()).lists_tools()
        return False

    async def _start_process(self) -> None:
        """A cancellation waits until `process` is set, since a process that nobody holds would outlive the run."""

        async def start() -> None:
            self.process = await Process.start(self.target, self.data, self._log, is_first=self.process is None)

        starting = asyncio.create_task(start())
        try:
            await asyncio.shield(starting)
        finally:
            while not starting.done():
                with contextlib.suppress(asyncio.CancelledError):
                    await asyncio.wait([starting])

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
            async with asyncio.timeout(self.target.timeout):
                _, writer = await asyncio.open_connection(url.hostname, port_of(url))
        except OSError:
            return False
        writer.close()
        return True
