"""The search for an order, against a register and against trying every order."""

from itertools import permutations

from hypothesis import given
from hypothesis import strategies as st

from troth.conformance.model.events import Event
from troth.conformance.model.search import linearize
from troth.conformance.model.state import Impossible


def timed(started, ended, operation):
    return Event(operation, None, started, ended)


def register(value, event):
    kind, number = event.operation
    if kind == "read" and number != value:
        raise Impossible("state", f"it holds {value}")
    return [number]


def allows(order):
    value = 0
    for each in order:
        if each.operation[0] == "read" and each.operation[1] != value:
            return False
        value = each.operation[1]
    return not any(later.ended < each.started for at, each in enumerate(order) for later in order[at + 1 :])


calls = st.builds(
    lambda start, length, *event: timed(start, start + length, event),
    st.integers(0, 8),
    st.integers(0, 4),
    st.sampled_from(["read", "write"]),
    st.integers(0, 2),
)


@given(st.lists(calls, max_size=6))
def test_the_search_agrees_with_trying_every_order(history):
    search = linearize(history, 0, register)

    assert (search.outcome == "linearizable") == any(map(allows, permutations(history)))
    if search.outcome == "linearizable":
        assert allows(search.placed)


def test_a_failed_search_says_which_call_fits_nowhere():
    history = [timed(0, 9, ("write", 1)), timed(1, 2, ("read", 1)), timed(3, 4, ("read", 0))]

    search = linearize(history, 0, register)
    assert (search.outcome, search.placed) == ("impossible", (history[0], history[1]))
    assert [(event, str(reason)) for event, reason in search.stuck] == [(history[2], "it holds 1")]


def test_a_search_that_has_tried_too_many_states_is_unknown():
    history = [*(timed(0, 1, ("write", number)) for number in range(40)), timed(2, 3, ("read", -1))]

    assert linearize(history, 0, register, most_states=500).outcome == "unknown"
