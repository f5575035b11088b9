"""Contracts as one OpenAPI 3.1 document."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from troth.contract.documents.values import JsonObject
from troth.contract.export.operations import as_one_tool, by_listed_name, input_union, with_when
from troth.contract.format.guarantees import refusals
from troth.contract.format.manifest import Contract, Tool

ACTIONS_PATH = "/api/actions"

# The server gives these before a tool is reached, in the same form as a contract's refusals.
_SURFACE_REFUSALS = {
    401: "`unauthorized`: the server needs a bearer token, or does not know this one.",
    403: "`forbidden`: the caller or the Origin is not allowed.",
    413: "The body is over the server's limit.",
    415: "The body is not `application/json`.",
    421: "`unknown-host`: the Host header is not allowed.",
}


def openapi(contracts: Sequence[Contract], tools: Collection[str] | None = None) -> JsonObject:
    """Of all the contracts' tools, or of those named."""
    return {
        "openapi": "3.1.0",
        "info": {
            "title": ", ".join(contract.name for contract in contracts),
            "version": ", ".join(contract.version for contract in contracts),
            "description": "\n\n".join(contract.description for contract in contracts),
        },
        "paths": {
            f"{ACTIONS_PATH}/{name}": {"post": _operation(contract, entries)}
            for contract in contracts
            for name, entries in by_listed_name(contract.tools.values()).items()
            if tools is None or name in tools
        },
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "security": [{}, {"token": []}],
    }


def _operation(contract: Contract, entries: list[Tool]) -> JsonObject:
    errors, tool = contract.errors, as_one_tool(entries)
    meanings: dict[int, list[str]] = defaultdict(list)
    for code in dict.fromkeys(code for each in entries for code in refusals(contract, each)):
        meanings[errors.status(code)].append(f"`{code}`: {errors.codes.get(code, {}).get('description', '')}")
    for status, meaning in _SURFACE_REFUSALS.items():
        meanings[status].append(meaning)

    body = _json(input_union(entries))
    body["application/json"]["examples"] = {
        example.name: {"summary": example.reason, "value": with_when(entry, example.payload)}
        for entry in entries
        for example in contract.examples
        if (example.tool, example.part, example.valid, example.level) == (entry.name, "arguments", True, "must")
    }
    return {
        "operationId": tool.name,
        "tags": [contract.name],
        "description": tool.description,
        **({"security": [{"token": []}]} if all(each.scope.owner_only for each in entries) else {}),
        "requestBody": {"required": not tool.input.accepts({}), "content": body},
        "responses": {"200": {"description": "The result.", "content": _result(entries)}}
        | {
            str(status): {"description": "\n\n".join(meanings[status]), "content": _json(errors.schema.document)}
            for status in sorted(meanings)
        },
    }


def _result(entries: list[Tool]) -> JsonObject:
    structured = [each for each in entries if not each.text]
    prose = {"text/plain": {"schema": {"type": "string"}}} if len(structured) < len(entries) else {}
    return (_json(as_one_tool(structured).output.document) if structured else {}) | prose


def _json(schema: JsonObject) -> JsonObject:
    return {"application/json": {"schema": schema}}
