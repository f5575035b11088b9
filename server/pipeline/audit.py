"""A row for every call. It holds names, codes and ids, and never a caller's other text."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection

from troth.server import logs
from troth.server.clock import timestamp
from troth.server.codec import encoded
from troth.server.failures import StoreError
from troth.server.handlers.callers import Caller
from troth.server.handlers.subjects import Stored
from troth.server.storage import audit_rows
from troth.server.storage.audit_rows import Result, Row
from troth.server.storage.store import Store

_BATCH_SECONDS = 0.5
_PRUNE_SECONDS = 3600
_MOST_WAITING = 50_000
_MOST_PRUNED = 10_000


@dataclass(slots=True)
class Entry:
    """A call in progress."""

    action: str
    caller: Caller
    ids: Sequence[Stored] = ()
    at: str = field(default_factory=timestamp)
    started: float = field(default_factory=time.perf_counter)
    last_row: Row | None = None

    def log(self) -> None:
        """Once the call has ended, since a row may be made for a transaction that then fails."""
        if self.last_row:
            logs.call(self.last_row)

    def row(self, outcome: Result, reason: str = "", *, permanent: bool = False) -> Row:
        self.last_row = {
            "at": self.at,
            "action": self.action,
            "caller": self.caller.role,
            "token": self.caller.token,
            "surface": self.caller.surface,
            "outcome": outcome,
            "reason": f"denied: {reason}" if outcome == "denied" else reason,
            "duration_ms": round((time.perf_counter() - self.started) * 1000, 2),
            "ids": encoded(self.ids).decode(),
            "permanent": permanent,
        }
        return self.last_row


class AuditLog:
    """The rows of calls that commit nothing. They are saved in batches, so that a read costs no sync of the disk."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: list[Row] = []
        self._dropped = 0
        self._saving: asyncio.Task[None] | None = None
        self._one_batch_at_a_time = asyncio.Lock()
        self._next_prune = 0.0

    def record_call(self, entry: Entry, outcome: Result, reason: str) -> None:
        """Of a request that was turned away before the pipeline."""
        self.record(entry.row(outcome, reason))
        entry.log()

    def record(self, row: Row) -> None:
        if len(self._waiting) < _MOST_WAITING:
            self._waiting.append(row)
        else:
            self._dropped += 1
        if not self._saving or self._saving.done():
            self._saving = asyncio.create_task(self._save_in_batches())

    async def flush(self) -> bool:
        """Save all that was recorded before now. If the store is unavailable, the rows wait on."""
        # A batch that is given up half-way may commit all the same, and would then be saved twice.
        return await asyncio.shield(self._flush())

    async def close(self) -> None:
        if self._saving:
            self._saving.cancel()
        if not await self.flush():
            logs.error("audit-rows-unsaved", rows=len(self._waiting))

    async def _flush(self) -> bool:
        async with self._one_batch_at_a_time:
            if self._dropped:
                logs.error("audit-rows-dropped", rows=self._dropped)
                self._dropped = 0
            if rows := self._waiting.copy():
                try:
                    await self._store.write(lambda connection: self._save(connection, rows))
                except StoreError:
                    return False
                del self._waiting[: len(rows)]
            return True

    async def _save_in_batches(self) -> None:
        while self._waiting:
            await asyncio.sleep(_BATCH_SECONDS)
            await self.flush()

    def _save(self, connection: Connection, rows: list[Row]) -> None:
        audit_rows.save(connection, *rows)
        # A few at a time, since writers wait meanwhile. The next batch goes on with the rest.
        if time.monotonic() >= self._next_prune and audit_rows.delete_expired(connection, _MOST_PRUNED) < _MOST_PRUNED:
            self._next_prune = time.monotonic() + _PRUNE_SECONDS
