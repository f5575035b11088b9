"""Run the cases of one check."""

import math
import random
import re
import time
from collections.abc import Awaitable, Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from troth.conformance.cases.case import Case
from troth.conformance.driver.health import assert_still_readable
from troth.conformance.driver.interference import until_settled
from troth.conformance.driver.run import Crashed, Run
from troth.conformance.driver.steps import set_up
from troth.conformance.driver.store import Store
from troth.conformance.engine.budget import OUT_OF_TIME
from troth.conformance.engine.leniency import with_leniency
from troth.conformance.engine.plan import Planned
from troth.conformance.findings import Caution, Finding, NotApplicable, Sign, Symptom, Undecided, Violation
from troth.conformance.operations.calls import Call
from troth.contract.documents.values import Json

_MOST_VIOLATIONS, _LONGEST_REFUSAL = 6, 160
_SIGNS_OF_DAMAGE = (
    Sign.VALID_REFUSED,
    Sign.WRONG_ERROR,
    Sign.ERROR_FORM,
    Sign.READ_BACK,
    Sign.INVALID_ACCEPTED,
    Sign.STALE_READ,
)


@dataclass(frozen=True)
class Found:
    case: str
    finding: Finding
    calls: list[Call] = field(default_factory=list)
    notes: dict[Call, str] = field(default_factory=dict)
    stderr: list[str] = field(default_factory=list)
    recorded: list[Call] = field(default_factory=list)
    """All calls of the attempt, of which `calls` is a selection."""


def violations_in(found: Iterable[Found]) -> list[Violation]:
    return [each.finding for each in found if isinstance(each.finding, Violation)]


def store_for(run: Run, planned: Planned, case: str, variables: Mapping[str, Json]) -> Store:
    store = Store(run, planned.subject, variables)
    if planned.check.travels:
        # So it makes the same choices in a convoy and by itself.
        store.random = random.Random(f"{run.seed} {planned.name} {case}")
    return store


def crash_violation(crash: Crashed) -> Violation:
    symptom, message = Symptom(Sign.CRASH, re.sub("[0-9]+", "", str(crash))), "The server exited during a call."
    return Violation(message, "an answer", str(crash), symptom=symptom, needs_whole_run=True)


class Execution:
    def __init__(
        self,
        run: Run,
        planned: Planned,
        reported: Container[Symptom | None],
        until: float = math.inf,
        after_case: Callable[[], None] = lambda: None,
    ) -> None:
        """No case begins after the moment `until`."""
        self.passed_ahead: Sequence[Case[Any]] = ()
        """The cases that a convoy has cleared."""
        self._after_case = after_case
        self._run, self._planned, self._reported, self._until = run, planned, reported, until
        self.failed_cases: list[Case[Any]] = []
        self.variables: dict[str, Json] = {}
        """What the set-up gave."""
        self._setup_calls: list[Call] = []
        self._setup_recorded: list[Call] = []

    async def findings(self, cases: Sequence[Case[Any]] = ()) -> list[Found]:
        """What these cases found, or else all of the check's, in the order in which they ran."""
        if self._planned.needs_setup and (failed := await self._attempt("the set-up", self._set_up)):
            return [failed]
        per_case: list[list[Found]] = [[] for _ in self.passed_ahead]
        stores_left, passed = self._run.stores_left, set(map(id, self.passed_ahead))
        for case in (each for each in cases or self._planned.cases if id(each) not in passed):
            if per_case and time.monotonic() > self._until:
                per_case.append([Found(case.label, OUT_OF_TIME)])
                break
            per_case.append(await self._run_case(case))
            self._after_case()
            self.failed_cases += [case] if violations_in(per_case[-1]) else []
            violations = violations_in(each for of_case in per_case for each in of_case)
            if len(violations) >= _MOST_VIOLATIONS or any(map(self._ends_the_check, violations)):
                break
            if self._run.stores_left != stores_left:
                break
        found = [each for of_case in per_case for each in of_case]
        # A case with nothing to check does not count, unless all are like that.
        applicable = [each for each in found if not isinstance(each.finding, NotApplicable)]
        return applicable if applicable or not all(per_case) else found

    def _ends_the_check(self, violation: Violation) -> bool:
        """Further cases would each take long to settle, or would meet the same broken store."""
        return violation.may_be_interference or is_damage(violation) or self._planned.check.phase.can_damage

    async def _set_up(self, store: Store) -> None:
        self.variables = await set_up(self._run, store.recording)
        self._setup_calls, self._setup_recorded = store.recording.shown, store.recording.calls

    async def _run_case(self, case: Case[Any]) -> list[Found]:
        check = self._planned.check
        arguments = (case.value,) if check.cases else ()
        if not (found := await self._attempt(case.label, lambda store: check.function(store, *arguments))):
            return []
        parts = () if isinstance(found.finding, Violation) and is_damage(found.finding) else case.parts
        narrowed = [each for part in parts for each in await self._run_case(part)]
        if parts and isinstance(found.finding, NotApplicable):
            return narrowed
        return narrowed if any(isinstance(e.finding, type(found.finding) | Violation) for e in narrowed) else [found]

    async def _attempt(self, label: str, function: Callable[[Store], Awaitable[None]]) -> Found | None:
        store = store_for(self._run, self._planned, label, self.variables)
        try:
            try:
                await until_settled(store, lambda: function(store), self._reported)
                return None
            except (Violation, Caution) as suspect:
                symptom = suspect.symptom if isinstance(suspect, Violation) else None
                if isinstance(suspect, Caution) or (symptom and symptom.sign in _SIGNS_OF_DAMAGE):
                    await assert_still_readable(store)
                raise
        except Finding as raised:
            finding = with_leniency(self._planned, raised, self._latest_refusal(store))
            stderr = [] if isinstance(finding, Undecided) else self._stderr()
        except Crashed as crash:
            stderr = self._stderr()
            await self._run.revive(crash.replica)
            store.recording.show_only([*store.recording.shown, crash.call])
            finding = crash_violation(crash)
        # A check may have made a set-up of its own.
        setup_calls = self._setup_calls if store.variables is self.variables else []
        recording = store.recording
        recorded = [*(self._setup_recorded if setup_calls else ()), *recording.calls]
        return Found(label, finding, [*setup_calls, *recording.shown], recording.notes, stderr, recorded)

    def _latest_refusal(self, store: Store) -> str:
        refusals = (
            each for each in reversed(store.recording.calls) if each.is_refused and self._run.holds_only_own_data
        )
        said = next((each.text.replace(self._run.fresh.prefix, "…") for each in refusals), "")
        said = self._run.client.deployment.without_secrets(said)
        return " ".join(re.sub("…[0-9a-z]*", "…", said).split())[:_LONGEST_REFUSAL]

    def _stderr(self) -> list[str]:
        """A server's log may quote anything in its store."""
        client = self._run.client
        servers = [*client.replicas, *client.other_processes] if self._run.holds_only_own_data else []
        return [line for each in servers if each.process for line in each.process.last_lines()]


def is_damage(violation: Violation) -> bool:
    return violation.symptom is not None and violation.symptom.sign is Sign.UNREADABLE
