"""The work that follows writes, in short transactions of its own: indexing, and deleting what is no longer in use."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sqlalchemy import Connection

from troth.server import logs
from troth.server.failures import StoreError
from troth.server.handlers.effects import Effects
from troth.server.handlers.queries import Definition
from troth.server.storage import indexing
from troth.server.storage.collections import Address, StoredCollection
from troth.server.storage.database import PAUSE_SECONDS
from troth.server.storage.index import StoredIndex
from troth.server.storage.logs import delete_cleared_entries, has_cleared_entries
from troth.server.storage.store import Store

QUIET_SECONDS = 0.5
"""An index catches up once writes have paused for this long,"""
BACKLOG_DUE = 2000
"""or once this many items wait for it. A batch costs far less for each item than a single one does."""

_RETRY_SECONDS = 5.0
_ACTION = "(upkeep)"


class Upkeep:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._behind: dict[Address, tuple[Definition, int]] = {}
        self._indexed: set[Address] = set()
        self._broken: set[Address] = set()
        # A process that was stopped may have left some.
        self._may_have_leftovers = True
        self._last_write = 0.0
        self._task: asyncio.Task[None] | None = None

    def build_now(self, address: Address, definition: Definition) -> None:
        """Before serving, if the index is so far behind that queries would be slow. Otherwise soon after."""

        def backlog(connection: Connection) -> int:
            if indexing.state_of(stored := StoredCollection(connection, *address), definition.digest):
                self._indexed.add(address)
            return StoredIndex(stored, definition.digest).backlog

        if count := self._store.run(backlog, write=False):
            self._behind[address] = definition, count
        if count >= BACKLOG_DUE:
            logs.info("indexing", contract=address[0], collection=address[1].partition("/")[0])
            # It is tried again once the server runs.
            with suppress(StoreError):
                while self._store.run(partial(self._index_batch, address, definition), write=True):
                    time.sleep(PAUSE_SECONDS)

    def note(self, effects: Effects) -> None:
        for address, (definition, count) in effects.unindexed.items():
            if address not in self._broken:
                earlier = self._behind.get(address, (definition, 0))[1]
                self._behind[address] = definition, earlier + count
        self._may_have_leftovers |= effects.has_cleared
        if effects.written:
            self._last_write = time.monotonic()
        self.start()

    def start(self) -> None:
        """Do whatever is due, in the background."""
        if (self._behind or self._may_have_leftovers) and (self._task is None or self._task.done()):
            self._task = asyncio.create_task(self._run())

    def close(self) -> None:
        if self._task:
            self._task.cancel()

    async def _run(self) -> None:
        while self._behind or self._may_have_leftovers:
            try:
                if not (await self._index_next() or await self._delete_leftovers()):
                    await asyncio.sleep(QUIET_SECONDS / 5 if self._behind else 0)
            except StoreError:
                # The calls that fail meanwhile are in the log.
                await asyncio.sleep(_RETRY_SECONDS)

    async def _index_next(self) -> bool:
        is_quiet = time.monotonic() - self._last_write >= QUIET_SECONDS
        due = (each for each, (_, count) in self._behind.items() if is_quiet or count >= BACKLOG_DUE)
        if (address := next(due, None)) is None:
            return False
        definition, count = self._behind.pop(address)
        has_more = True
        try:
            has_more = await self._write(partial(self._index_batch, address, definition))
        except StoreError:
            raise
        except Exception as error:
            # The app's `fields` failed, and would again. Its queries go on without the index, or fail likewise.
            logs.failure(_ACTION, error)
            self._broken.add(address)
            has_more = False
        finally:
            if has_more:
                self._behind[address] = definition, max(count, BACKLOG_DUE)
        return True

    async def _delete_leftovers(self) -> bool:
        if not self._may_have_leftovers:
            return False
        self._may_have_leftovers = False
        kinds = (
            (has_cleared_entries, delete_cleared_entries),
            (indexing.has_retired_indexes, indexing.delete_retired_rows),
        )
        try:
            for has_any, delete_batch in kinds:
                if await self._store.read(has_any, _ACTION):
                    self._may_have_leftovers = True
                    await self._write(delete_batch)
                    return True
        except StoreError:
            self._may_have_leftovers = True
            raise
        return False

    async def _write(self, work: Callable[[Connection], bool | None]) -> bool:
        has_more = await self._store.write(work, _ACTION)
        await asyncio.sleep(PAUSE_SECONDS)
        return bool(has_more)

    def _index_batch(self, address: Address, definition: Definition, connection: Connection) -> bool:
        stored = StoredCollection(connection, *address)
        if indexing.state_of(stored, definition.digest) is None:
            if address in self._indexed and indexing.has_index(stored):
                # A process with another version of the contract has replaced it. The two would take turns for ever.
                return False
            self._may_have_leftovers = True
        self._indexed.add(address)
        return indexing.Indexer(stored, definition.digest, definition.terms_of).take_in_batch()
