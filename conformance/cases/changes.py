"""An item before and after an update: from the contract's examples, and by changing one field at a time."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from troth.conformance.cases.case import Case
from troth.conformance.cases.roles import written_values
from troth.conformance.cases.samples import other_value
from troth.conformance.cases.sites import edited, optional_places
from troth.conformance.cases.subject import Subject
from troth.conformance.names import STEM
from troth.contract.documents.schema import described
from troth.contract.documents.values import Json, JsonObject, Location, path_text, removed, replaced, same, walk
from troth.contract.format.manifest import Level
from troth.contract.validation.rules import immutable_changes


@dataclass(frozen=True)
class Update:
    before: JsonObject
    after: JsonObject
    level: Level = "must"


Cases = Iterator[Case[Update]]


def touches_immutable(subject: Subject, before: JsonObject, after: JsonObject) -> bool:
    immutable = subject.writes.collection.immutable
    return bool(immutable and immutable_changes(immutable, before, after))


def touches_free(subject: Subject, before: JsonObject, after: JsonObject) -> bool:
    immutable = subject.writes.collection.immutable
    return bool(immutable and any(not same(each.values(before), each.values(after)) for each in immutable.free))


@cache
def one_field_changed(subject: Subject) -> list[Case[Update]]:
    """Each field of each kind of item: changed, or left out. Each array: reversed."""
    found: dict[str, Case[Update]] = {}
    for item in subject.templates:
        for what, location, after in _edits(subject, item):
            if subject.id_of(after) == subject.id_of(item) and subject.accepts_item(after):
                shape = path_text(tuple(step for step in location if isinstance(step, str)))
                # The same field is another case where it is immutable, and where other fields stand before it.
                key = f"{what} {shape} {touches_immutable(subject, item, after) and location}"
                found.setdefault(key, Case(f"{path_text(location)} {what}", Update(item, after)))
    return list(found.values())


def _edits(subject: Subject, item: JsonObject) -> Iterator[tuple[str, Location, JsonObject]]:
    for location, value, schema in described(subject.item_schema, item):
        if isinstance(value, list) and not same(value, value[::-1]):
            yield "reversed", location, replaced(item, location, value[::-1])
        elif not isinstance(value, dict | list) and (other := other_value(schema, value)) is not None:
            yield "changed", location, _with(subject, item, location, other)
    for location in optional_places(subject.item_schema, item):
        yield "left out", location, removed(item, location)


def _with(subject: Subject, item: JsonObject, location: Location, new: Json) -> JsonObject:
    place = subject.writes.items.location(0) + subject.writes.value.location + location
    payload = edited(subject.writer, subject.arguments_for(subject.writer, [item]), place, new)
    return written_values(subject.writer, payload)[0]  # type: ignore[no-any-return]


def possible(subject: Subject, cases: Iterable[Case[Update]]) -> Cases:
    """The updates that the updating tool has the fields for. A patch cannot take anything away."""
    if not ((tool := subject.updater) and tool.writes):
        return
    for case in cases:
        before, after = case.value.before, case.value.after
        changed = {name for name in before.keys() | after.keys() if not same(before.get(name), after.get(name))}
        gone = {at for at, _ in walk(before) if all(isinstance(step, str) for step in at)} - dict(walk(after)).keys()
        if tool is subject.writer or (
            changed <= set(subject.fields_of(tool)) and not (gone and tool.writes.mode == "patch")
        ):
            yield case


def _examples(subject: Subject, *, allowed: bool) -> Cases:
    for each in subject.contract.changes:
        if each.collection == subject.writes.collection.name and each.allowed == allowed:
            before, after = (subject.stamped(subject.with_id(one, STEM), STEM) for one in (each.before, each.after))
            yield Case(f"{each.name}: {each.reason}", Update(before, after, each.level))


def _both_ways(subject: Subject, cases: Cases) -> Cases:
    for case in cases:
        yield case
        before, after = case.value.before, case.value.after
        # To fill in a write-once field is allowed, and to take it out again is not.
        if touches_immutable(subject, before, after) == touches_immutable(subject, after, before):
            yield Case(f"the reverse of {case.label}", Update(after, before, case.value.level))


def fillings(subject: Subject) -> Iterator[Case[tuple[JsonObject, Update]]]:
    """For each write-once field: an item without it, and a change to it once it is filled in."""
    immutable = subject.writes.collection.immutable
    for query in immutable.write_once if immutable else ():
        for change in (case.value for case in possible(subject, one_field_changed(subject))):
            places = [at for at, _ in query.find(change.before)]
            if len(places) == 1 and query.values(change.after) not in ([], query.values(change.before)):
                if subject.accepts_item(blank := removed(change.before, places[0])):
                    yield Case(query.text, (blank, change))
                break


@cache
def successors(subject: Subject) -> list[JsonObject]:
    """The items that the plainest one may become."""
    plain = subject.plain_item
    return [
        e for e in subject.templates if not touches_immutable(subject, plain, e) and not touches_free(subject, plain, e)
    ]


def one_per_top_field(subject: Subject) -> Cases:
    return iter({re.split(r"[.\[ ]", case.label)[1]: case for case in mutable(subject)}.values())


def look_alikes(subject: Subject) -> Cases:
    """Inputs that differ, though a careless digest takes them for one."""
    plain = subject.plain_item
    pairs = {"case": ("a", "A"), "a space at the end": ("a", "a "), "a high byte": ("\u00e9", "\u01e9")}
    for what, texts in (pairs | {"normal form": ("\u00e9", "e\u0301")}).items():
        before, after = (subject.stamped(plain, f"{STEM}{text}") for text in texts)
        if before is not plain:
            yield Case(f"text that differs in {what}", Update(before, after))
    for item in subject.kinds[:1]:
        optional = set(optional_places(subject.item_schema, item))
        for location in [at for at, _ in subject.plain_texts(item) if at in optional][:1]:
            if subject.accepts_item(empty := replaced(item, location, "")):
                yield Case(f"{path_text(location)} left out, and then empty", Update(removed(item, location), empty))


def mutable(subject: Subject) -> Cases:
    for case in possible(subject, one_field_changed(subject)):
        before, after = case.value.before, case.value.after
        if not touches_immutable(subject, before, after) and not touches_free(subject, before, after):
            yield case


def allowed(subject: Subject) -> Cases:
    yield from possible(subject, _both_ways(subject, _examples(subject, allowed=True)))
    # An item that holds many immutable values is where a comparison is most easily too broad.
    yield from (case for case in mutable(subject) if _immutable_places(subject, case.value.before)[1:])
    for item in sorted(subject.templates, key=lambda each: -len(_immutable_places(subject, each)))[:1]:
        after = item
        for location, value, schema in described(subject.item_schema, item):
            if not isinstance(value, dict | list) and (other := other_value(schema, value)) is not None:
                changed = replaced(after, location, other)
                fixed = touches_immutable(subject, item, changed) or touches_free(subject, item, changed)
                if not fixed and subject.id_of(changed) == STEM and subject.accepts_item(changed):
                    after = changed
        yield from possible(subject, [Case("every other field changed at once", Update(item, after))])


def refused(subject: Subject) -> Cases:
    yield from possible(subject, _both_ways(subject, _examples(subject, allowed=False)))
    derived = one_field_changed(subject)
    fixed = (each for each in derived if touches_immutable(subject, each.value.before, each.value.after))
    yield from possible(subject, _both_ways(subject, fixed))


def disguised(subject: Subject) -> Cases:
    """Changes that a careless comparison takes for none."""
    item = max(subject.templates, key=lambda each: len(_immutable_places(subject, each)), default={})
    texts = [
        (location, value)
        for location, value in _immutable_places(subject, item)
        if isinstance(value, str) and value != STEM and subject.accepts_item(replaced(item, location, value + "2"))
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
        if touches_immutable(subject, before, after) and subject.accepts_item(before) and subject.accepts_item(after):
            yield from possible(subject, [Case(label, Update(before, after))])


def _immutable_places(subject: Subject, item: JsonObject) -> list[tuple[Location, Json]]:
    immutable = subject.writes.collection.immutable
    queries = (*immutable.paths, *immutable.write_once) if immutable else ()
    return [found for query in queries for found in query.find(item)]
