"""Whatever a run has stored is still there at its end, and after a restart."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.registry import Phase, Travel, check
from troth.conformance.checks.state import CREATE
from troth.conformance.driver.assertions import assert_holds
from troth.conformance.driver.convoy import traveller
from troth.conformance.driver.kills import victim_of
from troth.conformance.driver.races import SEQUENTIAL
from troth.conformance.driver.recovery import restart_after
from troth.conformance.driver.store import Store
from troth.conformance.findings import Finding, Violation
from troth.conformance.model.items import Difference
from troth.conformance.model.ledger import Entry
from troth.contract.documents.values import Json

# Where each item takes a call, the oldest and the newest are read.
_MOST_READS, _MOST_READS_WHEN_CONFINED = 500, 160
_READS_AFTER_A_SECOND_RESTART = 20
_FEWEST_ITEMS = 3


def first_to_create(subject: ToolUnderTest) -> bool:
    creators = (t for t in subject.adapter.callable_tools("write") if t.creates and t.collection is subject.collection)
    return subject.tool is next(creators, None)


@check("state/items-stay", first_to_create, builds_on=CREATE, phase=Phase.LOOKING_BACK, items=0, travels=Travel.APART)
async def items_stay(store: Store) -> None:
    """At the end of the run, each item is as its last write left it, and what was deleted is still gone."""
    if wrong := await _audit(store):
        message = "{} that the run wrote changed later, with no call that named {}"
        raise _violation(
            store, wrong, message, may_be_aftermath=True, explained_by=(*SEQUENTIAL, "concurrency", "annotations")
        )


@check(
    "durability/restart",
    lambda subject: subject.contract.durable and first_to_create(subject),
    builds_on=CREATE,
    phase=Phase.ORDERLY_RESTART,
    met_by="an ordinary restart",
    items=0,
)
async def restart(store: Store) -> None:
    """After an orderly stop and a new start, every item is as it was. So it is after a write, and another restart."""
    store = store.at(replica := victim_of(store))
    await _write_what_is_easily_lost(store)
    try:
        await items_stay(store)
    except Violation as violation:
        raise replace(violation, guarantee="state") from None
    for most in (_MOST_READS, _READS_AFTER_A_SECOND_RESTART):
        await replica.stop()
        await restart_after(store, replica, "an orderly stop")
        if wrong := await _audit(store, most):
            message = "{} that the run wrote came back otherwise after a restart, with no call that named {}"
            raise _violation(store, wrong, message, explained_by=("atomicity",))
        # What was loaded wrongly does its harm when it is saved again.
        await store.write(item := store.new_item())
        await assert_holds(store, item)


async def _write_what_is_easily_lost(store: Store) -> None:
    """Text beyond ASCII, and an update. A whole run has left such items already, but this check may run alone."""
    with store.recording.bookkeeping(), suppress(Finding):
        await store.write(item := store.items.stamped(store.new_item(), f"{store.fresh.name()} caf\u00e9 \u5ead"))
        await assert_holds(store, item)
        await store.write(item := store.new_item())
        await store.write(item := store.changed(item))
        await assert_holds(store, item)


Wrong = list[tuple[str, Entry, Difference]]


async def _audit(store: Store, most_reads: int = _MOST_READS) -> Wrong:
    """The items that no longer read as they did. They are struck from the ledger, so that each is reported once."""
    ledger, rules = store.run.ledgers[store.roles.collection.name], store.roles.model.items
    for item in store.new_items(max(_FEWEST_ITEMS - len(ledger.confirmed()), 0)):
        await store.write(item)
        await assert_holds(store, item)
    entries = list(ledger.confirmed().items())
    most_reads = min(most_reads, _MOST_READS_WHEN_CONFINED) if store.run.client.deployment.confinement else most_reads
    if store.roles.reader(store.roles.finder).takes_one_id and len(entries) > most_reads:
        entries = entries[: most_reads // 2] + entries[-most_reads // 2 :]
    by_parent = defaultdict[Json, dict[str, Entry]](dict)
    for name, entry in entries:
        by_parent[entry.parent][name] = entry
    wrong: Wrong = []
    for parent, siblings in by_parent.items():
        # A scenario's own parent may be gone, or closed to this reader.
        if inside := store.inside(parent):
            store.recording.show_only()
            views = await inside.reads.get(siblings)
            found = ((name, entry, rules.mismatch(entry.fields, views.get(name))) for name, entry in siblings.items())
            wrong += [(name, entry, difference) for name, entry, difference in found if difference]
    if not traveller():  # What a convoy finds is not reported, and has to be found again.
        ledger.forget(name for name, *_ in wrong)
    return wrong


def _violation(
    store: Store, wrong: Wrong, message: str, explained_by: tuple[str, ...], *, may_be_aftermath: bool = False
) -> Violation:
    name, entry, (where, expected, actual) = wrong[0]
    calls = store.recording.calls
    about_it = (each for each in reversed(calls) if name in (*each.outcome.listed, *each.outcome.absent))
    store.recording.show_only([entry.written.source, next(about_it, calls[-1])])
    opening = message.format(*((f"{len(wrong)} items", "them") if wrong[1:] else ("An item", "it")))
    return Violation(
        f"{opening}. One is {name}{where}.",
        expected,
        actual,
        explained_by=explained_by,
        may_be_aftermath=may_be_aftermath,
        needs_whole_run=True,
    )
