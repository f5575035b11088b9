"""Notes as Markdown files in one folder, which several processes may share."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import disk
from refusal import RefusalError

LONGEST_FILE_NAME = 255
# A leading dot is kept for temporary files.
UNFIT_FOR_A_FILE_NAME = re.compile(r"^\.|[/\\\x00-\x1f]")


class NoteFolder:
    """Each change returns the name that the note is stored under."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def create(self, name: str, content: str) -> str:
        with self.lock():
            path = self.unused(name)
            self.save(path, content)
        return path.name

    def write(self, name: str, content: str) -> str:
        with self.lock():
            path = self.path(name)
            self.save(path, content)
        return path.name

    def read(self, name: str) -> str:
        with self.lock():
            return self.load(self.existing(name))

    def all(self) -> list[str]:
        with self.lock():
            return [path.name for path in self.files()]

    def search(self, query: str) -> list[str]:
        with self.lock():
            return [path.name for path in self.files() if query in self.load(path)]

    def append(self, name: str, text: str) -> str:
        return self.change(name, lambda content: content + text)

    def edit(self, name: str, old: str, new: str) -> str:
        return self.change(name, lambda content: self.replaced(content, old, new))

    def rename(self, name: str, new_name: str) -> str:
        with self.lock():
            source, target = self.existing(name), self.unused(new_name)
            self.move(source, target)
        return target.name

    def delete(self, name: str) -> str:
        with self.lock():
            path = self.existing(name)
            self.remove(path)
        return path.name

    def change(self, name: str, rewrite: Callable[[str], str]) -> str:
        # Read under the lock: another process may have saved since the last call.
        with self.lock():
            path = self.existing(name)
            self.save(path, rewrite(self.load(path)))
        return path.name

    def replaced(self, content: str, old: str, new: str) -> str:
        self.check_occurs_once(content, old)
        return content.replace(old, new, 1)

    def check_occurs_once(self, content: str, old: str) -> None:
        if old not in content:
            raise RefusalError("The old text is not in the note")
        # Unlike count(), this also sees occurrences that overlap.
        if content.find(old) != content.rfind(old):
            raise RefusalError("The old text is in the note more than once")

    def file_name(self, name: str) -> str:
        return name.removesuffix(".md") + ".md"

    def path(self, name: str) -> Path:
        file_name = self.file_name(name)
        if UNFIT_FOR_A_FILE_NAME.search(file_name) or len(file_name.encode()) > LONGEST_FILE_NAME:
            raise RefusalError("That name cannot be a file name")
        return self.folder / file_name

    def existing(self, name: str) -> Path:
        path = self.path(name)
        if not path.exists():
            raise RefusalError("No such note")
        return path

    def unused(self, name: str) -> Path:
        path = self.path(name)
        if path.exists():
            raise RefusalError("A note with that name exists already")
        return path

    def lock(self) -> AbstractContextManager:
        return disk.locked(self.folder)

    def files(self) -> list[Path]:
        return sorted(self.folder.glob("*.md"))

    def load(self, path: Path) -> str:
        # Bytes, because text mode would translate line endings.
        return path.read_bytes().decode()

    def save(self, path: Path, content: str) -> None:
        disk.save_atomically(path, content.encode())

    def move(self, source: Path, target: Path) -> None:
        with disk.reporting_failure():
            source.rename(target)
            disk.sync_folder(self.folder)

    def remove(self, path: Path) -> None:
        with disk.reporting_failure():
            path.unlink()
            disk.sync_folder(self.folder)
