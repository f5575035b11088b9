"""Each figure against a case worked by hand, or against another way to the same number."""

import math
from fractions import Fraction
from itertools import pairwise
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from troth.server.apps.problems.analysis import fits
from troth.server.apps.problems.analysis.calibration import scores_of
from troth.server.apps.problems.analysis.reliability import reliability, wilson
from troth.server.apps.problems.analysis.reservation import reservation_value
from troth.server.apps.problems.analysis.scores import Undefined, brier, log_loss

TENTHS = st.integers(0, 10).map(lambda tenths: tenths / 10)
PAIRS = st.lists(st.tuples(TENTHS, st.integers(0, 1)), min_size=1, max_size=25)


def group(prior, cleared, failed):
    return [(prior, 1)] * cleared + [(prior, 0)] * failed


def logit(chance):
    return math.log(chance / (1 - chance))


@pytest.mark.parametrize(
    ("values", "costs", "expected"),
    [
        pytest.param([0, 0, 0, 0, 100], [4] * 5, 80, id="one prize: (100 - z) / 5 = 4"),
        pytest.param([0, 10, 20, 30, 40], [1, 2, 3, 4, 10], 25, id="two above: (70 - 2z) / 5 = 4"),
        pytest.param([0, 0, 30, 30, 30], [6] * 5, 20, id="ties: 3 (30 - z) / 5 = 6"),
        pytest.param([0, 10, 20, 30, 40], [2] * 5, 30, id="on a value: (40 - z) / 5 = 2"),
        pytest.param([0, 1, 2, 3, 4], [100] * 5, -98, id="a cost above every value: 2 - z = 100"),
        pytest.param([-5, -5, -5, -5, -10], [1] * 5, -6.25, id="only losses: 4 (-5 - z) / 5 = 1"),
        pytest.param([0, 1, 2, 3, 9], [0] * 5, 9, id="free tries: the best value"),
    ],
)
def test_reservation_values_worked_by_hand(values, costs, expected):
    assert reservation_value(values, costs) == expected


@given(st.lists(st.tuples(st.integers(-50, 50), st.integers(1, 200)), min_size=1, max_size=12))
def test_the_reservation_value_solves_its_equation(sparks):
    values, costs = zip(*sparks, strict=True)
    z = reservation_value(values, costs)
    assert sum(max(value - z, 0) for value in values) == pytest.approx(sum(costs))


@pytest.mark.parametrize("trials", [1, 2, 10, 263])
def test_wilson_bounds_are_the_rates_that_lie_196_standard_errors_away(trials):
    for successes in range(trials + 1):
        low, high = wilson(successes, trials)
        assert 0 <= low <= successes / trials <= high <= 1
        assert low < high
        for bound in (low, high):
            assert (successes / trials - bound) ** 2 == pytest.approx(1.96**2 * bound * (1 - bound) / trials)


def test_wilson_with_no_successes_or_no_failures():
    assert wilson(0, 10) == (0, pytest.approx(3.8416 / 13.8416))
    assert wilson(10, 10) == (pytest.approx(10 / 13.8416), 1)


@pytest.mark.parametrize(("successes", "trials"), [(0, 0), (3, 2), (-1, 2)])
def test_wilson_refuses_what_is_not_a_rate(successes, trials):
    with pytest.raises(ValueError, match="not a rate"):
        wilson(successes, trials)


def test_bins_rise_and_hold_equal_counts():
    bins = reliability([(0.9, 1), (0.1, 0), (0.7, 1), (0.3, 1), (0.5, 0)], bins=2)
    assert [(each.count, each.mean_prior, each.rate) for each in bins] == [
        (2, pytest.approx(0.2), 1 / 2),
        (3, pytest.approx(0.7), 2 / 3),
    ]
    assert (bins[1].low, bins[1].high) == wilson(2, 3)


def test_equal_priors_share_a_bin_in_whatever_order_they_came():
    pairs = [(0.5, 1)] * 6 + [(0.5, 0)] * 6 + [(0.9, 1)] * 4
    assert [(each.count, each.rate) for each in reliability(pairs)] == [(12, 0.5), (4, 1)]


@pytest.mark.parametrize(
    ("priors", "spans"),
    [
        ([0.05, 0.1, *[0.8] * 10], [(0.05, 0.1), (0.8, 0.8)]),
        ([*[0.2] * 10, 0.9, 0.95], [(0.2, 0.2), (0.9, 0.95)]),
        ([0.4, 0.6, *[0.8] * 10], [(0.4, 0.6), (0.8, 0.8)]),
        ([0.05, *(n / 100 for n in range(80, 91))], [(0.05, 0.05), (0.8, 0.84), (0.85, 0.87), (0.88, 0.9)]),
        ([0.5] * 10, [(0.5, 0.5)]),
    ],
)
def test_a_few_priors_are_not_averaged_into_a_crowd_elsewhere(priors, spans):
    assert [(each.least_prior, each.greatest_prior) for each in reliability([(each, 1) for each in priors])] == spans


def test_bins_hold_every_pair_once_and_span_no_wide_gap():
    for seed in range(300):
        random = Random(seed)
        priors, most = sorted(random.randint(0, 20) / 20 for _ in range(random.randint(8, 14))), random.randint(1, 8)
        bins = reliability([(each, 0) for each in priors], most)
        groups = [[each for each in priors if group.least_prior <= each <= group.greatest_prior] for group in bins]
        assert len(bins) <= most
        assert [each.count for each in bins] == list(map(len, groups))
        assert [each for group in groups for each in group] == priors
        assert all(after - before <= 1 / most for group in groups for before, after in pairwise(group))


def test_a_negative_mean_cost_gives_the_best_value_and_no_more():
    assert reservation_value([1, 2, 3, 4, 5], [-5] * 5) == 5


