"""Valid arguments of an exact size in bytes."""

from troth.conformance.cases.roles import written_values
from troth.conformance.cases.subject import Subject
from troth.conformance.findings import Undecided
from troth.contract.documents.schema import described
from troth.contract.documents.values import JsonObject, Location, byte_size, replaced, value_at

_SAYS_NOTHING = {"type", "title", "description", "examples", "default"}


def padded(subject: Subject, arguments: JsonObject, size: int, filler: str) -> JsonObject:
    """The arguments at this size: plain text is lengthened within its limits, and an open object takes the rest."""
    items, width = subject.writes.items, len(filler.encode())
    missing = size - byte_size(arguments)
    for index, item in enumerate(written_values(subject.writer, arguments)):
        for location, schema in subject.plain_texts(item):
            text = value_at(item, location)
            room = max(schema.get("maxLength", 0) - len(text), 0)
            wide = min(room, max(missing, 0) // width)
            narrow = min(room - wide, max(missing, 0) - wide * width)
            missing -= wide * width + narrow
            arguments = replaced(
                arguments,
                items.location(index) + subject.writes.value.location + location,
                text + filler * wide + "x" * narrow,
            )
        for location in open_objects(subject, item)[: missing > 0]:
            place = (*items.location(index), *subject.writes.value.location, *location, "padding")
            if (rest := size - byte_size(replaced(arguments, place, ""))) >= 0:
                arguments, missing = replaced(arguments, place, filler * (rest // width) + "x" * (rest % width)), 0
    if missing:
        raise Undecided(f"no valid arguments of {size} bytes could be made")
    return arguments


def open_objects(subject: Subject, item: JsonObject) -> list[Location]:
    """Where the item may hold any JSON at all."""
    parts = described(subject.item_schema, item)
    return [at for at, value, schema in parts if at and isinstance(value, dict) and schema.keys() <= _SAYS_NOTHING]


def items_needed(subject: Subject, item: JsonObject, size: int) -> int:
    room = sum(schema.get("maxLength", 0) for _, schema in subject.plain_texts(item))
    return min(size // max(room, 1) + 2, subject.batch_size)
