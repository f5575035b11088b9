"""Items with a text that is as long as it may be, and has given words at its start, in its middle and at its end."""

from collections.abc import Iterator, Sequence

from troth.conformance.cases.items import ItemTemplates
from troth.conformance.cases.significant import LONG_TEXT
from troth.contract.documents.samples import types_of
from troth.contract.documents.schema import branches, schema_at
from troth.contract.documents.values import JsonObject

_SHORTEST, _MOST_MEMBERS = 80, 20


def room_in(items: ItemTemplates, field: str) -> tuple[int, int | None] | None:
    """The length of the field's longest text, and how many it holds if it is an array. None if it has no long text."""
    for outer in branches(schema_at(items.schema, (field,)) or {}):
        members = min(outer.get("maxItems", _MOST_MEMBERS), _MOST_MEMBERS) if "items" in outer else None
        for schema in branches(outer["items"]) if members else [outer]:
            length = min(schema.get("maxLength", len(LONG_TEXT)), len(LONG_TEXT))
            if "string" in types_of(schema) and length >= _SHORTEST and not schema.keys() & {"enum", "const", "format"}:
                return length, members
    return None


def with_long_text(items: ItemTemplates, item: JsonObject, field: str, words: Sequence[str]) -> Iterator[JsonObject]:
    """Valid versions of the item, longest first. In an array, the text is the last of many."""
    length, members = room_in(items, field) or (0, None)
    # A marker's text follows the item's name.
    taken = len(items.with_text(item, field, "")[field])
    while length >= _SHORTEST:
        gap = (length - taken - len("  ".join(words))) // (len(words) - 1)
        text = f" {LONG_TEXT[:gap].strip()} ".join(words)
        others = LONG_TEXT.split()[: members - 1] if members else []
        if items.accepts(longer := item | {field: [*others, text]} if members else items.with_text(item, field, text)):
            yield longer
        length //= 4
