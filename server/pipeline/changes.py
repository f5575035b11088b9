"""Tell each watcher when something that it has read was changed, by this process or any other."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from troth.server.failures import StoreError
from troth.server.storage.collections import Address, all_revisions, revisions_of
from troth.server.storage.store import Store

# A page is drawn again for each change, so a burst of commits counts as one.
_CALM_SECONDS = 0.1
_RETRY_SECONDS = 1.0
# Between two looks at what others have committed, as a multiple of the time that one took, and at most.
_PAUSE_FACTOR, _LONGEST_PAUSE_SECONDS = 30, 0.1


class Watch:
    def __init__(self) -> None:
        self.woken = asyncio.Event()
        self.seen: Mapping[Address, int] = {}


class Changes:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._by_address: dict[Address, set[Watch]] = {}
        self._of_everything: set[Watch] = set()
        self._watches = 0
        self._may_have_changed = asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []

    def written(self, addresses: Iterable[Address]) -> None:
        """By this process, which need not ask the store what it did."""
        if self._watches:
            for watch in self._of_everything.union(*(self._by_address.get(each, ()) for each in addresses)):
                watch.woken.set()

    @contextmanager
    def watching(self) -> Iterator[Watch]:
        """Clear its event before looking at the store, and then tell `expect` what was seen."""
        if not self._watches:
            self._may_have_changed = asyncio.Event()
            jobs = self._store.database.follow_commits(self._on_commit), self._compare_revisions()
            self._tasks = list(map(asyncio.create_task, jobs))
        self._watches += 1
        watch = Watch()
        try:
            yield watch
        finally:
            self.expect(watch, {})
            self._of_everything.discard(watch)
            self._watches -= 1
            for task in () if self._watches else self._tasks:
                task.cancel()

    def expect(self, watch: Watch, seen: Mapping[Address, int]) -> None:
        """Wake it once one of these collections or logs is past its revision."""
        for address in watch.seen:
            self._by_address[address].remove(watch)
            if not self._by_address[address]:
                del self._by_address[address]
        watch.seen = seen
        for address in seen:
            self._by_address.setdefault(address, set()).add(watch)
        if seen:
            # A commit may have come between its look and now.
            self._may_have_changed.set()

    async def all_revisions(self) -> AsyncGenerator[dict[Address, int], None]:
        """At once, and then whenever one has moved."""
        last = None
        with self.watching() as watch:
            self._of_everything.add(watch)
            while True:
                watch.woken.clear()
                try:
                    now = await self._store.read(all_revisions)
                except StoreError:
                    await asyncio.sleep(_RETRY_SECONDS)
                    continue
                if now != last:
                    yield (last := now)
                await asyncio.sleep(_CALM_SECONDS)
                await watch.woken.wait()

    def _on_commit(self) -> None:
        self._may_have_changed.set()
        self.written(())

    async def _compare_revisions(self) -> None:
        """One query for all watchers, so that a commit costs the same however many wait for something else."""
        while await self._may_have_changed.wait():
            self._may_have_changed.clear()
            if not (addresses := list(self._by_address)):
                continue
            started = time.monotonic()
            try:
                now = await self._store.read(partial(revisions_of, addresses=addresses))
            except StoreError:
                self._may_have_changed.set()
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            for address, revision in now.items():
                for watch in self._by_address.get(address, ()):
                    if revision > watch.seen[address]:
                        watch.woken.set()
            await asyncio.sleep(min(_PAUSE_FACTOR * (time.monotonic() - started), _LONGEST_PAUSE_SECONDS))
