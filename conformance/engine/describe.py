"""Put what a check found into a result that is safe to show."""

from dataclasses import replace

from troth.conformance.driver.run import OWNER, Run
from troth.conformance.engine.execute import Found
from troth.conformance.engine.harm import harm_of
from troth.conformance.engine.plan import Planned
from troth.conformance.engine.results import CheckResult, ShownCall
from troth.conformance.findings import Caution, Unconfirmed, Undecided, Violation
from troth.conformance.operations.calls import Call
from troth.conformance.operations.redaction import visible_arguments, visible_body, whole_reply
from troth.contract.documents.values import Json

# Cut only after tokens are masked, or part of one would get through.
_LONGEST_OUTCOME = 300


def passed(planned: Planned) -> CheckResult:
    check = planned.check
    return CheckResult(
        id=check.id, guarantee=check.guarantee, tool=planned.tool.name, status="pass", requirement=check.requirement
    )


def skipped(planned: Planned, reason: Undecided) -> CheckResult:
    return replace(passed(planned), status="skip", message=reason.message, remedy=reason.remedy)


def described(run: Run, planned: Planned, found: list[Found]) -> CheckResult:
    """A result that shows the first finding in full, and names the cases of the others."""
    first, finding = found[0], found[0].finding
    result = replace(
        skipped(planned, finding) if isinstance(finding, Undecided) else passed(planned),
        message=_cleaned(run, finding.message),
        case=first.case,
        other_cases=tuple(each.case for each in found[1:]),
    )
    if isinstance(finding, Undecided):
        return result
    calls = sorted(dict.fromkeys(first.calls), key=lambda call: call.started)
    harm, met_by = harm_of(planned.check, finding)
    has_several = run.client.is_replicated or planned.check.across_processes
    return replace(
        result,
        harm=harm,
        met_by=met_by,
        stderr=tuple(_cleaned(run, first.stderr)),
        status="warn" if isinstance(finding, Caution) else "fail",
        unconfirmed=isinstance(finding, Unconfirmed),
        guarantee=(finding.guarantee if isinstance(finding, Violation) else None) or result.guarantee,
        expected=_cleaned(run, finding.expected),
        actual=_cleaned(run, finding.actual),
        calls=tuple(_shown(run, call, first.notes.get(call), calls[0].started, has_several) for call in calls),
    )


def _shown(run: Run, call: Call, note: str | None, origin: float, has_several: bool) -> ShownCall:
    is_open = run.holds_only_own_data
    return ShownCall(
        tool=call.tool.listed_name,
        arguments=_cleaned(run, call.tool.as_sent(call.arguments if is_open else visible_arguments(call, run.cursors))),
        outcome=_cleaned(run, call.summary)[:_LONGEST_OUTCOME],
        reply=_cleaned(run, whole_reply(call) if is_open else visible_body(call, run.owned, run.fresh)),
        note=note or ("as the owner" if call.lane == OWNER else ""),
        connection=call.lane + 1,
        replica=_cleaned(run, call.replica.label) if call.replica and has_several else "",
        started_ms=round((call.started - origin) * 1000, 2),
        ended_ms=round((call.ended - origin) * 1000, 2),
    )


def _cleaned(run: Run, value: Json) -> Json:
    if isinstance(value, dict):
        return {_cleaned(run, name): _cleaned(run, each) for name, each in value.items()}
    if isinstance(value, list):
        return [_cleaned(run, each) for each in value]
    return run.client.deployment.without_secrets(value) if isinstance(value, str) else value
