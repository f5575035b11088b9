"""Search for an order of overlapping calls in which a model allows each one.

This is the Wing and Gong search, with Lowe's memory of the (calls placed, state) pairs already tried.
"""

import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from troth.conformance.model import Impossible

S = TypeVar("S", bound=Hashable)
E = TypeVar("E")


@dataclass(frozen=True)
class Timed(Generic[E]):
    started: float
    ended: float
    event: E


@dataclass(frozen=True)
class Search:
    outcome: Literal["linearizable", "impossible", "unknown"]
    placed: tuple[int, ...] = ()
    """The longest order found, as indexes into the history."""
    stuck: tuple[tuple[int, str], ...] = ()
    """The calls that could have come next, each with why it cannot."""


def linearize(history: Sequence[Timed[E]], initial: S, step: Callable[[S, E], S], seconds: float) -> Search:
    deadline = time.monotonic() + seconds
    by_start = sorted(range(len(history)), key=lambda index: history[index].started)
    furthest = Search("impossible")
    tried: set[tuple[frozenset[int], S]] = set()
    pending: list[tuple[tuple[int, ...], S]] = [((), initial)]
    while pending:
        placed, state = pending.pop()
        if len(placed) == len(history):
            return Search("linearizable", placed)
        if time.monotonic() > deadline:
            return Search("unknown")
        done = frozenset(placed)
        remaining = [index for index in by_start if index not in done]
        # Whatever comes next must have begun before the first of the remaining calls ended.
        horizon = min(history[index].ended for index in remaining)
        stuck = []
        for index in reversed([each for each in remaining if history[each].started <= horizon]):
            try:
                after = step(state, history[index].event)
            except Impossible as reason:
                stuck.append((index, str(reason)))
                continue
            if (key := (done | {index}, after)) not in tried:
                tried.add(key)
                pending.append(((*placed, index), after))
        if len(placed) >= len(furthest.placed):
            furthest = Search("impossible", placed, tuple(sorted(stuck, key=lambda each: history[each[0]].ended)))
    return furthest
