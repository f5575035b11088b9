"""The events of one collection, and whether any order of them satisfies the model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from troth.conformance.model.events import Event, Kind, Outcome, Read, Write
from troth.conformance.model.search import Search, linearize
from troth.conformance.model.state import State
from troth.conformance.model.step import Model

_STATES_PER_EVENT = 12


class History:
    """Append-only. What a report shows is a selection that is kept elsewhere."""

    def __init__(self) -> None:
        self._events: list[Event] = []

    def append(self, event: Event) -> None:
        self._events.append(event)

    def __len__(self) -> int:
        return len(self._events)

    def since(self, position: int) -> list[Event]:
        return self._events[position:]


def verify(model: Model, events: Sequence[Event], initial: State) -> Search:
    """Whether the events are linearizable. An item that they write, and the initial state lacks, starts absent.

    Unless an order is found at once, each item is tried by itself. That search is small, and its witness has only
    the calls that matter.
    """
    initial = _completed(initial, events)
    quick = linearize(events, initial, model.step, _STATES_PER_EVENT * len(events))
    if quick.outcome == "linearizable" and not any(map(_may_be_partly_applied, events)):
        return quick
    for _, search in broken_items(model, events, initial):
        return search
    return linearize(events, initial, model.step) if quick.outcome == "unknown" else quick


def broken_items(model: Model, events: Sequence[Event], initial: State) -> Iterator[tuple[str, Search]]:
    """The items whose own events no order explains."""
    # The writes to the other items are left out, so they must be allowed for like anyone else's.
    model = replace(model, is_alone=False)
    # What a rename leaves under one name depends on another.
    writes = (each.operation for each in events if isinstance(each.operation, Write))
    renamed = {name for write in writes if write.new_name for name in write.names}
    for name, item in sorted((e for e in _completed(initial, events).items if e[0] not in renamed), key=lambda e: e[0]):
        own = [part for event in events if (part := _about(name, event))]
        search = linearize(own, State(frozenset({(name, item)}), initial.revision), model.step)
        if search.outcome == "impossible":
            yield name, search


def _completed(initial: State, events: Sequence[Event]) -> State:
    written = {name for event in events if isinstance(event.operation, Write) for name in event.operation.names}
    return replace(initial, items=initial.items | State.without(written - dict(initial.items).keys()).items)


def _may_be_partly_applied(event: Event) -> bool:
    """Whether it is a batch that is not atomic and did not succeed, so that any of its items may be stored."""
    write = event.operation
    return isinstance(write, Write) and not write.rules.atomic and len(write.items) > 1 and event.outcome.status != "ok"


def _about(name: str, event: Event) -> Event | None:
    """As much of the event as bears on one item."""
    write, outcome = event.operation, event.outcome
    if isinstance(write, Read):
        bears = outcome.is_complete or name in outcome.absent or any(name in (e.name, e.copy_of) for e in outcome.views)
        return event if bears else None
    if write.rules.kind is Kind.CLEAR:
        return event
    if name not in write.names:
        return None
    items = tuple(each for each in write.items if each[0] == name)
    if _may_be_partly_applied(event):
        unguarded = replace(write.rules, revision_error=None, input_error=lambda _: None)
        # One that got no reply may have left a receipt, by which its resend is answered.
        key = write.key if outcome.status == "unknown" else None
        part = replace(write, rules=unguarded, items=items, key=key, expected=None)
        return replace(event, operation=part, outcome=Outcome("unknown"))
    # The grounds for refusing a batch or a key may lie with another item.
    if outcome.status == "refused" and (len(write.items) > 1 or write.key is not None):
        return None
    return event if len(write.items) == 1 else replace(event, operation=replace(write, items=items))
