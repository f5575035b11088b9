"""Make a server wait as it opens its files, as a slow disk would, through Linux's leases.

On a quick disk or a single core, a server may finish each call before it begins the next, so that a race stays unseen.
"""

import asyncio
import os
import signal
import sys
from collections.abc import AsyncIterator, Iterable
from contextlib import ExitStack, asynccontextmanager, suppress
from io import FileIO
from pathlib import Path

from troth.conformance.client.file_limits import file_states

if sys.platform == "linux":
    import fcntl

_NEWEST_FILES = 64
_POLL_SECONDS = 0.002
_STALL_SECONDS = 0.02
_MOST_STALLS = 4


@asynccontextmanager
async def files_stalled(folders: Iterable[Path]) -> AsyncIterator[None]:
    """Inside, the first calls to open a file of the folders are held up together for a moment.

    It does nothing where the system has no leases, nor to a file that is open already.
    """
    states = file_states(folders) if sys.platform == "linux" else {}
    with ExitStack() as opened:
        leased = []
        for path in sorted(states, key=states.__getitem__)[-_NEWEST_FILES:]:
            with suppress(OSError):
                leased.append(opened.enter_context(_leased(path)))
        opened.callback(asyncio.create_task(_stall(leased)).cancel)
        yield


def _leased(path: Path) -> FileIO:
    """Closing the file ends the lease."""
    with ExitStack() as on_failure:
        file = on_failure.enter_context(FileIO(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)))
        # The usual signal for a lease that someone waits on would end this process.
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        on_failure.pop_all()
    return file


async def _stall(leased: list[FileIO]) -> None:
    """File by file, since the first that the calls wait for may only be a lock."""
    for _ in range(_MOST_STALLS if leased else 0):
        while not (wanted := list(filter(_is_wanted, leased))):  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        # Where a save replaces the file, all who have waited to read it get the old one.
        await asyncio.sleep(_STALL_SECONDS)
        # Where it rewrites the file, they have to read before the first of them may write.
        for file in wanted:
            _let_readers_in(file)
        await asyncio.sleep(_STALL_SECONDS)
        for file in wanted:
            file.close()
    for file in leased:
        file.close()


def _is_wanted(file: FileIO) -> bool:
    return not file.closed and fcntl.fcntl(file, fcntl.F_GETLEASE) != fcntl.F_WRLCK


def _let_readers_in(file: FileIO) -> None:
    # It fails if a writer is waiting already.
    with suppress(OSError):
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
