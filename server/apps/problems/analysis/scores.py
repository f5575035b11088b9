"""Scoring rules for forecasts, and what stands in place of a figure that does not exist."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from troth.server.apps.problems.analysis.reliability import Pair


@dataclass(frozen=True, slots=True)
class Undefined:
    reason: str


Figure = float | Undefined

ALL_ALIKE = Undefined("every outcome is the same")


def brier(pairs: Sequence[Pair]) -> float:
    return fmean((prior - outcome) ** 2 for prior, outcome in pairs)


def log_loss(pairs: Sequence[Pair]) -> Figure:
    chances = [prior if outcome else 1 - prior for prior, outcome in pairs]
    if 0 in chances:
        return Undefined("it is infinite, because a prior of 0 or 1 was wrong")
    return fmean(-math.log(chance) for chance in chances)
