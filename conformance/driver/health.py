"""Find out whether a write has left the store unreadable. After that, nearly every check would fail."""

from troth.conformance.driver.store import Store
from troth.conformance.findings import Sign, Symptom, Violation
from troth.conformance.model.events import Read
from troth.conformance.operations.calls import Call


async def assert_still_readable(store: Store) -> None:
    """Each plain read that worked before still does. If not, the recording shows the writes in between."""
    run = store.run
    for good in _reads_to_try(store):
        writes = [each for each in run.recent_writes if each.started > good.started]
        if not writes or not _asks_for_stored_items(store, good):
            continue
        again = await run.call(good.tool, good.arguments, to=good.replica)
        if again.ok:
            run.good_reads[good.tool] = again
        elif again.is_refused and not _says_what_is_gone(again):
            run.broken_reads.add(good.tool)
            store.recording.show_only([*writes, again])
            store.recording.notes[again] = "this same call worked before"
            raise Violation(
                "After this write, the store can no longer be read.",
                "success",
                again.summary,
                symptom=Symptom(Sign.UNREADABLE),
                guarantee="state",
                needs_whole_run=writes[-1] not in store.recording.calls,
            )


def _reads_to_try(store: Store) -> list[Call]:
    """Known damage to another collection explains nothing in this one, as long as this one can be tried itself."""
    reads, collection = list(store.run.good_reads.values()), store.subject.collection
    own = [each for each in reads if collection and collection.name in each.events]
    return [each for each in reads if not own or each in own or each.tool not in store.run.broken_reads]


def _says_what_is_gone(refusal: Call) -> bool:
    """Whether it is a declared refusal such as that of a missing parent, and no sign of damage."""
    errors = refusal.errors
    return refusal.code in refusal.tool.refusals.keys() - {errors.invalid, errors.internal, errors.unavailable}


def _asks_for_stored_items(store: Store, call: Call) -> bool:
    reads = ((name, event.operation) for name, event in call.events.items() if isinstance(event.operation, Read))
    return all(each in store.run.owned[name].stored for name, read in reads for each in read.names or ())
