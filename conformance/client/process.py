"""A server process that the suite starts, and may therefore kill."""

import asyncio
import contextlib
import os
import re
import shutil
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Iterator
from pathlib import Path
from threading import Thread
from typing import Self

from troth.conformance.client.commands import program_path
from troth.conformance.client.confinement import ConfinedServer
from troth.conformance.client.forking import ForkedChild, fork
from troth.conformance.client.sandbox import SandboxedChild
from troth.conformance.client.target import Target, ThrowawayServer, Unreachable

MAX_REPLY_BYTES = 64 * 2**20
_GRACE_SECONDS = 3
_COPY_SECONDS = 0.05
_LAST_BYTES, _LAST_LINES = 8000, 20
_MARK = "TROTH_STARTED"
"""A variable that everything which the command starts inherits, however it detaches itself."""
_SECRET_IN_A_URL = re.compile(r"([?&][\w-]*(?:code|token|key|secret)=)[^&\s]+", re.IGNORECASE)
_REMOTE_CONTROLS = {"docker", "podman", "nerdctl", "kubectl", "ssh"}


Child = asyncio.subprocess.Process | ForkedChild | SandboxedChild


class NoProgram(Unreachable):
    """The command's first word cannot be run."""


@contextlib.contextmanager
def _piped_to(log: Path) -> Iterator[tuple[int, Thread]]:
    """A pipe, and the thread that empties it. A limit on the size of the server's files must not break its logging."""
    reading, writing = os.pipe()
    file = log.open("wb", buffering=0)

    def copy() -> None:
        with file, os.fdopen(reading, "rb", buffering=0) as pipe:
            shutil.copyfileobj(pipe, file)

    (copying := Thread(target=copy, daemon=True)).start()
    try:
        yield writing, copying
    finally:
        os.close(writing)


class Process:
    def __init__(self, child: Child, argv: list[str], log: Path, copying: Thread | None = None) -> None:
        self.child, self._argv, self._log, self._copying = child, argv, log, copying
        self._ended = False

    @classmethod
    async def start(cls, target: Target, data: Path, log: Path, *, is_first: bool = True) -> Self:
        argv = [each.replace("{tmp}", str(data)) for each in target.argv]
        env = os.environ | {name: value.replace("{tmp}", str(data)) for name, value in target.env.items()}
        folder = sandbox = None
        if isinstance(target, ConfinedServer):
            argv, env, folder = target.confinement.command(target, data)
            sandbox = target.confinement.enter(data, argv, env)
        if not is_first:
            # A later one may have its writes broken, and Python would keep half of a cached module, outside {tmp}.
            env["PYTHONDONTWRITEBYTECODE"] = "1"
        if isinstance(target, ThrowawayServer) and not target.env and sys.platform != "win32":
            return cls(await fork(argv, target.preload, log), argv, log)
        over_stdio, env, program = target.url is None, env | {_MARK: str(log)}, program_path(argv[0], env)
        try:
            with _piped_to(log) as (output, copying):
                if sandbox:
                    spawning = sandbox.spawn([program, *argv[1:]], env, folder, output, MAX_REPLY_BYTES)
                    return cls(await spawning, argv, log, copying)
                child = await asyncio.create_subprocess_exec(
                    program,
                    *argv[1:],
                    env=env,
                    cwd=folder,
                    stdin=PIPE if over_stdio else DEVNULL,
                    stdout=PIPE if over_stdio else output,
                    stderr=output,
                    limit=MAX_REPLY_BYTES,
                    # Its own group, so that a kill reaches the server behind a wrapper such as npx.
                    start_new_session=True,
                )
        except OSError as error:
            raise NoProgram(f"Cannot start {argv[0]}: {error.strerror}. The command runs without a shell.") from None
        return cls(child, argv, log, copying)

    async def exited(self, within: float = 0.0) -> bool:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(within):
                await self.child.wait()
        return self.child.returncode is not None

    def last_lines(self) -> list[str]:
        """Of what it has logged."""
        return [_SECRET_IN_A_URL.sub(r"\1***", line) for line in self._end_of_log()[-_LAST_LINES:]]

    def _end_of_log(self) -> list[str]:
        if self._copying:
            self._copying.join(_COPY_SECONDS)
        return self._log.read_bytes()[-_LAST_BYTES:].decode(errors="replace").strip().splitlines()

    def last_words(self) -> str:
        lines = self._end_of_log()
        # A runtime often ends with a stack or its own version, after the line that matters.
        telling = [each for each in lines if re.match(r"\S*error", each, re.IGNORECASE)] or lines
        return f"exit code {self.child.returncode}" + (f"; it said: {telling[-1].strip()}" if telling else "")

    def has_parts_out_of_reach(self) -> bool:
        """Whether the server may run where a signal to the command's process group does not arrive."""
        if Path(self._argv[0]).name in _REMOTE_CONTROLS:
            return True
        mark = os.fsencode(f"{_MARK}={self._log}\0")
        for environ in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if mark in environ.read_bytes() and os.getpgid(int(environ.parent.name)) != self.child.pid:
                    return True
        return False

    async def kill(self) -> None:
        """Its input stays open, since a part that survives would take the end of that as its cue to save."""
        self.kill_now()
        await self.exited(within=_GRACE_SECONDS)

    def kill_now(self) -> None:
        """Any thread may call this."""
        self._signal(force=True)
        self._ended = True

    async def stop(self) -> None:
        """End it as a client would: by closing its input, then by asking, then by force."""
        if self.child.stdin:
            self.child.stdin.close()
            await self.exited(within=1)
        self._signal(force=False)
        await self.exited(within=_GRACE_SECONDS)
        await self.kill()

    def _signal(self, *, force: bool) -> None:
        if self._ended:
            return
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self.child.kill()
            else:
                os.killpg(self.child.pid, signal.SIGKILL if force else signal.SIGTERM)
