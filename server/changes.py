"""Tell watchers that something was committed, by this process or any other."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from troth.server.storage.collections import all_revisions
from troth.server.storage.store import Store

# SQLite cannot signal another process, so its commits are found by looking.
_POLL_SECONDS = 0.25


class Changes:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._committed = asyncio.Event()

    def notify(self) -> None:
        self._committed.set()
        self._committed = asyncio.Event()

    async def watch(self) -> AsyncIterator[dict[tuple[str, str], int]]:
        """Every collection's revision: at once, and then whenever one has moved."""
        last = None
        while True:
            committed = self._committed
            if (now := await self._store.read(all_revisions)) != last:
                yield (last := now)
            with suppress(TimeoutError):
                await asyncio.wait_for(committed.wait(), _POLL_SECONDS)
