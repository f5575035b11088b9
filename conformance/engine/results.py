"""What a run found. Everything here is safe to show: no token, and nobody else's data."""

import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, get_args

from troth.conformance.learned import Learned
from troth.contract.documents.values import Json, JsonObject

Status = Literal["pass", "fail", "warn", "skip"]
Harm = Literal["data", "answers", "form"]
"""The worst first: lost or changed data; a wrong answer or none; lenient input and the form of replies."""
Extent = Literal["checked", "in part", "not checked"]

_OF_FORM = ("protocol", "errors", "input")


@dataclass(frozen=True, kw_only=True)
class ShownCall:
    tool: str
    arguments: Json
    outcome: str
    reply: Json
    note: str
    connection: int
    started_ms: float
    ended_ms: float
    replica: str = ""
    """The URL or the process that it went to, where there are several."""


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    """The outcome of one check on one tool. `message` is the violation, the warning, or the reason for a skip."""

    id: str
    guarantee: str
    tool: str
    status: Status
    requirement: str
    message: str = ""
    remedy: str = ""
    """For a skip, what would let the check run."""
    case: str = ""
    other_cases: tuple[str, ...] = ()
    expected: Json = None
    actual: Json = None
    calls: tuple[ShownCall, ...] = ()
    scenario: JsonObject | None = None
    rerun: str = ""
    seconds: float = 0.0
    known: bool = False
    """The baseline lists this check as failing."""
    flaky: bool = False
    unconfirmed: bool = False
    """It warns of a violation that was seen once, and not again."""
    harm: Harm | None = None
    met_by: str = ""
    """What a user must do to meet the failure."""
    stderr: tuple[str, ...] = ()
    """On a throw-away store, the last lines that the server logged."""

    @property
    def name(self) -> str:
        return f"{self.id} [{self.tool}]"

    @property
    def is_new_failure(self) -> bool:
        return self.status == "fail" and not self.known

    @property
    def outdates_baseline(self) -> bool:
        return self.known and not self.flaky and self.status in ("pass", "warn")

    @property
    def overlaps(self) -> bool:
        return any(a.ended_ms > b.started_ms for a, b in zip(self.calls, self.calls[1:], strict=False))


@dataclass(frozen=True, kw_only=True)
class Gap:
    """What was left out for one reason."""

    reason: str
    remedy: str
    guarantees: tuple[str, ...]
    tools: tuple[str, ...]
    checks: tuple[str, ...]


@dataclass(frozen=True)
class Coverage:
    guarantees: dict[str, Extent] = field(default_factory=dict)
    tools: dict[str, Extent] = field(default_factory=dict)
    gaps: tuple[Gap, ...] = ()

    def sentences(self, *extents: Extent) -> list[str]:
        """One for each of the extents that applies to anything."""
        openings = {"checked": "Checked", "in part": "Checked only in part", "not checked": "Not checked"}
        found = []
        for extent in extents:
            guarantees, tools = ([n for n, e in each.items() if e == extent] for each in (self.guarantees, self.tools))
            parts = [", ".join(guarantees), f"the tool{'s' if tools[1:] else ''} {', '.join(tools)}" if tools else ""]
            if named := "; ".join(filter(None, parts)):
                found.append(f"{openings[extent]}: {named}.")
        return found


@dataclass(frozen=True, kw_only=True)
class Report:
    contract: str
    contract_version: str
    target: str
    seed: int
    checks: tuple[CheckResult, ...]
    started: float = field(default_factory=time.time)
    command: str = ""
    """The one that makes the whole run again."""
    coverage: Coverage = field(default_factory=Coverage)
    seconds: float = 0.0
    calls: int = 0
    prefix: str = ""
    left_behind: dict[str, int] = field(default_factory=dict)
    """For each collection, how many items the run wrote. Their ids start with `prefix`."""
    stopped: str | None = None
    """Why the run ended early, or could not finish a check."""
    was_cut_short: bool = False
    """It was interrupted, or never began."""
    strict: bool = False
    declared: frozenset[str] = frozenset()
    """The guarantees that the contract declares, among those selected."""
    learned: Learned | None = None
    """Where a probe made the contract."""

    @property
    def date(self) -> str:
        return datetime.fromtimestamp(self.started, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    @property
    def failures(self) -> list[CheckResult]:
        return [each for each in self.checks if each.status == "fail"]

    @property
    def by_harm(self) -> list[CheckResult]:
        """The failures, the most harmful first, and then the warnings."""
        found = [each for each in self.checks if each.status in ("fail", "warn")]
        return sorted(found, key=lambda each: (each.status == "warn", get_args(Harm).index(each.harm or "form")))

    def by_guarantee(self) -> dict[str, Counter[Status]]:
        counts: dict[str, Counter[Status]] = {}
        for each in self.checks:
            counts.setdefault(each.guarantee, Counter())[each.status] += 1
        return counts

    def objection_to(self, check: CheckResult) -> str | None:
        """Why this check fails the run, if it does."""
        if check.outdates_baseline:
            return "it no longer fails; remove it from the baseline, or mark it flaky"
        return check.message if check.is_new_failure or (self.strict and check.status == "warn") else None

    @property
    def unchecked(self) -> list[str]:
        """The declared guarantees of which every check was skipped."""
        return [name for name, counts in self.by_guarantee().items() if name in self.declared and {*counts} == {"skip"}]

    @property
    def checked_nothing(self) -> bool:
        about_data = [e for e in self.checks if e.guarantee not in _OF_FORM and not e.id.endswith("/result-form")]
        if self.learned and about_data and not self.failures:
            return all(each.status == "skip" for each in about_data)
        # That a tool is listed says nothing of the contract.
        return not any(
            each.status == "fail" or (each.status != "skip" and each.guarantee != "protocol") for each in self.checks
        ) and any(each.guarantee != "protocol" or each.status == "skip" for each in self.checks)

    @property
    def exit_code(self) -> int:
        """0 if the contract holds, 1 if a violation was found, 2 if that could not be established."""
        if any(map(self.objection_to, self.checks)) and not self.was_cut_short:
            return 1
        if self.stopped or self.checked_nothing:
            return 2
        return 1 if self.strict and self.unchecked else 0

    @property
    def verdict(self) -> str:
        broken = list(dict.fromkeys(each.guarantee for each in self.by_harm if each.is_new_failure))
        if broken:
            return f"Broken: {', '.join(broken)}."
        if outdated := [each.name for each in self.checks if each.outdates_baseline]:
            return f"The baseline is out of date. Remove what no longer fails: {', '.join(outdated)}."
        if any(map(self.objection_to, self.checks)):
            return "There are warnings, and --strict fails on them."
        if self.stopped:
            return "The run could not be finished."
        if self.checked_nothing:
            return "Nothing could be checked."
        limits = self.coverage.sentences("not checked", "in part")
        holds = "The contract holds, as far as it was checked." if self.coverage.gaps else "The contract holds."
        # What a learned contract promises is Troth's own reading, so there is none to hold.
        holds = "No loss was found, as far as it was checked." if self.learned else holds
        if any(each.unconfirmed for each in self.checks):
            holds = "No violation was confirmed, but one was seen once: see the warnings."
        strictly = ["--strict fails on a guarantee that was not checked."] if self.strict and self.unchecked else []
        return " ".join(["No new failures." if self.failures else holds, *limits, *strictly])
