"""Patterns that read a server's prose, made from texts in which it is known what stands where."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from troth.conformance.learn.tracers import TRACER, tracers_in
from troth.contract.documents.patterns import compiled
from troth.contract.documents.values import JsonObject
from troth.contract.draft.offers import words
from troth.contract.format.prose import parse_text_form

_VARYING = re.compile(
    rf"(?P<text>\0+|{TRACER.pattern})|(?P<token>\b(?=[\w-]*[0-9])(?=[\w-]*[A-Za-z])[\w-]{{6,}})|[0-9]+", re.IGNORECASE
)
_SPECIAL = re.compile(r"[\\^$.|?*+()\[\]{}]")
_LINES = r"(?:.*\n)*?"
_TAILS = (12, 6, 3, 2, 1)
_ANY_DELIMITER = r"(?= [(\[#|@-]|$)"


def escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text).replace("\n", r"\n").replace("\r", r"\r")


def generalised(text: str) -> str:
    """A pattern for the text with other tracers, ids and numbers. NUL stands for any text."""
    parts, end = [], 0
    for found in _VARYING.finditer(text):
        parts += [
            escaped(text[end : found.start()]),
            ".*?" if found["text"] else r"[\w-]+" if found["token"] else "[0-9]+",
        ]
        end = found.end()
    return "".join([*parts, escaped(text[end:])])


def id_pattern(text: str, start: int, token: str, other_text: str) -> str | None:
    """One that finds this id, and another in the other reply."""
    group = "(?<id>[0-9]+)" if token.isdecimal() and len(token) < 6 else "(?<id>[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*)"
    before = text[:start].rpartition("\n")[2]
    literal = _VARYING.split(before)[-1]
    patterns = [f"^{generalised(before)}{group}", f"{escaped(literal[-16:])}{group}"]
    # A text that the reply repeats may have several lines.
    for pattern in reversed(patterns) if tracers_in(before) and literal[3:] else patterns:
        own, other = (compiled(pattern).search(each) for each in (text, other_text))
        if own and other and own["id"] == token != other["id"]:
            return pattern
    return None


@dataclass(frozen=True)
class Span:
    label: str
    start: int
    """In the newer text."""
    old: str
    new: str


def changed_span(before: str, after: str) -> Span | None:
    """The first words that differ, other than in a clock."""
    old, new = (re.findall(r"[\w-]+|[^\w-]", each) for each in (before, after))
    for kind, old_start, old_end, start, end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        was, now, offset = "".join(old[old_start:old_end]), "".join(new[start:end]), len("".join(new[:start]))
        if "\n" in now.strip() or re.search("[0-9]", now) or kind in ("equal", "delete"):
            continue
        if now.strip():
            offset, now = offset + len(now) - len(now.lstrip()), now.strip()
        labelled = re.search(r"([A-Za-z]+)\W*:\W*$", after[:offset].rpartition("\n")[2])
        return Span(words(labelled[1])[0] if labelled else "state", offset, was.strip() or was, now)
    return None


@dataclass(frozen=True)
class Sample:
    text: str
    """From where the item begins."""
    values: JsonObject
    """The texts, and arrays of texts, that the item is known to hold."""
    spans: Mapping[str, Span] = field(default_factory=dict)
    """What a write that carries no text has changed."""
    has_constants: bool = False
    """Such a write has been made, and only `values` says what the item holds."""


def form_of_one(samples: Sequence[Sample], names: Iterable[str]) -> JsonObject | None:
    """The contract's `text` for a read of one item, or None if some field cannot be picked out."""
    return _form(samples, names, "pattern", r"\A", _LINES)


def form_of_each(samples: Sequence[Sample], names: Iterable[str], marker: str) -> JsonObject | None:
    """The same for a listing, where each item begins on the line with its marker."""
    lead = samples[0].text[: samples[0].text.find(samples[0].values[marker])]
    openings = (generalised(lead), *(generalised(lead[:length]) for length in (4, 2, 1) if lead[length:]), "")
    for opening in (f"{each}.*?troth" for each in dict.fromkeys(openings)):
        if all(compiled(opening).match(each.text) for each in samples):
            form = _form(samples, names, "each", f"^(?={opening})", rf"(?:.*\n(?!{opening}))*?")
            if form and all(len(parse_text_form("", form).read(each.text)) == 1 for each in samples):
                return form
    return None


def _form(samples: Sequence[Sample], names: Iterable[str], word: str, start: str, scan: str) -> JsonObject | None:
    """Each field has a look-ahead of its own, so that their order and their absence do not matter."""
    pattern, groups = start, JsonObject()
    for name in names:
        fitting = (
            (part, group)
            for sample in samples
            for part, group in _candidates(sample, name, samples)
            for part in [f"(?:(?={part.replace(_LINES, scan, 1)}))?"]
            if _reads_all(samples, name, rf"\A{part}", group)
        )
        if not (found := next(fitting, None)):
            return None
        pattern += found[0]
        groups |= {name: found[1]} if found[1] else {}
    return {word: pattern} | ({"groups": groups} if groups else {})


