"""Walk two bare schemas side by side, and say where the new one accepts less or more."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from troth.contract.diff.forms import OPAQUE, SIZES, accepts, alternatives, covers, kind, overlaps, tags
from troth.contract.diff.witnesses import ABSENT, Route, sized, values_of
from troth.contract.documents.schema import fields
from troth.contract.documents.values import Json, JsonObject, canonical, compact

Trail = tuple[tuple[JsonObject, JsonObject, str | int], ...]
OTHER_FIELD = "some other field"


@dataclass(frozen=True)
class Difference:
    trail: Trail
    message: str
    narrows: bool | None
    widens: bool | None
    """Each None where it may."""
    probes: list[Json] = field(default_factory=list)
    """Values for this place that may tell the two schemas apart."""
    dropped: bool = False

    def route(self, *, in_old: bool) -> Route:
        return tuple((old if in_old else new, step) for old, new, step in self.trail)


def differences(old: Json, new: Json, trail: Trail = ()) -> list[Difference]:
    if canonical(old) == canonical(new):
        return []
    keeps, adds_nothing = covers(new, old), covers(old, new)
    if keeps and adds_nothing:
        return []
    if keeps and isinstance(new, dict) and new.keys() <= {"type"} and len(alternatives(old)) > 1:
        return [Difference(trail, "the alternatives are left out", False, True, _some(new), dropped=True)]
    found = list(_unions(old, new, trail))
    if overlaps(old) or overlaps(new):
        found.append(Difference(trail, "a oneOf changed whose branches may overlap", None, None, _some(old, new)))
    # A proof about the whole outranks what a single keyword suggests.
    return [
        Difference(d.trail, d.message, not keeps and d.narrows, not adds_nothing and d.widens, d.probes, d.dropped)
        for d in found
    ]


def _some(*schemas: Json) -> list[Json]:
    return [value for schema in schemas for value in islice(values_of(schema), 30)]


def _label(member: JsonObject) -> str:
    if "enum" in member:
        return ", ".join(map(compact, member["enum"]))
    tagged = "".join(f" with {name} {value}" for name, value in tags(member).items())
    return f"{member.get('type', 'any type')}{tagged}"


def _likeness(old: JsonObject, new: JsonObject) -> int:
    """Zero for members that are not two versions of one thing."""
    old_tags, new_tags = tags(old), tags(new)
    if any(old_tags[name] != new_tags[name] for name in old_tags.keys() & new_tags.keys()):
        return 0
    if kind(old) and kind(new) and kind(old) != kind(new):
        return 0
    shared = len(fields(old).keys() & fields(new).keys()) + (("enum" in old) == ("enum" in new))
    return 1 + shared + 1000 * (covers(old, new) and covers(new, old))


def _unions(old: Json, new: Json, trail: Trail) -> Iterator[Difference]:
    olds, news = dict(enumerate(alternatives(old))), dict(enumerate(alternatives(new)))
    if len(olds) == len(news) == 1 and kind(olds[0]) == kind(news[0]):
        yield from _keywords(olds[0], news[0], trail)
        return
    pairs = sorted((-_likeness(left, right), i, j) for i, left in olds.items() for j, right in news.items())
    for unlikeness, i, j in pairs:
        if unlikeness and i in olds and j in news:
            left, right = olds.pop(i), news.pop(j)
            if not (covers(left, right) and covers(right, left)):
                yield from _keywords(left, right, trail)
    for member in olds.values():
        if not covers(new, member):
            yield Difference(trail, f"no longer allows {_label(member)}", True, False, _some(member))
    for member in news.values():
        if not covers(old, member):
            yield Difference(trail, f"now allows {_label(member)}", False, True, _some(member))


def _keywords(old: JsonObject, new: JsonObject, trail: Trail) -> Iterator[Difference]:
    if "enum" in old or "enum" in new:
        yield from _values(old, new, trail)
        return
    before, after = old.get("type"), new.get("type")
    if before != after:
        narrows = before is None or after == "integer"
        message = f"the type was {before or 'any'} and is {after or 'any'}"
        yield Difference(trail, message, narrows, not narrows, _some(old, new), dropped=after is None)
    yield from _bounds(old, new, trail)
    if (unique := "uniqueItems" in new) != ("uniqueItems" in old):
        probes = sized(old, max(2, old.get("minItems", 0))) + sized(new, max(2, new.get("minItems", 0)))
        message = "items must now differ" if unique else "items may now repeat"
        yield Difference(trail, message, unique, not unique, probes, dropped=not unique)
    for word in OPAQUE:
        if canonical(old.get(word)) != canonical(new.get(word)):
            yield _opaque(word, old, new, trail)
    yield from differences(old.get("items", {}), new.get("items", {}), (*trail, (old, new, 0)))
    yield from _fields(old, new, trail)


def _values(old: JsonObject, new: JsonObject, trail: Trail) -> Iterator[Difference]:
    if lost := [value for value in old.get("enum", ()) if not accepts(new, value)]:
        yield Difference(trail, f"no longer allows {_label({'enum': lost})}", True, False, lost)
    if gained := [value for value in new.get("enum", ()) if not accepts(old, value)]:
        yield Difference(trail, f"now allows {_label({'enum': gained})}", False, True, gained)
    if "enum" not in old:
        yield Difference(trail, f"now allows only {_label(new)}", True, False, _some(old))
    if "enum" not in new:
        yield Difference(trail, f"is no longer limited to {_label(old)}", False, True, _some(new), dropped=True)


def _opaque(word: str, old: JsonObject, new: JsonObject, trail: Trail) -> Difference:
    # A value that another keyword refuses would prove nothing about this one.
    others = [{each: value for each, value in schema.items() if each != word} for schema in (old, new)]
    probes = [value for value in _some(old, new) if all(accepts(schema, value) for schema in others)]
    # Removing one of these hands its fields or items to a neighbouring keyword, which may be stricter.
    plain = word not in ("patternProperties", "prefixItems", "minContains")
    if word not in new:
        widens = word in ("format", "pattern", "multipleOf") or None
        return Difference(trail, f"{word} is left out", False if plain else None, widens, probes, dropped=True)
    if word not in old:
        return Difference(trail, f"{word} is new", None, False if plain else None, probes)
    shown = "changed" if isinstance(new[word], dict | list) else f"was {compact(old[word])} and is {compact(new[word])}"
    return Difference(trail, f"{word} {shown}", None, None, probes)


def _limit(schema: JsonObject, words: tuple[str, ...], sign: int) -> tuple[float, bool, str]:
    """The tightest of the words. A greater tuple is a tighter limit."""
    limits = []
    for word in (each for each in words if each in schema):
        value, exclusive = sign * schema[word], word.startswith("exclusive")
        if schema.get("type") == "integer":
            value, exclusive = math.floor(value) + 1 if exclusive else math.ceil(value), False
        limits.append((value, exclusive, f"{word} {schema[word]}"))
    return max(limits, default=(-math.inf, False, ""))


def _bounds(old: JsonObject, new: JsonObject, trail: Trail) -> Iterator[Difference]:
    for end, sign in (("min", 1), ("max", -1)):
        groups: dict[tuple[str, ...], str] = {(end + size,): applies for size, applies in SIZES.items()}
        groups[f"{end}imum", f"exclusive{end.title()}imum"] = "number"
        for words, applies in groups.items():
            before, after = _limit(old, words, sign), _limit(new, words, sign)
            if before[:2] == after[:2] or kind(old) not in (applies, None):
                continue
            narrows = after > before
            edge = sign * max(before, after)[0]
            probes: list[Json] = [edge - sign, edge, edge - sign / 2]
            if applies != "number":
                probes = sized(old if narrows else new, int(edge - sign))
            message = f"{before[2]} became {after[2]}" if before[2] else f"{after[2]} is new"
            message = message if after[2] else f"{before[2]} is left out"
            yield Difference(trail, message, narrows, not narrows, probes, dropped=not after[2])


def _fields(old: JsonObject, new: JsonObject, trail: Trail) -> Iterator[Difference]:
    old_rest, new_rest = old.get("additionalProperties", {}), new.get("additionalProperties", {})
    old_required, new_required = old.get("required", ()), new.get("required", ())
    before, after = fields(old), fields(new)
    for name in dict.fromkeys([*before, *after, *old_required, *new_required]):
        here = (*trail, (old, new, name))
        if (required := name in new_required) != (name in old_required):
            message = "is now required" if required else "is no longer required"
            yield Difference(here, message, required, not required, [ABSENT], dropped=not required)
        if name in before and name not in after and not new_rest:
            closed = new_rest is False
            probes = _some(before[name] if closed else {})
            yield Difference(here, "the field is gone", closed, not closed, probes, dropped=not closed)
        elif name in after and name not in before and not old_rest:
            # Nobody relies on a field that was never declared, so declaring it takes nothing away.
            yield Difference(here, "the field is new", False, old_rest is False, _some(after[name]))
        elif name in before or name in after:
            yield from differences(before.get(name, old_rest), after.get(name, new_rest), here)
    other = (*trail, (old, new, OTHER_FIELD))
    if (old_rest is False) != (closed := new_rest is False):
        message = "other fields are now refused" if closed else "other fields are now allowed"
        yield Difference(other, message, closed, not closed, _some(old_rest, new_rest), dropped=new_rest == {})
    else:
        yield from differences(old_rest, new_rest, other)
