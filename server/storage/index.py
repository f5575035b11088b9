"""Find a collection's items by their terms. storage/indexing.py keeps the index that this reads.

The index only proposes items, and each is then tested as it is stored. Those of the backlog are always tested. So an
answer is exact however far behind the index is, and without any index it is the result of a plain scan.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, dropwhile, groupby, islice, takewhile
from typing import NamedTuple, TypeVar

from sqlalchemy import bindparam, select

from troth.server.storage.collections import NEWEST, OLDEST, Position, Record, StoredCollection
from troth.server.storage.indexing import IndexState, noted_changes, numbers_of, state_of
from troth.server.storage.postings import BLOCK, Bitmaps, Postings, Terms, numbers_in
from troth.server.storage.statement import Among, Statement, given
from troth.server.storage.tables import index_entries

T = TypeVar("T")

LARGEST_BACKLOG = 5000
"""That a query holds in memory. Past it, the query scans."""

# A little more than the usual page.
_FETCH = 52
_LARGEST_WALK = 4096
_NO_INDEX = IndexState(0, OLDEST, 0)

_c = index_entries.c
_IDS = Among(lambda numbers: select(_c.number, _c.id).where(*given(_c.index_id), _c.number.in_(numbers)))
_WALK = Statement(
    select(_c.id, _c.number)
    .where(*given(_c.index_id), _c.id >= bindparam("start"))
    .order_by(_c.id)
    .limit(bindparam("count"))
)


class Selection(NamedTuple):
    conditions: Sequence[Sequence[Terms]]
    """Every item that matches has one of the terms of each."""
    matches: Callable[[Record], bool]


class StoredIndex:
    """One collection's index, as one transaction finds it."""

    def __init__(self, stored: StoredCollection, definition: str) -> None:
        self._stored, self._connection = stored, stored.connection
        state = state_of(stored, definition) or _NO_INDEX
        changed, stopped_at = noted_changes(self._connection, state.id, LARGEST_BACKLOG) if state.id else (set(), 0)
        self._state, self._changed = (_NO_INDEX, set()) if stopped_at else (state, changed)
        self._new = stored.newer_than(self._state.through, LARGEST_BACKLOG)
        self._postings, self._which = Postings(self._connection, self._state.id), {"index_id": self._state.id}
        self.backlog = LARGEST_BACKLOG if stopped_at else len(self._changed) + len(self._new)

    def newest(self, wanted: Selection, after: Position = NEWEST, one_per: Terms | None = None) -> Iterator[Record]:
        """With `one_per`, it may leave out an item if it gives a newer one that has the same of those terms.

        That needs conditions which say all that the selection asks.
        """
        indexed = self._newest_indexed(wanted.conditions, after, one_per)
        return filter(wanted.matches, chain(self._new_records(after), indexed))

    def by_id(self, wanted: Selection, after: str | None = None) -> Iterator[Record]:
        if not (self._state.size and wanted.conditions) or len(self._new) == LARGEST_BACKLOG:
            yield from filter(wanted.matches, self._stored.scan(after=after))
            return
        if self._are_most_items(wanted.conditions):
            # Then a page is usually full after a short scan, with no need to read every block.
            for record in islice(self._stored.scan(after=after), 4 * _FETCH):
                after = record.id
                yield from filter(wanted.matches, [record])
        start = b"" if after is None else after.encode() + b"\0"
        new = sorted(key for each in self._new if (key := each.id.encode()) >= start)
        keys = heapq.merge(new, self._ids_from(start, self._candidates(wanted.conditions, self._all_blocks)))
        for ids in _batches(key.decode() for key, _ in groupby(keys)):
            yield from filter(wanted.matches, self._stored.scan(ids))

    def count(self, wanted: Selection) -> int:
        """For a selection whose conditions say all that it asks."""
        if not wanted.conditions:
            return self._stored.count()
        found = self._postings.matching(wanted.conditions, self._all_blocks)
        unchanged = sum((bitmap & ~self._changed_bits.get(block, 0)).bit_count() for block, bitmap in found.items())
        return unchanged + sum(map(wanted.matches, chain(self._changed_records, self._new_records(NEWEST))))

    @property
    def _all_blocks(self) -> range:
        return range(-(-self._state.size // BLOCK))

    @cached_property
    def _changed_bits(self) -> Bitmaps:
        bitmaps: Bitmaps = defaultdict(int)
        for number in numbers_of(self._connection, self._state.id, self._changed):
            bitmaps[number // BLOCK] |= 1 << number % BLOCK
        return dict(bitmaps)

    @cached_property
    def _changed_records(self) -> list[Record]:
        return list(filter(self._is_numbered, self._stored.scan(self._changed)))

    @cached_property
    def _all_new_records(self) -> list[Record]:
        """Kept, since a page may ask many times in one transaction."""
        records = {each.id: each for each in self._stored.scan(each.id for each in self._new)}
        return [records[each.id] for each in reversed(self._new)]

    def _are_most_items(self, conditions: Sequence[Sequence[Terms]]) -> bool:
        """Going by the first block."""
        return 2 * self._postings.matching(conditions, [0]).get(0, 0).bit_count() > min(self._state.size, BLOCK)

    def _is_numbered(self, record: Record) -> bool:
        """An item that was deleted and made again is a new one, though the index may still have its id."""
        return not record.position.is_newer_than(self._state.through)

    def _new_records(self, after: Position) -> Iterable[Record]:
        if len(self._new) == LARGEST_BACKLOG:
            return takewhile(lambda each: not self._is_numbered(each), self._stored.newest(after))
        return dropwhile(lambda each: not after.is_newer_than(each.position), self._all_new_records)

    def _candidates(
        self, conditions: Sequence[Sequence[Terms]], blocks: Sequence[int], one_per: Terms | None = None
    ) -> Bitmaps:
        found = self._postings.matching(conditions, blocks)
        changed = {block: self._changed_bits[block] for block in blocks if block in self._changed_bits}
        if one_per:
            found = self._postings.highest_of_each(one_per, {b: each & ~changed.get(b, 0) for b, each in found.items()})
        return {block: found.get(block, 0) | changed.get(block, 0) for block in {*found, *changed}}

    def _newest_indexed(
        self, conditions: Sequence[Sequence[Terms]], after: Position, one_per: Terms | None
    ) -> Iterator[Record]:
        if not self._state.size:
            return
        if not (conditions or one_per):
            is_beyond = after.is_newer_than(self._state.through)
            yield from self._stored.newest(self._state.through if is_beyond else after, inclusive=is_beyond)
            return
        for numbers in _batches(self._numbers_below(self._end_after(after), conditions, one_per)):
            ids = {number: key.decode() for number, key in _IDS.rows(self._connection, self._which, numbers)}
            records = {each.id: each for each in self._stored.scan(ids.values()) if self._is_numbered(each)}
            yield from (records[item_id] for number in numbers if (item_id := ids.get(number)) in records)

    def _end_after(self, after: Position) -> int:
        """One more than the number of the next item. The item at the position itself may be gone."""
        if after.is_newer_than(self._state.through):
            return self._state.size
        following = [each.id for each in islice(self._stored.newest(after, batch=1), 1)]
        return sum(number + 1 for number in numbers_of(self._connection, self._state.id, following))

    def _numbers_below(self, end: int, conditions: Sequence[Sequence[Terms]], one_per: Terms | None) -> Iterator[int]:
        top, width = (end - 1) // BLOCK, 1
        while top >= 0:
            found = self._candidates(conditions, range(max(top - width + 1, 0), top + 1), one_per)
            for block in sorted(found, reverse=True):
                yield from numbers_in(block, found[block] & (1 << min(end - block * BLOCK, BLOCK)) - 1)
            top, width = top - width, 2 * width

    def _ids_from(self, start: bytes, candidates: Bitmaps) -> Iterator[bytes]:
        """In order. Where the candidates are many, walking all ids soon meets enough of them. The few are sorted."""
        budget = 4 * sum(bitmap.bit_count() for bitmap in candidates.values())
        spacing = 4 * self._state.size // max(budget, 1)
        count = min(max(_FETCH * spacing, _FETCH), _LARGEST_WALK)
        if _FETCH * spacing <= budget:
            as_bytes = {block: bitmap.to_bytes(BLOCK // 8, "little") for block, bitmap in candidates.items()}
            bits = b"".join(as_bytes.get(block, bytes(BLOCK // 8)) for block in self._all_blocks)
            for _ in range(0, budget, count):
                rows = _WALK.rows(self._connection, {**self._which, "start": start, "count": count})
                yield from (key for key, number in rows if bits[number >> 3] >> (number & 7) & 1)
                if len(rows) < count:
                    return
                start = rows[-1][0] + b"\0"
        numbers = [number for each in candidates.items() for number in numbers_in(*each)]
        yield from sorted(key for _, key in _IDS.rows(self._connection, self._which, numbers) if key >= start)


def _batches(members: Iterator[T]) -> Iterator[list[T]]:
    return iter(lambda: list(islice(members, _FETCH)), [])
