"""The lock and the atomic save that both servers rely on."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mcp.server.mcpserver.exceptions import ToolError


class SaveError(ToolError):
    """The disk did not take a change."""


@contextmanager
def opened(path: Path, flags: int = os.O_RDONLY) -> Iterator[int]:
    descriptor = os.open(path, flags, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    # Each call opens its own descriptor, so the lock excludes threads as well as processes.
    # It is on the folder itself, so a read creates no file and a kill leaves none.
    with opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


@contextmanager
def reporting_failure() -> Iterator[None]:
    # The SDK hides the text of any exception that is not a ToolError.
    try:
        yield
    except OSError as error:
        raise SaveError(f"Could not save: {error.strerror}") from error


def sync_folder(folder: Path) -> None:
    with opened(folder) as descriptor:
        os.fsync(descriptor)


def write_synced(path: Path, data: bytes, mode: str = "wb") -> None:
    with path.open(mode) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def temporary_beside(path: Path) -> Iterator[Path]:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".tmp")
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


def save_atomically(path: Path, data: bytes) -> None:
    with reporting_failure(), temporary_beside(path) as temporary:
        write_synced(temporary, data)
        temporary.replace(path)
        sync_folder(path.parent)
