"""What a run found. Everything here is safe to show: no token, and nobody else's data."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from troth.contract.documents.values import Json, JsonObject

Status = Literal["pass", "fail", "warn", "skip"]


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
    """The URL that it went to, where there are several."""


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    """The outcome of one check on one tool. `message` is the breach, the warning, or the reason for a skip."""

    id: str
    guarantee: str
    tool: str
    status: Status
    requirement: str
    message: str = ""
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
class Report:
    contract: str
    contract_version: str
    target: str
    seed: int
    checks: tuple[CheckResult, ...]
    seconds: float = 0.0
    calls: int = 0
    prefix: str = ""
    left_behind: dict[str, int] = field(default_factory=dict)
    """For each collection, how many items the run wrote. Their ids start with `prefix`."""
    stopped: str | None = None
    """Why the run ended early."""
    strict: bool = False
    declared: tuple[str, ...] = ()
    """The guarantees that the contract declares, among those selected."""

    @property
    def failures(self) -> list[CheckResult]:
        return [each for each in self.checks if each.status == "fail"]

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
        counts = self.by_guarantee()
        return [name for name in self.declared if name in counts and set(counts[name]) == {"skip"}]

    @property
    def checked_nothing(self) -> bool:
        # That a tool is listed says nothing of the contract.
        return not any(
            each.status == "fail" or (each.status != "skip" and each.guarantee != "protocol") for each in self.checks
        ) and any(each.guarantee != "protocol" or each.status == "skip" for each in self.checks)

    @property
    def exit_code(self) -> int:
        """0 if the contract holds, 1 if a violation was found, 2 if that could not be established."""
        if any(map(self.objection_to, self.checks)):
            return 1
        if self.stopped or self.checked_nothing:
            return 2
        return 1 if self.strict and self.unchecked else 0

    @property
    def verdict(self) -> str:
        broken = list(dict.fromkeys(each.guarantee for each in self.checks if each.is_new_failure))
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
        mostly_skipped = [
            name
            for name, counts in self.by_guarantee().items()
            if name in self.declared and name not in self.unchecked and counts["skip"] * 2 > counts.total()
        ]
        gaps = {"Not checked": self.unchecked, "Checked only in part": mostly_skipped}
        limits = [f"{words}: {', '.join(names)}." for words, names in gaps.items() if names]
        holds = "The contract holds, as far as it was checked." if limits else "The contract holds."
        strictly = ["--strict fails on a guarantee that was not checked."] if self.strict and self.unchecked else []
        return " ".join(["No new failures." if self.failures else holds, *limits, *strictly])
