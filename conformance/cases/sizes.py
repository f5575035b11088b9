"""Valid arguments of an exact size in bytes."""

from troth.conformance.cases.roles import written_values
from troth.conformance.cases.subject import Subject
from troth.conformance.findings import Undecided
from troth.contract.values import JsonObject, byte_size, replaced, value_at


def padded(subject: Subject, arguments: JsonObject, size: int, filler: str) -> JsonObject:
    """The arguments with their items' plain text lengthened, within its limits, until they are this size."""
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
    if missing:
        raise Undecided(f"no valid arguments of {size} bytes could be made")
    return arguments


def items_needed(subject: Subject, item: JsonObject, size: int) -> int:
    room = sum(schema.get("maxLength", 0) for _, schema in subject.plain_texts(item))
    return min(size // max(room, 1) + 2, subject.batch_size)
