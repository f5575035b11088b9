"""How often forecasts came true, by their prior. The digest imports this, so it uses the standard library alone."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import itemgetter
from typing import Self

MINIMUM_PAIRS = 10
_Z = 1.96

Pair = tuple[float, int]
"""A prior, and 1 if the thing happened or 0 if it did not."""


@dataclass(frozen=True, slots=True)
class Bin:
    """`low` and `high` bound the rate."""

    mean_prior: float
    rate: float
    low: float
    high: float
    count: int

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> Self:
        count, successes = len(pairs), sum(outcome for _, outcome in pairs)
        low, high = wilson(successes, count)
        return cls(math.fsum(prior for prior, _ in pairs) / count, successes / count, low, high, count)


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """The 95% score interval for a rate."""
    if trials < 1 or not 0 <= successes <= trials:
        raise ValueError(f"{successes} successes in {trials} trials is not a rate")
    centre = successes + _Z**2 / 2
    reach = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4)
    # Rounding would leave the interval a hair short of a rate of 0 or 1, or a hair past it.
    low = (centre - reach) / (trials + _Z**2) if successes > 0 else 0.0
    high = (centre + reach) / (trials + _Z**2) if successes < trials else 1.0
    return low, high


def reliability(pairs: Sequence[Pair], bins: int = 4) -> list[Bin]:
    """Bins by rising prior. None is empty, and their counts are as even as they can be with equal priors together."""
    if not pairs:
        return []
    ordered = sorted(pairs)
    bins = min(bins, len(ordered))
    last_priors = (ordered[len(ordered) * index // bins - 1][0] for index in range(1, bins + 1))
    edges = {bisect_right(ordered, prior, key=itemgetter(0)) for prior in last_priors}
    return [Bin.of(ordered[start:end]) for start, end in pairwise([0, *sorted(edges)])]
