"""Search for an order of overlapping events in which a step function allows each one.

This is the Wing and Gong search, with Lowe's memory of the (events placed, state) pairs already tried.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from troth.conformance.model.events import Event, Read
from troth.conformance.model.state import Impossible

S = TypeVar("S", bound=Hashable)

MOST_STATES = 20_000


@dataclass(frozen=True)
class Search:
    outcome: Literal["linearizable", "impossible", "unknown"]
    placed: tuple[Event, ...] = ()
    """The longest order found."""
    stuck: tuple[tuple[Event, Impossible], ...] = ()
    """The events that could have come next, each with why it cannot."""


def linearize(
    events: Sequence[Event], initial: S, step: Callable[[S, Event], Iterable[S]], most_states: int = MOST_STATES
) -> Search:
    by_start = sorted(events, key=lambda event: event.started)
    furthest = Search("impossible")
    tried: set[tuple[frozenset[Event], S]] = set()
    pending: list[tuple[tuple[Event, ...], S]] = [((), initial)]
    while pending:
        placed, state = pending.pop()
        if len(placed) == len(events):
            return Search("linearizable", placed)
        if len(tried) > most_states:
            return Search("unknown")
        done = frozenset(placed)
        remaining = [event for event in by_start if event not in done]
        # Whatever comes next must have begun before the first of the remaining events ended.
        horizon = min(event.ended for event in remaining)
        stuck = []
        for event in reversed([each for each in remaining if each.started <= horizon]):
            try:
                states = step(state, event)
            except Impossible as reason:
                stuck.append((event, reason))
                continue
            for after in states:
                if (key := (done | {event}, after)) not in tried:
                    tried.add(key)
                    pending.append(((*placed, event), after))
        dead_end = Search("impossible", placed, tuple(sorted(stuck, key=lambda each: each[0].ended)))
        furthest = max(dead_end, furthest, key=_telling)
    return furthest


def _telling(search: Search) -> tuple[bool, int, bool]:
    """Of equally long orders, one that ends at a read says more: the write beside it may well be innocent."""
    return bool(search.stuck), len(search.placed), any(isinstance(each.operation, Read) for each, _ in search.stuck)
