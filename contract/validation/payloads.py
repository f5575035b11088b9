"""Validate the payloads in a file, and place each problem on its line."""

import io
import json
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from troth.contract.documents.jsonfiles import Document, read_documents
from troth.contract.documents.jsontext import NotJson
from troth.contract.documents.problem import Problem
from troth.contract.documents.schema import branches, fields
from troth.contract.documents.values import Json, Location, same
from troth.contract.format.manifest import Contract, Operation, Tool
from troth.contract.format.prose import json_within
from troth.contract.validation.verdict import (
    Verdict,
    keeps_schema_and_rules,
    validate,
    validate_refusal,
    validate_result,
)


class Finding(NamedTuple):
    line: int
    column: int
    problem: Problem


class Judged(NamedTuple):
    """One payload of a file."""

    code: str | None
    findings: Sequence[Finding]


_VALID = Judged(None, ())


def judge_file(
    contract: Contract, tool: Tool, stream: io.BufferedReader, name: str, *, results: bool
) -> Iterator[Judged]:
    invalid = None if results else contract.errors.invalid
    limit = tool.max_bytes.limit if tool.max_bytes else math.inf
    for document in read_documents(stream, name):
        if isinstance(document, NotJson):
            yield Judged(invalid, [Finding(document.line, document.column, Problem((), "json", document.cause))])
        elif results:
            yield _placed(document, *_result_verdict(contract, tool, document.value))
        else:
            within, called, arguments = _arguments_in(document.value, tool)
            if tool.operation:
                is_chosen, arguments = _without_when(tool.operation, arguments)
                # Bare arguments may leave out what chooses the operation.
                called = tool.name if not within or (is_chosen and called == tool.listed_name) else None
            if called != tool.name:
                other_tool = Problem(("name",), "tool", f"this is not a call of {tool.name}; name the tool it calls")
                yield _placed(document, within[:-1], Verdict(invalid, (other_tool,)))
            elif document.text.surely_fits(limit) and keeps_schema_and_rules(tool, arguments):
                yield _VALID
            else:
                yield _placed(document, within, validate(contract, tool.name, arguments))


def _placed(document: Document, within: Location, verdict: Verdict) -> Judged:
    if verdict.valid:
        return _VALID
    places = document.text.positions(document.offset, (within + each.location for each in verdict.problems))
    findings = [Finding(*place, problem) for place, problem in zip(places, verdict.problems, strict=True)]
    return Judged(verdict.code, sorted(findings, key=lambda each: (each.line, each.column)))


def _declares(schema: Json, name: str) -> bool:
    return any(name in fields(branch) for branch in branches(schema))


def _arguments_in(value: Json, tool: Tool) -> tuple[Location, Json, Json]:
    """The place of the arguments, the tool that they are for, and the arguments."""
    within: Location
    match value:
        case {"method": "tools/call", "params": dict(params)}:
            within = ("params", "arguments")
        case {"name": str(), "arguments": _} as params if not _declares(tool.input.document, "arguments"):
            within = ("arguments",)
        case _:
            return (), tool.name, value
    arguments = params.get("arguments")
    return within, params.get("name"), {} if arguments is None else arguments


def _without_when(operation: Operation, arguments: Json) -> tuple[bool, Json]:
    """Whether the arguments choose the operation, and the others among them."""
    given = arguments if isinstance(arguments, dict) else {}
    chosen = {name for name, value in operation.when.items() if name in given and same(given[name], value)}
    others = {name: each for name, each in given.items() if name not in chosen} if chosen else arguments
    if isinstance(others, dict) and (own := {theirs: name for name, theirs in operation.names.items()}):
        others = {own.get(name, name): each for name, each in others.items()}
    return chosen == operation.when.keys(), others


def _result_verdict(contract: Contract, tool: Tool, value: Json) -> tuple[Location, Verdict]:
    within: Location = ()
    if isinstance(value, dict) and "jsonrpc" in value and "result" in value:
        within, value = ("result",), value["result"]
    inside: Location
    match value:
        case {"content": [{"text": str(text)}, *_]} if tool.has_json_in_text:
            inside, body = ("content",), json_within(text)
        case {"isError": True} if tool.text:
            inside, body = _body_in(value, tool)
            return within + inside, validate_refusal(contract, body)
        case {"content": list(blocks)} if tool.text:
            texts = (each.get("text") for each in blocks if isinstance(each, dict))
            inside, body = ("content",), "\n".join(each for each in texts if isinstance(each, str))
        case _:
            inside, body = _body_in(value, tool)
    return within + inside, validate_result(contract, tool.name, body)


def _body_in(result: Json, tool: Tool) -> tuple[Location, Json]:
    match result:
        case {"structuredContent": dict(structured)}:
            return ("structuredContent",), structured
        case {"content": [{"text": str(text)}, *_]} if not _declares(tool.output.document, "content"):
            try:
                return ("content", 0, "text"), json.loads(text)
            except (ValueError, RecursionError):
                return ("content", 0, "text"), text
    return (), result
