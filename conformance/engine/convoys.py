"""Try the cases of several checks together, ahead of their turn.

A convoy can only clear a case. One that does anything but pass runs again by itself, as if there had been no convoy,
and that run is judged. What it does not show again is a doubt, which is settled when the whole run has ended.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from typing import Any

from troth.conformance.cases.case import Case
from troth.conformance.checks.registry import Travel
from troth.conformance.client.target import NoReply, Unreachable
from troth.conformance.driver.convoy import Convoy, Disbanded, Traveller
from troth.conformance.driver.health import assert_still_readable
from troth.conformance.driver.run import Crashed, Run
from troth.conformance.driver.store import Store
from troth.conformance.engine.execute import Found, crash_violation, is_damage, store_for, violations_in
from troth.conformance.engine.plan import Planned
from troth.conformance.findings import Caution, Finding, Interference, Violation
from troth.conformance.operations.calls import Call

FOUNDATIONS = ("state/create", "state/update", "state/full-batch", "state/equal-content")
"""Where one of these fails, cases could lose each other's items, and then pass with nothing to judge."""

_TRIPS = 2
_TOGETHER = "many cases together"
_ONLY_TOGETHER = "That was among the calls of other cases, and did not come back when this one ran by itself."

Job = tuple[Planned, Case[Any]]


class _Ending(Enum):
    PASSED = auto()
    DISTURBED = auto()
    """By a write that was not its own. That may have been another case's, which the server should have refused."""
    OTHER = auto()


