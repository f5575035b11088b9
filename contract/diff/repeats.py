"""Changes that shared references multiply, so that there are too many to compare each in its place."""

from collections.abc import Iterator

from troth.contract.documents.schema import fields
from troth.contract.documents.values import Json, JsonObject
from troth.contract.format.folder import map_subschemas

MOST_REPEATS = 100


def repeats_too_often(old: Json, new: Json) -> bool:
    """Whether changed parts of two inlined schemas recur more than MOST_REPEATS times.

    Only a part with a changed schema inside it counts, so any number of fields may refer to one changed type.
    """
    seen: set[tuple[int, int]] = set()
    pairs, repeats = [(old, new)], 0
    while pairs and repeats <= MOST_REPEATS:
        before, after = pairs.pop()
        if inner := list(_changed_parts(before, after)):
            repeats += (id(before), id(after)) in seen
            seen.add((id(before), id(after)))
            # Fields beside a union are compared again in each branch.
            pairs += inner * (2 if fields(before) and before.keys() & {"oneOf", "anyOf"} else 1)
    return repeats > MOST_REPEATS


def _changed_parts(old: Json, new: Json) -> Iterator[tuple[Json, Json]]:
    if isinstance(old, dict) and isinstance(new, dict):
        before, after = _parts_by_place(old), _parts_by_place(new)
        yield from ((part, after[at]) for at, part in before.items() if at in after and part != after[at])


def _parts_by_place(schema: JsonObject) -> dict[tuple[str, str | int], Json]:
    found: dict[tuple[str, str | int], Json] = {}
    # JSON has no tuples, so one marks where a schema stands.
    for word, value in map_subschemas(schema, lambda part: (part,)).items():
        members = value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else [value])
        found |= {(word, step): each[0] for step, each in members if isinstance(each, tuple)}
    return found
