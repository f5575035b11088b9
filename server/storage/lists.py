"""Find a collection's items by their tags, newest first."""

from collections.abc import Generator, Iterable

from sqlalchemy import ColumnElement, Connection, func, select

from troth.contract.documents.values import compact
from troth.server.storage.collections import RECORD, Record, as_record
from troth.server.storage.tables import items, tags


class Lists:
    def __init__(self, connection: Connection, contract: str, collection: str) -> None:
        self._connection = connection
        self._which = (tags.c.contract == contract, tags.c.collection == collection)

    def count(self, any_of: Iterable[str]) -> int:
        return self._connection.scalar(select(func.count()).where(*self._which, self._among(any_of))) or 0

    def newest(self, any_of: Iterable[str], limit: int | None = None, containing: str = "") -> Generator[Record]:
        """`containing` is a rough sieve on the stored JSON, blind to ASCII case. Close the result to stop early."""
        order = (tags.c.created.desc(), tags.c.id)
        # The index alone gives the order, so only the rows that are wanted are fetched.
        listed = select(tags).where(*self._which, self._among(any_of)).order_by(*order).limit(limit).subquery()
        same_item = (column == listed.c[column.name] for column in items.primary_key)
        query = select(*RECORD).where(*same_item).order_by(listed.c.created.desc(), listed.c.id)
        if containing:
            query = query.where((items.c.value + items.c.extra).icontains(compact(containing)[1:-1], autoescape=True))
        with self._connection.execute(query) as rows:
            yield from map(as_record, rows)

    def tags_under(self, prefix: str, limit: int) -> list[tuple[str, int]]:
        """The tags that start with the prefix, each with its count, by their newest item."""
        start = prefix.encode()
        query = (
            select(tags.c.tag, func.count())
            .where(*self._which, tags.c.tag >= start, tags.c.tag < start + b"\xff")
            .group_by(tags.c.tag)
            .order_by(func.max(tags.c.created).desc(), tags.c.tag)
        )
        return [(tag.decode(), count) for tag, count in self._connection.execute(query.limit(limit))]

    @staticmethod
    def _among(any_of: Iterable[str]) -> ColumnElement[bool]:
        return tags.c.tag.in_([each.encode() for each in any_of])
