"""Find out whether a write has left the store unreadable. After that, nearly every check would fail."""

from troth.conformance.driver.store import Store
from troth.conformance.findings import Sign, Symptom, Violation
from troth.conformance.model.events import Read
from troth.conformance.operations.calls import Call


async def assert_still_readable(store: Store) -> None:
    """Each plain read that worked before still does. If not, the recording shows the writes in between."""
    run = store.run
    for good in list(run.good_reads.values()):
        writes = [each for each in run.recent_writes if each.started > good.started]
        if not writes or not _asks_for_stored_items(store, good):
            continue
        again = await run.call(good.tool, good.arguments, to=good.replica)
        if again.ok:
            run.good_reads[good.tool] = again
        elif again.is_refused and not _says_what_is_gone(again):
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


def _says_what_is_gone(refusal: Call) -> bool:
    """Whether it is a declared refusal such as that of a missing parent, and no sign of damage."""
    errors = refusal.errors
    return refusal.code in refusal.tool.refusals.keys() - {errors.invalid, errors.internal, errors.unavailable}


def _asks_for_stored_items(store: Store, call: Call) -> bool:
    reads = ((name, event.operation) for name, event in call.events.items() if isinstance(event.operation, Read))
    return all(each in store.run.owned[name].stored for name, read in reads for each in read.names or ())
