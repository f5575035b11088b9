"""An item before and after an update: from the contract's examples, and by changing one field at a time."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from troth.conformance.cases.case import Case
from troth.conformance.cases.sites import edited, optional_places
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.model.events import Kind
from troth.conformance.names import STEM
from troth.contract.documents.samples import other_value
from troth.contract.documents.schema import described
from troth.contract.documents.values import Json, JsonObject, Location, path_text, removed, replaced, same, walk
from troth.contract.format.manifest import Level


@dataclass(frozen=True)
class Update:
    before: JsonObject
    after: JsonObject
    level: Level = "must"


Cases = Iterator[Case[Update]]


@cache
def one_field_changed(subject: ToolUnderTest) -> list[Case[Update]]:
    """Each field of each kind of item: changed, or left out. Each array: reversed."""
    found: dict[str, Case[Update]] = {}
    for item in subject.items.all:
        for what, location, after in _edits(subject, item):
            if subject.items.name_of(after) == subject.items.name_of(item) and subject.items.accepts(after):
                shape = path_text(tuple(step for step in location if isinstance(step, str)))
                # The same field is another case where it is immutable, and where other fields stand before it.
                key = f"{what} {shape} {subject.roles.collection.changes_immutable(item, after) and location}"
                found.setdefault(key, Case(f"{path_text(location)} {what}", Update(item, after)))
    return list(found.values())


def _edits(subject: ToolUnderTest, item: JsonObject) -> Iterator[tuple[str, Location, JsonObject]]:
    for location, value, schema in described(subject.items.schema, item):
        if isinstance(value, list) and not same(value, value[::-1]):
            yield "reversed", location, replaced(item, location, value[::-1])
        elif not isinstance(value, dict | list) and (other := other_value(schema, value)) is not None:
            yield "changed", location, _with(subject, item, location, other)
    for location in optional_places(subject.items.schema, item):
        yield "left out", location, removed(item, location)
    if (remarked := subject.items.remarked(item, "changed")) is not item:
        yield "changed", (subject.roles.collection.name_field,), remarked


def _with(subject: ToolUnderTest, item: JsonObject, location: Location, new: Json) -> JsonObject:
    creator, writer = subject.roles.creator, subject.roles.writer
    arguments = edited(creator, subject.items.arguments_for(creator, [item]), writer.item_place(0) + location, new)
    return writer.items_in(arguments)[0]  # type: ignore[no-any-return]


def possible(subject: ToolUnderTest, cases: Iterable[Case[Update]]) -> Cases:
    """The updates that the updating tool has the fields for. A patch cannot take anything away."""
    if not ((tool := subject.roles.updater) and tool.writer):
        return
    for case in cases:
        before, after = case.value.before, case.value.after
        changed = {name for name in before.keys() | after.keys() if not same(before.get(name), after.get(name))}
        gone = {at for at, _ in walk(before) if all(isinstance(step, str) for step in at)} - dict(walk(after)).keys()
        # An update cannot leave out what its own schema requires.
        if {at[0] for at in gone if len(at) == 1} & {*tool.writer.item_schema.get("required", ())}:
            continue
        if tool.creates or (changed <= set(tool.writer.fields) and not (gone and tool.kind is Kind.PATCH)):
            yield case


def _examples(subject: ToolUnderTest, *, allowed: bool) -> Cases:
    for each in subject.contract.changes:
        if each.collection == subject.roles.collection.name and each.allowed == allowed:
            before, after = (
                subject.items.stamped(subject.items.named(one, STEM), STEM) for one in (each.before, each.after)
            )
            yield Case(f"{each.name}: {each.reason}", Update(before, after, each.level))


def _both_ways(subject: ToolUnderTest, cases: Cases) -> Cases:
    for case in cases:
        yield case
        before, after = case.value.before, case.value.after
        # To fill in a write-once field is allowed, and to take it out again is not.
        if subject.roles.collection.changes_immutable(before, after) == subject.roles.collection.changes_immutable(
            after, before
        ):
            yield Case(f"the reverse of {case.label}", Update(after, before, case.value.level))


def fillings(subject: ToolUnderTest) -> Iterator[Case[tuple[JsonObject, Update]]]:
    """For each write-once field: an item without it, and a change to it once it is filled in."""
    values_in = subject.roles.collection.write_once_values
    for path in values_in({}):
        for change in (case.value for case in possible(subject, one_field_changed(subject))):
            before, after = values_in(change.before)[path], values_in(change.after)[path]
            if len(before) == 1 and after not in ([], before):
                if subject.items.accepts(blank := removed(change.before, before[0][0])):
                    yield Case(path, (blank, change))
                break


@cache
def successors(subject: ToolUnderTest) -> list[JsonObject]:
    """The items that the plainest one may become."""
    return [each for each in subject.items.all if subject.roles.collection.may_change(subject.items.plain, each)]


def one_per_top_field(subject: ToolUnderTest) -> Cases:
    return iter({re.split(r"[.\[ ]", case.label)[1]: case for case in mutable(subject)}.values())


def look_alikes(subject: ToolUnderTest) -> Cases:
    """Inputs that differ, though a careless digest takes them for one."""
    plain = subject.items.plain
    pairs = {"case": ("a", "A"), "a space at the end": ("a", "a "), "a high byte": ("\u00e9", "\u01e9")}
    for what, texts in (pairs | {"normal form": ("\u00e9", "e\u0301")}).items():
        before, after = (subject.items.stamped(plain, f"{STEM}{text}") for text in texts)
        if before is not plain:
            yield Case(f"text that differs in {what}", Update(before, after))
    for item in subject.items.kinds[:1]:
        optional = set(optional_places(subject.items.schema, item))
        for location in [at for at, _ in subject.items.plain_texts(item) if at in optional][:1]:
            if subject.items.accepts(empty := replaced(item, location, "")):
                yield Case(f"{path_text(location)} left out, and then empty", Update(removed(item, location), empty))


def mutable(subject: ToolUnderTest) -> Cases:
    for case in possible(subject, one_field_changed(subject)):
        if subject.roles.collection.may_change(case.value.before, case.value.after):
            yield case


def allowed(subject: ToolUnderTest) -> Cases:
    yield from possible(subject, _both_ways(subject, _examples(subject, allowed=True)))
    # An item that holds many immutable values is where a comparison is most easily too broad.
    yield from (case for case in mutable(subject) if subject.roles.collection.immutable_values(case.value.before)[1:])
    for item in sorted(subject.items.all, key=lambda each: -len(subject.roles.collection.immutable_values(each)))[:1]:
        after = item
        for location, value, schema in described(subject.items.schema, item):
            if not isinstance(value, dict | list) and (other := other_value(schema, value)) is not None:
                changed = replaced(after, location, other)
                keeps_name = subject.items.name_of(changed) == subject.items.name_of(item)
                if keeps_name and subject.roles.collection.may_change(item, changed) and subject.items.accepts(changed):
                    after = changed
        yield from possible(subject, [Case("every other field changed at once", Update(item, after))])


def refused(subject: ToolUnderTest) -> Cases:
    if not subject.roles.collection.immutable_error:
        return
    yield from possible(subject, _both_ways(subject, _examples(subject, allowed=False)))
    derived = one_field_changed(subject)
    fixed = (
        each for each in derived if subject.roles.collection.changes_immutable(each.value.before, each.value.after)
    )
    yield from possible(subject, _both_ways(subject, fixed))


def plain_refusals(subject: ToolUnderTest) -> list[Case[Update]]:
    """The first of the examples and the last of the derived ones, which are usually about different paths."""
    cases = [case for case in refused(subject) if case.value.level == "must"]
    return cases[:1] + cases[1:][-1:]


def disguised(subject: ToolUnderTest) -> Cases:
    """Changes that a careless comparison takes for none."""
    item = max(subject.items.all, key=lambda each: len(subject.roles.collection.immutable_values(each)), default={})
    texts = [
        (location, value)
        for location, value in subject.roles.collection.immutable_values(item)
        if isinstance(value, str) and STEM not in value and subject.items.accepts(replaced(item, location, value + "2"))
    ]
    pairs = [(f"{path_text(at)} in the other case", item, replaced(item, at, text.swapcase())) for at, text in texts]
    for at, _ in texts[-1:]:
        for digits in (("9007199254740992", "9007199254740993"), ("1", "01")):
            pairs.append(
                (f"{path_text(at)} equal as a number", replaced(item, at, digits[0]), replaced(item, at, digits[1]))
            )
    for (left, one), (right, two) in pairwise(texts):
        names = f"{path_text(left)} and {path_text(right)}"
        pairs.append((f"{names} swapped", item, replaced(replaced(item, left, two), right, one)))
        for joint in ("", ":", "|", "/") if right == texts[-1][0] else ():
            before = replaced(replaced(item, left, f"{one}{joint}x"), right, two)
            after = replaced(replaced(item, left, one), right, f"x{joint}{two}")
            pairs.append((f"{names} changed, but equal when joined by {joint!r}", before, after))
    for label, before, after in pairs:
        if (
            subject.roles.collection.changes_immutable(before, after)
            and subject.items.accepts(before)
            and subject.items.accepts(after)
        ):
            yield from possible(subject, [Case(label, Update(before, after))])
