"""Start a Python server by forking a process that has done its imports already, so that restarts cost little."""

import asyncio
import contextlib
import multiprocessing
import os
import runpy
import signal
import sys
from collections.abc import Iterator, Sequence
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
    from multiprocessing import forkserver, resource_tracker

    forkserver.set_forkserver_preload(list(preload))
    was_set = "PYTHONSAFEPATH" in os.environ
    # As `python -P` does, this keeps files in the working folder from standing in for installed modules.
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        # One at a time, since starting the tracker unblocks signals.
        for helper in (resource_tracker, forkserver):
            with _stop_signals_blocked():
                helper.ensure_running()
    finally:
        if not was_set:
            del os.environ["PYTHONSAFEPATH"]


@contextlib.contextmanager
def _stop_signals_blocked() -> Iterator[None]:
    """A process that starts meanwhile inherits this, and so outlasts a Ctrl-C, which goes to the whole job."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


async def fork(argv: Sequence[str], preload: Sequence[str], log: Path) -> ForkedChild:
    """Run a command of the form `python … -m MODULE ARGUMENTS…`."""
    prepare(preload)
    context = multiprocessing.get_context("forkserver")
    process = context.Process(target=_run, args=(argv[argv.index("-m") + 1 :], dict(os.environ), log))
    await asyncio.to_thread(process.start)
    child = ForkedChild(process)
    # Until it leads a group of its own, a signal to that group would miss it.
    with contextlib.suppress(ProcessLookupError):
        while child.returncode is None and os.getpgid(child.pid) != child.pid:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
    return child


def _run(argv: list[str], env: dict[str, str], log: Path) -> None:
    os.setsid()
    os.environ.clear()
    os.environ.update(env)
    with log.open("wb") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    # Its writes may be broken on purpose, and half of a cached module would stop every later start.
    sys.argv, sys.dont_write_bytecode = argv, True
    runpy.run_module(argv[0], run_name="__main__")
