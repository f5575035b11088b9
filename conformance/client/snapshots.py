"""Bring a folder back to what a snapshot of it holds."""

import os
import shutil
import stat
from pathlib import Path


def restore(snapshot: Path, folder: Path) -> None:
    """Only what differs is copied, since a folder of packages has thousands of files. No link is followed."""
    folder.mkdir(exist_ok=True)
    folder.chmod(0o700)
    wanted, present = _entries(snapshot), _entries(folder)
    for name in (each for each, state in present.items() if wanted.get(each) != state):
        remove(folder / name)
    for name, state in wanted.items():
        if stat.S_ISDIR(state[0]):
            restore(snapshot / name, folder / name)
        elif present.get(name) != state and (stat.S_ISREG(state[0]) or stat.S_ISLNK(state[0])):
            shutil.copy2(snapshot / name, folder / name, follow_symlinks=False)


def remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink()
        return
    # A server may have made a folder that its owner cannot change.
    path.chmod(0o700)
    for each in path.iterdir():
        remove(each)
    path.rmdir()


def _entries(folder: Path) -> dict[str, tuple[int, ...]]:
    found: dict[str, tuple[int, ...]] = {}
    with os.scandir(folder) as entries:
        for each in entries:
            if each.is_dir(follow_symlinks=False):
                found[each.name] = (stat.S_IFDIR,)
            else:
                status = each.stat(follow_symlinks=False)
                found[each.name] = (status.st_mode, status.st_size, status.st_mtime_ns)
    return found
