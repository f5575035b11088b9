"""The search for an order, against a register and against trying every order."""

from itertools import permutations

from hypothesis import given
from hypothesis import strategies as st

from troth.conformance.linearize import Timed, linearize
from troth.conformance.model import Impossible


def register(value, event):
    kind, number = event
    if kind == "read" and number != value:
        raise Impossible(f"it holds {value}")
    return number


def allows(order):
    value = 0
    for each in order:
        if each.event[0] == "read" and each.event[1] != value:
            return False
        value = each.event[1]
    return not any(later.ended < each.started for at, each in enumerate(order) for later in order[at + 1 :])


calls = st.builds(
    lambda start, length, *event: Timed(start, start + length, event),
    st.integers(0, 8),
    st.integers(0, 4),
    st.sampled_from(["read", "write"]),
    st.integers(0, 2),
)


@given(st.lists(calls, max_size=6))
def test_the_search_agrees_with_trying_every_order(history):
    search = linearize(history, 0, register, seconds=60)

    assert (search.outcome == "linearizable") == any(map(allows, permutations(history)))
    if search.outcome == "linearizable":
        assert allows([history[index] for index in search.placed])


def test_a_failed_search_says_which_call_fits_nowhere():
    history = [Timed(0, 9, ("write", 1)), Timed(1, 2, ("read", 1)), Timed(3, 4, ("read", 0))]

    search = linearize(history, 0, register, seconds=60)
    assert (search.outcome, search.placed, search.stuck) == ("impossible", (0, 1), ((2, "it holds 1"),))


def test_a_search_that_runs_out_of_time_is_unknown():
    history = [*(Timed(0, 1, ("write", number)) for number in range(40)), Timed(2, 3, ("read", -1))]

    assert linearize(history, 0, register, seconds=0.05).outcome == "unknown"
