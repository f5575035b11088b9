"""Make a running server's writes fail part-way, as they do when a disk fills."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

CAN_LIMIT_FILES = sys.platform == "linux"


@contextmanager
def files_limited(process_group: int, size: int) -> Iterator[None]:
    """Inside, no process of the group can write past this many bytes of any file. Raises PermissionError."""
    assert sys.platform == "linux"
    import resource

    usual = resource.prlimit(process_group, resource.RLIMIT_FSIZE)

    def set_limit(limit: tuple[int, int]) -> None:
        for pid in members_of(process_group):
            with suppress(ProcessLookupError):
                resource.prlimit(pid, resource.RLIMIT_FSIZE, limit)

    try:
        set_limit((size, usual[1]))
        yield
    finally:
        set_limit(usual)


def members_of(process_group: int) -> list[int]:
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(ProcessLookupError):
            found += [int(entry.name)] if os.getpgid(int(entry.name)) == process_group else []
    return found


def file_states(folders: Iterable[Path]) -> dict[Path, tuple[int, int]]:
    """For each file below the folders, when it was last written, and its size."""
    states = {}
    for parent, _, names in chain.from_iterable(map(os.walk, folders)):
        for path in (Path(parent, name) for name in names):
            with suppress(OSError):
                states[path] = (status := path.lstat()).st_mtime_ns, status.st_size
    return states
