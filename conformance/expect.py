"""Assertions on a single reply. Each knows which guarantee a wrong reply points to."""

from troth.conformance.calls import Call
from troth.conformance.findings import Breach
from troth.contract.documents.values import Json, Location, path_text, same
from troth.contract.format.manifest import Contract, Tool

NOTHING = "(nothing)"


def guarantee_of(contract: Contract, tool: Tool, code: str | None) -> str | None:
    immutable = tool.writes and tool.writes.collection.immutable
    declared = {"input": tool.max_bytes, "idempotency": tool.idempotency, "revision": tool.revision}
    by_code = {each.error: name for name, each in (declared | {"immutability": immutable}).items() if each}
    if tool.paging and tool.paging.stale:
        by_code[tool.paging.stale] = "cursor"
    if tool.writes:
        by_code |= dict.fromkeys(filter(None, (tool.writes.if_exists, tool.writes.if_missing)), "state")
    return "input" if code == contract.errors.invalid else by_code.get(code or "")


def assert_succeeded(contract: Contract, call: Call) -> Call:
    if not call.ok:
        # Where a refusal does not say why, bad input is the likeliest meaning.
        owner = guarantee_of(
            contract, call.tool, call.code or (None if contract.errors.has_codes else contract.errors.invalid)
        )
        owners = [owner] if owner else ["state", "errors"]
        cause = f"{call.tool.name} refuses valid input with {call.code}"
        raise Breach("A valid request was refused.", "success", call.outcome, owners=owners, cause=cause)
    return call


def assert_code(contract: Contract, call: Call, *codes: str) -> Call:
    if any(map(call.has, codes)):
        return call
    expected = f"the error {' or '.join(codes)}"
    owners = [guarantee_of(contract, call.tool, codes[0]) or "errors"]
    if call.ok:
        raise Breach("A request that must be refused was accepted.", expected, call.outcome, owners=owners)
    owners += filter(None, [guarantee_of(contract, call.tool, call.code)])
    cause = f"{call.code} in place of {codes[0]}" if call.code or not contract.errors.has_codes else "error form"
    message = "A request was refused, but not with the declared error."
    raise Breach(message, expected, call.outcome, owners=owners if call.code else ["errors", *owners], cause=cause)


def assert_same_result(again: Call, first: Call) -> None:
    if not again.ok:
        raise Breach("A resent request was refused.", "the first result again", again.outcome)
    if not same(again.declared, first.declared):
        where, expected, actual = difference(first.declared, again.declared)
        raise Breach(f"A resent request got another result{where}.", expected, actual)


def difference(expected: Json, actual: Json, location: Location = ()) -> tuple[str, Json, Json]:
    """The first place where two values differ, as words to end a sentence with, and what each has there."""
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        expected, actual = dict(enumerate(expected)), dict(enumerate(actual))
    if isinstance(expected, dict) and isinstance(actual, dict):
        for step in expected | actual:
            left, right = expected.get(step, NOTHING), actual.get(step, NOTHING)
            if not same(left, right):
                return difference(left, right, (*location, step))
    if location:
        return f", at {path_text(location)}", expected, "null" if actual is None else actual
    return "", "no such item" if expected is None else expected, "no such item" if actual is None else actual
