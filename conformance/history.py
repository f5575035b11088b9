"""Judge the overlapping calls in a store's trail by the model."""

from troth.conformance.calls import Call
from troth.conformance.findings import Breach, Undecided
from troth.conformance.linearize import Timed, linearize
from troth.conformance.model import Event, Model, Read, State, Written
from troth.conformance.store import Store
from troth.contract.values import JsonObject, canonical

# A race shows any fault of these too. It is the race's own only if they all hold for one caller.
SEQUENTIAL = ("state", "revision", "idempotency", "atomicity", "immutability", "errors")

_SEARCH_SECONDS = 5
_CALLS_BEFORE = 6


def assert_linearizable(store: Store, revision: int, items: list[JsonObject]) -> None:
    """The trail began at this revision or a later one, with these items stored."""
    model, calls = Model(store.subject), sorted(store.trail, key=lambda call: call.started)
    initial = State(revision, frozenset(zip(store.ids(items), map(canonical, items), strict=True)))
    history = [Timed(call.started, call.ended, _event(store, model, call)) for call in calls]
    search = linearize(history, initial, model.step, _SEARCH_SECONDS)
    if search.outcome == "unknown":
        raise Undecided(f"unknown: the search for an order of {len(calls)} calls timed out")
    if search.outcome == "impossible":
        for index, reason in search.stuck:
            calls[index].note = f"cannot come next: {reason}"
        shown = {*search.placed[-_CALLS_BEFORE:], *(index for index, _ in search.stuck)}
        store.trail = [calls[index] for index in sorted(shown)]
        index, reason = search.stuck[0]
        actual = (
            f"after the best order of {len(search.placed)}, a call of {calls[index].tool.name} fits nowhere: {reason}"
        )
        message = "No order of these overlapping calls explains their results."
        raise Breach(message, "results as if the calls ran one at a time", actual, owners=SEQUENTIAL, cause="race")


def _event(store: Store, model: Model, call: Call) -> Event:
    if call.tool.writes:
        write = model.write(call.arguments)
        if not call.ok:
            return Written(write, call.code or call.outcome)
        return Written(write, None, canonical(call.declared), store.revision_in(call) if call.tool.revision else None)
    reads, paging = store.subject.reads, call.tool.paging
    found: dict[str, str | None] = {store.subject.id_of(each): canonical(each) for each in store.values_in(call)}
    asked = (reads.by_ids and reads.by_ids.get(call.arguments)) or []
    complete = not paging or paging.next.get(call.body) is None
    items = {each: found.get(each) for each in asked if complete or each in found}
    return Read(store.revision_in(call) if reads.revision else None, items)
