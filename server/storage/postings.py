"""For each term of an index, the numbers of the items that have it.

The numbers are cut into blocks, and a row holds one term's numbers in one block. So a write touches few rows, and a
query that wants the newest items reads only the last blocks.
"""

import struct
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import filterfalse, islice
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import Connection, bindparam, delete, select

from troth.server.storage.statement import Among, Statement, given, upsert
from troth.server.storage.tables import index_postings

BLOCK = 32768
# A row lists up to so many numbers, in two bytes each. For more it is a bitmap, which is longer than any list.
_LONGEST_LIST = 128

Bitmaps: TypeAlias = dict[int, int]
"""By block. Bit n stands for the block's nth number."""


class Terms(NamedTuple):
    """The terms from `start` up to, and without, `end`."""

    start: bytes
    end: bytes


def exactly(term: bytes) -> Terms:
    return Terms(term, term + b"\0")


def starting_with(prefix: bytes) -> Terms:
    # No UTF-8 text has this byte.
    return Terms(prefix, prefix + b"\xff")


_c = index_postings.c
_IN_BLOCKS = Among(
    lambda blocks: select(_c.block, _c.numbers).where(
        *given(_c.index_id), _c.block.in_(blocks), _c.term >= bindparam("start"), _c.term < bindparam("end")
    )
)
_OF_TERMS = Among(lambda terms: select(_c.term, _c.numbers).where(*given(_c.index_id, _c.block), _c.term.in_(terms)))
_WRITE, _DELETE = upsert(index_postings), Statement(delete(index_postings).where(*given(*index_postings.primary_key)))


def packed(offsets: Collection[int]) -> bytes:
    """A row's form of some numbers, counted from the start of their block."""
    if len(offsets) <= _LONGEST_LIST:
        return struct.pack(f"<{len(offsets)}H", *sorted(offsets))
    return bytes(_bits(offsets))


def _bits(offsets: Iterable[int]) -> bytearray:
    bits = bytearray(max(BLOCK // 8, 2 * _LONGEST_LIST + 1))
    for each in offsets:
        bits[each >> 3] |= 1 << (each & 7)
    return bits


def _is_list(data: bytes) -> bool:
    return len(data) <= 2 * _LONGEST_LIST


def _listed(data: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(data) // 2}H", data)


def _union(rows: Sequence[bytes]) -> int:
    offsets = _listed(b"".join(data for data in rows if _is_list(data)))
    # A shift costs as much as its result is long, so only a few are cheaper than setting bits in place.
    bitmap = int.from_bytes(_bits(offsets), "little") if len(offsets) > 8 else sum(1 << each for each in set(offsets))
    for data in filterfalse(_is_list, rows):
        bitmap |= int.from_bytes(data, "little")
    return bitmap


def _toggled(data: bytes, offsets: Collection[int]) -> bytes:
    if _is_list(data):
        return packed(set(_listed(data)).symmetric_difference(offsets) if data else offsets)
    bitmap = int.from_bytes(data, "little") ^ int.from_bytes(_bits(offsets), "little")
    is_few = bitmap.bit_count() <= _LONGEST_LIST
    return packed(list(numbers_in(0, bitmap))) if is_few else bitmap.to_bytes(len(data), "little")


def numbers_in(block: int, bitmap: int) -> Iterator[int]:
    """The highest first."""
    while bitmap:
        highest = bitmap.bit_length() - 1
        yield block * BLOCK + highest
        bitmap ^= 1 << highest


class Postings:
    def __init__(self, connection: Connection, index_id: int) -> None:
        self._connection, self._index_id = connection, index_id

    def matching(self, conditions: Sequence[Sequence[Terms]], blocks: Sequence[int]) -> Bitmaps:
        """The numbers that have one of the terms of each condition."""
        found = dict.fromkeys(blocks, -1)
        for alternatives in conditions:
            rows = defaultdict(list)
            for terms in alternatives:
                for block, data in self._rows(terms, list(found)):
                    rows[block].append(data)
            found = {block: both for block, each in rows.items() if (both := _union(each) & found[block])}
        return found

    def highest_of_each(self, terms: Terms, among: Bitmaps) -> Bitmaps:
        """In each block and for each of the terms, the highest of the given numbers that has it."""
        highest: dict[int, list[int]] = defaultdict(list)
        for block, data in self._rows(terms, list(among)):
            if _is_list(data):
                highest[block] += islice((each for each in reversed(_listed(data)) if among[block] >> each & 1), 1)
            else:
                highest[block] += islice(numbers_in(0, _union([data]) & among[block]), 1)
        return {block: int.from_bytes(_bits(offsets), "little") for block, offsets in highest.items()}

    def toggle(self, block: int, offsets: Mapping[bytes, Collection[int]], *, is_new: bool) -> None:
        """Each term gains those of its offsets that it lacks, and loses those that it has."""
        which, terms = {"index_id": self._index_id, "block": block}, sorted(offsets)
        stored = {} if is_new else dict(_OF_TERMS.rows(self._connection, which, terms))
        written, emptied = [], []
        for term in terms:
            if data := _toggled(stored.get(term, b""), offsets[term]):
                written.append({**which, "term": term, "numbers": data})
            else:
                emptied.append({**which, "term": term})
        _WRITE.run(self._connection, *written)
        _DELETE.run(self._connection, *emptied)

    def _rows(self, terms: Terms, blocks: Sequence[int]) -> Iterator[tuple[Any, ...]]:
        return _IN_BLOCKS.rows(self._connection, {"index_id": self._index_id, **terms._asdict()}, blocks)
