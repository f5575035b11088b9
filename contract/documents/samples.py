"""Plain values that a schema accepts."""

from collections.abc import Iterator
from typing import NamedTuple

from troth.contract.documents.patterns import text_matching
from troth.contract.documents.schema import Schema, branches, fields
from troth.contract.documents.values import Json, JsonObject, same

LONGEST = 10_000
# Cases are derived by changing each value of a sample and judging the whole again, which takes quadratic time.
MOST_VALUES = 1000
TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}

_BY_FORMAT = {
    "date-time": ["2026-01-31T09:30:00Z", "2026-02-01T10:45:00Z"],
    "date": ["2026-01-31", "2026-02-01"],
    "time": ["09:30:00Z", "10:45:00Z"],
    "email": ["one@example.org", "two@example.org"],
    "uri": ["https://example.org/one", "https://example.org/two"],
    "uuid": ["00000000-0000-4000-8000-000000000001", "00000000-0000-4000-8000-000000000002"],
}
_TEXTS = ("a", "A", "0", "a b", "-", "!", "", *(texts[0] for texts in _BY_FORMAT.values()))
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_ALTERNATIVES = 8


def samples(schema: Json) -> Iterator[Json]:
    """Values for the first alternatives of each union: with the required fields, and then with all."""
    sampler = _Sampler()
    return (sampler.of(schema, full, turn).value for full in (False, True) for turn in range(_ALTERNATIVES))


def sample(schema: Json, *, full: bool = False, turn: int = 0) -> Json:
    """A value with the required fields, or with all. `turn` picks among alternatives. It may not be valid.

    A part that would hold more than MOST_VALUES loses its optional fields, or else is left empty.
    """
    return _Sampler().of(schema, full, turn).value


def has_cut_samples(schema: Json) -> bool:
    """Whether some sample of it is cut down to MOST_VALUES."""
    sampler = _Sampler()
    for turn in range(_ALTERNATIVES):
        sampler.of(schema, True, turn)
    return sampler.has_cut


class _Sample(NamedTuple):
    value: Json
    size: int = 1
    """The values in it. An array of plain values counts as one, so that a long vector can be sampled."""


class _Sampler:
    """Samples each part of one schema once, however many references lead to it."""

    def __init__(self) -> None:
        self._made: dict[tuple[int, bool, int], _Sample] = {}
        self._branches: dict[int, list[JsonObject]] = {}
        self._plain: dict[tuple[int, int], Json] = {}
        self.has_cut = False

    def of(self, schema: Json, full: bool, turn: int) -> _Sample:
        if (key := (id(schema), full, turn)) not in self._made:
            made = self._whole(schema, full, turn)
            if made.size > MOST_VALUES:
                self.has_cut = True
                made = self.of(schema, False, turn) if full else _Sample(type(made.value)())
            self._made[key] = made
        return self._made[key]

    def _whole(self, schema: Json, full: bool, turn: int) -> _Sample:
        if not (alternatives := self._branches.get(id(schema))):
            alternatives = self._branches[id(schema)] = branches(schema)
        turn, chosen = divmod(turn, len(alternatives))
        key, schema = (id(schema), chosen), alternatives[chosen]
        if "const" in schema:
            return _Sample(schema["const"])
        if given := schema.get("enum") or schema.get("examples"):
            return _Sample(given[0])
        match type_of(schema):
            case "object":
                names = (name for name in fields(schema) if full or name in schema.get("required", ()))
                parts = {name: self.of(fields(schema)[name], full, turn) for name in names}
                size = 1 + sum(part.size for part in parts.values())
                return _Sample({name: part.value for name, part in parts.items()}, size)
            case "array":
                length = min(max(schema.get("minItems", 0), full), LONGEST)
                item = self.of(schema.get("items"), full, turn)
                nested = length * item.size if isinstance(item.value, dict | list) else 0
                return _Sample([item.value] * length, 1 + nested)
            case "boolean":
                return _Sample(True)
            case "null":
                return _Sample(None)
        if key not in self._plain:
            tries = list(plain_texts(schema) if type_of(schema) == "string" else plain_numbers(schema))
            self._plain[key] = next(filter(Schema(schema).accepts, tries), tries[0])
        return _Sample(self._plain[key])


def plain_texts(schema: JsonObject) -> Iterator[str]:
    """Texts that the schema may accept, the likeliest first."""
    least = min(int(schema.get("minLength", 0)), LONGEST)
    yield from _BY_FORMAT.get(schema.get("format", ""), ())
    yield "sample".ljust(least, "x")[: int(schema.get("maxLength", LONGEST))]
    if "pattern" in schema:
        lacking = max(least - len(text_matching(schema["pattern"]) or ""), 0)
        for repeats in (0, 1, lacking, lacking // 2):
            text = text_matching(schema["pattern"], repeats) or ""
            yield from filter(None, (f"sample{text}", text, text.ljust(least, "x"), text.rjust(least, "x")))
    yield from _TEXTS


def plain_numbers(schema: JsonObject) -> Iterator[float]:
    """Numbers that the schema may accept, the likeliest first."""
    yield from [schema["minimum"]] if "minimum" in schema else ()
    yield from (1, 0, -1, 0.5)
    yield from (schema[bound] + step for bound in _BOUNDS if bound in schema for step in (0, 1, -1, 0.5, -0.5))
    yield schema.get("multipleOf", 7)


def types_of(schema: JsonObject) -> list[str]:
    declared = schema.get("type", [])
    return [declared] if isinstance(declared, str) else declared


def type_of(schema: JsonObject) -> str:
    return next(iter(types_of(schema)), "object" if "properties" in schema else "string")


def is_free_text(schema: JsonObject, value: Json) -> bool:
    return isinstance(value, str) and not schema.keys() & {"const", "enum", "format", "pattern"}


def other_value(schema: JsonObject, value: Json) -> Json:
    """A value near this one that the schema accepts too, or None."""
    accepts = Schema(schema).accepts
    return next((each for each in _near(schema, value) if not same(each, value) and accepts(each)), None)


def _near(schema: JsonObject, value: Json) -> Iterator[Json]:
    yield from schema.get("enum", ())
    yield from _BY_FORMAT.get(schema.get("format", ""), ())
    if isinstance(value, bool):
        yield not value
    elif isinstance(value, int | float):
        yield from (value + 1, value - 1)
    elif isinstance(value, str):
        yield from (value + "2", value[:-1] + "0", value[:-1] + "1", value[:-1] + "a")
