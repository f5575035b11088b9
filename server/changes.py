"""Tell watchers that something was committed, by this process or any other."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

from troth.server.failures import StoreError
from troth.server.storage.collections import all_revisions
from troth.server.storage.store import Store

# A page is drawn again for each change, so a burst of commits counts as one.
_CALM_SECONDS = 0.1
_RETRY_SECONDS = 1.0


class Changes:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._watchers: set[asyncio.Event] = set()
        self._following: asyncio.Task[None] | None = None

    def notify(self) -> None:
        for watcher in self._watchers:
            watcher.set()

    @contextmanager
    def watching(self) -> Iterator[asyncio.Event]:
        """An event that each commit sets. Clear it before looking at the store."""
        self._watchers.add(committed := asyncio.Event())
        self._following = self._following or asyncio.create_task(self._store.database.follow_commits(self.notify))
        try:
            yield committed
        finally:
            self._watchers.remove(committed)
            if not self._watchers and self._following:
                self._following.cancel()
                self._following = None

    async def watch(self) -> AsyncIterator[dict[tuple[str, str], int]]:
        """Every collection's revision: at once, and then whenever one has moved."""
        last = None
        with self.watching() as committed:
            while True:
                committed.clear()
                try:
                    now = await self._store.read(all_revisions)
                except StoreError:
                    await asyncio.sleep(_RETRY_SECONDS)
                    continue
                if now != last:
                    yield (last := now)
                await asyncio.sleep(_CALM_SECONDS)
                await committed.wait()
