"""Payloads with one defect each. The contract's own validator confirms every one."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from troth.conformance.cases.case import Case
from troth.conformance.cases.examples import with_run_ids
from troth.conformance.cases.payloads import Payload, unchanged
from troth.conformance.cases.sites import Site, edited, grown, sites
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.cases.valid import FOUR_BYTES, arrays, filled, texts
from troth.conformance.names import STEM, fitted
from troth.contract.documents.samples import sample, types_of
from troth.contract.documents.schema import schema_at
from troth.contract.documents.values import Json, JsonObject, Location, compact, removed, replaced, value_at, walk
from troth.contract.format.manifest import Level

Cases = Iterator[Case[Payload]]

# A name that no later version of a contract would add.
UNKNOWN_FIELD = "trothUnknownField"
# Should a server turn it into an id, it is nobody's.
_UNLIKELY_NUMBER = 7260918453107

_BAD_TIMES: list[tuple[str, str, Level]] = [
    ("a date alone", "2026-01-31", "must"),
    ("a time without an offset", "2026-01-31T09:30:00", "must"),
    ("a thirteenth month", "2026-13-01T09:30:00Z", "must"),
    ("a time without seconds", "2026-01-31T09:30Z", "should"),
    ("a day that does not exist", "2026-02-30T09:30:00Z", "should"),
]


def _case(subject: ToolUnderTest, site: Site, what: str, arguments: JsonObject, level: Level = "must") -> Cases:
    if not subject.tool.judge(arguments).valid:
        control = removed(site.payload, site.location) if site.role == "cursor" else site.payload
        payload = Payload(arguments, level, control, None if site.role == "revision" else unchanged)
        yield Case(f"{what} at {site.label}", payload)


def _edit(subject: ToolUnderTest, site: Site, what: str, new: Json, level: Level = "must") -> Cases:
    return _case(subject, site, what, edited(subject.tool, site.payload, site.location, new), level)


def _members(subject: ToolUnderTest) -> list[Site]:
    """Each field of each union branch once, though that branch may stand under several parents."""
    inner = {re.sub(r"^.*\((\w+)\)(?=.*\()", "", site.label): site for site in sites(subject) if site.location}
    return list(inner.values())


def lengths(subject: ToolUnderTest) -> Cases:
    for site in texts(subject):
        # To answer that an impossible id does not exist does no harm.
        level: Level = "should" if site.role == "lookup" else "must"
        if "maxLength" in site.schema:
            too_long = filled(site, site.schema["maxLength"] + 1, "x")
            yield from _edit(subject, site, "one character too many", too_long, level)
        if site.schema.get("minLength"):
            yield from _edit(subject, site, "one character too few", "x" * (site.schema["minLength"] - 1), level)
    for site in [each for each in texts(subject) if each.role == "data" and "maxLength" in each.schema][:1]:
        length = site.schema["maxLength"]
        yield from _edit(subject, site, "one emoji too many", filled(site, length + 1, FOUR_BYTES))
        yield from _edit(subject, site, "one space too many", filled(site, length, "x") + " ")


def counts(subject: ToolUnderTest) -> Cases:
    for keyword, beyond, what in (("maxItems", 1, "one item too many"), ("minItems", -1, "one item too few")):
        for site, arguments in arrays(subject, keyword, beyond):
            yield from _case(subject, site, what, arguments)


def ranges(subject: ToolUnderTest) -> Cases:
    steps = {"minimum": -1, "maximum": 1, "exclusiveMinimum": 0, "exclusiveMaximum": 0}
    for site in sites(subject):
        for keyword, step in steps.items():
            if keyword in site.schema:
                for case in _edit(subject, site, f"just past the {keyword}", site.schema[keyword] + step):
                    yield Case(case.label, replace(case.value, may_conflict=site.role == "revision"))


def types(subject: ToolUnderTest) -> Cases:
    for site in _members(subject) if "types" not in subject.contract.lenient else ():
        for what, new in _of_another_type(site):
            for case in _edit(subject, site, what, new):
                if site.role == "revision" and isinstance(new, str):
                    yield Case(case.label, replace(case.value, revision=str))
                elif site.role == "revision" and isinstance(new, float):
                    yield Case(
                        case.label, replace(case.value, revision=lambda now: (now or 0) + 0.5, may_conflict=True)
                    )
                else:
                    yield case


def _of_another_type(site: Site) -> Iterable[tuple[str, Json]]:
    value = site.value
    if isinstance(value, str):
        return [("a number", _UNLIKELY_NUMBER)]
    as_text = [("a string holding its JSON", compact(value))]
    if isinstance(value, bool) or not isinstance(value, int | float):
        return as_text
    fraction = [("a fraction", math.floor(value) + 0.5)] if "number" not in types_of(site.schema) else []
    return [*as_text, ("true", True), *fraction]


def nulls(subject: ToolUnderTest) -> Cases:
    for site in sorted(_members(subject), key=lambda site: site.required):
        if site.required or "nulls" not in subject.contract.lenient:
            yield from _edit(subject, site, "null", None)


def omissions(subject: ToolUnderTest) -> Cases:
    for site in _members(subject):
        if site.required:
            yield from _case(subject, site, "nothing", removed(site.payload, site.location))


def unknown_fields(subject: ToolUnderTest) -> Cases:
    for site in sites(subject) if not subject.tool.ignores_unknown_fields else ():
        if isinstance(site.value, dict):
            yield from _edit(subject, site, "an unknown field", site.value | {UNKNOWN_FIELD: "x"})


def forms(subject: ToolUnderTest) -> Cases:
    for site in _members(subject):
        if not isinstance(site.value, str) or site.role == "revision":
            continue
        if site.schema.keys() & {"const", "enum"}:
            yield from _edit(subject, site, "an unknown option", "troth-unknown")
            yield from _edit(subject, site, "an option in the other case", site.value.swapcase())
        if site.schema.keys() & {"format", "pattern"}:
            yield from _edit(subject, site, "text in no form", "not so!")
        if "pattern" in site.schema:
            yield from _edit(subject, site, "a character less", site.value[:-1])
            yield from _edit(subject, site, "a character more", site.value + site.value[-1:])
        if site.schema.get("format") == "date":
            yield from _edit(subject, site, "a day that does not exist", "2026-02-30", "should")
        if site.schema.get("format") == "date-time":
            for what, text, level in _BAD_TIMES:
                yield from _edit(subject, site, what, text, level)


def repeats(subject: ToolUnderTest) -> Cases:
    """For each uniqueness rule, an element twice: side by side, and with another between."""
    for site in sites(subject):
        elements = value_at(site.payload, site.location[:-1]) if site.location else None
        if isinstance(elements, list) and site.role != "lookup":
            array = site.location[:-1]
            twice = replaced(site.payload, array, [*elements, site.value])
            yield from _case(subject, site, "the same element twice", twice)
            if longer := grown(subject, site.payload, array, len(elements) + 1):
                apart = replaced(longer, array, [*value_at(longer, array), site.value])
                yield from _case(subject, site, "the same element twice, apart,", apart)


def dangling(subject: ToolUnderTest) -> Cases:
    if not (writer := subject.tool.writer):
        return
    for site in sites(subject):
        for base, item in writer.placed_items(site.payload):
            if site.location in (base + at for sources, _ in writer.collection.references(item) for at in sources):
                nowhere = replaced(site.payload, site.location, f"{STEM}nowhere")
                yield from _case(subject, site, "a reference to nothing", nowhere)


def examples(subject: ToolUnderTest) -> Cases:
    tool = subject.tool
    for each in subject.contract.examples:
        if (each.tool, each.part, each.valid) != (tool.name, "arguments", False):
            continue
        arguments = with_run_ids(tool, each.payload)
        problems = tool.judge(arguments, most=None).problems
        # The suite's own value for a pinned argument or an id would mend a defect there.
        if problems and not any(subject.is_fixed(problem.location, arguments) for problem in problems):
            about_revision = any(problem.location == tool.revision_place for problem in problems)
            control = _repaired(subject, arguments, problems[0].location)
            payload = Payload(arguments, each.level, control, None if about_revision else unchanged, about_revision)
            yield Case(f"{each.name}: {each.reason}", payload)


def _repaired(subject: ToolUnderTest, arguments: JsonObject, defect: Location) -> JsonObject:
    """The arguments without their defect: left out, or with a valid value there. Failing that, a plain payload."""
    values = [site.value for site in sites(subject) if site.location[-1:] == defect[-1:]]
    values.append(sample(schema_at(subject.tool.input.document, defect)))
    candidates = [replaced(arguments, defect, value) for value in values]
    if defect:
        candidates.insert(0, removed(candidates[0], defect))
    derivable = map(subject.tool.without_scenario_arguments, candidates)
    return next((each for each in derivable if subject.tool.judge(each).valid), subject.payloads[0])


@cache
def bad_items(subject: ToolUnderTest) -> list[Case[JsonObject]]:
    """One invalid item for each kind of rule, to be placed among valid ones."""
    found = []
    subject = subject if subject.tool.creates else ToolUnderTest(subject.adapter, subject.roles.creator)
    for derive in (lengths, omissions, unknown_fields, repeats, dangling):
        for case in derive(subject):
            items = subject.roles.writer.items_in(case.value.arguments)
            plain_name = fitted(f"{STEM}n0", subject.roles.writer.name_schema)
            has_plain_id = len(items) == 1 and subject.items.name_of(items[0]) == plain_name
            if case.value.level == "must" and has_plain_id and not subject.items.accepts(items[0]):
                found.append(Case(case.label, items[0]))
                break
    return found


def nearest_template(subject: ToolUnderTest, bad: JsonObject) -> JsonObject:
    """The valid item that a bad one was made from, or the one most like it."""
    leaves = {(location, compact(value)) for location, value in walk(bad)}
    return min(subject.items.all, key=lambda item: len(leaves ^ {(at, compact(value)) for at, value in walk(item)}))
