"""Start a Python server by forking a process that has done its imports already, so that restarts cost little."""

import asyncio
import multiprocessing
import os
import runpy
import sys
from collections.abc import Sequence
from multiprocessing.process import BaseProcess
from pathlib import Path

_POLL_SECONDS = 0.005


class ForkedChild:
    """As much of `asyncio.subprocess.Process` as a server at a URL needs."""

    stdin = stdout = None

    def __init__(self, process: BaseProcess) -> None:
        assert process.pid
        self._process, self.pid, self.kill = process, process.pid, process.kill

    @property
    def returncode(self) -> int | None:
        return self._process.exitcode

    async def wait(self) -> None:
        while self.returncode is None:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)


def prepare(preload: Sequence[str]) -> None:
    """Start the process to fork from, unless it runs. It imports those of the modules that exist, in the background."""
    if sys.platform == "win32":
        return
    from multiprocessing import forkserver

    forkserver.set_forkserver_preload(list(preload))
    was_set = "PYTHONSAFEPATH" in os.environ
    # As `python -P` does, this keeps files in the working folder from standing in for installed modules.
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        forkserver.ensure_running()
    finally:
        if not was_set:
            del os.environ["PYTHONSAFEPATH"]


async def fork(argv: Sequence[str], preload: Sequence[str], log: Path) -> ForkedChild:
    """Run a command of the form `python … -m MODULE ARGUMENTS…`."""
    prepare(preload)
    context = multiprocessing.get_context("forkserver")
    process = context.Process(target=_run, args=(argv[argv.index("-m") + 1 :], dict(os.environ), log))
    await asyncio.to_thread(process.start)
    return ForkedChild(process)


def _run(argv: list[str], env: dict[str, str], log: Path) -> None:
    os.setsid()
    os.environ.clear()
    os.environ.update(env)
    with log.open("wb") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    # Its writes may be broken on purpose, and half of a cached module would stop every later start.
    sys.argv, sys.dont_write_bytecode = argv, True
    runpy.run_module(argv[0], run_name="__main__")
