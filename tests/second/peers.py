"""The other replicas that use the same folder, known through locks on its files, which a kill releases."""

import fcntl
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path


class Alone:
    name = ""

    def lock(self, purpose: str) -> AbstractContextManager[None]:
        return nullcontext()

    def dead(self) -> set[str]:
        return set()


class Peers(Alone):
    def __init__(self, folder: Path, port: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.name, self._folder = f"replica-{port}", folder
        self._sign_of_life = (folder / self.name).open("w")
        fcntl.flock(self._sign_of_life, fcntl.LOCK_SH)

    @contextmanager
    def lock(self, purpose: str) -> Iterator[None]:
        with (self._folder / f"{purpose}.lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def dead(self) -> set[str]:
        with self.lock("roll-call"):
            return {each.name for each in self._folder.glob("replica-*") if not _is_held(each)}


def _is_held(path: Path) -> bool:
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
