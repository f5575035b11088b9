"""A server process that the suite starts, and may therefore kill."""

import asyncio
import contextlib
import os
import re
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE
from pathlib import Path
from typing import Self

from troth.conformance.client.target import Target, Unreachable

MAX_REPLY_BYTES = 64 * 2**20
_GRACE_SECONDS = 3


class Process:
    def __init__(self, child: asyncio.subprocess.Process, log: Path) -> None:
        self.child = child
        self._log = log
        self._ended = False

    @classmethod
    async def start(cls, target: Target, data: Path, log: Path) -> Self:
        argv = [each.replace("{tmp}", str(data)) for each in target.argv]
        env = os.environ | {name: value.replace("{tmp}", str(data)) for name, value in target.env.items()}
        over_stdio = target.url is None
        try:
            with log.open("wb") as output:
                child = await asyncio.create_subprocess_exec(
                    *argv,
                    env=env,
                    stdin=PIPE if over_stdio else DEVNULL,
                    stdout=PIPE if over_stdio else output,
                    stderr=output,
                    limit=MAX_REPLY_BYTES,
                    # Its own group, so that a kill reaches the server behind a wrapper such as npx.
                    start_new_session=True,
                )
        except OSError as error:
            raise Unreachable(f"Cannot start {argv[0]}: {error.strerror}. The command runs without a shell.") from None
        return cls(child, log)

    async def exited(self, within: float = 0.0) -> bool:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.child.wait(), within)
        return self.child.returncode is not None

    def last_words(self) -> str:
        lines = self._log.read_bytes()[-8000:].decode(errors="replace").strip().splitlines()
        # A runtime often ends with a stack or its own version, after the line that matters.
        telling = [each for each in lines if re.match(r"\S*error", each, re.IGNORECASE)] or lines
        return f"exit code {self.child.returncode}" + (f"; it said: {telling[-1].strip()}" if telling else "")

    async def kill(self) -> None:
        self._signal(force=True)
        self._ended = True
        if self.child.stdin:
            self.child.stdin.close()
        await self.exited(within=_GRACE_SECONDS)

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
