"""See each step of a server's write as it reaches the folder, through Linux's inotify."""

import ctypes
import os
import select
import struct
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from itertools import chain
from pathlib import Path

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


@contextmanager
def watching(folders: Iterable[Path], on_step: Callable[[Step], object]) -> Iterator[None]:
    """Inside, a thread of its own is told each step in the folders. Raises OSError if no watch is left.

    A step that fills a new file is none, since nothing can be lost by it.
    """
    libc = ctypes.CDLL(None, use_errno=True)
    if (events := libc.inotify_init1(os.O_CLOEXEC)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    ended, end = os.pipe()
    thread = threading.Thread(target=_follow, args=(events, ended, on_step))
    try:
        for parent, _, _ in chain.from_iterable(map(os.walk, folders)):
            libc.inotify_add_watch(events, os.fsencode(parent), sum(Step))
        thread.start()
        yield
    finally:
        os.close(end)
        if thread.ident:
            thread.join()
        os.close(ended)
        os.close(events)


def _follow(events: int, ended: int, on_step: Callable[[Step], object]) -> None:
    new_files: set[tuple[int, bytes]] = set()
    waiting = select.poll()
    for descriptor in (events, ended):
        waiting.register(descriptor, select.POLLIN)
    while events in dict(waiting.poll()):
        data, offset = os.read(events, 2**16), 0
        while offset < len(data):
            watch, mask, _, length = _HEADER.unpack_from(data, offset)
            offset += _HEADER.size + length
            file = watch, data[offset - length : offset]
            for step in (each for each in Step if mask & each):
                new_files |= {file} if step is Step.CREATES else set()
                if step is not Step.CHANGES or file not in new_files:
                    on_step(step)
