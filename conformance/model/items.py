"""What a write makes of one item, and when a read agrees with that."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from troth.conformance.model.events import ADDED, EDITS, Kind, View, WriteRules
from troth.contract.documents.schema import branch_for, fields
from troth.contract.documents.values import Json, JsonObject, Location, canonical, path_text, same, walk

NOTHING = "(nothing)"
_BLANK: tuple[Json, ...] = (None, "", [], [""])
_PLAIN_WORDS = re.compile(r"([A-Za-z0-9_~-]+( [A-Za-z0-9_~-]+)*)?")


class Difference(NamedTuple):
    where: str
    """Words to end a sentence with."""
    expected: Json
    actual: Json


def difference(expected: Json, actual: Json, location: Location = ()) -> Difference:
    """The first place where two values differ. None stands for an item that does not exist."""
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        expected, actual = dict(enumerate(expected)), dict(enumerate(actual))
    if isinstance(expected, dict) and isinstance(actual, dict):
        for step in expected | actual:
            left, right = expected.get(step, NOTHING), actual.get(step, NOTHING)
            if not same(left, right):
                return difference(left, right, (*location, step))
    if location:
        return Difference(f", at {path_text(location)}", expected, "null" if actual is None else actual)
    return Difference("", *("no such item" if each is None else each for each in (expected, actual)))


def written_over(stored: JsonObject | None, given: JsonObject, rules: WriteRules) -> JsonObject | None:
    """An item's fields after a write that was applied to it. None is no item."""
    match rules.kind:
        case Kind.CREATE | Kind.APPEND | Kind.UPSERT:
            return given
        case Kind.REPLACE:
            return {name: each for name, each in (stored or {}).items() if name not in rules.fields} | given
        case Kind.PATCH | Kind.SET:
            return (stored or {}) | given
        case Kind.DELETE | Kind.CLEAR:
            return None
        case Kind.ADD | Kind.EDIT:
            return (stored or {}) | {rules.field: _amended((stored or {}).get(rules.field), given, rules)}
        case Kind.RENAME:
            return stored


def _amended(value: Json, given: JsonObject, rules: WriteRules) -> Json:
    if rules.kind is Kind.EDIT:
        for old, new in given[EDITS]:
            value = (value or "").replace(old, new, 1)
        return value
    if rules.adds_to == "text":
        return rules.separator.join([value or "", *given[ADDED]])
    stored = value or []
    added = (
        [each for each in dict.fromkeys(given[ADDED]) if each not in stored] if rules.adds_to == "set" else given[ADDED]
    )
    # The order is free, and one order spares the search all the others.
    return sorted([*stored, *added], key=canonical)


def is_foreseeable(stored: JsonObject, given: JsonObject, rules: WriteRules) -> bool:
    """Whether the contract says what the write makes of this item. Of an edit with no single match, it does not."""
    value = stored.get(rules.field)
    if rules.kind is Kind.ADD and rules.adds_to == "text":
        return bool(value or not rules.separator) and isinstance(value, str | None)
    if rules.kind is Kind.ADD:
        return isinstance(value, list | None)
    for old, new in given[EDITS] if rules.kind is Kind.EDIT else ():
        if not (isinstance(value, str) and old and 0 <= value.find(old) == value.rfind(old)):
            return False
        value = value.replace(old, new)
    return True


@dataclass(frozen=True, eq=False)
class ItemRules:
    """What a contract declares of the items of one collection."""

    schema: JsonObject
    declared: Callable[[str, JsonObject], JsonObject] = lambda _name, item: item
    """An item, given its name, without the fields that an implementation added."""
    replaces: bool = False
    """Updates replace an item whole, so a field that was left out can only read back blank, or as its default."""
    immutable_error: str | None = None
    is_immutable: Callable[[JsonObject, JsonObject], Literal["yes", "no", "maybe"]] = lambda _before, _after: "no"
    """Whether an update changes a value that must not change."""
    later_fields: frozenset[str] = frozenset()
    """Those that no create writes. Until another write does, they may hold anything."""

    def mismatch(self, written: JsonObject | None, view: View | None) -> Difference | None:
        """How a read contradicts what was written, if it does. None is no item, on either side."""
        if written is None or view is None:
            shown = view and self.declared(view.name, view.fields)
            return None if written is None and view is None else difference(written, shown)
        if same(written, view.fields):
            return None
        expected, shown = self.declared(view.name, written), self.declared(view.name, view.fields)
        shown = {name: each for name, each in shown.items() if name in expected or name not in self.later_fields}
        if view.covers is not None:
            # Prose leaves out what is blank.
            covered = {name: each for name, each in expected.items() if name in view.covers}
            expected = {name: each for name, each in covered.items() if shown.get(name) or each not in _BLANK}
            shown = {name: each for name, each in shown.items() if name in view.covers and (each or name in expected)}
        if view.text is not None and (
            view.extent == "text" or _has_misled_a_pattern(expected, shown, written, view.text)
        ):
            # Then no field can be picked out, and only the texts that occur tell anything.
            return _difference_in_prose(_texts(expected), _texts(written), view.text, view.traces)
        if view.extent == "part":
            expected = {name: each for name, each in expected.items() if name in shown}
        if same(expected, shown):
            return None
        shown = shown if view.extent == "exact" else self._without_defaults(self.schema, shown, expected)
        return None if same(expected, shown) else difference(expected, shown)

    def _without_defaults(self, schema: Json, shown: Json, written: Json) -> Json:
        """What was read, without what a server may fill in for the fields that were left out, at any depth."""
        branch = branch_for(schema, shown)
        if isinstance(shown, list) and isinstance(written, list) and len(shown) == len(written):
            return [self._without_defaults(branch.get("items"), *pair) for pair in zip(shown, written, strict=True)]
        if not (isinstance(shown, dict) and isinstance(written, dict) and (parts := fields(branch))):
            return shown
        return {
            name: self._without_defaults(parts.get(name), each, written.get(name))
            for name, each in shown.items()
            if name in written or (self.replaces and not _is_default(parts.get(name), each))
        }


def _difference_in_prose(wanted: list[str], held: list[str], prose: str, traces: tuple[str, ...]) -> Difference | None:
    missing = (Difference("", each, "a reply without it") for each in wanted if each not in prose)
    stale = (Difference("", "a reply without it", each) for each in traces if not any(each in text for text in held))
    return next(missing, None) or next(stale, None)


def _has_misled_a_pattern(expected: JsonObject, shown: JsonObject, written: JsonObject, prose: str) -> bool:
    """Whether a field was not picked out as it was written, and its text or one beside it is more than plain words."""
    unlike = {name: each for name, each in expected.items() if not same(each, shown.get(name))}
    unpicked = _texts({name: each for name, each in written.items() if name not in expected})
    # An id is often a file's name or a URL, and without white space it is not taken for the layout.
    beside = [each for each in unpicked if unlike and each in prose and each.split() != [each]]
    return not all(map(_PLAIN_WORDS.fullmatch, [*_texts(unlike), *beside]))


def _texts(item: JsonObject) -> list[str]:
    return [value for _, value in walk(item) if isinstance(value, str)]


def _is_default(schema: Json, value: Json) -> bool:
    default = schema.get("default") if isinstance(schema, dict) else None
    return value in (None, "", [], {}, default)
