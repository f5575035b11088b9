"""A collection that only grows at its end, within a transaction. Its order is the order of commits."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Connection, Table, bindparam, delete, exists, func, insert, select

from troth.contract.documents.values import JsonObject
from troth.server.codec import from_stored, strict_json
from troth.server.storage.collections import StoredCollection
from troth.server.storage.statement import Among, Statement, delete_some, upsert
from troth.server.storage.tables import cleared_logs, entries, entry_tags, log_totals, revisions

_END = 2**62
_EVERYTHING = ""
_FETCH = 128
# Other writers wait while rows are deleted, so a clear hides its entries at once and deletes this many at a time.
_MOST_DELETED = 2000
_LIMIT, _OFFSET = bindparam("limit", type_=BigInteger), bindparam("offset", type_=BigInteger)


class Entry(NamedTuple):
    position: int
    """It rises with each entry, and is never given twice, even after a clear."""
    value: JsonObject


class Total(NamedTuple):
    entries: int = 0
    bytes: int = 0
    """Of their compact JSON."""


def _of_log(table: Table) -> tuple[ColumnElement[bool], ...]:
    return table.c.contract == bindparam("contract"), table.c.collection == bindparam("collection")


_CLEARED = select(cleared_logs.c.position).where(*_of_log(cleared_logs))
_FLOOR = func.coalesce(_CLEARED.scalar_subquery(), 0)
_ADVANCE = upsert(revisions, adding=True, returning=revisions.c.revision)
_APPEND = Statement(insert(entries))
_TAG = Statement(insert(entry_tags))
_COUNT = upsert(log_totals, adding=True)
_POSITION = Statement(
    select(entries.c.position).where(*_of_log(entries), entries.c.id == bindparam("id"), entries.c.position > _FLOOR)
)
_READ_FLOOR, _WRITE_FLOOR = Statement(_CLEARED), upsert(cleared_logs)
_POSITIONS = Among(lambda ids: select(entries.c.position).where(*_of_log(entries), entries.c.id.in_(ids)))
_DELETE = Statement(delete(entries).where(*_of_log(entries), entries.c.position == bindparam("position")))
_TOTAL = Statement(
    select(log_totals.c.entries, log_totals.c.bytes).where(*_of_log(log_totals), log_totals.c.tag == bindparam("tag"))
)
_CLEAR_TOTALS = Statement(delete(log_totals).where(*_of_log(log_totals)))


@cache
def _page(*, tagged: bool, newest: bool) -> Statement:
    index = entry_tags if tagged else entries
    position = index.c.position
    wanted = select(position).where(*_of_log(index), position < bindparam("before"), position > _FLOOR)
    wanted = wanted.where(entry_tags.c.tag == bindparam("tag")) if tagged else wanted
    # The index alone gives the page's positions, so the entries that an offset passes over are never fetched.
    wanted = wanted.order_by(position.desc() if newest else position)
    wanted = wanted.limit(_LIMIT).offset(_OFFSET).correlate(None)
    found = select(entries.c.position, entries.c.value).where(*_of_log(entries), entries.c.position.in_(wanted))
    return Statement(found.order_by(entries.c.position.desc() if newest else entries.c.position))


@cache
def _following(tags_left_out: int, *, is_tagged: bool) -> Statement:
    found = select(entries.c.position, entries.c.value).where(
        *_of_log(entries), entries.c.position > bindparam("after")
    )
    for number in range(tags_left_out):
        tagged = entry_tags.c.tag == bindparam(f"tag{number}"), entry_tags.c.position == entries.c.position
        found = found.where(~exists().where(*_of_log(entry_tags), *tagged))
    if is_tagged:
        tagged = entry_tags.c.tag == bindparam("tag"), entry_tags.c.position == entries.c.position
        found = found.where(exists().where(*_of_log(entry_tags), *tagged))
    return Statement(found.order_by(entries.c.position).limit(_FETCH))


class StoredLog:
    """An entry can be found by its id, and by each of its tags. Unlike a collection's, changes are written at once."""

    def __init__(self, connection: Connection, contract: str, collection: str) -> None:
        self._connection = connection
        self._which = {"contract": contract, "collection": collection}

    def extend(self, new: Sequence[tuple[str, JsonObject, Iterable[str]]]) -> None:
        """Append several entries, each an id, a value and its tags, with as few statements as one."""
        if not new:
            return
        last = _ADVANCE.scalar(self._connection, {**self._which, "revision": len(new)})
        rows, tag_rows = [], []
        totals: dict[str, dict[str, Any]] = {}
        for position, (entry_id, value, tags) in enumerate(new, last - len(new) + 1):
            text = strict_json(value)
            rows.append({**self._which, "position": position, "id": entry_id.encode(), "value": text})
            size = len(text.encode())
            for tag in {_EVERYTHING, *tags}:
                if tag != _EVERYTHING:
                    tag_rows.append({**self._which, "position": position, "tag": tag.encode()})
                total = totals.setdefault(tag, {**self._which, "tag": tag.encode(), "entries": 0, "bytes": 0})
                total["entries"] += 1
                total["bytes"] += size
        if floor := self._floor():
            # A cleared entry that is still to be deleted may have one of these ids.
            taken = _POSITIONS.rows(self._connection, self._which, [each["id"] for each in rows])
            _DELETE.run(self._connection, *({**self._which, "position": at} for (at,) in taken if at <= floor))
        _APPEND.run(self._connection, *rows)
        _TAG.run(self._connection, *tag_rows)
        _COUNT.run(self._connection, *totals.values())

    def newest(self, limit: int, *, offset: int = 0, before: int | None = None, tag: str | None = None) -> list[Entry]:
        return self._read(True, limit, offset, _END if before is None else before, tag)

    def oldest(self, limit: int, *, offset: int = 0, tag: str | None = None) -> list[Entry]:
        return self._read(False, limit, offset, _END, tag)

    def after(self, position: int, *, tag: str | None = None, without: Sequence[str] = ()) -> Iterator[Entry]:
        """The later entries that have the one tag and none of the others, oldest first, fetched a few at a time."""
        values = {**self._which, **{f"tag{number}": each.encode() for number, each in enumerate(without)}}
        values["tag"], statement = (tag or "").encode(), _following(len(without), is_tagged=tag is not None)
        position = max(position, self._floor())
        while rows := statement.rows(self._connection, {**values, "after": position}):
            yield from (Entry(position, from_stored(value)) for position, value in rows)
            if len(rows) < _FETCH:
                return
            position = rows[-1][0]

    @property
    def revision(self) -> int:
        """It rises with every change."""
        return StoredCollection(self._connection, **self._which).revision()

    def position_of(self, entry_id: str) -> int | None:
        return _POSITION.scalar(self._connection, {**self._which, "id": entry_id.encode()})  # type: ignore[no-any-return]

    def total(self, tag: str = _EVERYTHING) -> Total:
        return Total(*next(iter(_TOTAL.rows(self._connection, {**self._which, "tag": tag.encode()})), ()))

    def clear(self) -> int:
        """Remove every entry, and tell how many there were."""
        count = self.total().entries
        _CLEAR_TOTALS.run(self._connection, self._which)
        last = _ADVANCE.scalar(self._connection, {**self._which, "revision": 1})
        _WRITE_FLOOR.run(self._connection, {**self._which, "position": last})
        _delete_cleared(self._connection, position=last, **self._which)
        return count

    def _floor(self) -> int:
        return _READ_FLOOR.scalar(self._connection, self._which) or 0

    def _read(self, newest: bool, limit: int, offset: int, before: int, tag: str | None) -> list[Entry]:
        bounds = {"limit": min(limit, _END), "offset": min(offset, _END), "before": before}
        statement = _page(tagged=tag is not None, newest=newest)
        rows = statement.rows(self._connection, {**self._which, **bounds, "tag": (tag or "").encode()})
        return [Entry(position, from_stored(value)) for position, value in rows]


def has_cleared_entries(connection: Connection) -> bool:
    return connection.execute(select(cleared_logs).limit(1)).first() is not None


def delete_cleared_entries(connection: Connection) -> None:
    """One batch of those that a clear has left behind."""
    if row := connection.execute(select(cleared_logs).limit(1)).first():
        _delete_cleared(connection, row.contract, row.collection, row.position)


def _delete_cleared(connection: Connection, contract: str, collection: str, position: int) -> None:
    def of_log(table: Table) -> tuple[ColumnElement[bool], ...]:
        return table.c.contract == contract, table.c.collection == collection

    counts = [
        delete_some(connection, table, _MOST_DELETED, *of_log(table), table.c.position <= position)
        for table in (entry_tags, entries)
    ]
    if max(counts) < _MOST_DELETED:
        connection.execute(delete(cleared_logs).where(*of_log(cleared_logs)))
