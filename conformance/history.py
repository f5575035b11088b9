"""Judge the overlapping calls in a store's trail by the model."""

from troth.conformance.calls import Call
from troth.conformance.findings import Breach, Undecided
from troth.conformance.linearize import Search, Timed, linearize
from troth.conformance.model import Event, Model, Read, State, Written
from troth.conformance.races import race_breach
from troth.conformance.reading import next_position
from troth.conformance.store import Store
from troth.contract.documents.values import JsonObject, canonical

_SEARCH_SECONDS = 5
_CALLS_BEFORE = 6


def assert_linearizable(store: Store, revision: int, items: list[JsonObject]) -> None:
    """The trail began at this revision or a later one, with these items stored."""
    model, calls = Model(store.subject), sorted(store.trail, key=lambda call: call.started)
    initial = State(revision, frozenset(zip(store.ids(items), map(canonical, items), strict=True)))
    events = {call: _event(store, model, call, store.ids(items)) for call in calls}
    history = [Timed(call.started, call.ended, event) for call, event in events.items()]
    search = linearize(history, initial, model.step, _SEARCH_SECONDS)
    if search.outcome == "unknown":
        raise Undecided(f"unknown: the search for an order of {len(calls)} calls timed out")
    if search.outcome == "impossible":
        raise _torn_read(store, initial, events) or _dead_end(store, calls, search)


def _torn_read(store: Store, initial: State, events: dict[Call, Event]) -> Breach | None:
    """The plainest explanation, where there is one. The search may well get stuck at the innocent write instead."""
    writes = {
        each.revision: (call, each) for call, each in events.items() if isinstance(each, Written) and each.revision
    }
    if len(writes) != len({each.result for each in events.values() if isinstance(each, Written) and each.revision}):
        return None
    for call, read in events.items():
        if not isinstance(read, Read) or read.revision is None:
            continue
        stored = dict(initial.items)
        for revision in sorted(each for each in writes if each <= read.revision):
            stored |= writes[revision][1].write.items
        for item_id in (each for each, item in read.items.items() if stored.get(each) != item):
            versions = [(other, each) for other, each in events.items() if isinstance(each, Written)]
            source = next(
                (pair for pair in versions if pair[1].write.items.get(item_id, "") == read.items[item_id]), None
            )
            if source is None:
                actual = "as it was before"
            else:
                actual = f"from revision {source[1].revision}" if source[0].ok else "from a write that was refused"
            call.note = f"this read gives revision {read.revision}, but shows {item_id} {actual}"
            beside = (each for each, _ in versions if each.started < call.ended and call.started < each.ended)
            related = [*beside, *(pair[0] for pair in (source, writes.get(read.revision)) if pair)]
            store.trail = list(dict.fromkeys([*related, call]))
            message = "A read's items and its revision are not from one snapshot."
            return race_breach(message, f"the items as of revision {read.revision}", f"{item_id} {actual}")
    return None


def _dead_end(store: Store, calls: list[Call], search: Search) -> Breach:
    for index, reason in search.stuck:
        calls[index].note = f"this call cannot come next: {reason}"
    shown = {*search.placed[-_CALLS_BEFORE:], *(index for index, _ in search.stuck)}
    store.trail = [calls[index] for index in sorted(shown)]
    index, reason = search.stuck[0]
    actual = f"after the {len(search.placed)} calls that can be ordered, {calls[index].tool.name} is next, but {reason}"
    message = "No order of these overlapping calls explains their results."
    return race_breach(message, "results as if the calls ran one at a time", actual)


def _event(store: Store, model: Model, call: Call, known: list[str]) -> Event:
    if call.tool.writes:
        write = model.write(call.arguments)
        if not call.ok:
            return Written(write, call.code or call.outcome)
        return Written(write, None, canonical(call.declared), store.revision_in(call) if call.tool.revision else None)
    reads = store.subject.reads_of(call.tool)
    found: dict[str, str | None] = {name: canonical(each) for name, each in store.own_items_in(call)}
    asked = (reads.by_ids and reads.by_ids.get(call.arguments)) or []
    complete = next_position(call) is None
    items = {each: found.get(each) for each in asked if complete or each in found}
    items |= {each: found[each] for each in known if each in found}
    return Read(store.revision_in(call) if reads.revision else None, items)
