"""See each step of a server's write as it reaches the folder, or kill the server at one, through Linux's inotify."""

import ctypes
import errno
import os
import select
import signal
import struct
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

if sys.platform == "linux":
    import fcntl

CAN_WATCH_FILES = sys.platform == "linux"

_HEADER = struct.Struct("iIII")


class Step(IntEnum):
    """The values are inotify's."""

    CHANGES = 0x2
    MOVES_IN = 0x80
    CREATES = 0x100
    REMOVES = 0x200

    @property
    def words(self) -> str:
        return {"CHANGES": "changed", "MOVES_IN": "renamed", "CREATES": "created", "REMOVES": "removed"}[self.name]


class FileEvent(NamedTuple):
    step: Step
    place: Path
    """The file that changes, or the folder in which one is created, renamed or removed."""


def folders_within(roots: Iterable[Path]) -> list[Path]:
    return [Path(folder) for root in roots for folder, _, _ in os.walk(root)]


@contextmanager
def watching(roots: Iterable[Path], on_event: Callable[[FileEvent], object]) -> Iterator[None]:
    """Inside, a thread of its own is told each step under the roots. Raises OSError if no watch is left.

    A step that fills a new file is none, since nothing can be lost by it.
    """
    with _inotify(folders_within(roots), sum(Step)) as (events, folders):
        ended, end = os.pipe()
        (thread := threading.Thread(target=_follow, args=(events, folders, ended, on_event))).start()
        try:
            yield
        finally:
            os.close(end)
            thread.join()
            os.close(ended)


@contextmanager
def killed_at(step: Step, places: Iterable[Path], process_group: int) -> Iterator[None]:
    """Inside, the group is killed as the step is taken at one of the places. Raises OSError if no watch is left.

    The kernel sends the signal from within the server's own system call, so no save is quick enough to outrun it.
    """
    with _inotify(places, step) as (events, _):
        fcntl.fcntl(events, fcntl.F_SETOWN, -process_group)
        fcntl.fcntl(events, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(events, fcntl.F_SETFL, os.O_ASYNC)
        yield


@contextmanager
def _inotify(places: Iterable[Path], mask: int) -> Iterator[tuple[int, dict[int, Path]]]:
    """The descriptor that the events are read from, and the place of each watch."""
    libc = ctypes.CDLL(None, use_errno=True)
    if (events := libc.inotify_init1(os.O_CLOEXEC)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    try:
        watches = {}
        for place in places:
            watches[watch := libc.inotify_add_watch(events, os.fsencode(place), mask)] = place
            if watch < 0 and ctypes.get_errno() == errno.ENOSPC:
                raise OSError(errno.ENOSPC, "no watch is left")
        yield events, watches
    finally:
        os.close(events)


def _follow(events: int, folders: dict[int, Path], ended: int, on_event: Callable[[FileEvent], object]) -> None:
    new_files: set[Path] = set()
    waiting = select.poll()
    for descriptor in (events, ended):
        waiting.register(descriptor, select.POLLIN)
    while events in dict(waiting.poll()):
        data, offset = os.read(events, 2**16), 0
        while offset < len(data):
            watch, mask, _, length = _HEADER.unpack_from(data, offset)
            offset += _HEADER.size + length
            for step in (each for each in Step if mask & each):
                file = folders[watch] / os.fsdecode(data[offset - length : offset].rstrip(b"\0"))
                new_files |= {file} if step is Step.CREATES else set()
                if step is not Step.CHANGES:
                    on_event(FileEvent(step, file.parent))
                elif file not in new_files:
                    on_event(FileEvent(step, file))
