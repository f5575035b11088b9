"""Run a plan against a target."""

import asyncio
import os
import secrets
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from troth.conformance.checks import rank
from troth.conformance.checks.registry import Phase
from troth.conformance.client.deployment import Deployment, Targets
from troth.conformance.client.deployment_client import DeploymentClient
from troth.conformance.client.target import NoReply, Unreachable
from troth.conformance.driver.run import Run
from troth.conformance.driver.throwaway import locate_data
from troth.conformance.driver.tidy import tidy_up
from troth.conformance.engine.blame import Blame, Origin
from troth.conformance.engine.budget import OUT_OF_TIME, UNLIMITED, Budget, BudgetSpent
from troth.conformance.engine.convoys import FOUNDATIONS, Convoys
from troth.conformance.engine.coverage import coverage
from troth.conformance.engine.describe import described, passed, skipped
from troth.conformance.engine.events import (
    CallMade,
    CheckFinished,
    CheckStarted,
    Listener,
    Progress,
    RunFinished,
    RunStarted,
)
from troth.conformance.engine.execute import Execution, Found, is_damage, violations_in
from troth.conformance.engine.plan import Options, Plan, Planned, plan
from troth.conformance.engine.priorities import most_harmful_first
from troth.conformance.engine.repetition import Repetition
from troth.conformance.engine.results import CheckResult, Report
from troth.conformance.engine.shared_store import require_one_deployment
from troth.conformance.findings import Caution, Symptom, Unconfirmed, Undecided, Violation, own_fault
from troth.conformance.learned import Learned
from troth.conformance.operations.tools import CONFIRM_GUESS, ToolAdapter
from troth.contract import Contract, load
from troth.contract.documents.values import Json
from troth.contract.format.features import unadvertised
from troth.contract.format.guarantees import declarations

if sys.platform == "win32":
    from asyncio import new_event_loop
else:
    from uvloop import new_event_loop

Command = Callable[[Planned | None, int], str]
"""The command that runs one check again under a seed or, given None, the whole run."""

_NOT_REACHED = Undecided("the run had to stop before it", remedy="mend what stopped the run")


def run_suite(
    target: Targets,
    contract: Contract | str | os.PathLike[str] = "activities",
    *,
    allow_writes: bool = False,
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    without: Sequence[str] = (),
    variables: Mapping[str, Json] | None = None,
    gentle: bool = False,
    fuzz_seconds: float = 0,
    seed: int | None = None,
    processes: int | None = None,
) -> Report:
    """Check a target, or the replicas of one deployment. Raises Unreachable if it cannot begin.

    Without `allow_writes` the run is read-only.
    """
    target = Deployment.of(target)
    contract = contract if isinstance(contract, Contract) else load(contract)
    options = Options(
        only=only,
        skip=skip,
        without=without,
        variables=variables or {},
        read_only=not allow_writes,
        allow_writes=allow_writes,
        gentle=gentle,
        fuzz_seconds=fuzz_seconds,
        has_owner=target.with_owner is not None,
        has_replicas=len(target) > 1,
        over_stdio=target.over_stdio,
        processes=processes,
    )
    return Runner(plan(contract, options), target, seed).run()


