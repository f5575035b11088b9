"""The items and the revision of one collection, within a transaction."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import quote

from sqlalchemy import BigInteger, Connection, bindparam, delete, func, insert, or_, select, update

from troth.contract.documents.values import JsonObject
from troth.server.codec import encoded, from_stored, to_stored
from troth.server.storage.statement import Among, Statement, given, upsert
from troth.server.storage.tables import RETIRED, index_changes, indexes, items, revisions

Address: TypeAlias = tuple[str, str]
"""The name of a contract, and the name under which one of its collections or logs is stored."""


class Record(NamedTuple):
    id: str
    value: JsonObject
    """The item as it was put."""
    extra: JsonObject
    """What the handlers keep beside it."""
    revision: int = 0
    """The collection's revision when it was last written."""
    created: int = 0
    """The collection's revision when it was first written."""
    parent: str | None = None


class Position(NamedTuple):
    """An item's place in the order "newest first": by falling `created`, and then by id."""

    created: int
    id: str


NEWEST = Position(2**62, "")
_FIRST_FETCH, _LARGEST_FETCH = 64, 512

_RECORD = (items.c.id, items.c.value, items.c.extra, items.c.revision, items.c.created, items.c.parent)
_OF_COLLECTION = given(items.c.contract, items.c.collection)
_RECORDS, _IDS = (select(*columns).where(*_OF_COLLECTION) for columns in (_RECORD, _RECORD[:1]))
_COUNT, _CREATED = bindparam("count", type_=BigInteger), bindparam("created", type_=BigInteger)
_IS_LATER = items.c.created > bindparam("after")

_READ_REVISION = Statement(select(revisions.c.revision).where(*given(*revisions.primary_key)))
_READ_REVISIONS = Among(
    lambda names: select(revisions.c.collection, revisions.c.revision).where(
        *given(revisions.c.contract), revisions.c.collection.in_(names)
    )
)
_FROM_ID = Statement(_RECORDS.where(items.c.id >= bindparam("start")).order_by(items.c.id).limit(_COUNT))
_FROM_POSITION = Statement(
    _RECORDS.where(_IS_LATER, items.c.created <= bindparam("through"))
    .where(or_(items.c.created < _CREATED, items.c.id > bindparam("id")))
    .order_by(items.c.created.desc(), items.c.id)
    .limit(_COUNT)
)
_LATER = Statement(
    select(items.c.created, items.c.id).where(*_OF_COLLECTION, _IS_LATER).order_by(items.c.created).limit(_COUNT)
)
_WITH_IDS = Among(lambda ids: _RECORDS.where(items.c.id.in_(ids)).order_by(items.c.id))
_EXISTING = Among(lambda ids: _IDS.where(items.c.id.in_(ids)))
_CREATE_ITEM, _WRITE_REVISION = Statement(insert(items)), upsert(revisions)
# Not an upsert, which would also rewrite the item's entry in the index on `created`.
_UPDATE_ITEM = Statement(
    update(items)
    .where(*(each == bindparam(f"of_{each.name}") for each in items.primary_key))
    .values({name: bindparam(name) for name in ("value", "extra", "revision", "parent")})
)
_DELETE_ITEM = Statement(delete(items).where(*given(*items.primary_key)))
_FIND_INDEX = Statement(
    select(indexes.c.id).where(*given(indexes.c.contract, indexes.c.collection), indexes.c.definition != RETIRED)
)
_NOTE_CHANGES = upsert(index_changes)


def inside(collection: str, parent: str | None) -> str:
    """The name under which the part of a collection that lives in one parent is stored."""
    return collection if parent is None else f"{collection}/{quote(parent, safe='')}"


def all_revisions(connection: Connection) -> dict[Address, int]:
    return {(row.contract, row.collection): row.revision for row in connection.execute(select(revisions))}


def revisions_of(connection: Connection, addresses: Iterable[Address]) -> dict[Address, int]:
    found = dict.fromkeys(addresses, 0)
    by_contract = defaultdict(list)
    for contract, name in found:
        by_contract[contract].append(name)
    for contract, names in by_contract.items():
        for name, revision in _READ_REVISIONS.rows(connection, {"contract": contract}, names):
            found[contract, name] = revision
    return found


