"""Valid arguments of an exact size in bytes."""

from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.findings import Undecided
from troth.contract.documents.schema import described
from troth.contract.documents.values import JsonObject, Location, byte_size, replaced, value_at

_SAYS_NOTHING = {"type", "title", "description", "examples", "default"}


def padded(subject: ToolUnderTest, arguments: JsonObject, size: int, filler: str) -> JsonObject:
    """The arguments at this size: plain text is lengthened within its limits, and an open object takes the rest."""
    missing, width = size - byte_size(arguments), len(filler.encode())
    for base, item in subject.roles.writer.placed_items(arguments):
        for location, schema in subject.items.plain_texts(item):
            text = value_at(item, location)
            room = max(schema.get("maxLength", 0) - len(text), 0)
            wide = min(room, max(missing, 0) // width)
            narrow = min(room - wide, max(missing, 0) - wide * width)
            missing -= wide * width + narrow
            arguments = replaced(arguments, base + location, text + filler * wide + "x" * narrow)
        if missing > 0 and (places := open_objects(subject, item)):
            place = (*base, *places[0], "padding")
            if (rest := size - byte_size(replaced(arguments, place, ""))) >= 0:
                arguments, missing = replaced(arguments, place, filler * (rest // width) + "x" * (rest % width)), 0
    if missing:
        remedy = "give the item's texts a maxLength with which a call can reach maxBytes"
        raise Undecided(f"no valid arguments of {size} bytes could be made", remedy=remedy)
    return arguments


def open_objects(subject: ToolUnderTest, item: JsonObject) -> list[Location]:
    """Where the item may hold any JSON at all."""
    parts = described(subject.items.schema, item)
    return [at for at, value, schema in parts if at and isinstance(value, dict) and schema.keys() <= _SAYS_NOTHING]


def items_needed(subject: ToolUnderTest, item: JsonObject, size: int) -> int:
    room = sum(schema.get("maxLength", 0) for _, schema in subject.items.plain_texts(item))
    return min(size // max(room, 1) + 2, subject.batch_size)