class Runner:
    def __init__(
        self,
        planned: Plan,
        target: Targets,
        seed: int | None,
        listeners: Sequence[Listener] = (),
        command: Command = lambda _planned, _seed: "",
        budget: Budget = UNLIMITED,
        learned: Learned | None = None,
    ) -> None:
        self._learned = learned
        self._target, self._listeners, self._command, self._budget = Deployment.of(target), listeners, command, budget
        self._plan = most_harmful_first(planned) if self._target.confinement else planned
        self._seed = secrets.randbelow(10**6) if seed is None else seed
        self._blame, self._started = Blame(), time.time()
        self._results: dict[Planned, CheckResult] = {}
        self._obstacles: dict[Planned, Undecided] = {}
        self._held: list[tuple[Planned, list[Found], float]] = []
        self._doubted: list[tuple[Planned, list[Found], Found, float]] = []
        self._run: Run | None = None
        self._repetition: Repetition | None = None
        self._variables: dict[str, Json] = {}
        self._cases_left: dict[Planned, int] = {}
        self._stopped = learned.fault if learned else None
        self._is_connected = True
        self._compared_replicas = False

    def run(self) -> Report:
        """Raises Unreachable if it cannot begin."""
        with asyncio.Runner(loop_factory=new_event_loop) as loop:
            loop.run(self._run_all())
        self._emit(RunFinished(report := self.report()))
        return report

    def report(self, cut_short: str | None = None) -> Report:
        """Of the run as far as it has come. `cut_short` says why it did not come to its end."""
        run, contract, checks = self._run, self._plan.adapter.contract, self._plan.checks
        unreached = {each: _NOT_REACHED for each in checks if each not in self._results}
        results = (self._results.get(each) or skipped(each, _NOT_REACHED) for each in checks)
        left_behind = {name: len(owned.stored) for name, owned in run.owned.items() if owned.stored} if run else {}
        declared = {each.guarantee for each in declarations(contract)}
        return Report(
            contract=contract.name,
            contract_version=contract.version,
            target=self._target.label,
            seed=self._seed,
            checks=tuple(sorted(results, key=lambda each: rank(each.guarantee))),
            started=self._started,
            command=self._command(None, self._seed),
            seconds=round(time.time() - self._started, 2),
            calls=run.calls if run else 0,
            prefix=run.fresh.prefix if run else "",
            left_behind={} if self._target.is_throwaway or self._target.is_sandboxed else left_behind,
            stopped=self._target.without_secrets(cut_short) if cut_short else self._stopped,
            was_cut_short=cut_short is not None,
            strict=self._plan.options.strict,
            declared=frozenset(declared & {each.check.guarantee for each in checks if not each.lacks}),
            coverage=coverage(self._plan, self._obstacles | unreached, self._learned),
            learned=self._learned,
        )

    async def _run_all(self) -> None:
        contract, options = self._plan.adapter.contract, self._plan.options
        # Deriving the cases takes about as long as a server takes to start, so it is done meanwhile.
        deriving = asyncio.create_task(asyncio.to_thread(lambda: [each.obstacle for each in self._plan.checks]))
        async with DeploymentClient(self._target) as client:
            await deriving
            self._plan = self._plan.without(
                [e for e in unadvertised(contract, client.tools) if e not in options.without]
            )
            checks = self._plan.checks
            may_fill = (options.allow_writes or any(e.writes and not e.obstacle for e in checks)) and not options.gentle
            run = self._run = Run(
                self._plan.adapter,
                client,
                options.variables,
                gentle=options.gentle,
                may_fill=may_fill,
                processes=options.processes,
                seed=self._seed,
                on_call=lambda: self._emit(CallMade(run.calls, sum(self._cases_left.values()))),
            )
            self._cases_left = {each: len(each.cases) for each in checks if not each.obstacle}
            self._convoys = Convoys(run, checks, self._count_case)
            self._emit(RunStarted(f"{contract.name} {contract.version}", self._target.label, self._seed, len(checks)))
            await locate_data(run, [] if options.gentle else self._creators(run))
            self._repetition = Repetition(run) if self._target.confinement and run.holds_only_own_data else None
            for each in checks:
                if not each.check.across_processes:
                    await client.stop_other_processes()
                await self._run_check(run, each)
            await client.stop_other_processes()
            for held in self._held:
                self._finish(run, *held)
            for planned, found, doubt, seconds in self._doubted:
                self._finish(run, planned, [*self._settled(planned, doubt), *found], seconds)
            if self._repetition and self._repetition.unfinished and not self.report().failures:
                self._stopped = self._stopped or self._target.without_secrets(self._repetition.unfinished)
            if self._is_connected and not self._repetition:
                await tidy_up(run, self._variables, self._distrusted_tools("fail", "warn", "skip"))

    def _creators(self, run: Run) -> list[ToolAdapter]:
        """One for each collection that the run is going to write and read back."""
        writing = (each for each in self._plan.checks if each.writes and not each.obstacle and each.subject.collection)
        usable = (each.subject.roles for each in writing if not self._unlisted(run, each))
        return list(
            {each.collection: each.any_creator for each in usable if each.any_creator and each.any_finder}.values()
        )

    async def _run_check(self, run: Run, planned: Planned) -> None:
        self._emit(CheckStarted(planned.name))
        started, origin = time.monotonic(), _origin(planned)
        obstacle = planned.obstacle or self._obstacle(run, planned)
        found = [Found("", obstacle)] if obstacle else await self._execute(run, planned)
        self._cases_left.pop(planned, None)
        open_ones = [each for each in violations_in(found) if not self._blame.reported_by(origin, each)]
        if open_ones and all(self._may_yet_be_explained(planned, each) for each in open_ones):
            self._held.append((planned, found, time.monotonic() - started))
        elif not violations_in(found) and (doubt := self._convoys.doubt(planned)):
            self._blame.record(origin, [])
            self._doubted.append((planned, found, doubt, time.monotonic() - started))
        else:
            self._finish(run, planned, found, time.monotonic() - started)

    def _settled(self, planned: Planned, doubt: Found) -> list[Found]:
        """What to report of a violation that a case met in a convoy, and not by itself."""
        [violation] = violations_in([doubt])
        failed = self._blame.failed_guarantees
        if planned.check.guarantee in failed or self._blame.reported_by(_origin(planned), violation):
            return []
        # Beside another failure it may be an effect of that one, so it is not blamed on this guarantee.
        if violation.is_conclusive and not failed:
            return [doubt]
        return [replace(doubt, finding=Unconfirmed(violation.message, violation.expected, violation.actual))]

    def _may_yet_be_explained(self, planned: Planned, violation: Violation) -> bool:
        later = self._plan.checks[self._plan.checks.index(planned) + 1 :]
        # A check may also report under another guarantee than its own, as those that wait here do.
        is_open = bool(self._held) or any(each.check.guarantee in violation.explained_by for each in later)
        return is_open and self._blame.has_other_suspects(_origin(planned), violation)

    async def _execute(self, run: Run, planned: Planned) -> list[Found]:
        run.begin_check(planned.name)
        origin, count_case = _origin(planned), partial(self._count_case, planned)
        execution = Execution(run, planned, self._blame.symptoms(origin), self._budget.end_of_share(), count_case)
        violations: list[Found] = []
        try:
            if self._repetition:
                is_known = partial(self._blame.reported_by, origin)
                return await self._repetition.findings(planned, execution, is_known, self._budget)
            async with self._budget.limit(planned):
                damage = await self._convoys.send_ahead(planned, partial(self._may_travel, run))
                stores_left, execution.passed_ahead = run.stores_left, self._convoys.cleared(planned)
                found = [damage] if damage else self._convoys.with_mishap(planned, await execution.findings())
            # Comparing replicas writes to the store, so it waits until a finding gives reason for doubt.
            if found and run.client.is_replicated and not self._compared_replicas:
                self._compared_replicas = True
                await require_one_deployment(run, [planned, *self._plan.checks])
            violations = [each for each in found if isinstance(each.finding, Violation)]
            await _recover(run, planned, violations_in(found) if run.stores_left == stores_left else [])
        except BudgetSpent:
            return [Found("", OUT_OF_TIME)]
        except (Unreachable, NoReply) as error:
            self._is_connected, reason = False, str(error)
        except Exception as error:
            reason = own_fault(error)
        else:
            self._variables = execution.variables or self._variables
            return found
        stopped = self._target.without_secrets(f"During {(self._convoys.stopped_in or planned).name}: {reason}")
        self._convoys.stopped_in = None
        # The first cause is told, and the loss of the server whenever it comes.
        if not self._stopped:
            self._stopped = stopped
        elif not self._is_connected:
            self._stopped += f" {stopped}"
        return violations or [Found("", Undecided(reason, remedy=_NOT_REACHED.remedy))]

    def _count_case(self, planned: Planned) -> None:
        self._cases_left[planned] = max(self._cases_left.get(planned, 0) - 1, 0)

    def _may_travel(self, run: Run, planned: Planned) -> bool:
        foundations = (*FOUNDATIONS, *planned.check.foundations)
        return not (run.broken_reads or self._unlisted(run, planned) or any(map(self._blame.has_failed, foundations)))

    def _obstacle(self, run: Run, planned: Planned) -> Undecided | None:
        check, tool = planned.check, planned.tool
        if not self._is_connected:
            return _NOT_REACHED
        if self._budget.is_spent and check.phase is not Phase.REVIEW:
            return OUT_OF_TIME
        if (unlisted := self._unlisted(run, planned)) and not check.even_if_unlisted:
            return Undecided(f"the server does not list {unlisted[0]}", remedy="mend that first")
        if tool.effect == "wait" and check.guarantee == "input" and tool.name in self._distrusted_tools("fail"):
            return Undecided(
                "its calls would block, since the wait does not give what is there", remedy="mend that first"
            )
        if check.across_replicas and run.router.is_given_up:
            return Undecided("the replicas are out of step, which another check reports", remedy="mend that first")
        reported = self._blame.symptoms(_origin(planned)) if self._repetition else {}
        if check.finds_only and (other := reported.get(Symptom(check.finds_only))):
            return Undecided(f"it met what {other} reports", remedy="mend that first")
        foundations = (*check.foundations, *(e for e in check.builds_on_own if self._blame.has_run(e, tool.name)))
        for foundation in (each for each in foundations if self._blame.blocks(_origin(planned), each)):
            return Undecided(f"it builds on {foundation}, which did not pass", remedy="mend that first")
        return None

    def _unlisted(self, run: Run, planned: Planned) -> list[str]:
        needed = (each.listed_name for each in (planned.tool, *planned.helpers) if each.is_listed)
        return [each for each in needed if each not in run.client.tools]

    def _distrusted_tools(self, *statuses: str) -> set[str]:
        return {
            each.tool
            for planned, each in self._results.items()
            if planned.check.vouches_for_tool and each.status in statuses
        }

    def _finish(self, run: Run, planned: Planned, found: list[Found], seconds: float) -> None:
        origin, scenario = _origin(planned), next((each.scenario for each in violations_in(found)), None)
        undecided = next((each.finding for each in found if isinstance(each.finding, Undecided)), None)
        found = self._to_report(origin, found)
        violations = violations_in(found)
        self._blame.record(origin, violations)
        result = described(run, planned, found) if found else passed(planned)
        if not found and planned.check.across_processes and not run.has_shared_its_store:
            result = replace(result, message="The server refuses a second process, or its writes, which is safe.")
        if violations and planned.guess:
            message = f"{result.message} This rests on a guess: {planned.guess}."
            result = replace(result, status="warn", message=message)
        if obstacle := _why_undecided(planned, found, result):
            self._obstacles[planned] = obstacle
        elif undecided and not violations:
            # A warning about one case says nothing of another that could not be tried.
            self._obstacles[planned] = replace(undecided, message=self._target.without_secrets(undecided.message))
        if result.status in ("fail", "warn"):
            is_alone_enough = not (violations and violations[0].needs_whole_run)
            result = replace(result, rerun=self._command(planned if is_alone_enough else None, self._seed))
        flaky = self._plan.options.baseline.get((result.id, result.tool))
        result = replace(
            result, scenario=scenario, seconds=round(seconds, 3), known=flaky is not None, flaky=bool(flaky)
        )
        self._results[planned] = result
        self._emit(CheckFinished(result))

    def _to_report(self, origin: Origin, found: list[Found]) -> list[Found]:
        """The gravest findings that no other check reports, with those that are surely this check's own first."""

        def has_other_suspects(each: Found) -> bool:
            return isinstance(each.finding, Violation) and self._blame.has_other_suspects(origin, each.finding)

        return sorted(_gravest([self._unless_reported(origin, each) for each in found]), key=has_other_suspects)

    def _unless_reported(self, origin: Origin, found: Found) -> Found:
        if isinstance(found.finding, Violation) and (other := self._blame.reported_by(origin, found.finding)):
            return Found(found.case, Undecided(f"it met what {other} reports", remedy="mend that first"))
        return found

    def _emit(self, event: Progress) -> None:
        for listener in self._listeners:
            listener(event)


