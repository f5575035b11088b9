"""How often forecasts came true, by their prior. The digest imports this, so it uses the standard library alone."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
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
    least_prior: float
    greatest_prior: float

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> Self:
        priors = [prior for prior, _ in pairs]
        count, successes = len(pairs), sum(outcome for _, outcome in pairs)
        low, high = wilson(successes, count)
        return cls(math.fsum(priors) / count, successes / count, low, high, count, min(priors), max(priors))

    @property
    def priors(self) -> str:
        """Their range, in words."""
        return " to ".join(dict.fromkeys(f"{each:.0%}" for each in (self.least_prior, self.greatest_prior)))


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
    """At most so many bins, by rising prior and of about equal count.

    Equal priors stay together. No bin spans a gap of over 1 / `bins`, since its mean would stand where no prior does.
    """
    ordered = sorted(pairs)
    rises = {
        at: after[0] - before[0] for at, (before, after) in enumerate(pairwise(ordered), 1) if after[0] > before[0]
    }
    if not rises:
        return [Bin.of(ordered)] if ordered else []
    bins, places = min(bins, len(ordered)), list(rises)
    even_cuts = [len(ordered) * index // bins for index in range(1, bins)]
    gaps = [at for at, rise in rises.items() if rise > 1 / bins]
    for gap in gaps:
        del even_cuts[_nearest(even_cuts, gap)]
    cuts = {0, *gaps, *(places[_nearest(places, each)] for each in even_cuts), len(ordered)}
    return [Bin.of(ordered[start:end]) for start, end in pairwise(sorted(cuts))]


def _nearest(rising: Sequence[int], wanted: int) -> int:
    """The index of the number that is nearest."""
    above = min(bisect_left(rising, wanted), len(rising) - 1)
    return min(above, max(above - 1, 0), key=lambda index: abs(rising[index] - wanted))
