"""A row for every call. It holds names, codes and ids, and never a caller's other text."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal, TypeAlias

from sqlalchemy import Connection, bindparam, delete, insert
from sqlalchemy.exc import DBAPIError

from troth.contract.values import compact
from troth.server.callers import Caller
from troth.server.clock import timestamp
from troth.server.storage.statement import Statement
from troth.server.storage.store import Busy, Store
from troth.server.storage.tables import audit

log = logging.getLogger("troth")

Result: TypeAlias = Literal["ok", "replayed", "refused", "denied", "failed"]
Row: TypeAlias = dict[str, object]

RETENTION = timedelta(days=30)
"""Of every row but those of writes that took effect."""

_BATCH_SECONDS = 0.5
_PRUNE_SECONDS = 3600
_MOST_WAITING = 50_000
_INSERT = Statement(insert(audit).inline().values({c.name: bindparam(c.name) for c in audit.c if not c.primary_key}))


@dataclass(slots=True)
class Entry:
    """A call in progress."""

    action: str
    caller: Caller
    ids: Sequence[str] = ()
    at: str = field(default_factory=timestamp)
    started: float = field(default_factory=time.perf_counter)

    def row(self, outcome: Result, reason: str = "", *, permanent: bool = False) -> Row:
        return {
            "at": self.at,
            "action": self.action,
            "caller": self.caller.role,
            "token": self.caller.token,
            "surface": self.caller.surface,
            "outcome": outcome,
            "reason": f"denied: {reason}" if outcome == "denied" else reason,
            "duration_ms": round((time.perf_counter() - self.started) * 1000, 2),
            "ids": compact(list(self.ids)),
            "permanent": permanent,
        }


def record_with(connection: Connection, row: Row) -> None:
    """The row of a write commits with it."""
    _INSERT.run(connection, row)


class AuditLog:
    """The rows of calls that commit nothing. They are saved in batches, so that a read costs no sync of the disk."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: list[Row] = []
        self._dropped = 0
        self._saving: asyncio.Task[None] | None = None
        self._one_batch_at_a_time = asyncio.Lock()
        self._next_prune = 0.0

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
            log.error("%d audit rows of reads and refusals could not be saved", len(self._waiting))

    async def _flush(self) -> bool:
        async with self._one_batch_at_a_time:
            if self._dropped:
                log.error("%d audit rows of reads and refusals were dropped, since too many waited", self._dropped)
                self._dropped = 0
            if rows := self._waiting.copy():
                try:
                    await self._store.write(lambda connection: self._save(connection, rows))
                except (DBAPIError, Busy):
                    return False
                del self._waiting[: len(rows)]
            return True

    async def _save_in_batches(self) -> None:
        while self._waiting:
            await asyncio.sleep(_BATCH_SECONDS)
            await self.flush()

    def _save(self, connection: Connection, rows: list[Row]) -> None:
        _INSERT.run(connection, *rows)
        if time.monotonic() >= self._next_prune:
            connection.execute(delete(audit).where(audit.c.at < timestamp(-RETENTION), ~audit.c.permanent))
            self._next_prune = time.monotonic() + _PRUNE_SECONDS
