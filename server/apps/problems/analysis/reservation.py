"""Rank open problems by Weitzman's reservation value: the sure payoff that is as good as one more try."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import accumulate

from troth.contract.documents.values import JsonObject
from troth.server.apps.problems.notebook import Notebook

MINIMUM_SPARKS = 5


def reservation_value(values: Sequence[float], costs: Sequence[float]) -> float:
    """The least z for which mean(max(value - z, 0)) is mean(cost).

    Summed over the values, the left side is the largest of (sum of the top k) - k * z. So z is the largest of the
    roots of those lines, and needs no search. A mean cost below 0, which an import can bring, counts as 0.
    """
    budget = max(sum(map(Fraction, costs)), 0) * Fraction(len(values), len(costs))
    top_sums = accumulate(map(Fraction, sorted(values, reverse=True)))
    return float(max((total - budget) / k for k, total in enumerate(top_sums, 1)))


def ranking_lines(notebook: Notebook) -> Iterator[str]:
    if not notebook.open_problems:
        yield "No problem is open, so there is nothing to rank."
        return
    usable = [each for each in notebook.resolved if each["cost"] is not None and each["value"] is not None]
    histories = [
        (problem, [each for each in usable if each["problemId"] == problem["id"]]) for problem in notebook.open_problems
    ]
    gaps = [
        f"#{problem['id']} needs {MINIMUM_SPARKS - len(sparks)} more: {problem['title']}"
        for problem, sparks in histories
        if len(sparks) < MINIMUM_SPARKS
    ]
    if not any(each["status"] == "failed" or each["value"] == 0 for each in usable):
        gaps.append("At least one must have failed or have a value of 0: successes alone flatter every problem.")
    if gaps:
        yield f"No ranking yet. Each open problem needs {MINIMUM_SPARKS} resolved sparks with a cost and a value."
        yield from (f"  {gap}" for gap in gaps)
        return
    ranked = [(_value_of(sparks), len(sparks), problem) for problem, sparks in histories]
    yield "Reservation value  Sparks  Problem"
    for value, count, problem in sorted(ranked, key=lambda row: -row[0]):
        yield f"{value:>17.6g}  {count:>6}  #{problem['id']} {problem['title']}"


def _value_of(sparks: Sequence[JsonObject]) -> float:
    return reservation_value([each["value"] for each in sparks], [each["cost"] for each in sparks])
