"""Run work in transactions, off the event loop."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self, TypeVar

from sqlalchemy import Connection

from troth.server.storage import sqlite

T = TypeVar("T")


class Busy(Exception):
    """The writes ahead of this one took longer than the wait for the lock."""


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._engine = sqlite.open_engine(path)
        # One writer, since there is one lock. Readers have their own threads and never queue behind it.
        self._writer = ThreadPoolExecutor(1, "troth-write")
        self._readers = ThreadPoolExecutor(4, "troth-read")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.shutdown()
        self._readers.shutdown()
        self._engine.dispose()

    def run(self, work: Callable[[Connection], T], *, write: bool) -> T:
        """One transaction on the calling thread. An exception rolls it back."""
        with self._engine.begin() as connection:
            sqlite.begin(connection, write=write)
            return work(connection)

    async def read(self, work: Callable[[Connection], T]) -> T:
        return await asyncio.wrap_future(self._readers.submit(self.run, work, write=False))

    async def write(self, work: Callable[[Connection], T]) -> T:
        deadline = time.monotonic() + sqlite.LOCK_WAIT_SECONDS

        def unless_overdue() -> T:
            if time.monotonic() > deadline:
                raise Busy
            return self.run(work, write=True)

        return await asyncio.wrap_future(self._writer.submit(unless_overdue))
