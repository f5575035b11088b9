"""What a declared write would do to each of its items."""

from collections.abc import Iterator
from typing import NamedTuple

from troth.contract.documents.values import Json, JsonObject
from troth.contract.format.manifest import Tool, Writes
from troth.server.handlers.catalog import key_of
from troth.server.handlers.collection import Collection


class Write(NamedTuple):
    number: int
    """Among the call's items, from 0."""
    id: str | None
    """None where the handler is to make it, or the caller gave none."""
    before: JsonObject | None
    after: JsonObject | None
    fits: bool
    """Whether the item exists or not, as the mode needs."""


def planned_writes(tool: Tool, arguments: JsonObject, collection: Collection) -> Iterator[Write]:
    if not (writes := tool.writes):
        return
    of_request = (tool.idempotency and tool.idempotency.key, tool.revision and tool.revision.expected)
    for field in () if writes.items.many else of_request:
        # They may stand among the item's fields, but belong to the request. A key that is also the id stays.
        if field and field.location != writes.items.field.location + writes.id.location:
            arguments = field.without(arguments)
    entries = writes.items.get(arguments)
    ids = [None] * len(entries) if makes_ids(writes) else list(map(key_of, map(writes.id.get, entries)))
    collection.load([each for each in ids if each is not None])
    may_create, may_change = writes.creates, writes.mode != "create"
    is_whole_item = writes.mode == "replace" and writes.id is writes.collection.id and not writes.value.location
    # A batch may name an item twice, and then the second entry meets what the first one left.
    pending: dict[str, JsonObject | None] = {}
    for index, (item_id, entry) in enumerate(zip(ids, entries, strict=True)):
        if item_id is None or item_id in pending:
            before = pending.get(item_id) if item_id is not None else None
        else:
            before = record.value if (record := collection.get_in_named_parent(item_id)) else None
        if not (fits := may_create if before is None else may_change):
            after = before
        elif is_whole_item and isinstance(entry, dict):
            after = entry.copy()
        else:
            after = _after(writes, entry, item_id, before)
        if item_id is not None:
            pending[item_id] = after
        yield Write(index, item_id, before, after, fits)


def makes_ids(writes: Writes) -> bool:
    return writes.mode == "create" and writes.collection.marker is not None


def _after(writes: Writes, entry: Json, item_id: str | None, before: JsonObject | None) -> JsonObject | None:
    if writes.mode == "delete":
        return None
    given_id = writes.id.get(entry)
    if writes.id.location != writes.value.location + writes.collection.id.location:
        entry = writes.id.without(entry)
    given = writes.value.get(entry)
    value: JsonObject = given if isinstance(given, dict) else {}
    if writes.mode == "patch":
        value = (before or {}) | value
    return value if item_id is None else writes.collection.id.put(value, given_id)
