"""For each term of an index, the numbers of the items that have it.

The numbers are cut into blocks, and a row holds one term's bitmap in one block. So a write touches few rows, and a
query that wants the newest items reads only the last blocks.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from sqlalchemy import Connection, bindparam, delete, select

from troth.server.storage.statement import Among, Statement, given, upsert
from troth.server.storage.tables import index_postings

BLOCK = 4096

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
    lambda blocks: select(_c.block, _c.bitmap).where(
        *given(_c.index_id), _c.block.in_(blocks), _c.term >= bindparam("start"), _c.term < bindparam("end")
    )
)
_OF_TERMS = Among(lambda terms: select(_c.term, _c.bitmap).where(*given(_c.index_id, _c.block), _c.term.in_(terms)))
_WRITE, _DELETE = upsert(index_postings), Statement(delete(index_postings).where(*given(*index_postings.primary_key)))


def packed(bitmap: int) -> bytes:
    """The place of its lowest bit, and the bits from there on. Most terms are rare, and then take a few bytes."""
    lowest = (bitmap & -bitmap).bit_length() - 1
    return lowest.to_bytes(2) + (bitmap >> lowest).to_bytes((bitmap.bit_length() - lowest + 7) // 8)


def _unpacked(data: bytes) -> int:
    return int.from_bytes(data[2:]) << int.from_bytes(data[:2])


def numbers_in(block: int, bitmap: int) -> Iterator[int]:
    """The highest first."""
    while bitmap:
        highest = bitmap.bit_length() - 1
        yield block * BLOCK + highest
        bitmap ^= 1 << highest


class Postings:
    def __init__(self, connection: Connection, index_id: int) -> None:
        self._connection, self._index_id = connection, index_id

    def each_in(self, terms: Terms, blocks: Sequence[int]) -> Iterator[tuple[int, int]]:
        """A block and a bitmap, for each of the terms in each of the blocks that has it."""
        rows = _IN_BLOCKS.rows(self._connection, {"index_id": self._index_id, **terms._asdict()}, blocks)
        return ((block, _unpacked(data)) for block, data in rows)

    def matching(self, conditions: Sequence[Sequence[Terms]], blocks: Sequence[int]) -> Bitmaps:
        """The numbers that have one of the terms of each condition."""
        found = dict.fromkeys(blocks, -1)
        for alternatives in conditions:
            any_of: Bitmaps = defaultdict(int)
            for terms in alternatives:
                for block, bitmap in self.each_in(terms, list(found)):
                    any_of[block] |= bitmap
            found = {block: both for block, bitmap in any_of.items() if (both := bitmap & found[block])}
        return found

    def toggle(self, block: int, bitmaps: Mapping[bytes, int], *, is_new: bool) -> None:
        """Flip these bits of each term."""
        which, terms = {"index_id": self._index_id, "block": block}, sorted(bitmaps)
        stored = {} if is_new else dict(_OF_TERMS.rows(self._connection, which, terms))
        written, emptied = [], []
        for term in terms:
            if bitmap := bitmaps[term] ^ (_unpacked(stored[term]) if term in stored else 0):
                written.append({**which, "term": term, "bitmap": packed(bitmap)})
            else:
                emptied.append({**which, "term": term})
        _WRITE.run(self._connection, *written)
        _DELETE.run(self._connection, *emptied)
