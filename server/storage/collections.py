"""The items and the revision of one collection, within a transaction."""

import json
from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Executable, Row, bindparam, delete, select
from sqlalchemy.dialects.sqlite import insert

from troth.contract.values import JsonObject, compact
from troth.server.storage.tables import items, revisions, tags


@dataclass(frozen=True, slots=True)
class Record:
    id: str
    value: JsonObject
    """The item as its caller wrote it."""
    extra: JsonObject = field(default_factory=dict)
    """What the handlers keep beside it."""
    tags: tuple[str, ...] = ()
    """The lists that it is in, for reads that an id does not answer."""
    revision: int = 0
    """The collection's revision when it was last written."""
    created: int = 0
    """And when it was first written."""


RECORD = (items.c.id, items.c.value, items.c.extra, items.c.tags, items.c.revision, items.c.created)


def as_record(row: Row[*tuple[Any, ...]]) -> Record:
    key, value, extra, listed, revision, created = row
    return Record(key.decode(), json.loads(value), json.loads(extra), tuple(json.loads(listed)), revision, created)


_READ_REVISION = select(revisions.c.revision).where(
    revisions.c.contract == bindparam("contract"), revisions.c.collection == bindparam("collection")
)
_SCAN = (
    select(*RECORD)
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
_EXISTING = _SCANS[True, False].with_only_columns(items.c.id)
_WRITE_REVISION = insert(revisions).on_conflict_do_update(
    index_elements=list(revisions.primary_key), set_={"revision": insert(revisions).excluded.revision}
)
_WRITE_ITEM = insert(items).on_conflict_do_update(
    index_elements=list(items.primary_key),
    set_={name: insert(items).excluded[name] for name in ("value", "extra", "tags", "revision", "created")},
)
_DELETE_ITEM = delete(items).where(*(column == bindparam(column.name) for column in items.primary_key))
_TAG = insert(tags)
_UNTAG = delete(tags).where(*(column == bindparam(column.name) for column in tags.primary_key))


def all_revisions(connection: Connection) -> dict[tuple[str, str], int]:
    return {(row.contract, row.collection): row.revision for row in connection.execute(select(revisions))}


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
            yield from map(as_record, rows)

    def existing(self, ids: Iterable[str]) -> set[str]:
        found = self._connection.scalars(_EXISTING, self._which | {"ids": [each.encode() for each in ids]})
        return {key.decode() for key in found}

    def save(self, changes: Sequence[tuple[Record | None, Record | None]], revision: int) -> None:
        """Each change is a record before and after, with None where it does not exist."""
        old_tags, new_tags = (
            {(tag, each.created, each.id) for pair in changes if (each := pair[side]) for tag in each.tags}
            for side in (0, 1)
        )
        work: tuple[tuple[Executable, Sequence[Mapping[str, object]]], ...] = (
            (_UNTAG, [self._tag_row(*each) for each in old_tags - new_tags]),
            (_TAG, [self._tag_row(*each) for each in new_tags - old_tags]),
            (_DELETE_ITEM, [self._which | {"id": old.id.encode()} for old, new in changes if old and not new]),
            (_WRITE_ITEM, [self._item_row(new) for _, new in changes if new]),
            (_WRITE_REVISION, [self._which | {"revision": revision}]),
        )
        for statement, rows in work:
            if rows:
                self._connection.execute(statement, rows)

    def _tag_row(self, tag: str, created: int, item_id: str) -> dict[str, object]:
        return {**self._which, "tag": tag.encode(), "created": created, "id": item_id.encode()}

    def _item_row(self, record: Record) -> dict[str, object]:
        texts = {"value": compact(record.value), "extra": compact(record.extra), "tags": compact(record.tags)}
        return {
            **self._which,
            **texts,
            "id": record.id.encode(),
            "revision": record.revision,
            "created": record.created,
        }
