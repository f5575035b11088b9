"""Payloads that a server must take, or should: examples, values at a limit, and unusual text."""

from collections.abc import Iterator

from troth.conformance.cases.case import Case
from troth.conformance.cases.examples import with_run_ids
from troth.conformance.cases.payloads import Payload, valid_edits
from troth.conformance.cases.sites import Site, grown, sites
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.names import STEM
from troth.contract.documents.samples import is_free_text
from troth.contract.documents.values import JsonObject, removed
from troth.contract.format.manifest import Level

Cases = Iterator[Case[Payload]]

THREE_BYTES, FOUR_BYTES = "\u3042", "\U0001f331"

_UNUSUAL_TEXT = {
    "space around text": "  two  words ",
    "line breaks and a tab": "one\r\ntwo\n\tthree\u2028",
    "markup and quotes": '<b>&amp; "it\'s" 100%_ {0} $1 %s',
    "a backslash": "a\\nb",
    "text that normalisation would change": "Cafe\u0301 \u00c5 \uff71\u2460",
    "joined emoji": "\U0001f469\u200d\U0001f33e",
    "text that looks like a number": "007",
    "text that looks like JSON": '["null"]',
    "control characters": "a\u0000b\u001bc",
    "blank text": " ",
    "empty text": "",
}
_UNUSUAL_TIMES = {
    "a time in lower case": "2026-01-31t09:30:00z",
    "a time with nanoseconds": "2026-01-31T09:30:00.123456789-00:00",
    "a leap day": "2028-02-29T23:59:59+14:00",
}
_UNUSUAL_DAYS = {"a leap day": "2028-02-29", "the first day": "0001-01-01", "the last day": "9999-12-31"}


def filled(site: Site, length: int, filler: str) -> str:
    """Text of this length. A name keeps the part that makes it this run's own."""
    start: str = site.value if site.value.startswith(STEM) and length >= len(site.value) else ""
    return start.ljust(length, filler)


def texts(subject: ToolUnderTest) -> list[Site]:
    return [
        site
        for site in sites(subject)
        if is_free_text(site.schema, site.value) and site.role not in ("cursor", "revision")
    ]


def told_apart(subject: ToolUnderTest, text: str) -> list[tuple[Site, str]]:
    """For items that are read as prose, where a text that is intact in one place would cover for any other."""
    finder = subject.roles.any_finder if subject.tool.writer else None
    if not (finder and subject.roles.reader(finder).is_prose):
        return []
    return [(site, f"{text}{STEM}f{n}") for n, site in enumerate(texts(subject)) if site.role == "data"]


def examples(subject: ToolUnderTest) -> Cases:
    for each in subject.contract.examples:
        if (each.tool, each.part, each.valid) == (subject.tool.name, "arguments", True):
            arguments = subject.tool.without_scenario_arguments(each.payload)
            # What is left without an argument that only scenarios send may be incomplete.
            if arguments is each.payload or subject.tool.judge(arguments).valid:
                yield Case(f"{each.name}: {each.reason}", Payload(with_run_ids(subject.tool, arguments), each.level))


def at_limits(subject: ToolUnderTest) -> Cases:
    yield from _longest(subject, "x", "the most characters", "must")
    shortest = (
        (site, "x" * site.schema["minLength"]) for site in _bounded(subject, "minLength") if site.role == "data"
    )
    yield from valid_edits(subject, shortest, "the fewest characters", "must")
    for site in sites(subject):
        if site.role == "data":
            for bound in sorted(site.schema.keys() & {"minimum", "maximum"}):
                yield from valid_edits(subject, [(site, site.schema[bound])], f"the {bound}", "must")
            for option in site.schema.get("enum", ()):
                yield from valid_edits(subject, [(site, option)], f"the option {option}", "must")
        optional = not site.required and isinstance(site.location[-1], str) and site.role != "name"
        if optional and subject.tool.judge(without := removed(site.payload, site.location)).valid:
            yield Case(f"without {site.label}", Payload(without, control=site.payload))
    for site, payload in arrays(subject, "maxItems", 0):
        if subject.tool.judge(payload).valid:
            yield Case(f"the most items at {site.label}", Payload(payload, control=site.payload))


def wide_text(subject: ToolUnderTest) -> Cases:
    yield from _longest(subject, THREE_BYTES, "the most characters, of three bytes each,", "must")
    yield from _longest(subject, FOUR_BYTES, "the most characters, as emoji,", "should")


def unusual_text(subject: ToolUnderTest) -> Cases:
    for what, text in _UNUSUAL_TEXT.items():
        edits = ((site, text if site.role == "data" else site.value + text) for site in texts(subject))
        # Where text names a file, refusing a backslash is ordinary caution. So is refusing to add or edit blank text.
        is_free = "\\" in text or (subject.tool.amends and not text.strip())
        yield from valid_edits(subject, edits, what, "may" if is_free else "should")
        yield from valid_edits(subject, told_apart(subject, text), f"{what}, numbered,", "may")
    times = [site for site in sites(subject) if site.schema.get("format") == "date-time"]
    for what, text in _UNUSUAL_TIMES.items():
        yield from valid_edits(subject, ((site, text) for site in times), what, "should")
    days = [site for site in sites(subject) if site.schema.get("format") == "date"]
    for what, text in _UNUSUAL_DAYS.items():
        yield from valid_edits(subject, ((site, text) for site in days), what, "may")


def arrays(subject: ToolUnderTest, keyword: str, beyond: int) -> Iterator[tuple[Site, JsonObject]]:
    """Each array with this limit, brought to the limit plus `beyond`."""
    everywhere = sites(subject)
    for site in everywhere:
        if keyword in site.schema and (length := site.schema[keyword] + beyond) >= 0:
            # The smallest payload may have this array empty, with nothing to copy.
            inner = next((each for each in everywhere if each.label.startswith(f"{site.label}[*]")), None)
            payload, location = (inner.payload, inner.location[:-1]) if inner else (site.payload, site.location)
            if resized := grown(subject, payload, location, length):
                yield site, resized


def _bounded(subject: ToolUnderTest, keyword: str) -> list[Site]:
    return [site for site in texts(subject) if site.schema.get(keyword)]


def _longest(subject: ToolUnderTest, filler: str, what: str, level: Level) -> Cases:
    edits = ((site, filled(site, site.schema["maxLength"], filler)) for site in _bounded(subject, "maxLength"))
    return valid_edits(subject, edits, what, level)
