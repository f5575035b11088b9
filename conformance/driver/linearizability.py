"""Give the history of an attempt to the model, and put its objection into words."""

from dataclasses import dataclass, field, replace

from troth.conformance.driver.store import Store
from troth.conformance.findings import Caution, Undecided, Violation, judged_elsewhere
from troth.conformance.model.events import Event, Write
from troth.conformance.model.history import verify
from troth.conformance.model.search import Search
from troth.conformance.model.state import Item, State
from troth.conformance.operations.calls import Call

_CALLS_BEFORE = 6


@dataclass(frozen=True)
class Checkpoint:
    """A place in the history, and what is stored there."""

    position: int = 0
    state: State = field(default_factory=State)

    def events(self, store: Store) -> list[Event]:
        return store.recording.histories[store.roles.collection.name].since(self.position)


async def checkpoint(store: Store, names: list[str]) -> Checkpoint:
    """Begin a history with these items, whatever they hold now. Other items that it writes have to be new."""
    position = len(store.recording.histories[store.roles.collection.name])
    stored = {
        name: Item(parent=store.owned.stored[name], is_known=False) for name in names if name in store.owned.stored
    }
    with store.recording.bookkeeping():
        await look(store, list(stored))
    if stored and store.roles.reader(store.roles.finder).is_prose:
        # Prose does not tell what an item holds, only whether that is what was written.
        known = store.run.ledgers[store.roles.collection.name].confirmed()
        if stored.keys() - known.keys():
            raise judged_elsewhere("an item does not read back")
        stored = {name: Item(known[name].fields, known[name].parent) for name in stored}
    return Checkpoint(position, State().with_items(stored))


async def look(store: Store, names: list[str]) -> None:
    """Add to the history what the store holds of these items, and its revision."""
    await store.reads.get(names)
    if store.roles.revision_source and not (names and store.roles.revision_source is store.roles.finder):
        await store.reads.revision()


def assert_linearizable(store: Store, start: Checkpoint, message: str) -> None:
    """Some order of the calls since the checkpoint, overlapping or not, explains their outcomes."""
    _assert_found(store, verify(store.roles.model, start.events(store), start.state), message)


def assert_linearizable_but_for_misses(store: Store, start: Checkpoint, message: str) -> None:
    """A write that is refused as missing, only because another was under way, has lost nothing. That is a warning."""
    try:
        assert_linearizable(store, start, message)
    except Violation as violation:
        events = start.events(store)
        excused = [replace(e, outcome=replace(e.outcome, is_excused=True)) if _missed(e, events) else e for e in events]
        if verify(store.roles.model, excused, start.state).outcome != "linearizable":
            raise
        message = "A write was refused only because another was under way. Nothing was lost."
        raise Caution(message, violation.expected, violation.actual) from None


def _missed(event: Event, events: list[Event]) -> bool:
    write = event.operation
    if not (isinstance(write, Write) and write.rules.if_missing in event.outcome.codes):
        return False
    written = (each for each in events if isinstance(each.operation, Write) and each.outcome.status == "ok")
    return any(each.started < event.ended and event.started < each.ended for each in written)


def assert_sequential(store: Store, start: Checkpoint, message: str) -> None:
    """For calls that did not overlap. It also follows the order of a log, and the exact revision."""
    model, events = replace(store.roles.model, keeps_order=True), start.events(store)
    strictly = verify(replace(model, is_alone=not store.run.saw_others), events, start.state)
    if strictly.outcome != "linearizable":
        _assert_found(store, verify(model, events, start.state), message)
        _assert_found(store, strictly, message, alone=True)


def _assert_found(store: Store, search: Search, message: str, *, alone: bool = False) -> None:
    if search.outcome == "unknown":
        raise Undecided("the calls had too many possible orders to search", remedy="try another --seed")
    if search.outcome == "linearizable":
        return
    for event, reason in search.stuck:
        store.recording.notes[event.source] = f"this call cannot come next: {reason}"
    event, reason = search.stuck[0]
    culprit: Call = event.source
    store.recording.culprit = culprit
    if len(store.recording.shown) > 2 * _CALLS_BEFORE:
        near = (*search.placed[-_CALLS_BEFORE:], *(each for each, _ in search.stuck))
        store.recording.show_only(each.source for each in near)
    store.recording.show_only([*store.recording.shown, culprit])
    # That all of a collection's reads agree is a matter of state, whatever they disagree on.
    is_other_read = culprit.tool.effect == "read" and culprit.tool is not store.roles.finder
    raise Violation(
        f"{message} At a call of {culprit.tool.name}, {reason}.",
        reason.expected,
        culprit.summary if reason.actual is None else reason.actual,
        explained_by=[*(each.guarantee for _, each in search.stuck), *(["state"] if is_other_read else [])],
        may_be_interference=alone,
        loses_nothing=isinstance(event.operation, Write) and culprit.is_refused,
    )