async def _recover(run: Run, planned: Planned, violations: list[Violation]) -> None:
    """Leave the next check a server that runs and, if it is the run's to throw away, a store that is whole."""
    down = [each for each in run.client.replicas if not each.is_up]
    is_damaged = any(is_damage(each) or planned.check.phase.can_damage for each in violations)
    if run.holds_only_own_data and (is_damaged or down):
        await run.start_afresh()
    else:
        for replica in down:
            await run.restart(replica)


def _origin(planned: Planned) -> Origin:
    scope = frozenset(each.collection.name if each.collection else each.name for each in planned.exercised)
    return Origin(planned.check.id, planned.tool.name, scope, planned.guess is not None)


def _why_undecided(planned: Planned, found: list[Found], result: CheckResult) -> Undecided | None:
    """Why a check reached no verdict on its own guarantee, if it did not."""
    first = found[0].finding if found else None
    if isinstance(first, Undecided):
        return first if first.message == result.message else Undecided(result.message, remedy=result.remedy)
    if isinstance(first, Violation) and planned.guess:
        return Undecided(f"its finding rests on a guess: {planned.guess}", remedy=CONFIRM_GUESS)
    if result.guarantee != planned.check.guarantee:
        return Undecided(f"it met a fault in {result.guarantee}", remedy="mend that first")
    return None


def _gravest(found: list[Found]) -> list[Found]:
    of_each_kind = ([e for e in found if isinstance(e.finding, kind)] for kind in (Violation, Caution, Undecided))
    return next(filter(None, of_each_kind), [])
