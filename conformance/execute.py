"""Run the cases of one check, and put what they found into words."""

from dataclasses import dataclass, field, replace
from typing import Any

from troth.conformance.calls import Call
from troth.conformance.cases.case import Case
from troth.conformance.findings import Breach, Caution, Crashed, Finding, Undecided
from troth.conformance.plan import Planned
from troth.conformance.privacy import visible_arguments, visible_body
from troth.conformance.results import CheckResult, ShownCall, Status
from troth.conformance.run import OWNER, Run
from troth.conformance.settle import settled
from troth.conformance.steps import set_up
from troth.conformance.store import Store
from troth.contract.documents.values import Json

_STATUSES: dict[type[Finding], Status] = {Breach: "fail", Caution: "warn"}
_MOST_BREACHES = 6
# Cut only after tokens are masked, or part of one would get through.
_LONGEST_OUTCOME = 300


@dataclass(frozen=True)
class Found:
    case: str
    finding: Finding
    trail: list[Call] = field(default_factory=list)


async def execute(run: Run, planned: Planned) -> list[Found]:
    """What the cases found, the gravest kind alone, in the order in which they ran."""
    found: list[Found] = []
    first_calls: list[Call] = []
    try:
        run.move_to(await set_up(run, first_calls) if planned.needs_setup else {})
    except Finding as finding:
        return [Found("the set-up", finding, first_calls)]
    except Crashed as crash:
        return [await _crash_found(run, crash, "the set-up", first_calls)]
    for case in planned.cases:
        found += [replace(each, trail=first_calls + each.trail) for each in await _run_case(run, planned, case)]
        breaches = [each.finding for each in found if isinstance(each.finding, Breach)]
        if len(breaches) >= _MOST_BREACHES or any(each.suspect for each in breaches):
            break
    for kind in (Breach, Caution, Undecided):
        if gravest := [each for each in found if isinstance(each.finding, kind)]:
            # A breach of the check's own goes before one that another guarantee may account for.
            return sorted(gravest, key=lambda each: not is_own(run, planned, each.finding))
    return []


def is_own(run: Run, planned: Planned, finding: Finding) -> bool:
    if not isinstance(finding, Breach):
        return True
    return finding.cause not in run.causes and (not finding.owners or planned.check.guarantee in finding.owners)


async def _run_case(run: Run, planned: Planned, case: Case[Any]) -> list[Found]:
    store, arguments = Store(run, planned.subject), (case.value,) if planned.check.cases else ()

    try:
        await settled(store, lambda: planned.check.function(store, *arguments))
    except Crashed as crash:
        return [await _crash_found(run, crash, case.label, store.trail)]
    except Finding as finding:
        narrowed = [each for part in case.parts for each in await _run_case(run, planned, part)]
        as_grave = any(isinstance(each.finding, type(finding) | Breach) for each in narrowed)
        return narrowed if as_grave else [Found(case.label, finding, store.trail)]
    except (TypeError, ValueError, LookupError, AttributeError, OverflowError) as error:
        # A reply far outside its schema. That is reported as such, and must not cost the rest of the run.
        return [Found(case.label, Undecided(f"a reply could not be interpreted ({type(error).__name__})"))]
    return []


async def _crash_found(run: Run, crash: Crashed, case: str, trail: list[Call]) -> Found:
    await run.revive(crash.replica)
    breach = Breach("The server exited during a call.", "an answer", crash.how, cause="crash")
    return Found(case, breach, [*trail, crash.call])


def described(run: Run, planned: Planned, found: list[Found], seconds: float) -> CheckResult:
    check = planned.check
    passed = CheckResult(
        id=check.id,
        guarantee=check.guarantee,
        tool=planned.subject.tool.name,
        status="pass",
        requirement=check.requirement,
        seconds=round(seconds, 3),
    )
    if not found:
        return passed
    first = found[0]
    status = _STATUSES.get(type(first.finding), "skip")
    calls = sorted(first.trail, key=lambda call: call.started) if status != "skip" else []
    return replace(
        passed,
        status=status,
        message=_cleaned(run, first.finding.message),
        case=first.case,
        other_cases=tuple(each.case for each in found[1:]),
        expected=_cleaned(run, first.finding.expected),
        actual=_cleaned(run, first.finding.actual),
        calls=tuple(_shown(run, call, calls[0].started) for call in calls),
        scenario=first.finding.scenario,
    )


def _shown(run: Run, call: Call, origin: float) -> ShownCall:
    return ShownCall(
        tool=call.tool.name,
        arguments=visible_arguments(run, call),
        outcome=_cleaned(run, call.outcome)[:_LONGEST_OUTCOME],
        reply=_cleaned(run, visible_body(run, call)),
        note=call.note or "as the owner" * (call.lane == OWNER),
        connection=call.lane + 1,
        replica=_cleaned(run, call.replica.target.label) if call.replica and run.link.is_replicated else "",
        started_ms=round((call.started - origin) * 1000, 2),
        ended_ms=round((call.ended - origin) * 1000, 2),
    )


def _cleaned(run: Run, value: Json) -> Json:
    if isinstance(value, dict):
        return {_cleaned(run, name): _cleaned(run, each) for name, each in value.items()}
    if isinstance(value, list):
        return [_cleaned(run, each) for each in value]
    return run.link.deployment.without_secrets(value) if isinstance(value, str) else value
