"""Decide which checks run on which tools."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from troth.conformance.cases.case import Case
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks import rank
from troth.conformance.checks.fuzz import fuzz_check
from troth.conformance.checks.registry import CHECKS, Check, Phase, leads_workload
from troth.conformance.checks.scenarios import scenario_check
from troth.conformance.driver.steps import setup_steps
from troth.conformance.driver.tidy import deleters
from troth.conformance.findings import NotApplicable, Undecided
from troth.conformance.operations.roles import ContractAdapter, Roles
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.values import Json
from troth.contract.format.features import without
from troth.contract.format.guarantees import TOOL_WORDS
from troth.contract.format.manifest import Contract, Scenario

NEEDS_REPLICAS = "it needs the URLs of several replicas"
NEEDS_STDIO = "it needs a server on stdio"

_GENTLE_CASES = 2
_GUARDS = ("idempotency", "revision")


@dataclass(frozen=True, kw_only=True)
class Options:
    only: Sequence[str] = ()
    skip: Sequence[str] = ()
    without: Sequence[str] = ()
    variables: Mapping[str, Json] = field(default_factory=dict)
    read_only: bool = False
    allow_writes: bool = False
    """Writes are allowed even if no planned check needs them."""
    gentle: bool = False
    fuzz_seconds: float = 0
    scenarios: Sequence[Scenario] = ()
    has_owner: bool = False
    has_replicas: bool = False
    over_stdio: bool = False
    processes: int | None = None
    strict: bool = False
    baseline: Mapping[tuple[str, str], bool] = field(default_factory=dict)
    """Known failures by check and tool, and whether each is flaky."""


@dataclass(frozen=True, eq=False)
class Planned:
    """One check on one tool."""

    check: Check
    subject: ToolUnderTest
    options: Options
    lacks: str | None = None
    """The feature that it needs, and the server does not have."""

    @property
    def tool(self) -> ToolAdapter:
        return self.subject.tool

    @property
    def name(self) -> str:
        return f"{self.check.id} [{self.tool.name}]"

    @property
    def exercised(self) -> list[ToolAdapter]:
        """The tools that its verdict speaks for."""
        if self.check.scenario:
            steps = (each for each in self.check.scenario.steps if each.as_owner or not self.check.as_owner)
            tools = (self.tool, *(self.subject.adapter.tools.get(step.tool) for step in steps))
            return list(dict.fromkeys(filter(None, tools)))
        others = self.subject.roles.writers if self.check.whole_collection else ()
        return [self.tool, *(each for each in others if not each.creates)]

    @property
    def helpers(self) -> list[ToolAdapter]:
        """The other tools that it may call."""
        roles = self.subject.roles if self.subject.collection else None
        writing = (roles.any_creator, roles.updater) if roles and self.writes else ()
        if not roles:
            return []
        inside = self.subject.contract.descendants(roles.collection.name) if self.check.with_children else []
        adapter = self.subject.adapter
        below = (Roles(adapter, adapter.collections[each.name], self.tool) for each in inside)
        of_children = (tool for each in below for tool in (each.any_creator, *each.readers))
        return list(filter(None, (*writing, roles.any_finder, roles.revision_source, *of_children)))

    @property
    def needs_setup(self) -> bool:
        """A scenario makes what it needs by itself, and some checks call nothing."""
        calls = not self.check.scenario and self.check.guarantee != "protocol" and self.check.phase is not Phase.REVIEW
        return calls and bool(self.subject.variables)

    @property
    def writes(self) -> bool:
        if self.needs_setup and setup_steps(self.subject.contract, self.options.variables):
            return True
        if self.check.writes == "as the tool does":
            return self.tool.effect != "read" or self.tool.needs_stored_items
        return self.check.writes

    @property
    def guess(self) -> str | None:
        """A word that nobody has confirmed, and that the verdict depends on."""
        guarantee = self.check.guarantee
        words = {"writes", "reads", "input", TOOL_WORDS.get(guarantee)} if guarantee != "protocol" else set()
        words |= {*_GUARDS} if guarantee in ("idempotency", "concurrency", "durability", "model") else set()
        words |= {"output"} if guarantee == "state" and self.check.phase is Phase.REVIEW else set()
        tools = (*self.exercised, *self.helpers)
        return next((f"{word} of {tool.name}" for tool in tools for word in sorted(tool.guessed & words)), None)

    @cached_property
    def cases(self) -> list[Case[Any]]:
        """Raises Undecided where the contract gives too little to derive them from."""
        cases = list(self.check.cases(self.subject)) if self.check.cases else [Case("", None)]
        return cases[:_GENTLE_CASES] if self.options.gentle else cases

    @cached_property
    def obstacle(self) -> Undecided | None:
        """Why it cannot run, as far as that is known without the server."""
        try:
            self._require_permission()
            if self.check.writes is True and not self.check.scenario:
                _ = self.subject.items, self.subject.roles.finder, self.subject.payloads
            _ = self.cases
        except Undecided as reason:
            return reason
        return None

    def _require_permission(self) -> None:
        tool, options = self.tool, self.options
        if self.lacks:
            raise Undecided(f"it needs the feature {self.lacks}", remedy="check a server that has it")
        if self.check.guarantee != "protocol" and tool.reason_not_to_call:
            raise tool.reason_not_to_call
        given = self.subject.variables & options.variables.keys()
        if self.needs_setup and given and tool.effect == "write" and not tool.writer:
            reason = f"the tool could change what others keep in the {min(given)} of --var"
            raise Undecided(reason, remedy="leave that --var out")
        if self.check.as_owner and not options.has_owner:
            raise Undecided("it needs --owner-url and --owner-token-env", remedy="give both, with a target of your own")
        if self.check.across_replicas and not options.has_replicas:
            raise NotApplicable(NEEDS_REPLICAS)
        if self.check.across_processes and not options.over_stdio:
            raise NotApplicable(NEEDS_STDIO)
        if self.writes and options.read_only:
            raise Undecided("it needs to write, and the run is read-only", remedy="allow writes")
        if self.writes and options.gentle and not self.check.gentle:
            raise Undecided("left out of a gentle run", remedy="run without --gentle")


@dataclass(frozen=True)
class Plan:
    adapter: ContractAdapter
    options: Options
    checks: list[Planned]
    """Those that are selected, in the order in which they run."""
    unselected: list[Planned]

    def selecting(self, is_wanted: Callable[[Planned], bool]) -> "Plan":
        unselected = [*self.unselected, *(each for each in self.checks if not is_wanted(each))]
        return replace(self, checks=list(filter(is_wanted, self.checks)), unselected=unselected)

    def without(self, features: Collection[str]) -> "Plan":
        """The plan for a server that lacks these features. The checks that need one stay in it, to be skipped."""
        plan = self
        for feature in features:
            adapter = ContractAdapter(without(plan.adapter.contract, [feature]))
            subjects = {name: ToolUnderTest(adapter, tool) for name, tool in adapter.tools.items()}
            checks, unselected = (
                [_narrowed(e, feature, subjects) for e in part] for part in (plan.checks, plan.unselected)
            )
            plan = Plan(adapter, self.options, checks, unselected)
        return plan

    @property
    def items_left(self) -> int:
        """Roughly how many items the run will leave in the target."""
        running = [each for each in self.checks if each.writes and not each.obstacle]
        total: float = sum(each.needs_setup for each in running)
        for each in running:
            collection = each.subject.collection
            if collection and each.subject.roles.any_creator and collection.name not in deleters(self.adapter):
                per_case = each.check.batches * each.subject.roles.writer.batch_size or each.check.items
                total += len(each.cases) * per_case
        return int(float(f"{total:.1g}"))


def selects(pattern: str, check_id: str) -> bool:
    """A pattern is an id, the start of one up to a slash, or a glob."""
    return fnmatchcase(check_id, pattern) or fnmatchcase(check_id, f"{pattern.rstrip('/')}/*")


def require_matches(patterns: Sequence[str], checks: Sequence[Check]) -> None:
    for pattern in patterns:
        if not any(selects(pattern, each.id) for each in checks):
            raise ValueError(f"No check matches {pattern!r}. `troth check --list` shows them.")


def plan(contract: Contract, options: Options) -> Plan:
    """Raises ValueError for an option that names nothing."""
    for flag, given, known in (
        ("--without", options.without, list(contract.features)),
        ("--var", options.variables, contract.setup.variables),
    ):
        for name in set(given) - set(known):
            raise ValueError(f"{contract.name} has no {name!r} for {flag}. It has {', '.join(known) or 'none'}.")
    adapter = ContractAdapter(contract)
    subjects = [ToolUnderTest(adapter, tool) for tool in adapter.tools.values()]
    standard = _with_scenarios(CHECKS, contract, contract.scenarios)
    asked_for = _with_scenarios(standard, contract, options.scenarios)[len(standard) :]
    staged = {each.staged_by for each in options.scenarios if each.staged_by}
    for check_id in {check_id for check_id, _ in staged} - {each.id for each in standard}:
        raise ValueError(f"A scenario is staged by {check_id!r}, and there is no such check.")
    if options.fuzz_seconds:
        if not (workloads := sum(map(leads_workload, subjects))):
            raise ValueError("Fuzzing needs a tool that the suite may call, and that declares `writes`.")
        asked_for.append(fuzz_check(options.fuzz_seconds / workloads))
    require_matches([*options.only, *options.skip], [*standard, *asked_for])
    checks = [each for each in (*standard, *asked_for) if _fits_target(each, options) or each.id in options.only]
    checks.sort(key=lambda each: (each.phase, rank(each.guarantee)))

    def is_selected(planned: Planned) -> bool:
        by_default = not (options.only or options.scenarios) or planned.check in asked_for
        is_named = any(selects(pattern, planned.check.id) for pattern in options.only)
        is_named = is_named or (planned.check.id, planned.tool.name) in staged
        return (by_default or is_named) and not any(selects(pattern, planned.check.id) for pattern in options.skip)

    everything = filter(_applies, (Planned(check, subject, options) for check in checks for subject in subjects))
    return Plan(adapter, options, list(everything), []).selecting(is_selected).without(options.without)


def _fits_target(check: Check, options: Options) -> bool:
    return (options.has_replicas or not check.across_replicas) and (options.over_stdio or not check.across_processes)


def _with_scenarios(checks: Sequence[Check], contract: Contract, scenarios: Sequence[Scenario]) -> list[Check]:
    joined = list(checks)
    for scenario in (each for each in scenarios if not each.staged_by):
        check_id = f"{scenario.guarantee}/{scenario.name}"
        # A file may have the name of another check, whose result it must not replace.
        while any(each.id == check_id for each in joined):
            check_id += "/scenario"
        joined.append(scenario_check(contract, scenario, check_id))
    return joined


def _narrowed(planned: Planned, feature: str, subjects: Mapping[str, ToolUnderTest]) -> Planned:
    scenario, subject = planned.check.scenario, subjects.get(planned.tool.name)
    is_dropped = scenario and (scenario.feature == feature or {step.tool for step in scenario.steps} - subjects.keys())
    if not planned.lacks and subject and not is_dropped and _applies(kept := replace(planned, subject=subject)):
        return kept
    return replace(planned, lacks=planned.lacks or feature)


def _applies(planned: Planned) -> bool:
    """A check that applies is never dropped. If it cannot run, it stays to be skipped."""
    check, subject = planned.check, planned.subject
    if subject.tool.is_owners and not check.as_owner:
        return False
    try:
        return check.applies(subject) and (not check.cases or any(check.cases(subject)))
    except Undecided:
        return True
