"""Assertions on a single reply. Each knows which guarantee a wrong reply points to."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from troth.conformance.driver.made_up import needs_example
from troth.conformance.findings import Sign, Symptom, Unanswered, Undecided, Violation, judged_elsewhere
from troth.conformance.model.items import difference
from troth.conformance.names import PREFIX
from troth.conformance.operations.calls import Call
from troth.contract.documents.values import same

_VARYING = re.compile(f"{PREFIX}[0-9a-z]+|[0-9]+")


@contextmanager
def as_a_control(problem: str) -> Iterator[None]:
    """For calls that only prepare a check. What goes wrong in them is another check's to report."""
    try:
        yield
    except Violation:
        raise judged_elsewhere(problem) from None


def answered(call: Call) -> Call:
    if call.status == "unknown":
        raise Unanswered(f"a call of {call.tool.name} got {call.summary}", remedy="try again")
    return call


def assert_succeeded(call: Call, *, has_control: bool = False) -> Call:
    """`has_control` says that the same call went through without what is unusual about this one."""
    if call.made_up and not has_control:
        raise needs_example(call)
    if call.rejects_input and call.tool.writer and not has_control:
        _require_valid(call)
    if not answered(call).ok:
        guarantee = call.tool.refusals.get(call.code or "")
        # Refusals in prose have the same cause only if they say the same.
        symptom = Symptom(Sign.VALID_REFUSED, call.code or _VARYING.sub("", call.summary), call.tool.name)
        blamed = [guarantee] if guarantee else ["state", "errors"] if call.errors.has_codes or call.code else []
        raise Violation(
            "A valid request was refused.",
            "success",
            call.summary,
            symptom=symptom,
            explained_by=blamed,
            refused="write" if call.tool.effect == "write" else "read",
        )
    return call


def _require_valid(write: Call) -> None:
    """A server is right to refuse what breaks the contract, unless that is an id which it gave itself."""
    tool = write.tool
    given = tool.id_places(write.arguments) if tool.collection and tool.collection.has_server_ids else ()
    if problem := next((each for each in tool.judge(write.arguments).problems if each.location not in given), None):
        message = f"no valid arguments could be made for this call of {tool.name} at {problem.path}"
        raise Undecided(message, remedy="cover it in a scenario")


def assert_code(call: Call, *codes: str | None) -> Call:
    wanted = list(dict.fromkeys(filter(None, codes)))
    if any(map(answered(call).has, wanted)):
        return call
    expected, blamed = f"the error {' or '.join(wanted)}", [call.tool.refusals.get(wanted[0]) or "errors"]
    if call.ok:
        message = "A request that must be refused was accepted."
        raise Violation(message, expected, call.summary, explained_by=blamed, is_conclusive=True)
    blamed += filter(None, [call.tool.refusals.get(call.code) if call.code else "errors"])
    message = "A request was refused, but not with the declared error."
    raise Violation(message, expected, call.summary, symptom=wrong_error(call, wanted[0]), explained_by=blamed)


def wrong_error(call: Call, declared: str) -> Symptom:
    if call.code is None and call.errors.has_codes:
        return Symptom(Sign.ERROR_FORM, "no code")
    return Symptom(Sign.WRONG_ERROR, f"{call.code} in place of {declared}")


def assert_same_result(again: Call, first: Call) -> None:
    if not answered(again).ok:
        raise Violation("A resent request was refused.", "the first result again", again.summary)
    if not same(again.declared, first.declared):
        where, expected, actual = difference(first.declared, again.declared)
        raise Violation(f"A resent request got another result{where}.", expected, actual)
