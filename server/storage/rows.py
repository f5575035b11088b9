"""Go through a whole table in flat memory."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from sqlalchemy import Connection, Select

_BATCH = 500


def batches(connection: Connection, query: Select[*tuple[Any, ...]]) -> Iterator[Sequence[Any]]:
    with connection.execute(query.execution_options(yield_per=_BATCH)) as result:
        yield from result.partitions()


def each_row(connection: Connection, query: Select[*tuple[Any, ...]]) -> Iterator[Any]:
    return chain.from_iterable(batches(connection, query))


@dataclass
class Tally:
    """Two are equal when they were given the same rows. Order does not count, since engines sort text differently."""

    count: int = 0
    digest: int = 0

    def add(self, rows: Iterable[Iterable[object]]) -> "Tally":
        for row in rows:
            self.count += 1
            self.digest += int.from_bytes(hashlib.blake2b(repr(tuple(row)).encode(), digest_size=16).digest())
        return self
