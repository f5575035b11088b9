"""Faults that show when the disk fills or the process dies."""

import os
import time
from contextlib import contextmanager, suppress

import disk
from note_folder import NoteFolder
from task_list import TaskList


class TruncateInPlace(TaskList):
    def save(self, state):
        with disk.reporting_failure():
            disk.write_synced(self.file, self.encode(state))


class SwallowedSaveError(TaskList):
    def save(self, state):
        with suppress(disk.SaveError):
            super().save(state)


class RenameInFinally(TaskList):
    def save(self, state):
        with disk.reporting_failure(), disk.temporary_beside(self.file) as temporary:
            try:
                disk.write_synced(temporary, self.encode(state))
            finally:
                temporary.replace(self.file)


class LeftoverBlocksSaves(TaskList):
    def save(self, state):
        temporary = self.file.with_suffix(".tmp")
        with disk.reporting_failure():
            disk.write_synced(temporary, self.encode(state), mode="xb")
            temporary.replace(self.file)


class BackupByMoving(TaskList):
    def save(self, state):
        if self.file.exists():
            self.file.replace(self.file.with_suffix(".bak"))
        super().save(state)


class StaleLockFile(NoteFolder):
    PATIENCE_SECONDS = 2

    @contextmanager
    def lock(self):
        lock_file = self.folder / ".lock"
        deadline = time.monotonic() + self.PATIENCE_SECONDS
        while True:
            with suppress(FileExistsError):
                lock_file.touch(exist_ok=False)
                break
            if time.monotonic() > deadline:
                raise disk.SaveError("The notebook is locked by another process")
            time.sleep(0.005)
        try:
            yield
        finally:
            lock_file.unlink()


class ShortWriteUnchecked(NoteFolder):
    def save(self, path, content):
        with disk.reporting_failure(), disk.temporary_beside(path) as temporary:
            with disk.opened(temporary, os.O_WRONLY) as descriptor:
                # When only a part fits, os.write returns a smaller count and raises nothing.
                os.write(descriptor, content.encode())
                os.fsync(descriptor)
            temporary.replace(path)


class AppendLeavesAPart(NoteFolder):
    def append(self, name, text):
        with self.lock(), disk.reporting_failure():
            path = self.existing(name)
            disk.write_synced(path, text.encode(), mode="ab")
        return path.name


class RenameDeletesFirst(NoteFolder):
    def move(self, source, target):
        content = self.load(source)
        self.remove(source)
        self.save(target, content)
