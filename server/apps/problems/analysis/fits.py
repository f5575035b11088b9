"""Three ways to correct priors after the fact, fitted with SciPy."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq, isotonic_regression, minimize, root
from scipy.special import expit, logit

from troth.server.apps.problems.analysis.reliability import Pair
from troth.server.apps.problems.analysis.scores import ALL_ALIKE, Figure, Undefined

LARGEST_SHIFT = 5

_Vector = NDArray[np.float64]


class Platt(NamedTuple):
    intercept: float
    slope: float
    pairs: int


def isotonic(pairs: Sequence[Pair]) -> list[float]:
    """For each pair, the chance under the best correction that never falls as the prior rises."""
    priors, outcomes = _columns(pairs)
    # Equal priors are pooled first: a correction is a function of the prior, and cannot tell them apart.
    _, group, counts = np.unique(priors, return_inverse=True, return_counts=True)
    fitted = isotonic_regression(np.bincount(group, weights=outcomes) / counts, weights=counts).x
    return [float(each) for each in fitted[group]]


def shift(pairs: Sequence[Pair]) -> Figure:
    """What to add to all log-odds for the mean prior to be the base rate. Priors of 0 and 1 stay where they are."""
    priors, outcomes = _columns(pairs)
    log_odds = logit(priors)
    if np.ptp(outcomes) == 0:
        return ALL_ALIKE
    if np.isinf(log_odds).all():
        return Undefined("every prior is 0 or 1, which no shift moves")

    def excess(delta: float) -> float:
        return float(np.mean(expit(log_odds + delta) - outcomes))

    if excess(-LARGEST_SHIFT) > 0 or excess(LARGEST_SHIFT) < 0:
        return Undefined(f"no shift from -{LARGEST_SHIFT} to {LARGEST_SHIFT} reaches the base rate")
    return float(brentq(excess, -LARGEST_SHIFT, LARGEST_SHIFT))


def platt(pairs: Sequence[Pair]) -> Platt | Undefined:
    """Logistic regression on the log-odds of the prior. Priors of 0 and 1 have none, and are left out."""
    usable = [pair for pair in pairs if 0 < pair[0] < 1]
    if not usable:
        return Undefined("every prior is 0 or 1")
    priors, outcomes = _columns(usable)
    log_odds = logit(priors)
    if obstacle := _why_no_maximum(log_odds, outcomes):
        return obstacle if len(usable) == len(pairs) else Undefined(f"without the priors of 0 and 1, {obstacle.reason}")
    # Standardised, so that priors which lie close together are fitted as well as any.
    centre, spread = log_odds.mean(), log_odds.std()
    design = np.column_stack([np.ones_like(log_odds), (log_odds - centre) / spread])

    def loss(weights: _Vector) -> float:
        return float(np.logaddexp(0, (1 - 2 * outcomes) * (design @ weights)).sum())

    def gradient(weights: _Vector) -> _Vector:
        return design.T @ (expit(design @ weights) - outcomes)

    def hessian(weights: _Vector) -> _Vector:
        chances = expit(design @ weights)
        return design.T * (chances * (1 - chances)) @ design

    # Descent on the loss gets near from anywhere. The gradient still has digits to give when the loss has gone flat.
    near = minimize(loss, np.zeros(2), jac=gradient, hess=hessian, method="trust-exact", options={"gtol": 1e-10})
    found = root(gradient, near.x, jac=hessian)
    next_step, _, rank, _ = np.linalg.lstsq(hessian(found.x), gradient(found.x))
    if rank < len(found.x) or not np.allclose(found.x - next_step, found.x):
        return Undefined("the fit did not converge")
    slope = found.x[1] / spread
    return Platt(float(found.x[0] - slope * centre), float(slope), len(usable))


def _why_no_maximum(log_odds: _Vector, outcomes: _Vector) -> Undefined | None:
    """The likelihood has one maximum exactly when the two outcomes overlap. A solver would return a number anyway."""
    if np.ptp(outcomes) == 0:
        return ALL_ALIKE
    if np.ptp(log_odds) == 0:
        return Undefined("every prior is the same")
    cleared, failed = log_odds[outcomes == 1], log_odds[outcomes == 0]
    if failed.max() <= cleared.min() or cleared.max() <= failed.min():
        return Undefined("the priors separate the outcomes, so a steeper slope always fits better")
    return None


def _columns(pairs: Sequence[Pair]) -> tuple[_Vector, _Vector]:
    table = np.array(pairs, dtype=np.float64)
    return table[:, 0], table[:, 1]
