"""The calls of one attempt at a case: all of them as histories, and the few that a report shows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from troth.conformance.model.history import History
from troth.conformance.operations.calls import Call


class Recording:
    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.histories = defaultdict[str, History](History)
        """By collection."""
        self.shown: list[Call] = []
        """The calls that a person needs in order to repeat the case. No verdict rests on this selection."""
        self.notes: dict[Call, str] = {}
        self.culprit: Call | None = None
        """The call that the model could not explain."""

    def add(self, call: Call) -> Call:
        self.calls.append(call)
        self.shown.append(call)
        for collection, event in call.events.items():
            self.histories[collection].append(event)
        return call

    def show_only(self, calls: Iterable[Call] = ()) -> None:
        self.shown = list(dict.fromkeys(calls))

    @contextmanager
    def bookkeeping(self) -> Iterator[None]:
        """The calls inside are shown only if something is found there."""
        before = len(self.calls)
        yield
        inside = set(self.calls[before:])
        self.shown = [each for each in self.shown if each not in inside]
