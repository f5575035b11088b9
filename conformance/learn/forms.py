"""The form of an argument's values, as a schema, and others to try when the server refuses it.

No value names a real host, or a path outside the server's folder.
"""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from troth.conformance.learn.answers import Answer
from troth.conformance.learn.hints import mentions, nouns_of, suggests
from troth.conformance.learn.lab import Lab
from troth.conformance.learn.offers import Offer, Slot, options_in
from troth.conformance.learn.tracers import tracers_in
from troth.conformance.names import STEM, FreshNames, fitted
from troth.contract.documents.samples import sample, types_of
from troth.contract.documents.schema import Schema
from troth.contract.documents.values import Json, JsonObject, walk
from troth.contract.draft.offers import singular, words

TEXT: JsonObject = {"type": "string"}
DATE = TEXT | {"format": "date"}
SLUG = TEXT | {"pattern": "^[a-z0-9-]+$"}
_DATE_TIME = TEXT | {"format": "date-time"}
_URL = TEXT | {"pattern": r"^https://nowhere\.invalid/[a-z0-9-]*$"}
_EMAIL = TEXT | {"pattern": r"^[a-z0-9-]*@nowhere\.invalid$"}
_ALPHANUMERIC = TEXT | {"pattern": "^[a-z0-9]+$"}
_BY_FORMAT = {"date": DATE, "date-time": _DATE_TIME, "uri": _URL, "url": _URL, "email": _EMAIL}

_LIMITS = ("minLength", "maxLength", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_LONGEST_LIMIT_KEPT = 300_000
_MOST_CONSTANTS = 6
_EXTENSION = re.compile(r"(?<![\w.])\.([a-z][a-z0-9]{1,4})\b|\w\.(md|txt|json|csv|xlsx|docx|ya?ml|db)\b")
_EXAMPLE = re.compile(r"""['"`]([^'"`\n]{1,40})['"`]""")
_NOT_FOUND = re.compile("not.found|no such|not exist", re.IGNORECASE)
_HARMLESS = re.compile(r"[\w -]{1,64}|[A-Z]+[0-9]+:[A-Z]+[0-9]+|[0-9T:Z +-]{4,30}|#[0-9a-fA-F]{6}")


def constant(value: Json) -> JsonObject:
    return {"const": value}


def first_form(lab: Lab, offer: Offer, slot: Slot) -> JsonObject:
    schema = slot.schema
    if slot.kind == "choice":
        return {"enum": slot.choices}
    if slot.kind == "flag":
        return constant(not suggests(slot, "control"))
    if slot.kind == "other":
        return constant(sample(schema))
    limits = {word: schema[word] for word in _LIMITS if word in schema}
    if slot.kind == "number":
        return {"type": "integer" if "integer" in types_of(schema) else "number"} | limits
    if limits.get("maxLength", 0) > _LONGEST_LIMIT_KEPT:
        del limits["maxLength"]
    if "format" in schema:
        return _BY_FORMAT.get(schema["format"]) or (constant(sample(schema)) if schema["format"] == "uuid" else TEXT)
    if "pattern" in schema:
        return TEXT | limits
    told = str(schema.get("description", ""))
    if suggests(slot, "date") or re.search("YYYY-MM-DD|ISO.?8601", told):
        return DATE
    guessed = (
        form for meaning, form in (("time", _DATE_TIME), ("url", _URL), ("email", _EMAIL)) if suggests(slot, meaning)
    )
    known = lab.forms.get(slot.name, {})
    return known if "const" in known else TEXT | limits | (known or next(guessed, {}))


def other_forms(lab: Lab, slot: Slot, form: JsonObject, refusal: Answer) -> Iterator[JsonObject]:
    """The likeliest first."""
    if slot.kind in ("choice", "flag"):
        yield from map(constant, slot.choices[:3])
    if slot.kind == "number":
        yield from map(constant, (0, 1, *map(int, re.findall("[0-9]{1,9}", refusal.text)[:2])))
    if slot.kind != "text":
        return
    told, plain = str(slot.schema.get("description", "")), {n: each for n, each in form.items() if n.endswith("Length")}
    yield from map(constant, _constants_for(lab, slot, is_named=True))
    for bare, attached in _EXTENSION.findall(f"{refusal.text} {told} {refusal.offer.description}")[:2]:
        yield TEXT | plain | {"pattern": rf"\.{bare or attached}$"}
    yield from (DATE, _DATE_TIME) if re.search(r"\bdate|\btime|ISO", f"{refusal.text} {told}", re.IGNORECASE) else ()
    yield from [_URL] if re.search(r"\bur[li]\b", f"{refusal.text} {told}", re.IGNORECASE) else ()
    if lab.client.deployment.is_sandboxed and re.search("absolute|outside|allowed", f"{refusal.text} {told}"):
        yield TEXT | {"pattern": f"^{lab.client.working_folder}/"}
    yield from () if _NOT_FOUND.search(refusal.text) else [_ALPHANUMERIC | plain]
    # What a refusal offers in place of something that it did not find are other items, and no constants.
    offered = "" if _NOT_FOUND.search(refusal.text) else refusal.text
    about_tool = refusal.offer.description if mentions(offered, slot) else ""
    quoted = [each for text in (told, offered, about_tool) for each in (*_EXAMPLE.findall(text), *options_in(text))]
    examples = (*slot.schema.get("examples", ()), slot.schema.get("default"), *quoted)
    usable = [each for each in examples if _is_harmless(each) and each not in (slot.name, *refusal.arguments)]
    yield from map(constant, usable[:_MOST_CONSTANTS])
    yield from map(constant, _constants_for(lab, slot, is_named=False) if offered else ())
    yield TEXT | plain


def _is_harmless(value: Json) -> bool:
    return isinstance(value, str) and _HARMLESS.fullmatch(value) is not None and not tracers_in(value)


def _constants_for(lab: Lab, slot: Slot, *, is_named: bool) -> list[str]:
    """Texts that a read gave on the empty store, such as a workspace's name. It may be named after the argument."""
    wanted, found = {singular(each) for each in words(slot.name)} - {"id", "name"}, list[str]()
    for answer in lab.openers:
        if bool(wanted & set(nouns_of(answer.offer))) == is_named:
            texts = [each for _, each in walk(answer.body)] if answer.body is not None else answer.text.split()[::-1]
            found += filter(_is_harmless, texts)
    return list(dict.fromkeys(found))[: _MOST_CONSTANTS if is_named else 2]


def value_in(form: JsonObject, fresh: FreshNames) -> Json:
    """A tracer, wherever the form leaves room for one."""
    if "format" in form:
        day = (date(2031, 1, 1) + timedelta(fresh.number() % 3000)).isoformat()
        return day if form["format"] == "date" else f"{day}T09:30:00Z"
    if form.get("type") == "string" and "const" not in form and holds_tracers(form):
        return fitted(fresh.name(), form)
    return sample(form)


def holds_tracers(form: JsonObject) -> bool:
    is_text = form.get("type") == "string" and not form.keys() & {"const", "enum", "format"}
    return is_text and Schema(form).accepts(fitted(STEM, form))


def is_free(form: JsonObject) -> bool:
    return holds_tracers(form) and "pattern" not in form
