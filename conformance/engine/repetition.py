"""Where the store can be reset at will, a violation counts only once it has come again on a new one."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from troth.conformance.cases.case import Case
from troth.conformance.checks.registry import Phase
from troth.conformance.client.target import NoReply, Unreachable
from troth.conformance.driver.run import Run
from troth.conformance.engine.budget import OUT_OF_TIME, Budget, BudgetSpent
from troth.conformance.engine.execute import Execution, Found, is_damage, violations_in
from troth.conformance.engine.plan import Planned
from troth.conformance.engine.witness import staged_scenario, working_scenario
from troth.conformance.findings import Caution, Crowded, Sign, Unconfirmed, Undecided, Violation
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.values import JsonObject

_FEWEST_RACERS, _OTHER_ITEMS = 2, 4
_TRIES_BY_CHANCE = 3
_QUICK_RESET_SECONDS = 2
_NOT_IN_TIME = "the time was up before it could be repeated"


class Repetition:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._needs_reset, self._reset_seconds = False, 0.0
        self.unfinished: str | None = None
        """Why the run is no pass, whatever else it finds: a hang, or a violation that it could not try again."""
        self._earlier: list[Planned] = []
        """The checks that have written to the present store."""
        self._refused_anyway: set[ToolAdapter] = set()
        """The tools for which an empty store has made no difference."""
        self._best: list[Found] = []
        """What can be said of the present check so far."""

    async def findings(
        self, planned: Planned, execution: Execution, is_known: Callable[[Violation], object], budget: Budget
    ) -> list[Found]:
        """Raises Unreachable if the server does not start on a new store."""
        self._best = [Found("", OUT_OF_TIME)]
        try:
            async with budget.limit(planned):
                if planned.check.phase is not Phase.REVIEW and self._needs_reset:
                    await self._reset()
                await self._find(planned, execution, is_known)
        except BudgetSpent:
            self._needs_reset = True
            if any(isinstance(each.finding, Unconfirmed) for each in self._best):
                self.unfinished = f"During {planned.name}: a violation was seen, and {_NOT_IN_TIME}."
        return self._best

    async def _find(self, planned: Planned, execution: Execution, is_known: Callable[[Violation], object]) -> None:
        earlier, fatal_before = self._earlier, set(self._run.fatal_events)
        found = await self._attempt(planned, execution, [])
        # On a new store, there would be nothing to look back on.
        can_start_afresh = planned.check.phase is not Phase.LOOKING_BACK and planned.tool not in self._refused_anyway
        if earlier and can_start_afresh and _is_crowded(found):
            await self._reset()
            earlier, found = [], await self._attempt(planned, execution, [], _room_for_racers(planned))
            self._refused_anyway |= (
                {planned.tool} if _is_crowded(found) and not planned.check.phase.can_damage else set()
            )
        violations = violations_in(found)
        if all(map(is_known, violations)) or planned.check.phase is Phase.REVIEW:
            self._best = found
            return
        self._best = [_unrepeated(each, _NOT_IN_TIME) for each in found]
        self._run.fatal_events &= fatal_before
        if self._needs_reset:
            await self._reset()
        for each in earlier if violations[0].needs_whole_run else ():
            only_calls = each.check.phase < Phase.ORDERLY_RESTART or each.check.phase is Phase.RACES
            if each.subject.collection is planned.subject.collection and only_calls:
                await Execution(self._run, each, ()).findings()
        if not (again := await self._repeated(planned, execution, found)):
            self._best = [_unrepeated(each, "it did not come again on a new store") for each in found]
            return
        first, *others = sorted(again, key=lambda each: not _violation(each))
        self._best = [_with_scenario(first, staged_scenario(self._run, planned, first)), *others]
        # Trying a scenario on a damaged store takes one more start.
        can_afford_it = self._reset_seconds < _QUICK_RESET_SECONDS or not any(is_damage(e) for e in violations)
        if can_afford_it and (scenario := await working_scenario(self._run, planned, first)):
            self._best[0] = _with_scenario(first, scenario)

    async def _repeated(self, planned: Planned, execution: Execution, found: list[Found]) -> list[Found]:
        """A race is first tried with the fewest calls, which are the easiest to read."""
        phase = planned.check.phase
        cases = [] if phase.can_damage else list(execution.failed_cases)
        tries = [_FEWEST_RACERS] * (phase in (Phase.RACES, Phase.PROCESSES))
        for racers in (*tries, *[None] * (_TRIES_BY_CHANCE if phase.can_damage else 1)):
            self._run.is_repeating = True
            try:
                again = await self._attempt(
                    planned, Execution(self._run, planned, ()), cases, racers or _room_for_racers(planned)
                )
            finally:
                self._run.is_repeating = False
            if violations_in(again):
                return [_with_first_figures(each, found) for each in again] if racers else again
            if self._needs_reset:
                await self._reset()
        return []

    async def _attempt(
        self, planned: Planned, execution: Execution, cases: list[Case[Any]], racers: int | None = None
    ) -> list[Found]:
        self._run.most_racers = racers
        stores_left = self._run.stores_left
        try:
            found = await execution.findings(cases)
        except (Unreachable, NoReply) as error:
            self._needs_reset, self.unfinished = True, self.unfinished or f"During {planned.name}: {error}"
            return [Found("", Undecided(str(error).rstrip("."), remedy="look at the server's log, and try again"))]
        # A race leaves its store by itself, and then makes only calls that pass.
        has_left = self._run.stores_left != stores_left and all(
            each.symptom and each.symptom.sign is Sign.RACE for each in violations_in(found)
        )
        self._earlier = [planned] if has_left else [*self._earlier, planned]
        is_down = not all(each.is_up for each in self._run.client.replicas)
        # A writer that was refused beside another may hold a lock from then on.
        is_stuck = planned.check.phase is Phase.PROCESSES and any(
            type(e.finding) in (Undecided, Crowded) for e in found
        )
        has_remains = planned.check.phase is Phase.RESTARTS and any(type(e.finding) is Caution for e in found)
        self._needs_reset = is_down or is_stuck or has_remains or (bool(violations_in(found)) and not has_left)
        return found

    async def _reset(self) -> None:
        started = time.monotonic()
        await self._run.start_afresh()
        self._reset_seconds = time.monotonic() - started
        self._needs_reset, self._earlier = False, []


def _violation(found: Found) -> Violation | None:
    return found.finding if isinstance(found.finding, Violation) else None


def _room_for_racers(planned: Planned) -> int | None:
    """How many racing items can be read back, where the store has a ceiling, or the only read that shows them."""
    if not (planned.subject.collection and (finder := planned.subject.roles.any_finder)):
        return None
    ceilings = (planned.subject.roles.reader(finder).partial_from, planned.subject.collection.keeps_latest)
    ceiling = min(filter(None, ceilings), default=None)
    return max(ceiling - _OTHER_ITEMS, _FEWEST_RACERS) if ceiling else None


def _is_crowded(found: list[Found]) -> bool:
    return any(isinstance(each.finding, Crowded) for each in found)


def _unrepeated(found: Found, why: str) -> Found:
    if not (violation := _violation(found)):
        return found
    message = f"{violation.message} This was seen once: {why}."
    return replace(found, finding=Unconfirmed(message, violation.expected, violation.actual))


def _with_scenario(found: Found, scenario: JsonObject) -> Found:
    assert isinstance(found.finding, Violation)
    return replace(found, finding=replace(found.finding, scenario=found.finding.scenario or scenario))


def _with_first_figures(fewest: Found, many: list[Found]) -> Found:
    now, first = _violation(fewest), violations_in(many)[0]
    if not now or now.message != first.message or now.expected == first.expected or "stored" not in str(first.actual):
        return fewest
    message = f"{now.message} With more at once: {first.expected.replace('stored', 'acknowledged')}, {first.actual}."
    return replace(fewest, finding=replace(now, message=message))
