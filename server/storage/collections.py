"""The items and the revision of one collection, within a transaction."""

import json
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, bindparam, select
from sqlalchemy.dialects.sqlite import insert

from troth.contract.values import JsonObject, compact
from troth.server.storage.tables import items, revisions


@dataclass(frozen=True, slots=True)
class Record:
    """`value` is the item as its caller wrote it. `extra` is what the handlers keep beside it."""

    id: str
    value: JsonObject
    extra: JsonObject = field(default_factory=dict)


_READ_REVISION = select(revisions.c.revision).where(
    revisions.c.contract == bindparam("contract"), revisions.c.collection == bindparam("collection")
)
_SCAN = (
    select(items.c.id, items.c.value, items.c.extra)
    .where(items.c.contract == bindparam("contract"), items.c.collection == bindparam("collection"))
    .order_by(items.c.id)
)
_AFTER = items.c.id > bindparam("after")
_AMONG = items.c.id.in_(bindparam("ids", expanding=True))
_SCANS = {
    (False, False): _SCAN,
    (False, True): _SCAN.where(_AFTER),
    (True, False): _SCAN.where(_AMONG),
    (True, True): _SCAN.where(_AMONG, _AFTER),
}
_WRITE_REVISION = insert(revisions).on_conflict_do_update(
    index_elements=list(revisions.primary_key), set_={"revision": insert(revisions).excluded.revision}
)
_WRITE_ITEM = insert(items).on_conflict_do_update(
    index_elements=list(items.primary_key),
    set_={name: insert(items).excluded[name] for name in ("value", "extra", "revision")},
)


class StoredCollection:
    def __init__(self, connection: Connection, contract: str, collection: str) -> None:
        self._connection = connection
        self._which = {"contract": contract, "collection": collection}

    def revision(self) -> int:
        return self._connection.scalar(_READ_REVISION, self._which) or 0

    def scan(self, ids: Iterable[str] | None = None, after: str | None = None) -> Generator[Record]:
        """Records in id order, fetched as they are consumed. Close it to stop early."""
        bounds = {"ids": [each.encode() for each in ids or ()], "after": (after or "").encode()}
        with self._connection.execute(_SCANS[ids is not None, after is not None], self._which | bounds) as rows:
            for key, value, extra in rows:
                yield Record(key.decode(), json.loads(value), json.loads(extra))

    def existing(self, ids: Iterable[str]) -> set[str]:
        query = _SCANS[True, False].with_only_columns(items.c.id)
        found = self._connection.scalars(query, self._which | {"ids": [each.encode() for each in ids]})
        return {key.decode() for key in found}

    def save(self, records: Sequence[Record], revision: int) -> None:
        stamp = self._which | {"revision": revision}
        rows = [
            stamp | {"id": each.id.encode(), "value": compact(each.value), "extra": compact(each.extra)}
            for each in records
        ]
        if rows:
            self._connection.execute(_WRITE_ITEM, rows)
        self._connection.execute(_WRITE_REVISION, stamp)