def test_no_bin_is_empty():
    assert reliability([]) == []
    assert [each.count for each in reliability([(0.2, 0), (0.4, 1)], bins=10**12)] == [1, 1]


def test_the_brier_score_with_certain_priors():
    assert brier([(0, 0), (1, 1), (0, 1), (0.5, 1), (0.25, 0)]) == (0 + 0 + 1 + 1 / 4 + 1 / 16) / 5


def test_certainty_costs_no_log_loss_until_it_is_wrong():
    assert log_loss([(0, 0), (1, 1), (0.5, 1), (0.75, 0)]) == pytest.approx(math.log(8) / 4)
    assert "infinite" in log_loss([(1, 0), (0.5, 1)]).reason
    assert "infinite" in log_loss([(0, 1), (0.5, 1)]).reason


def test_the_isotonic_fit_pools_ties_in_either_order():
    assert fits.isotonic([(0.5, 0), (0.5, 1)]) == fits.isotonic([(0.5, 1), (0.5, 0)]) == [0.5, 0.5]


@given(PAIRS)
def test_the_isotonic_fit_agrees_with_the_max_min_formula(pairs):
    levels = {prior for prior, _ in pairs}

    def rate(low, high):
        outcomes = [outcome for prior, outcome in pairs if low <= prior <= high]
        return Fraction(sum(outcomes), len(outcomes))

    exact = {
        at: max(min(rate(low, high) for high in levels if high >= at) for low in levels if low <= at) for at in levels
    }
    assert fits.isotonic(pairs) == pytest.approx([float(exact[prior]) for prior, _ in pairs])


def test_the_decomposition_worked_by_hand():
    # The rates 0, 2/3, 1/3, 1 pool to 0, 1/2, 1/2, 1, whose Brier score is 6/4 over ten pairs.
    scores = scores_of(group(0, 0, 2) + group(0.25, 2, 1) + group(0.75, 1, 2) + group(1, 2, 0))
    assert scores == pytest.approx(
        {
            "bias": 0,
            "brier": (4 * 9 / 16 + 2 / 16) / 10,
            "skill": 0.05,
            "logLoss": (4 * math.log(4) + 2 * math.log(4 / 3)) / 10,
            "uncertainty": 0.25,
            "miscalibration": 0.2375 - 0.15,
            "discrimination": 0.25 - 0.15,
            "explained": 0.4,
            "shift": 0,
        }
    )


@pytest.mark.parametrize("outcome", [0, 1])
def test_nothing_is_measured_against_a_base_rate_of_0_or_1(outcome):
    scores = scores_of([(0.3, outcome), (0.6, outcome)])
    assert {name for name, each in scores.items() if isinstance(each, Undefined)} == {"skill", "explained", "shift"}


def test_the_shift_moves_only_uncertain_priors():
    assert fits.shift(group(0.8, 1, 3)) == pytest.approx(logit(0.25) - logit(0.8))
    # Two successes in all, and the prior of 1 accounts for one of them.
    assert fits.shift(group(0.5, 2, 2) + group(1, 0, 1) + group(0, 0, 1)) == pytest.approx(logit(0.25))


@pytest.mark.parametrize(
    ("pairs", "reason"),
    [
        (group(0.999, 1, 9), "no shift from -5 to 5"),
        (group(0.001, 9, 1), "no shift from -5 to 5"),
        (group(0, 0, 5) + group(1, 5, 0), "every prior is 0 or 1"),
    ],
)
def test_a_shift_that_does_not_exist_is_not_clamped(pairs, reason):
    assert reason in fits.shift(pairs).reason


@pytest.mark.parametrize(("low", "high"), [(0.1, 0.7), (0.5, 0.5001), (1e-12, 0.999999), (0.9, 0.2)])
def test_the_platt_fit_of_two_priors_passes_through_both_rates(low, high):
    fit = fits.platt(group(low, 1, 3) + group(high, 4, 1) + group(0, 1, 1) + group(1, 1, 1))
    slope = (logit(4 / 5) - logit(1 / 4)) / (logit(high) - logit(low))
    assert fit == pytest.approx((logit(1 / 4) - slope * logit(low), slope, 9))


def test_the_platt_fit_leaves_calibrated_priors_alone():
    assert fits.platt(group(0.2, 1, 4) + group(0.5, 2, 2) + group(0.75, 3, 1)) == pytest.approx((0, 1, 13), abs=1e-9)


@pytest.mark.parametrize(
    ("pairs", "reason"),
    [
        (group(0.2, 0, 5) + group(0.8, 5, 0), "separate"),
        (group(0.2, 5, 0) + group(0.8, 0, 5), "separate"),
        (group(0.2, 0, 4) + group(0.5, 1, 1) + group(0.8, 4, 0), "separate"),
        (group(0.2, 0, 4) + group(0.8, 4, 0) + group(1, 0, 1), "without the priors of 0 and 1, the priors separate"),
        (group(0.4, 5, 5), "every prior is the same"),
        (group(0.2, 5, 0) + group(0.8, 5, 0), "every outcome is the same"),
        (group(0, 2, 3) + group(1, 3, 2), "every prior is 0 or 1"),
    ],
)
def test_there_is_no_platt_fit_where_the_likelihood_has_no_maximum(pairs, reason):
    assert reason in fits.platt(pairs).reason


@given(PAIRS)
def test_every_figure_is_finite_or_says_why_not(pairs):
    fit = fits.platt(pairs)
    for figure in (*scores_of(pairs).values(), *([fit] if isinstance(fit, Undefined) else fit)):
        assert "converge" not in figure.reason if isinstance(figure, Undefined) else math.isfinite(figure)
