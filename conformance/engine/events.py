"""What a run tells its listeners."""

from collections.abc import Callable
from dataclasses import dataclass

from troth.conformance.engine.results import CheckResult, Report


@dataclass(frozen=True)
class RunStarted:
    contract: str
    target: str
    seed: int
    total: int


@dataclass(frozen=True)
class CheckStarted:
    name: str


@dataclass(frozen=True)
class CallMade:
    calls: int
    cases_left: int
    """In the whole run."""


@dataclass(frozen=True)
class CheckFinished:
    result: CheckResult


@dataclass(frozen=True)
class RunFinished:
    report: Report


Progress = RunStarted | CheckStarted | CallMade | CheckFinished | RunFinished
Listener = Callable[[Progress], None]