def was_written(connection: Connection, contract: str, collection: str | None = None) -> bool:
    """Whether anything was ever stored for the contract, or for one of its collections in any parent."""
    query, name = select(revisions.c.revision).where(revisions.c.contract == contract), revisions.c.collection
    if collection is not None:
        query = query.where(or_(name == collection, name.startswith(f"{collection}/", autoescape=True)))
    return connection.scalar(query.limit(1)) is not None


class StoredCollection:
    def __init__(self, connection: Connection, contract: str, collection: str) -> None:
        self.connection = connection
        self.which = {"contract": contract, "collection": collection}

    def revision(self) -> int:
        return _READ_REVISION.scalar(self.connection, self.which) or 0

    def scan(self, ids: Iterable[str] | None = None, after: str | None = None) -> Iterator[Record]:
        """Records in id order, fetched a few at a time as they are consumed."""
        start, count = b"" if after is None else after.encode() + b"\0", _FIRST_FETCH
        if ids is not None:
            keys = sorted({key for each in ids if (key := each.encode()) >= start})
            yield from map(_record, _WITH_IDS.rows(self.connection, self.which, keys))
            return
        while rows := _FROM_ID.rows(self.connection, {**self.which, "start": start, "count": count}):
            yield from map(_record, rows)
            if len(rows) < count:
                return
            start, count = rows[-1][0] + b"\0", min(2 * count, _LARGEST_FETCH)

    def newest(
        self,
        after: Position = NEWEST,
        *,
        created_after: int = 0,
        created_through: int = NEWEST.created,
        batch: int = _FIRST_FETCH,
    ) -> Iterator[Record]:
        while True:
            bounds: dict[str, object] = {"created": after.created, "id": after.id.encode(), "count": batch}
            bounds |= {"after": created_after, "through": min(created_through, after.created)}
            records = list(map(_record, _FROM_POSITION.rows(self.connection, self.which | bounds)))
            yield from records
            if len(records) < batch:
                return
            after, batch = Position(records[-1].created, records[-1].id), min(2 * batch, _LARGEST_FETCH)

    def created_after(self, revision: int, most: int) -> list[Position]:
        """The oldest of the items that were made after a revision."""
        rows = _LATER.rows(self.connection, {**self.which, "after": revision, "count": most})
        return [Position(created, key.decode()) for created, key in rows]

    def count(self) -> int:
        return self.connection.scalar(select(func.count()).where(*_OF_COLLECTION), self.which) or 0

    def existing(self, ids: Iterable[str]) -> set[str]:
        return {key.decode() for (key,) in _EXISTING.rows(self.connection, self.which, [each.encode() for each in ids])}

    def save(self, changes: Sequence[tuple[Record | None, Record | None]], revision: int) -> None:
        """Each change is a record before and after, with None where it does not exist. Raises NotStorable."""
        created, updated, deleted = [], [], []
        for old, new in changes:
            if old and new and old.created == new.created:
                updated.append(self._row(new, "of_contract", "of_collection", "of_id"))
                continue
            if old:
                deleted.append({**self.which, "id": old.id.encode()})
            if new:
                created.append(self._row(new, "contract", "collection", "id"))
        _DELETE_ITEM.run(self.connection, *deleted)
        _CREATE_ITEM.run(self.connection, *created)
        _UPDATE_ITEM.run(self.connection, *updated)
        _WRITE_REVISION.run(self.connection, {**self.which, "revision": revision})
        # Whichever process wrote them. New items need no note, since an index knows how far it has got.
        if (updated or deleted) and (index_id := _FIND_INDEX.scalar(self.connection, self.which)):
            ids = encoded([old.id for old, _ in changes if old]).decode()
            _NOTE_CHANGES.run(self.connection, {"index_id": index_id, "revision": revision, "ids": ids})

    def _row(self, record: Record, contract: str, collection: str, key: str) -> dict[str, object]:
        """The three names are those of the parameters that take the primary key."""
        return {
            contract: self.which["contract"],
            collection: self.which["collection"],
            key: record.id.encode(),
            "value": to_stored(record.value),
            "extra": to_stored(record.extra) if record.extra else "{}",
            "revision": record.revision,
            "created": record.created,
            "parent": None if record.parent is None else record.parent.encode(),
        }


def _record(row: Sequence[Any]) -> Record:
    key, value, extra, revision, created, parent = row
    extra = {} if extra == "{}" else from_stored(extra)
    return Record(
        key.decode(), from_stored(value), extra, revision, created, None if parent is None else parent.decode()
    )
