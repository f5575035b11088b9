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

    @property
    def position(self) -> "Position":
        return Position(self.created, self.id)


class Position(NamedTuple):
    """An item's place in the order "newest first": by falling `created`, and then by id."""

    created: int
    id: str

    def is_newer_than(self, other: "Position") -> bool:
        return self.created > other.created or (self.created == other.created and self.id < other.id)


NEWEST, OLDEST = Position(2**62, ""), Position(0, "")
_IDS_IN_A_NOTE = 256
_FIRST_FETCH, _LARGEST_FETCH = 64, 512

_RECORD = (items.c.id, items.c.value, items.c.extra, items.c.revision, items.c.created, items.c.parent)
_OF_COLLECTION = given(items.c.contract, items.c.collection)
_RECORDS, _IDS = (select(*columns).where(*_OF_COLLECTION) for columns in (_RECORD, _RECORD[:1]))
_COUNT, _CREATED = bindparam("count", type_=BigInteger), bindparam("created", type_=BigInteger)
_POSITIONS = select(items.c.created, items.c.id).where(*_OF_COLLECTION)

_READ_REVISION = Statement(select(revisions.c.revision).where(*given(*revisions.primary_key)))
_READ_REVISIONS = Among(
    lambda names: select(revisions.c.collection, revisions.c.revision).where(
        *given(revisions.c.contract), revisions.c.collection.in_(names)
    )
)
_FROM_ID = Statement(_RECORDS.where(items.c.id >= bindparam("start")).order_by(items.c.id).limit(_COUNT))
# Two for each direction, since an index cannot seek to a place in an order that both falls and rises.
_OLDER = (
    Statement(
        _RECORDS.where(items.c.created == _CREATED, items.c.id >= bindparam("id")).order_by(items.c.id).limit(_COUNT)
    ),
    Statement(_RECORDS.where(items.c.created < _CREATED).order_by(items.c.created.desc(), items.c.id).limit(_COUNT)),
)
_NEWER = tuple(
    Statement(_POSITIONS.where(*where).order_by(items.c.created, items.c.id.desc()).limit(_COUNT))
    for where in ((items.c.created == _CREATED, items.c.id < bindparam("id")), (items.c.created > _CREATED,))
)
_WITH_IDS = Among(lambda ids: _RECORDS.where(items.c.id.in_(ids)).order_by(items.c.id))
_HAS = Statement(_IDS.where(*given(items.c.id)))
_EXISTING = Among(lambda ids: _IDS.where(items.c.id.in_(ids)))
_CREATE_ITEM, _WRITE_REVISION = Statement(insert(items)), upsert(revisions)
# Not an upsert, which would also rewrite the item's entry in the index on `created`.
_UPDATE_ITEM = Statement(
    update(items)
    .where(*(each == bindparam(f"of_{each.name}") for each in items.primary_key))
    .values({name: bindparam(name) for name in ("value", "extra", "revision", "parent")})
)
_DELETE_ITEM = Statement(delete(items).where(*given(*items.primary_key)))
_LAST_NOTE = select(func.max(index_changes.c.number)).where(index_changes.c.index_id == indexes.c.id).scalar_subquery()
_FIND_INDEX = Statement(
    select(indexes.c.id, _LAST_NOTE).where(
        *given(indexes.c.contract, indexes.c.collection), indexes.c.definition != RETIRED
    )
)
_NOTE_CHANGES = Statement(insert(index_changes))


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
        self, after: Position = NEWEST, *, inclusive: bool = False, batch: int = _FIRST_FETCH
    ) -> Iterator[Record]:
        created, key = after.created, after.id.encode() + (b"" if inclusive else b"\0")
        while rows := self._from(_OLDER, created, key, batch):
            yield from map(_record, rows)
            if len(rows) < batch:
                return
            created, key, batch = rows[-1][4], rows[-1][0] + b"\0", min(2 * batch, _LARGEST_FETCH)

    def newer_than(self, position: Position, most: int) -> list[Position]:
        """The oldest first."""
        rows = self._from(_NEWER, position.created, position.id.encode(), most)
        return [Position(created, key.decode()) for created, key in rows]

    def count(self) -> int:
        return self.connection.scalar(select(func.count()).where(*_OF_COLLECTION), self.which) or 0

    def has(self, item_id: str) -> bool:
        return bool(_HAS.rows(self.connection, {**self.which, "id": item_id.encode()}))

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
        for index_id, last in _FIND_INDEX.rows(self.connection, self.which) if updated or deleted else ():
            ids = [old.id for old, _ in changes if old]
            parts = (ids[start : start + _IDS_IN_A_NOTE] for start in range(0, len(ids), _IDS_IN_A_NOTE))
            notes = enumerate((encoded(each).decode() for each in parts), (last or 0) + 1)
            _NOTE_CHANGES.run(self.connection, *({"index_id": index_id, "number": n, "ids": text} for n, text in notes))

    def _from(self, statements: Sequence[Statement], created: int, key: bytes, most: int) -> list[tuple[Any, ...]]:
        rows: list[tuple[Any, ...]] = []
        for statement in statements:
            if count := most - len(rows):
                rows += statement.rows(self.connection, {**self.which, "created": created, "id": key, "count": count})
        return rows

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
