"""Decide which checks run on which tools."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from troth.conformance.cases.case import Case
from troth.conformance.cases.roles import needs_stored_items, reason_not_to_call
from troth.conformance.cases.subject import Subject
from troth.conformance.checks import GUARANTEES
from troth.conformance.findings import Undecided
from troth.conformance.fuzz import fuzz_check
from troth.conformance.model import is_modelled
from troth.conformance.registry import CHECKS, Check
from troth.conformance.scenarios import scenario_check
from troth.conformance.steps import setup_steps
from troth.conformance.tidy import deleters
from troth.contract.documents.values import Json
from troth.contract.format.features import without
from troth.contract.format.manifest import Contract, Scenario

NEEDS_REPLICAS = "it needs the URLs of several replicas"

_GENTLE_CASES = 2
_RESTS_ON = {
    "idempotency": {"idempotency", "revision"},
    "revision": {"revision"},
    "cursor": {"paging"},
    "concurrency": {"idempotency", "revision"},
    "durability": {"idempotency", "revision"},
}


@dataclass(frozen=True, kw_only=True)
class Options:
    only: Sequence[str] = ()
    skip: Sequence[str] = ()
    without: Sequence[str] = ()
    variables: Mapping[str, Json] = field(default_factory=dict)
    read_only: bool = False
    gentle: bool = False
    fuzz_seconds: float = 0
    scenarios: Sequence[Scenario] = ()
    has_owner: bool = False
    has_replicas: bool = False
    strict: bool = False
    baseline: Mapping[tuple[str, str], bool] = field(default_factory=dict)
    """Known failures by check and tool, and whether each is flaky."""


@dataclass(frozen=True)
class Planned:
    check: Check
    subject: Subject
    options: Options
    lacks: str | None = None
    """The feature that it needs, and the server does not have."""

    @property
    def name(self) -> str:
        return f"{self.check.id} [{self.subject.tool.name}]"

    @property
    def needs_setup(self) -> bool:
        """A scenario makes what it needs by itself, and some checks call nothing."""
        calls = not self.check.scenario and self.check.guarantee != "protocol" and self.check.stage != 3
        return calls and bool(self.subject.variables)

    @property
    def writes(self) -> bool:
        tool, given = self.subject.tool, self.options.variables
        if self.needs_setup and setup_steps(self.subject.contract, given):
            return True
        return tool.effect != "read" or needs_stored_items(tool) if self.check.writes == "own" else self.check.writes

    @property
    def guess(self) -> str | None:
        """A word that nobody has confirmed, and that the verdict depends on."""
        subject, check = self.subject, self.check
        words = {"writes", "reads", "input"} if check.guarantee != "protocol" else set()
        words |= _RESTS_ON.get(check.guarantee, set()) | ({"output"} if check.id == "state/result-form" else set())
        tools = filter(None, (subject.tool, subject.writer_or_none, subject.updater, subject.finder))
        return next((f"{word} of {tool.name}" for tool in tools for word in sorted(words & tool.guessed)), None)

    @cached_property
    def cases(self) -> list[Case[Any]]:
        """Raises Undecided where the contract gives too little to derive them from."""
        cases = list(self.check.cases(self.subject)) if self.check.cases else [Case("", None)]
        return cases[:_GENTLE_CASES] if self.options.gentle else cases

    @property
    def reason_to_skip(self) -> str | None:
        if self.lacks:
            return f"it needs the feature {self.lacks}"
        if self.check.guarantee != "protocol" and (reason := reason_not_to_call(self.subject.tool)):
            return reason
        tool, given = self.subject.tool, self.subject.variables & self.options.variables.keys()
        if self.needs_setup and given and tool.effect == "write" and not tool.writes:
            return f"the tool could change what others keep in the {min(given)} of --var"
        if self.check.as_owner and not self.options.has_owner:
            return "it needs --owner-url and --owner-token-env"
        if self.check.across_replicas and not self.options.has_replicas:
            return NEEDS_REPLICAS
        if self.writes and self.options.read_only:
            return "it needs to write, and the run is read-only"
        if self.writes and self.options.gentle and not self.check.gentle:
            return "left out of a gentle run"
        try:
            _ = self.cases
        except Undecided as reason:
            return reason.message
        return None


def selects(pattern: str, check_id: str) -> bool:
    """A pattern is an id, the start of one up to a slash, or a glob."""
    return fnmatchcase(check_id, pattern) or fnmatchcase(check_id, f"{pattern.rstrip('/')}/*")


def plan(contract: Contract, options: Options) -> list[Planned]:
    """The checks in the order in which they run. Raises ValueError for a pattern that selects nothing."""
    for flag, given, known in (
        ("--without", options.without, list(contract.features)),
        ("--var", options.variables, contract.setup.variables),
    ):
        for name in set(given) - set(known):
            raise ValueError(f"{contract.name} has no {name!r} for {flag}. It has {', '.join(known) or 'none'}.")
    asked_for = [scenario_check(contract, each) for each in options.scenarios]
    asked_for += [fuzz_check(options.fuzz_seconds)] if options.fuzz_seconds else []
    standard = [*CHECKS, *(scenario_check(contract, each) for each in contract.scenarios)]
    for pattern in (*options.only, *options.skip):
        if not any(selects(pattern, each.id) for each in (*standard, *asked_for)):
            raise ValueError(f"No check matches {pattern!r}. `troth check --list` shows them.")
    if options.only or options.scenarios:
        standard = [each for each in standard if any(selects(pattern, each.id) for pattern in options.only)]
    checks = [each for each in (*standard, *asked_for) if not any(selects(one, each.id) for one in options.skip)]
    checks = [each for each in checks if options.has_replicas or not each.across_replicas or each.id in options.only]
    checks.sort(key=lambda each: (each.stage, rank(each.guarantee)))

    subjects = [Subject(contract, tool) for tool in contract.tools.values()]
    planned = [Planned(check, subject, options) for check in checks for subject in subjects if _applies(check, subject)]
    if options.fuzz_seconds and not any(map(is_modelled, subjects)):
        raise ValueError("Fuzzing needs a tool that creates and replaces items, and one that reads them by their ids.")
    return narrowed([each for each in planned if _has_cases(each)], contract, options.without)


def narrowed(planned: Sequence[Planned], contract: Contract, lacking: Collection[str]) -> list[Planned]:
    """The same checks for a server without these features. Those that need one stay in the list, to be skipped."""
    result, gone = list(planned), list[str]()
    for feature in lacking:
        reduced = without(contract, gone := [*gone, feature])
        subjects = {name: Subject(reduced, tool) for name, tool in reduced.tools.items()}
        for index, each in enumerate(result):
            subject, scenario = subjects.get(each.subject.tool.name), each.check.scenario
            is_dropped = scenario and (
                scenario.feature == feature or {s.tool for s in scenario.steps} - subjects.keys()
            )
            kept = subject and not is_dropped and _applies(each.check, subject) and replace(each, subject=subject)
            if not each.lacks:
                result[index] = kept if kept and _has_cases(kept) else replace(each, lacks=feature)
    return result


def rank(guarantee: str) -> int:
    return GUARANTEES.index(guarantee) if guarantee in GUARANTEES else len(GUARANTEES)


def items_left(planned: Sequence[Planned]) -> int:
    """Roughly how many items the run will leave in the target."""
    writing = (each for each in planned if each.writes and not each.reason_to_skip and each.subject.writer_or_none)
    writing = (each for each in writing if each.subject.deleter not in deleters(each.subject.contract))
    total = sum(len(p.cases) * (p.check.batches * p.subject.batch_size or p.check.items) for p in writing)
    total += sum(each.needs_setup and not each.reason_to_skip for each in planned)
    return int(float(f"{total:.1g}"))


def _applies(check: Check, subject: Subject) -> bool:
    if subject.tool.scope.owner_only and not check.as_owner:
        return False
    try:
        return bool(check.applies(subject))
    except Undecided:
        return False


def _has_cases(planned: Planned) -> bool:
    try:
        return not planned.check.cases or any(planned.check.cases(planned.subject))
    except Undecided:
        return True
