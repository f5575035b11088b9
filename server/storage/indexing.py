"""Bring a collection's index up to date, a batch at a time.

An index gives each item a number, in the order of their creation, and lists under each term the numbers that have it.
It follows the writes rather than slowing them. What it has yet to take in is its backlog: the items that are newer
than the last that it numbered, and those that are noted in `index_changes`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Set
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from troth.server.codec import from_stored
from troth.server.storage.collections import OLDEST, Position, Record, StoredCollection
from troth.server.storage.postings import BLOCK, Postings
from troth.server.storage.statement import Among, Statement, delete_some, given, upsert
from troth.server.storage.tables import RETIRED, index_changes, index_entries, index_postings, indexes

# Other writers wait for one batch.
_BATCH, _MOST_DELETED = 1024, 2000
_NOTES_FETCHED = 128


class IndexState(NamedTuple):
    id: int
    through: Position
    """Of the last item that it numbered."""
    size: int
    """How many numbers have been given out."""


_STATE = Statement(
    select(indexes.c.id, indexes.c.created_through, indexes.c.id_through, indexes.c.size).where(
        *given(indexes.c.contract, indexes.c.collection, indexes.c.definition)
    )
)
_CHANGES = Statement(
    select(index_changes.c.number, index_changes.c.ids)
    .where(*given(index_changes.c.index_id), index_changes.c.number > bindparam("after"))
    .order_by(index_changes.c.number)
    .limit(_NOTES_FETCHED)
)
_FORGET_CHANGES = Statement(
    delete(index_changes).where(*given(index_changes.c.index_id), index_changes.c.number <= bindparam("through"))
)
_NUMBERS = Among(
    lambda ids: select(index_entries.c.number).where(*given(index_entries.c.index_id), index_entries.c.id.in_(ids))
)
_ENTRIES = Among(
    lambda numbers: select(index_entries.c.id, index_entries.c.number, index_entries.c.terms).where(
        *given(index_entries.c.index_id), index_entries.c.number.in_(numbers)
    )
)
_WRITE_ENTRY = upsert(index_entries)
_DELETE_ENTRY = Statement(delete(index_entries).where(*given(*index_entries.primary_key)))


def state_of(stored: StoredCollection, definition: str) -> IndexState | None:
    """None if the collection has no index, or one of another definition."""
    rows = _STATE.rows(stored.connection, {**stored.which, "definition": definition})
    return next((IndexState(each, Position(created, key.decode()), size) for each, created, key, size in rows), None)


def noted_changes(connection: Connection, index_id: int, enough: int) -> tuple[set[str], int]:
    """The ids in the oldest notes; and the number of the note at which there were enough, or 0 if these are all."""
    ids: set[str] = set()
    count = through = 0
    while True:
        rows = _CHANGES.rows(connection, {"index_id": index_id, "after": through})
        for through, listed in rows:
            ids.update(changed := from_stored(listed))
            if (count := count + len(changed)) >= enough:
                return ids, through
        if len(rows) < _NOTES_FETCHED:
            return ids, 0


def numbers_of(connection: Connection, index_id: int, ids: Iterable[str]) -> list[int]:
    return [number for (number,) in _NUMBERS.rows(connection, {"index_id": index_id}, [each.encode() for each in ids])]


def has_index(stored: StoredCollection) -> bool:
    return stored.connection.scalar(select(indexes.c.id).filter_by(**stored.which).limit(1)) is not None


def has_retired_indexes(connection: Connection) -> bool:
    return _retired_index(connection) is not None


def delete_retired_rows(connection: Connection) -> None:
    """One batch of the rows of an index that another has replaced."""
    index_id = _retired_index(connection)
    tables = (index_postings, index_entries, index_changes)
    if not any(delete_some(connection, each, _MOST_DELETED, each.c.index_id == index_id) for each in tables):
        connection.execute(delete(indexes).where(indexes.c.id == index_id))


def _retired_index(connection: Connection) -> int | None:
    found: int | None = connection.scalar(select(indexes.c.id).where(indexes.c.definition == RETIRED).limit(1))
    return found


class Indexer:
    """`terms_of` gives an item's terms, none of which holds white space."""

    def __init__(self, stored: StoredCollection, definition: str, terms_of: Callable[[Record], Set[bytes]]) -> None:
        self._stored, self._connection, self._terms_of = stored, stored.connection, terms_of
        self._state = state_of(stored, definition) or self._new_index(definition)
        self._toggled: defaultdict[int, defaultdict[bytes, list[int]]] = defaultdict(lambda: defaultdict(list))

    def take_in_batch(self) -> bool:
        """Tell whether more may be left."""
        # Changes go first, so that an id that was deleted and made again has lost its old number by then.
        has_more = self._take_in_changes() or self._take_in_new_items()
        postings = Postings(self._connection, self._state.id)
        for block, offsets in self._toggled.items():
            postings.toggle(block, offsets, is_new=block * BLOCK >= self._state.size)
        return has_more

    def _new_index(self, definition: str) -> IndexState:
        self._connection.execute(update(indexes).filter_by(**self._stored.which).values(definition=RETIRED))
        state = IndexState((self._connection.scalar(select(func.max(indexes.c.id))) or 0) + 1, OLDEST, 0)
        self._connection.execute(
            insert(indexes).values(**self._stored.which, **_progress(OLDEST, 0), id=state.id, definition=definition)
        )
        return state

    def _take_in_changes(self) -> bool:
        index_id = self._state.id
        ids, stopped_at = noted_changes(self._connection, index_id, _BATCH)
        if not ids:
            return False
        records = {
            each.id: each for each in self._stored.scan(ids) if not each.position.is_newer_than(self._state.through)
        }
        written, deleted = [], []
        entries = _ENTRIES.rows(self._connection, {"index_id": index_id}, numbers_of(self._connection, index_id, ids))
        for key, number, listed in entries:
            record, old = records.get(key.decode()), set(listed.split())
            new = self._terms_of(record) if record else frozenset()
            self._toggle(number, old ^ new)
            if record is None:
                deleted.append({"index_id": index_id, "number": number})
            elif old != new:
                written.append(self._entry(number, record, new))
        _WRITE_ENTRY.run(self._connection, *written)
        _DELETE_ENTRY.run(self._connection, *deleted)
        _FORGET_CHANGES.run(self._connection, {"index_id": index_id, "through": stopped_at or 2**62})
        return bool(stopped_at)

    def _take_in_new_items(self) -> bool:
        if not (positions := self._stored.newer_than(self._state.through, _BATCH)):
            return False
        records, entries = {each.id: each for each in self._stored.scan(each.id for each in positions)}, []
        for number, record in enumerate((records[each.id] for each in positions), self._state.size):
            self._toggle(number, terms := self._terms_of(record))
            entries.append(self._entry(number, record, terms))
        _WRITE_ENTRY.run(self._connection, *entries)
        progress = _progress(positions[-1], self._state.size + len(entries))
        self._connection.execute(update(indexes).where(indexes.c.id == self._state.id).values(progress))
        return len(positions) == _BATCH

    def _toggle(self, number: int, terms: Iterable[bytes]) -> None:
        by_term, offset = self._toggled[number // BLOCK], number % BLOCK
        for term in terms:
            by_term[term].append(offset)

    def _entry(self, number: int, record: Record, terms: Iterable[bytes]) -> dict[str, object]:
        return {"index_id": self._state.id, "number": number, "id": record.id.encode(), "terms": b" ".join(terms)}


def _progress(through: Position, size: int) -> dict[str, object]:
    return {"created_through": through.created, "id_through": through.id.encode(), "size": size}
