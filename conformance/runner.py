"""Run a plan against a target, and decide under which check each fault is reported."""

import asyncio
import os
import secrets
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from troth.conformance.checks.delivery import BACKLOG
from troth.conformance.checks.lifecycle import DELETE
from troth.conformance.checks.protocol import TOOL_LISTED
from troth.conformance.client.deployment import Deployment, Targets
from troth.conformance.client.link import Link
from troth.conformance.client.target import NoReply, Unreachable
from troth.conformance.events import CheckFinished, CheckStarted, Listener, RunFinished, RunStarted
from troth.conformance.execute import Found, described, execute, is_own
from troth.conformance.findings import Breach, Undecided
from troth.conformance.plan import Options, Planned, narrowed, plan, rank
from troth.conformance.results import CheckResult, Report
from troth.conformance.run import Run
from troth.conformance.strangers import require_one_deployment
from troth.conformance.tidy import tidy_up
from troth.contract import Contract, load
from troth.contract.documents.values import Json
from troth.contract.format.features import unadvertised, without

if sys.platform == "win32":
    from asyncio import new_event_loop
else:
    from uvloop import new_event_loop

_DECLARABLE = (
    "revision",
    "idempotency",
    "cursor",
    "immutability",
    "atomicity",
    "delivery",
    "concurrency",
    "durability",
)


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
        gentle=gentle,
        fuzz_seconds=fuzz_seconds,
        has_owner=target.with_owner is not None,
        has_replicas=len(target) > 1,
    )
    return Runner(contract, options, seed).run(target, plan(contract, options))