def _reads_all(samples: Sequence[Sample], name: str, pattern: str, group: JsonObject) -> bool:
    """It adds to the group what stands for an empty array, such as "none"."""
    try:
        expression = compiled(pattern)
    except ValueError:
        return False
    constants = {each.spans[name].new for each in samples if name in each.spans}
    # What else an item held when a constant was set is not known.
    for sample in (each for each in samples if not (each.has_constants if constants else each.spans)):
        found = expression.search(sample.text)
        raw = found[name] if found else None
        if name in sample.spans or name in sample.values:
            wanted = sample.spans[name].new if name in sample.spans else sample.values[name]
            if parse_text_form("", {"pattern": pattern, "groups": {name: group}}).read(sample.text).get(name) != wanted:
                return False
        elif tracers_in(raw) or (raw in constants and len(constants) == 1):
            return False
        elif raw is not None and "each" in group:
            group.setdefault("values", {})[raw] = []
    return True


def _candidates(sample: Sample, name: str, samples: Sequence[Sample]) -> Iterator[tuple[str, JsonObject]]:
    text, value = sample.text, sample.values.get(name)
    if span := sample.spans.get(name):
        options = {each for other in samples if (e := other.spans.get(name)) for each in (e.new, e.old) if each}
        choice = "|".join(map(escaped, sorted(options, key=lambda each: (-len(each), each))))
        yield from ((f"{lead}(?<{name}>{choice})", {}) for lead in _leads(text, span.start))
    elif isinstance(value, list) and value and all(each in text for each in value):
        yield from _for_array(text, name, sorted(value, key=text.index))
    elif isinstance(value, str):
        inside = ".*?" if tracers_in(value) else "[A-Za-z0-9_-]+" if name == "id" else re.sub("[0-9]", "[0-9]", value)
        for found in re.finditer(rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])", text):
            ends = [""] if inside != ".*?" else _ends(text, found.end())
            yield from ((f"{lead}(?<{name}>{inside}){end}", {}) for lead in _leads(text, found.start()) for end in ends)


def _for_array(text: str, name: str, elements: list[str]) -> Iterator[tuple[str, JsonObject]]:
    start, end = text.index(elements[0]), text.index(elements[-1]) + len(elements[-1])
    between = text[start + len(elements[0]) : text.index(elements[1])] if elements[1:] else ", "
    if "\n" not in between:
        group = {"each": f"(?:^|{escaped(between)})(.+?)(?={escaped(between)}|$)"}
        for lead in _leads(text, start):
            yield from ((f"{lead}(?<{name}>.*?){each}", dict(group)) for each in _ends(text, end))
        return
    line_start = text.rfind("\n", 0, start) + 1
    bullet, rest = generalised(text[line_start:start]), generalised(between.partition("\n")[0])
    heading = generalised(text[:line_start].rstrip().rpartition("\n")[2])
    # A line with a label of its own needs no heading, and the line above it may then be any other field.
    for above in (*([""] if re.search("[A-Za-z]{2}", text[line_start:start]) else ()), rf"{heading}\n+"):
        yield rf"{_LINES}{above}(?<{name}>(?:{bullet}.*\n?)+)", {"each": f"^{bullet}(.*?){rest}$"}


def _leads(text: str, start: int) -> Iterator[str]:
    """Patterns for what stands before a value, the most particular first."""
    earlier, _, before = text[:start].rpartition("\n")
    if not earlier:
        yield generalised(before)
    if re.search("[A-Za-z]", _VARYING.sub("", before)):
        yield _LINES + generalised(before)
    elif earlier:
        yield rf"{_LINES}{generalised(earlier.rstrip().rpartition(chr(10))[2])}\n+{generalised(before)}"
        yield _LINES + generalised(before)
    literal = _VARYING.split(before)[-1]
    for tail in dict.fromkeys(literal[-length:] for length in _TAILS if literal):
        yield f"{_LINES if earlier else ''}.*?{escaped(tail)}"
    if earlier:
        yield rf"(?:.*\n){{{text[:start].count(chr(10))}}}{generalised(before)}"


def _ends(text: str, end: int) -> list[str]:
    literal = _VARYING.split(text[end:].partition("\n")[0])[0]
    own = [f"(?={escaped(literal[:length])}|$)" for length in (3, 2, 1) if literal[:length].strip()]
    return [*(own or ["$"]), _ANY_DELIMITER]
