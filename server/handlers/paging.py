"""Serve a declared read of a collection: its parent, filters and search, its cursor, and the size of its page."""

import sys
from collections.abc import Callable, Iterator
from itertools import islice

from troth.contract.documents.paths import Field
from troth.contract.documents.values import Json, JsonObject, byte_size, canonical, compact, path_text
from troth.contract.format.manifest import Contract, Paging, Tool
from troth.server.codec import encoded
from troth.server.failures import Refusal
from troth.server.handlers import cursors
from troth.server.handlers.catalog import key_of
from troth.server.handlers.collection import Collection
from troth.server.handlers.cursors import Cursor
from troth.server.storage.collections import NEWEST, Position, Record

# Left free in a byte budget for what a handler adds around the page.
_ENVELOPE_BYTES = 64


class _Read:
    """Which items a call asks for, and in which order."""

    def __init__(self, tool: Tool, arguments: JsonObject, collection: Collection) -> None:
        reads, self._collection = tool.reads[0], collection

        def given(argument: Field) -> Json:
            value = argument.get(arguments)
            return tool.argument_schema(argument).get("default") if value is None else value

        wanted = reads.by_ids.get(arguments) if reads.by_ids else None
        if reads.by_id and ((one := reads.by_id.get(arguments)) is not None or not reads.items.many):
            wanted = [] if (key := key_of(one)) is None else [key]
        self.ids: list[str] | None = None if wanted is None else list(dict.fromkeys(wanted))
        self._filters = [(path_text(each.field.location), given(each.argument)) for each in reads.filters]
        self._words = str(given(reads.search.query) or "") if reads.search else ""
        self._searched = [each.text for each in reads.search.fields] if reads.search else []
        self._parent = reads.parent.get(arguments) if reads.parent else None
        self._name = tool.name
        self.is_newest_first = bool(reads.filters or reads.search) and not (tool.paging and tool.paging.order)

    @property
    def identity(self) -> bytes:
        """What a cursor is bound to. For a read that nothing narrows, it is as stored cursors have it."""
        plain = compact([self._name, self.ids and sorted(self.ids)])
        is_narrowed = self._filters or self._searched or self._parent is not None
        narrowing = canonical([self._parent, self._words, [value for _, value in self._filters]]) if is_narrowed else ""
        return (plain + narrowing).encode()

    def records(self, cursor: Cursor | None = None) -> Iterator[Record]:
        collection, after = self._collection, cursor.after if cursor else None
        if self.ids is not None:
            return filter(collection.is_in_named_parent, collection.stored.scan(self.ids, after))
        if not (self._filters or self._searched or collection.named_parent is not None):
            return collection.stored.scan(after=after)
        wanted = collection.selection(self._filters, self._words, self._searched)
        if not self.is_newest_first:
            return collection.index.by_id(wanted, after)
        return collection.index.newest(wanted, Position(cursor.created or 0, cursor.after) if cursor else NEWEST)

    def missing(self) -> list[str]:
        collection, ids = self._collection, self.ids or []
        found = collection.stored.existing(ids) if collection.named_parent is None else {r.id for r in self.records()}
        return [each for each in ids if each not in found]


def read_page(
    contract: Contract,
    tool: Tool,
    arguments: JsonObject,
    collection: Collection,
    view: Callable[[Record], JsonObject],
    budget: int,
) -> JsonObject:
    """The declared fields of a read's result. With a byte budget, the page stops short of it, after one item."""
    reads, paging, read, revision = tool.reads[0], tool.paging, _Read(tool, arguments, collection), collection.revision
    result = reads.revision.put({}, revision) if reads.revision else {}
    if reads.missing:
        result = reads.missing.put(result, read.missing() if read.ids else [])
    if not paging:
        found = list(map(view, read.records()))
        if reads.items.many or reads.items.field.location:
            return reads.items.put(result, found) if found or reads.items.many else result
        return (found[0] if found else {}) | result

    limit = (paging.limit and paging.limit.get(arguments)) or tool.default_limit
    if not paging.next:
        # No byte budget here: with no cursor to say otherwise, a short page would be taken for the last.
        rest = islice(read.records(), as_count(paging.cursor.get(arguments)) or 0, None)
        result = reads.items.put(result, [view(each) for each in islice(rest, as_count(limit))])
        return paging.more.put(result, next(rest, None) is not None) if paging.more else result

    used = _ENVELOPE_BYTES + byte_size(reads.items.put(paging.next.put(result, None), []))
    page: list[JsonObject] = []
    last = next_cursor = None
    for record in read.records(_cursor(contract, paging, arguments, read.identity, revision)):
        if not (is_full := len(page) == limit):
            shown = view(record)
            if budget:
                used += len(encoded(shown)) + 1
                is_full = used + cursors.most_bytes(record.id, has_created=read.is_newest_first) > budget
        if last and is_full:
            next_cursor = Cursor(revision, last.id, last.created if read.is_newest_first else None)
            break
        page.append(shown)
        last = record
    result = paging.more.put(result, next_cursor is not None) if paging.more else result
    return paging.next.put(reads.items.put(result, page), next_cursor and next_cursor.encode(read.identity))


def as_count(given: Json) -> int | None:
    return min(max(int(given), 0), sys.maxsize) if isinstance(given, int | float) else None


def _cursor(contract: Contract, paging: Paging, arguments: JsonObject, identity: bytes, revision: int) -> Cursor | None:
    text = paging.cursor.get(arguments)
    if not text:
        return None
    cursor = Cursor.decode(text, identity)
    if cursor is None:
        raise Refusal(
            contract.errors.invalid,
            f"{paging.cursor}: is not a cursor of this read; pass {paging.next} unchanged and with the same filter, "
            "or leave it out to start again [cursor]",
        )
    if paging.stale and cursor.revision != revision:
        raise Refusal(
            paging.stale,
            f"{paging.cursor}: the data changed after this cursor was given; leave it out to start again [cursor]",
        )
    return cursor
