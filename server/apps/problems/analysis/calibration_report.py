"""A calibration as text and as JSON."""

from collections.abc import Iterator

from troth.contract.documents.values import Json, JsonObject
from troth.server.apps.problems.analysis.bets import Standing
from troth.server.apps.problems.analysis.calibration import Calibration, Comparison, Figures, Period
from troth.server.apps.problems.analysis.fits import Platt
from troth.server.apps.problems.analysis.reliability import Bin
from troth.server.apps.problems.analysis.scores import Undefined

_STANDINGS = {
    Standing.IN_FLIGHT: "in flight",
    Standing.UNSCORED: "unscored",
    Standing.WITHDRAWN: "withdrawn",
    Standing.NO_PRIOR: "without a prior",
    Standing.UNKNOWN: "with an unknown outcome",
}
_SCORES = {
    "bias": ("Bias", "above 0, the priors were too hopeful"),
    "brier": ("Brier score", "0 is perfect"),
    "skill": ("Skill", "above 0 beats always saying the base rate"),
    "logLoss": ("Log loss", "0 is perfect"),
    "uncertainty": ("Uncertainty", "the Brier score of always saying the base rate"),
    "miscalibration": ("Miscalibration", "what the best rising correction would save"),
    "discrimination": ("Discrimination", "what the order of the priors is worth"),
    "explained": ("Explained", "discrimination as a share of uncertainty"),
    "shift": ("Shift", "add to the log-odds to remove the bias"),
}
_COLUMNS = "Pairs  Mean prior   Rate  95% interval"


def calibration_lines(calibration: Calibration) -> Iterator[str]:
    others = [f"{len(ids)} {label}" for each, label in _STANDINGS.items() if (ids := calibration.ids[each])]
    kinds = [f"{count} {kind}" for kind, count in calibration.claim_types.most_common()]
    yield f"Scored pairs: {calibration.claim_types.total()}" + (f" ({', '.join(kinds)})" if kinds else "")
    if others:
        yield f"Left out: {', '.join(others)}"
    figures = calibration.figures
    if isinstance(figures, Undefined):
        yield f"No figures yet: {figures.reason}."
        return
    yield ""
    yield from _score_lines(figures)
    yield ""
    yield _labelled("Reliability", _COLUMNS)
    yield from (_labelled(f"  {each.priors}", _row(each)) for each in figures.bins)
    yield _labelled("  all", _row(figures.whole))
    yield from _comparison_lines("Drift", figures.drift, ("earlier half", "later half"))
    if figures.split:
        day = calibration.split_day
        yield from _comparison_lines("Split", figures.split, (f"before {day}", f"from {day}"))


def calibration_json(calibration: Calibration) -> JsonObject:
    """A figure that does not exist is null, and `undefined` says why under its name."""
    figures = calibration.figures
    report: JsonObject = {
        "pairs": calibration.claim_types.total(),
        "claimTypes": dict(calibration.claim_types),
        "ids": calibration.ids,
    }
    if isinstance(figures, Undefined):
        return report | {"figures": None, "undefined": {"figures": figures.reason}}
    named = {
        "all": figures.whole,
        **figures.scores,
        "platt": figures.platt,
        "reliability": figures.bins,
        "drift": figures.drift,
        **({"split": figures.split} if figures.split else {}),
    }
    return report | {
        "figures": {name: _json(each) for name, each in named.items()},
        "undefined": {name: each.reason for name, each in named.items() if isinstance(each, Undefined)},
    }


def _score_lines(figures: Figures) -> Iterator[str]:
    for name, figure in figures.scores.items():
        label, meaning = _SCORES[name]
        yield _none(label, figure) if isinstance(figure, Undefined) else _number(label, figure, meaning)
    if isinstance(platt := figures.platt, Undefined):
        yield _none("Platt fit", platt)
        return
    yield _number("Platt intercept", platt.intercept, f"fitted to the {platt.pairs} priors that are neither 0 nor 1")
    yield _number("Platt slope", platt.slope, "below 1, the priors were too extreme")


def _comparison_lines(title: str, comparison: Comparison, labels: tuple[str, str]) -> Iterator[str]:
    yield ""
    if isinstance(comparison, Undefined):
        yield _none(title, comparison)
        return
    yield _labelled(title, f"{_COLUMNS}    Bias  Brier")
    for label, period in zip(labels, comparison, strict=True):
        bias = period.summary.mean_prior - period.summary.rate
        yield _labelled(f"  {label}", f"{_row(period.summary)}  {bias:z6.3f}  {period.brier:.3f}")


def _row(group: Bin) -> str:
    return f"{group.count:>5}  {group.mean_prior:>10.3f}  {group.rate:.3f}  {group.low:.2f} to {group.high:.2f}"


def _number(label: str, value: float, meaning: str) -> str:
    return _labelled(label, f"{value:z6.3f}  {meaning}")


def _none(label: str, figure: Undefined) -> str:
    return _labelled(label, f"  none: {figure.reason}")


def _labelled(label: str, text: str) -> str:
    return f"{label:<21}{text}"


def _json(figure: object) -> Json:
    match figure:
        case Undefined():
            return None
        case Bin(mean_prior, rate, low, high, count):
            return {"pairs": count, "meanPrior": mean_prior, "rate": rate, "low": low, "high": high}
        case Period(summary, brier):
            return _json(summary) | {"brier": brier}
        case Platt():
            return figure._asdict()
        case list() | tuple():
            return [_json(each) for each in figure]
    return figure