class Convoys:
    def __init__(self, run: Run, checks: Sequence[Planned], after_case: Callable[[Planned], None]) -> None:
        client, self._after_case = run.client, after_case
        # Calls on stdio are near, and among replicas each has to go to a chosen one.
        is_one_url = not (client.over_stdio or client.is_replicated or client.deployment.confinement)
        self._run, self._is_on = run, is_one_url and run.contract.concurrent
        self._waiting = list(checks)
        self._cleared: dict[Planned, list[Case[Any]]] = {}
        self._mishap: tuple[Planned, Found] | None = None
        """A crash or damage in a convoy, with the check that reports it unless a case by itself shows it again."""
        self._trouble: Exception | None = None
        self.stopped_in: Planned | None = None
        """The check whose call ended the run, if that was in a convoy."""
        self._doubts: dict[Planned, Found] = {}
        self._calls: list[Call] = []

    def cleared(self, planned: Planned) -> list[Case[Any]]:
        return self._cleared.get(planned, [])

    def doubt(self, planned: Planned) -> Found | None:
        """A violation that a case of the check met in a convoy, for when it is not met again."""
        return self._doubts.get(planned)

    async def send_ahead(self, planned: Planned, may_join: Callable[[Planned], bool]) -> Found | None:
        """If the check is the first of a convoy, run that. Returns the damage that it did to a store that must stay."""
        if not (self._is_on and planned in self._waiting and _can_travel(planned) and may_join(planned)):
            return None
        later = self._waiting[self._waiting.index(planned) + 1 :]
        checks = [planned, *(e for e in later if _go_together(planned, e) and _can_travel(e) and may_join(e))]
        self._waiting = [each for each in later if each not in checks]
        jobs, passed = [(each, case) for each in checks for case in each.cases], list[Job]()
        for _ in range(_TRIPS):
            self._calls = []
            convoy = Convoy(lambda: self._run.is_asked_to_slow_down)
            endings = await convoy.travel([partial(self._attempt, *each) for each in jobs])
            if set(endings) - {_Ending.PASSED} and not self._trouble:
                await self._look_for_damage(planned)
            if self._trouble:
                found = await self._recover(checks, self._trouble, overlapped=convoy.was_overlapping)
                self.stopped_in = None
                return found
            passed += [job for job, ending in zip(jobs, endings, strict=True) if ending is _Ending.PASSED]
            jobs = [job for job, ending in zip(jobs, endings, strict=True) if ending is _Ending.DISTURBED]
        for each, case in passed:
            self._cleared.setdefault(each, []).append(case)
        return None

    def with_mishap(self, planned: Planned, found: list[Found]) -> list[Found]:
        """A server that was seen to crash, or to break its store, must not pass because it did so only once."""
        if not self._mishap:
            return found
        last, mishap = self._mishap
        signs = {each.symptom.sign for each in violations_in(found) if each.symptom}
        is_shown = any(each.symptom and each.symptom.sign in signs for each in violations_in([mishap]))
        if is_shown or planned is last:
            self._mishap = None
        return [*found, mishap] if planned is last and not is_shown else found

    async def _attempt(self, planned: Planned, case: Case[Any], traveller: Traveller) -> _Ending:
        store = store_for(self._run, planned, case.label, {})
        try:
            await planned.check.function(store, *((case.value,) if planned.check.cases else ()))
        except (Interference, Disbanded):
            return _Ending.DISTURBED
        except Exception as error:
            if not isinstance(error, Finding) or (isinstance(error, Violation) and is_damage(error)):
                self._trouble, self.stopped_in = self._trouble or error, self.stopped_in or planned
                traveller.convoy.is_disbanded = True
            elif isinstance(error, Violation):
                if error.may_be_interference:
                    return _Ending.DISTURBED
                if error.is_conclusive or planned not in self._doubts:
                    doubt = replace(error, message=f"{error.message} {_ONLY_TOGETHER}", needs_whole_run=True)
                    self._doubts[planned] = Found(case.label, doubt, store.recording.shown, store.recording.notes)
            return _Ending.OTHER
        finally:
            self._calls += traveller.calls
        # A reply that an overlap has spoiled is no matter of form.
        for call in (each for each in traveller.calls if each.status != "unknown"):
            self._run.validator.observe(call)
        self._after_case(planned)
        return _Ending.PASSED

    async def _look_for_damage(self, planned: Planned) -> None:
        try:
            await assert_still_readable(Store(self._run, planned.subject, {}))
        except (Violation, Crashed) as error:
            self._trouble = error
        except Finding:
            pass

    async def _recover(self, checks: list[Planned], trouble: Exception, *, overlapped: bool) -> Found | None:
        """From here on, every case goes by itself."""
        run, self._is_on, self._trouble = self._run, False, None
        calls = sorted(self._calls, key=lambda each: each.started)
        if isinstance(trouble, Crashed):
            violation = replace(crash_violation(trouble), guarantee="concurrency" if overlapped else "state")
            self._mishap = checks[-1], Found(_TOGETHER, violation, [each for each in calls if each.status == "unknown"])
            await run.revive(trouble.replica, counts=False)
        elif isinstance(trouble, Violation):
            worked = max((each.started for each in calls if each.ok and each.tool.effect == "read"), default=0)
            since = [each for each in calls if each.started > worked]
            shown = [e for e in since if e.tool.effect != "read"] + [e for e in since if e.tool.effect == "read"][-1:]
            found = Found(_TOGETHER, replace(trouble, needs_whole_run=True), shown)
            if not run.holds_only_own_data:
                return found
            self._mishap = checks[-1], found
            await run.start_afresh()
        # A server may only have had too little room for so many calls.
        elif overlapped and isinstance(trouble, Unreachable | NoReply) and await run.client.is_alive():
            message = "One of many overlapping calls got no answer, so the rest of the run went case by case."
            self._mishap = checks[-1], Found(_TOGETHER, Caution(message, "an answer", "none"))
        else:
            raise trouble
        return None


def _can_travel(planned: Planned) -> bool:
    """Its cases must be able to keep apart by their names alone."""
    subject, collection = planned.subject, planned.subject.collection
    if not (planned.check.travels and collection) or planned.options.gentle or planned.obstacle or planned.needs_setup:
        return False
    finder = subject.roles.any_finder
    reads_by_id = finder is not None and (reader := subject.roles.reader(finder)).gets and not reader.is_prose
    says_what_it_does = planned.tool.effect == "read" or planned.tool.writer is not None
    return reads_by_id and says_what_it_does and not (collection.has_server_ids or collection.keeps_latest)


def _go_together(first: Planned, other: Planned) -> bool:
    """Within one guarantee, so that a fault of an earlier one is known before a later one's calls are made."""
    alike = {(each.check.travels, each.check.phase, each.check.guarantee) for each in (first, other)}
    return len(alike) == 1 and first.check.travels is Travel.WITH_OTHERS
