"""A call's arguments or result as labelled fields, which read as they will be read and hide nothing."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TypedDict

from troth.contract.documents.schema import branch_for, fields
from troth.contract.documents.values import Json, JsonObject, compact
from troth.contract.format.manifest import Tool

# Letters and marks that Unicode lets a renderer draw as nothing, and the blank of Braille.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
_JOINERS, _EMOJI_STYLES = "\u200c\u200d", "\ufe0e\ufe0f"


class Run(TypedDict):
    text: str
    isCode: bool
    """It is not the text itself: the name of an invisible character, or a value that is no text."""


class Labelled(TypedDict):
    label: list[Run]
    value: list[Run]
    isBookkeeping: bool
    """The idempotency key or the expected revision."""


def arguments_of(tool: Tool | None, arguments: JsonObject) -> list[Labelled]:
    """In the schema's order. `tool` is None where this process does not serve it."""
    keys = (tool.idempotency and tool.idempotency.key, tool.revision and tool.revision.expected) if tool else ()
    found = _labelled(tool.input.document if tool else {}, arguments, [each.location for each in keys if each])
    return sorted(found, key=lambda each: each["isBookkeeping"])


def result_of(tool: Tool | None, result: JsonObject) -> list[Labelled]:
    return list(_labelled(tool.output.document if tool else {}, result, ()))


def _labelled(
    schema: Json, value: Json, bookkeeping: Sequence[object], at: tuple[str | int, ...] = (), label: Sequence[Run] = ()
) -> Iterator[Labelled]:
    if not (isinstance(value, dict | list) and value):
        if at:
            yield {"label": list(label), "value": _value(value), "isBookkeeping": at in bookkeeping}
        return
    branch, within = branch_for(schema, value), [*label, _text(" / ")] if label else []
    if isinstance(value, list):
        for index, each in enumerate(value):
            numbered = [*within, _text(str(index + 1))]
            yield from _labelled(branch.get("items"), each, bookkeeping, (*at, index), numbered)
        return
    declared = fields(branch)
    for name in (each for each in dict.fromkeys([*declared, *value]) if each in value):
        # A name that the caller made up must not pass for one of the schema's.
        own = _text(_title(name, declared[name])) if name in declared else _code(ascii(name))
        yield from _labelled(declared.get(name), value[name], bookkeeping, (*at, name), [*within, own])


def _title(name: str, schema: Json) -> str:
    if isinstance(schema, dict) and isinstance(title := schema.get("title"), str):
        return title
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name).capitalize()


def _value(value: Json) -> list[Run]:
    if not isinstance(value, str):
        return [_code(compact(value))]
    if not value:
        return [_code("empty")]
    # Spaces alone would look like nothing at all.
    marked = ((value.isspace() or _is_hidden(value, index), each) for index, each in enumerate(value))
    runs = ((is_hidden, "".join(each for _, each in run)) for is_hidden, run in groupby(marked, lambda each: each[0]))
    return [_code(" ".join(f"U+{ord(each):04X}" for each in run)) if hidden else _text(run) for hidden, run in runs]


def _is_hidden(text: str, index: int) -> bool:
    """Whether a character shows nothing, or moves the text around it. What writing needs is let through."""
    each, before, after = text[index], text[index - 1 : index] if index else "", text[index + 1 : index + 2]
    if each in "\n\t" or each + after == "\r\n":
        return False
    if each in _JOINERS:
        return not (_is_visible_beyond_ascii(after) and (_is_visible_beyond_ascii(before) or before == "\ufe0f"))
    if each in _EMOJI_STYLES:
        return not (before and (unicodedata.category(before) == "So" or after == "\u20e3"))
    return _is_invisible(each)


def _is_visible_beyond_ascii(character: str) -> bool:
    return not (character.isascii() or character.isspace() or _is_invisible(character))


def _is_invisible(character: str) -> bool:
    category = unicodedata.category(character)
    return category.startswith("C") or category in ("Zl", "Zp") or bool(_BLANK.match(character))


def _text(text: str) -> Run:
    return {"text": text, "isCode": False}


def _code(text: str) -> Run:
    return {"text": text, "isCode": True}
