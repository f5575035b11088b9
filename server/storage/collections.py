"""The items and the revision of one collection, within a transaction."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from urllib.parse import quote

from sqlalchemy import Connection, bindparam, delete, insert, select

from troth.contract.documents.values import JsonObject
from troth.server.codec import encoded, from_stored, to_stored
from troth.server.storage.statement import Statement, upsert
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


def as_record(row: Sequence[Any]) -> Record:
    key, value, extra, listed, revision, created = row
    return Record(key.decode(), from_stored(value), from_stored(extra), tuple(from_stored(listed)), revision, created)


_FIRST_FETCH, _LARGEST_FETCH = 64, 512

_OF_COLLECTION = (items.c.contract == bindparam("contract"), items.c.collection == bindparam("collection"))
_READ_REVISION = Statement(
    select(revisions.c.revision).where(*(each == bindparam(each.name) for each in revisions.primary_key))
)
_FROM = Statement(
    select(*RECORD).where(*_OF_COLLECTION, items.c.id >= bindparam("start")).order_by(items.c.id).limit(bindparam("n"))
)
_WRITE_REVISION, _WRITE_ITEM = upsert(revisions), upsert(items)
_DELETE_ITEM = Statement(delete(items).where(*(each == bindparam(each.name) for each in items.primary_key)))
_TAG = Statement(insert(tags))
_UNTAG = Statement(delete(tags).where(*(each == bindparam(each.name) for each in tags.primary_key)))


@cache
def _among(count: int, *, whole: bool) -> Statement:
    wanted = items.c.id.in_([bindparam(f"id{number}") for number in range(count)])
    return Statement(select(*(RECORD if whole else RECORD[:1])).where(*_OF_COLLECTION, wanted).order_by(items.c.id))


def inside(collection: str, parent: str | None) -> str:
    """The name under which the part of a collection that lives in one parent is stored."""
    return collection if parent is None else f"{collection}/{quote(parent, safe='')}"


def all_revisions(connection: Connection) -> dict[tuple[str, str], int]:
    return {(row.contract, row.collection): row.revision for row in connection.execute(select(revisions))}


class StoredCollection:
    def __init__(self, connection: Connection, contract: str, collection: str) -> None:
        self._connection = connection
        self._which = {"contract": contract, "collection": collection}

    def revision(self) -> int:
        return _READ_REVISION.scalar(self._connection, self._which) or 0

    def scan(self, ids: Iterable[str] | None = None, after: str | None = None) -> Generator[Record]:
        """Records in id order, fetched a few at a time as they are consumed."""
        start, count = b"" if after is None else after.encode() + b"\0", _FIRST_FETCH
        if ids is not None:
            yield from map(as_record, self._with_ids(ids, start, whole=True))
            return
        while rows := _FROM.rows(self._connection, {**self._which, "start": start, "n": count}):
            yield from map(as_record, rows)
            if len(rows) < count:
                return
            start, count = rows[-1][0] + b"\0", min(2 * count, _LARGEST_FETCH)

    def existing(self, ids: Iterable[str]) -> set[str]:
        return {key.decode() for (key,) in self._with_ids(ids, b"", whole=False)}

    def _with_ids(self, ids: Iterable[str], start: bytes, *, whole: bool) -> Iterator[tuple[Any, ...]]:
        keys = sorted({key for each in ids if (key := each.encode()) >= start})
        for first in range(0, len(keys), _FIRST_FETCH):
            some = keys[first : first + _FIRST_FETCH]
            wanted = {f"id{number}": key for number, key in enumerate(some)}
            yield from _among(len(some), whole=whole).rows(self._connection, self._which | wanted)

    def save(self, changes: Sequence[tuple[Record | None, Record | None]], revision: int) -> None:
        """Each change is a record before and after, with None where it does not exist."""
        old_tags, new_tags = (
            {(tag, each.created, each.id) for pair in changes if (each := pair[side]) for tag in each.tags}
            for side in (0, 1)
        )
        work: tuple[tuple[Statement, Sequence[Mapping[str, object]]], ...] = (
            (_UNTAG, [self._tag_row(*each) for each in old_tags - new_tags]),
            (_TAG, [self._tag_row(*each) for each in new_tags - old_tags]),
            (_DELETE_ITEM, [self._which | {"id": old.id.encode()} for old, new in changes if old and not new]),
            (_WRITE_ITEM, [self._item_row(new) for _, new in changes if new]),
            (_WRITE_REVISION, [self._which | {"revision": revision}]),
        )
        for statement, rows in work:
            statement.run(self._connection, *rows)

    def _tag_row(self, tag: str, created: int, item_id: str) -> dict[str, object]:
        return {**self._which, "tag": tag.encode(), "created": created, "id": item_id.encode()}

    def _item_row(self, record: Record) -> dict[str, object]:
        return {
            **self._which,
            "id": record.id.encode(),
            "value": to_stored(record.value),
            "extra": to_stored(record.extra) if record.extra else "{}",
            "tags": encoded(record.tags).decode(),
            "revision": record.revision,
            "created": record.created,
        }