class Runner:
    def __init__(
        self,
        contract: Contract,
        options: Options,
        seed: int | None,
        listeners: Sequence[Listener] = (),
        rerun: Callable[[str, int], str] = lambda _check, _seed: "",
    ) -> None:
        self._contract, self._options, self._listeners, self._rerun = contract, options, listeners, rerun
        self._seed = secrets.randbelow(10**6) if seed is None else seed
        self._results: dict[str, CheckResult] = {}
        self._held: list[tuple[Planned, list[Found], float]] = []
        self._breached: set[str] = set()
        """The checks that found a breach, and those that build on one."""
        self._stopped: str | None = None
        self._compared_replicas = False

    def run(self, target: Targets, planned: Sequence[Planned], *, throwaway: bool = False) -> Report:
        with asyncio.Runner(loop_factory=new_event_loop) as loop:
            return loop.run(self._run(Deployment.of(target), planned, throwaway=throwaway))

    async def _run(self, target: Deployment, planned: Sequence[Planned], *, throwaway: bool) -> Report:
        started, label = time.monotonic(), "a throw-away reference server" if throwaway else target.label
        # Deriving the cases takes about as long as a server takes to start, so it is done meanwhile.
        deriving = asyncio.create_task(asyncio.to_thread(lambda: [each.reason_to_skip for each in planned]))
        async with Link(target) as link:
            await deriving
            run, planned = self._for_its_features(link, planned)
            self._emit(RunStarted(f"{self._contract.name} {self._contract.version}", label, self._seed, len(planned)))
            for each in planned:
                await self._run_check(run, each, planned)
            for held in self._held:
                self._finish(run, *held)
            # A delete that has just been shown to misbehave is not called again.
            if not self._stopped and not any(e.id == DELETE and e.status != "pass" for e in self._results.values()):
                await tidy_up(run)
        results = sorted((self._results[each.name] for each in planned), key=lambda each: rank(each.guarantee))
        left_behind = {name: len(ledger.stored) for name, ledger in run.ledgers.items() if ledger.stored}
        report = Report(
            contract=self._contract.name,
            contract_version=self._contract.version,
            target=label,
            seed=self._seed,
            checks=tuple(results),
            seconds=round(time.monotonic() - started, 2),
            calls=run.calls,
            prefix=run.prefix,
            left_behind={} if throwaway else left_behind,
            stopped=self._stopped,
            strict=self._options.strict,
            declared=tuple(
                name for name in _DECLARABLE if any(p.check.guarantee == name and not p.lacks for p in planned)
            ),
        )
        self._emit(RunFinished(report))
        return report

    def _for_its_features(self, link: Link, planned: Sequence[Planned]) -> tuple[Run, Sequence[Planned]]:
        options, absent = self._options, unadvertised(self._contract, link.tools)
        lacking = list(dict.fromkeys([*options.without, *absent]))
        contract = without(self._contract, lacking) if lacking else self._contract
        run = Run(contract, link, self._seed, options.variables, gentle=options.gentle)
        return run, narrowed(planned, self._contract, lacking)

    async def _run_check(self, run: Run, planned: Planned, whole_plan: Sequence[Planned]) -> None:
        self._emit(CheckStarted(planned.name))
        started = time.monotonic()
        if reason := planned.reason_to_skip or self._obstacle(run, planned):
            found = [Found("", Undecided(reason))]
        else:
            try:
                found = await execute(run, planned)
                # Not before it is in doubt: the first check is best run on a store that nothing has been written to.
                if found and run.link.is_replicated and not self._compared_replicas:
                    self._compared_replicas = True
                    await require_one_deployment(run, [planned, *whole_plan])
            except (Unreachable, NoReply) as error:
                self._stopped = run.link.deployment.without_secrets(f"During {planned.name}: {error}")
                found = [Found("", Undecided(str(error)))]
        outcome = (planned, found, time.monotonic() - started)
        if found and not is_own(run, planned, found[0].finding) and not self._accounted_for(run, planned, found[0]):
            # Whether another guarantee accounts for it is known only when they have all run.
            self._held.append(outcome)
        else:
            self._finish(run, *outcome)

    def _obstacle(self, run: Run, planned: Planned) -> str | None:
        subject, check = planned.subject, planned.check
        if self._stopped:
            return "the run had to stop before it"
        needed = [
            subject.tool,
            subject.reader_or_none,
            subject.finder,
            *((subject.writer_or_none, subject.updater) if planned.writes else ()),
        ]
        missing = [tool.name for tool in needed if tool and tool.agent_visible and tool.name not in run.link.tools]
        if missing and check.id != TOOL_LISTED:
            return f"the server does not list {missing[0]}"
        if subject.tool.waits and BACKLOG in self._breached and check.guarantee in ("input", "errors"):
            return f"its calls would block, since {BACKLOG} did not pass"
        if check.across_replicas and run.spread.is_given_up:
            return "the replicas are out of step, which another check reports"
        if check.builds_on in self._breached:
            self._breached.add(check.id)
            return f"it builds on {check.builds_on}, which did not pass"
        return None

    def _accounted_for(self, run: Run, planned: Planned, found: Found) -> str | None:
        """The failed check that already reports this breach's cause."""
        breach = found.finding
        if not isinstance(breach, Breach):
            return None
        if breach.cause in run.causes:
            return run.causes[breach.cause]
        if planned.check.guarantee in breach.owners:
            return None
        failed = (each for each in self._results.values() if each.id in self._breached and each.status != "skip")
        return next((each.id for each in failed if each.guarantee in breach.owners), None)

    def _finish(self, run: Run, planned: Planned, found: list[Found], seconds: float) -> None:
        if found and (other := self._accounted_for(run, planned, found[0])):
            duplicate = Undecided(f"it met what {other} reports: {found[0].finding.message}")
            duplicate.scenario = found[0].finding.scenario
            found = [Found(found[0].case, duplicate)]
        for each in found:
            if isinstance(each.finding, Breach) and each.finding.cause:
                run.causes.setdefault(each.finding.cause, planned.check.id)
        result = described(run, planned, found, seconds)
        if result.status == "fail":
            self._breached.add(result.id)
        if result.status == "fail" and (guess := planned.guess):
            result = replace(result, status="warn", message=f"{result.message} This rests on a guess: {guess}.")
        if result.status in ("fail", "warn"):
            # A check that looks back on the run has nothing to look at by itself.
            result = replace(result, rerun=self._rerun("" if planned.check.stage == 3 else result.id, self._seed))
        if (flaky := self._options.baseline.get((result.id, result.tool))) is not None:
            result = replace(result, known=True, flaky=flaky)
        self._results[planned.name] = result
        self._emit(CheckFinished(result))

    def _emit(self, event: RunStarted | CheckStarted | CheckFinished | RunFinished) -> None:
        for listener in self._listeners:
            listener(event)
