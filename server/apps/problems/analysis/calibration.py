"""Measure how well the priors in a ledger foretold its outcomes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Self

from troth.server.apps.problems.analysis import fits
from troth.server.apps.problems.analysis.bets import Bet, Standing
from troth.server.apps.problems.analysis.ledger import SCORES
from troth.server.apps.problems.analysis.reliability import MINIMUM_PAIRS, Bin, Pair, reliability
from troth.server.apps.problems.analysis.scores import ALL_ALIKE, Figure, Undefined, brier, log_loss

MINIMUM_EACH_SIDE = 6

_Dated = tuple[datetime, Pair]


@dataclass(frozen=True, slots=True)
class Period:
    summary: Bin
    brier: float

    @classmethod
    def of(cls, dated: Sequence[_Dated]) -> Self:
        pairs = [pair for _, pair in dated]
        return cls(Bin.of(pairs), brier(pairs))


Comparison = tuple[Period, Period] | Undefined
"""The earlier period, then the later."""


@dataclass(frozen=True, slots=True)
class Figures:
    whole: Bin
    scores: dict[str, Figure]
    platt: fits.Platt | Undefined
    bins: list[Bin]
    drift: Comparison
    split: Comparison | None


@dataclass(frozen=True, slots=True)
class Calibration:
    ids: dict[Standing, list[str]]
    claim_types: Counter[str]
    split_day: date | None
    figures: Figures | Undefined


def calibration_of(bets: Sequence[Bet], *, bins: int, split_day: date | None) -> Calibration:
    ids: dict[Standing, list[str]] = {standing: [] for standing in Standing}
    claim_types: Counter[str] = Counter()
    scored: list[tuple[datetime | None, Pair]] = []
    for bet in bets:
        ids[bet.standing].append(bet.id)
        forecast, verdict = bet.forecast, bet.verdict
        if forecast and forecast.prior is not None and verdict and verdict.outcome in SCORES:
            scored.append((forecast.time, (forecast.prior, SCORES[verdict.outcome])))
            claim_types[bet.claim_type or "unstated"] += 1
    if len(scored) < MINIMUM_PAIRS:
        lack = Undefined(f"{MINIMUM_PAIRS} scored pairs are needed, which is {MINIMUM_PAIRS - len(scored)} more")
        return Calibration(ids, claim_types, split_day, lack)
    pairs = [pair for _, pair in scored]
    dated = sorted(((time, pair) for time, pair in scored if time), key=lambda each: each[0])
    figures = Figures(
        whole=Bin.of(pairs),
        scores=scores_of(pairs),
        platt=fits.platt(pairs),
        bins=reliability(pairs, bins),
        drift=_halves(dated),
        split=_either_side(dated, split_day) if split_day else None,
    )
    return Calibration(ids, claim_types, split_day, figures)


def scores_of(pairs: Sequence[Pair]) -> dict[str, Figure]:
    """With the CORP decomposition: brier = miscalibration - discrimination + uncertainty."""
    whole, score = Bin.of(pairs), brier(pairs)
    uncertainty = whole.rate * (1 - whole.rate)
    corrected = brier([(chance, outcome) for chance, (_, outcome) in zip(fits.isotonic(pairs), pairs, strict=True)])
    # The fit is at least as good as the priors and as the base rate, so only rounding could go below zero.
    miscalibration, discrimination = max(score - corrected, 0.0), max(uncertainty - corrected, 0.0)
    return {
        "bias": whole.mean_prior - whole.rate,
        "brier": score,
        "skill": 1 - score / uncertainty if uncertainty else ALL_ALIKE,
        "logLoss": log_loss(pairs),
        "uncertainty": uncertainty,
        "miscalibration": miscalibration,
        "discrimination": discrimination,
        "explained": discrimination / uncertainty if uncertainty else ALL_ALIKE,
        "shift": fits.shift(pairs),
    }


def _halves(dated: Sequence[_Dated]) -> Comparison:
    if len(dated) < MINIMUM_PAIRS:
        return Undefined(f"{MINIMUM_PAIRS} pairs need a time on their prior, and {len(dated)} have one")
    middle = len(dated) // 2
    return Period.of(dated[:middle]), Period.of(dated[middle:])


def _either_side(dated: Sequence[_Dated], day: date) -> Comparison:
    before = sum(time.date() < day for time, _ in dated)
    after = len(dated) - before
    if min(before, after) < MINIMUM_EACH_SIDE:
        return Undefined(f"each side needs {MINIMUM_EACH_SIDE} pairs, and they have {before} and {after}")
    return Period.of(dated[:before]), Period.of(dated[before:])
