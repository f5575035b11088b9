"""Texts that occur nowhere else, so that wherever one turns up, it is known where it came from."""

import re

from troth.contract.documents.values import Json, walk

TRACER = re.compile(r"troth[-_0]([0-9a-f]{8}[0-9]{6})", re.IGNORECASE)


def texts_in(value: Json) -> list[str]:
    return [each for _, each in walk(value) if isinstance(each, str)]


def tracers_in(value: Json) -> list[str]:
    """The part of each that survives a change of case or punctuation."""
    return [found.lower() for each in texts_in(value) for found in TRACER.findall(each)]


def shows(text: str, value: Json) -> bool:
    """Whether the text holds the value's first tracer."""
    return any(each in text.lower() for each in tracers_in(value)[:1])
