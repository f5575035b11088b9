"""Faults that show only when several processes share the folder."""

import atexit
import fcntl
import os
import threading
from contextlib import contextmanager

import disk
from note_folder import NoteFolder
from task_list import TaskList


class LoadedAtStart(TaskList):
    def __init__(self, folder):
        super().__init__(folder)
        self.state = super().load()

    def load(self):
        return self.state.model_copy(deep=True)

    def save(self, state):
        super().save(state)
        self.state = state


class ThreadLockOnly(TaskList):
    thread_lock = threading.Lock()

    def lock(self):
        return self.thread_lock


class CounterInMemory(TaskList):
    def __init__(self, folder):
        super().__init__(folder)
        self.last_id = self.snapshot().next_id - 1

    def new_id(self, state):
        self.last_id += 1
        state.next_id = max(state.next_id, self.last_id + 1)
        return self.last_id


class CacheByWholeSeconds(TaskList):
    cached = None
    cached_second = None

    def modified_second(self):
        return int(self.file.stat().st_mtime) if self.file.exists() else 0

    def load(self):
        if self.cached_second != self.modified_second():
            self.cached, self.cached_second = super().load(), self.modified_second()
        return self.cached.model_copy(deep=True)

    def save(self, state):
        super().save(state)
        self.cached, self.cached_second = state, self.modified_second()


class SavesAgainAtExit(TaskList):
    last_saved = None

    def __init__(self, folder):
        super().__init__(folder)
        atexit.register(self.flush)

    def save(self, state):
        super().save(state)
        self.last_saved = state

    def flush(self):
        if self.last_saved is not None:
            with self.lock():
                self.save(self.last_saved)


class ReadCache(NoteFolder):
    def __init__(self, folder):
        super().__init__(folder)
        self.cache = {}

    def read(self, name):
        with self.lock():
            path = self.existing(name)
            if path not in self.cache:
                self.cache[path] = self.load(path)
            return self.cache[path]

    def save(self, path, content):
        self.cache.pop(path, None)
        super().save(path, content)

    def move(self, source, target):
        self.cache.pop(target, None)
        super().move(source, target)


class LockFileRemoved(NoteFolder):
    thread_lock = threading.Lock()

    @contextmanager
    def lock(self):
        lock_file = self.folder / ".lock"
        with self.thread_lock, disk.opened(lock_file, os.O_CREAT | os.O_RDWR) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            try:
                yield
            finally:
                # A process that is waiting gets the lock of a file that nobody else can open any more.
                lock_file.unlink(missing_ok=True)
