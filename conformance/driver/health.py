"""Find out whether a write has left the store unreadable. After that, nearly every check would fail."""

from contextlib import suppress

from troth.conformance.driver.store import Store
from troth.conformance.findings import Finding, Sign, Symptom, Violation
from troth.conformance.model.events import Read
from troth.conformance.operations.calls import Call


async def note_reads_that_work(store: Store) -> None:
    """A value that breaks the store shows in the reads of all items, and can be blamed only if they worked before."""
    roles, known = store.roles, store.run.good_reads
    reads = Store(store.run, store.subject, store.variables).reads
    for tool in (each for each in roles.readers if each not in store.run.broken_reads):
        # What works in one parent says nothing of another.
        if tool not in known or (
            tool.has_parent and store.pinned(tool, known[tool].arguments) != known[tool].arguments
        ):
            with suppress(Finding):
                if roles.reader(tool).lists:
                    await reads.fetch(tool)
                elif roles.reader(tool).searched:
                    await reads.found_by(tool, store.fresh.word())


async def assert_still_readable(store: Store) -> None:
    """Each plain read that worked before still does. If not, the recording shows the writes in between."""
    run = store.run
    for good in _reads_to_try(store):
        writes = [each for each in run.recent_writes if each.started > good.started]
        if not writes or not _asks_for_stored_items(store, good):
            continue
        again = await run.call(
            good.tool, good.arguments, to=good.replica if good.replica and good.replica.is_up else None
        )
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


async def assert_latest_item_stays(store: Store, refused: Call) -> None:
    """A save that fails on some text may leave a file that the server then takes for an empty store."""
    ledger, parent = store.run.ledgers[store.roles.collection.name], refused.write.parent
    known = (
        name
        for name, entry in reversed(ledger.entries.items())
        if entry.is_confirmed and entry.fields is not None and entry.parent == parent
    )
    if (name := next(known, None)) and not await store.reads.get([name]):
        store.recording.show_only([ledger.entries[name].written.source, *store.recording.shown])
        ledger.forget(ledger.entries)
        raise Violation(
            f"After a write that was refused, another item is gone: {name}.",
            "it is still there",
            "no such item",
            symptom=Symptom(Sign.READ_BACK, "after a refusal"),
            explained_by=["state"],
            may_be_aftermath=True,
        )


async def is_unreadable(store: Store) -> bool:
    try:
        await assert_still_readable(Store(store.run, store.subject, store.variables))
    except Violation:
        return True
    return False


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
