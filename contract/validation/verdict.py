"""Whether a payload is acceptable, as far as that can be known without a store."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from troth.contract.documents.explain import schema_problems, showable
from troth.contract.documents.problem import Problem
from troth.contract.documents.schema import Schema
from troth.contract.documents.values import (
    MAX_DEPTH,
    Json,
    TooDeep,
    byte_size,
    compact,
    normalized,
    plain_canonical,
    walk,
)
from troth.contract.format.manifest import Contract, Tool
from troth.contract.validation.rules import rule_problems
from troth.contract.validation.unknown_fields import known_part

_strict_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode
_TOO_DEEP = Problem((), "nesting", f"is nested more than {MAX_DEPTH} levels deep; flatten it")
_UNREADABLE = Problem((), "text", "does not fit the tool's text.pattern, so nothing can be read from it")


@dataclass(frozen=True, slots=True)
class Verdict:
    """The code that the reference server refuses with, or None, and the problems behind it."""

    code: str | None
    problems: tuple[Problem, ...]

    @property
    def valid(self) -> bool:
        return not self.problems


_VALID = Verdict(None, ())


def validate(contract: Contract, tool: str, arguments: Json) -> Verdict:
    """Judge a tool's arguments by size, schema and declared rules, and list every problem."""
    return judge(contract, contract.tool(tool), arguments).verdict


def validate_result(contract: Contract, tool: str, result: Json) -> Verdict:
    """Judge a tool's result: by the error schema if it is a refusal, otherwise by the output schema.

    For a tool that declares `text`, a string is its prose, and is read first.
    """
    errors, called = contract.errors, contract.tool(tool)
    if errors.code.get(result) is not None:
        return _by_schema(errors.schema, result)
    text = result if isinstance(result, str) else compact(result) if errors.in_success else ""
    if any(sign.shows_in(text, result) for sign in errors.in_success):
        return validate_refusal(contract, result)
    if called.text and isinstance(result, str) and (result := called.text.read(result)) is None:
        return Verdict(None, (_UNREADABLE,))
    return _by_schema(called.output, result)


def validate_refusal(contract: Contract, body: Json) -> Verdict:
    """Without an error schema, a refusal may say anything."""
    return _by_schema(contract.errors.schema, body) if contract.errors.has_schema else _VALID


def _by_schema(schema: Schema, result: Json) -> Verdict:
    if plain_canonical(result):
        return Verdict(None, tuple(schema_problems(schema, result)))
    try:
        result = normalized(result)
    except TooDeep:
        return Verdict(None, (_TOO_DEEP,))
    return Verdict(None, tuple(outside_json(result)) or tuple(schema_problems(schema, result)))


class Judgement(NamedTuple):
    verdict: Verdict
    arguments: Json = None
    """As a handler gets them."""
    canonical: str | None = None
    """Their canonical text, where judging happened to need it."""


def judge(contract: Contract, tool: Tool, arguments: Json, most: int | None = None) -> Judgement:
    """With `most`, no more work is done than a refusal needs."""
    try:
        if not (text := plain_canonical(arguments)):
            arguments = normalized(arguments)
    except TooDeep:
        return Judgement(Verdict(contract.errors.invalid, (_TOO_DEEP,)))
    try:
        size = len((text or _strict_json(arguments)).encode())
        if tool.ignores_unknown_fields:
            arguments, text = known_part([tool.input.document], arguments), None
        problems: Iterator[Problem] = chain(schema_problems(tool.input, arguments), rule_problems(tool, arguments))
    except ValueError:
        size, problems = byte_size(arguments), outside_json(arguments)

    if tool.max_bytes and size > tool.max_bytes.limit:
        message = f"is {size} bytes as compact UTF-8 JSON, and the most is {tool.max_bytes.limit}; send less per call"
        found = (Problem((), "maxBytes", message), *(() if most else problems))
        return Judgement(Verdict(tool.max_bytes.error, found), arguments)
    found = tuple(islice(problems, most))
    return Judgement(Verdict(contract.errors.invalid, found) if found else _VALID, arguments, text)


def keeps_schema_and_rules(tool: Tool, arguments: Json) -> bool:
    """All that is left to ask of arguments that are known to be normal JSON, and within the byte limit."""
    if tool.ignores_unknown_fields:
        arguments = known_part([tool.input.document], arguments)
    return tool.input.accepts(arguments) and next(rule_problems(tool, arguments), None) is None


def outside_json(document: Json) -> Iterator[Problem]:
    """Values that a parser lets through, but that cannot be stored or sent on."""
    for location, value in walk(document):
        if isinstance(value, float) and not math.isfinite(value):
            yield Problem(showable(location), "number", "is NaN or infinite; send a finite number")
        elif any(isinstance(text, str) and not _is_unicode(text) for text in (value, *location[-1:])):
            message = "holds half of a UTF-16 surrogate pair, as when an emoji is cut in two; send whole characters"
            yield Problem(showable(location), "unicode", message)


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True
