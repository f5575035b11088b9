"""What was acknowledged survives a kill, and what was not is whole or absent."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from troth.conformance.cases.changes import plain_refusals, successors
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.immutability import stored_pair
from troth.conformance.checks.registry import Phase, check
from troth.conformance.client.replica import Replica
from troth.conformance.driver.assertions import assert_holds, assert_refuses, held
from troth.conformance.driver.changes import apply, assert_items, next_change
from troth.conformance.driver.expect import answered, assert_same_result, assert_succeeded
from troth.conformance.driver.kills import Aim, interrupted, kill, next_write, replays_before_a_kill, victim_of
from troth.conformance.driver.linearizability import assert_sequential, checkpoint, look
from troth.conformance.driver.lookup import revision_in
from troth.conformance.driver.recovery import assert_kept, restart_after
from troth.conformance.driver.store import Store
from troth.conformance.findings import Sign, Symptom, Violation, judged_elsewhere
from troth.conformance.model.events import Kind
from troth.conformance.operations.calls import Call
from troth.contract.documents.values import JsonObject, same

AFTER_ACK = "durability/killed-after-acknowledgement"
KILL_IN_A_WRITE = "a kill during a write"

_THEN_A_KILL = "then kill -9, and a restart"


def durable(subject: ToolUnderTest) -> bool:
    return subject.contract.durable and subject.tool.kind is not None


def removes(store: Store) -> bool:
    return store.tool.kind in (Kind.DELETE, Kind.CLEAR)


@check(AFTER_ACK, durable, builds_on="durability/restart", phase=Phase.RESTARTS, items=8)
async def killed_after_acknowledgement(store: Store) -> None:
    """After a kill right behind an acknowledgement, items, revision and receipts are there, and still bind."""
    victim = victim_of(store)
    if store.tool.amends:
        await _kill_after_an_amendment(store.at(victim), victim)
        return
    await require_that_it_removes(store)
    pairs = [await stored_pair(store, case.value) for case in plain_refusals(store.subject)]
    oldest = [call for call, _ in store.remembered.first_writes.values() if call.tool.key_error][:1]
    earlier = _varied_items(store)
    replayable = await replays_before_a_kill(store, earlier)
    name = store.items.name_of(earlier[0])
    outdated = store.remembered.item_revisions.get(name)
    if store.roles.updater:
        # Where an update replaces an item whole, this one drops its optional fields, which must not come back.
        earlier[0] = store.new_item(name=name) if store.subject.upserts else store.changed(earlier[0])
        await store.write(earlier[0])
    await assert_holds(store, *earlier)
    was_renewed = not same(outdated, store.remembered.item_revisions.get(name))
    with store.recording.bookkeeping():
        fixed = [after for before, after in pairs if await store.reads.get(store.names([before]))]
    latest = await store.next_item()
    if store.tool.kind is Kind.CLEAR:
        earlier, fixed, was_renewed, replayable = [], [], False, None
    with store.run.router.among(victim):
        # The tool under test goes last: on a server that saves everything at once, a later write would save for it.
        last = assert_succeeded(await store.send(store.request(latest, by=store.tool)))
        await kill(victim)
        store.recording.notes[last] = _THEN_A_KILL
        await restart_after(store, victim, "a kill")

        await assert_holds(store, *earlier, *([] if removes(store) else [latest]), explained_by=())
        if removes(store) and await store.reads.get(store.names([latest])):
            raise Violation("A deleted item is back.", "no such item", "it is there")
        if was_renewed and same(store.remembered.item_revisions.get(name), outdated):
            message, expected = "An item's revision went back.", f"not {outdated} again"
            raise Violation(message, expected, outdated, symptom=Symptom(Sign.REVISION_LOST))
        if store.subject.has_collection_revision and (now := await store.reads.revision()) < revision_in(last):
            raise Violation("The revision went back.", f"at least {revision_in(last)}", now, explained_by=["revision"])
        for after in fixed:
            await assert_refuses(store, store.request(after), store.roles.collection.immutable_error)
        if replayable and store.tool.key_error:
            await _assert_receipts_bind(store, [last, replayable], oldest)


async def _kill_after_an_amendment(store: Store, victim: Replica) -> None:
    with store.recording.bookkeeping():
        await apply(store, control := await next_change(store, is_new=False))
        await assert_items(store, control.after, "The item {} does not show the change")
    change = await next_change(store, is_new=False)
    store.recording.notes[await apply(store, change)] = _THEN_A_KILL
    await kill(victim)
    await restart_after(store, victim, "a kill")

    await assert_kept(store, {**change.after, **control.after}, "a kill")


def _varied_items(store: Store) -> list[JsonObject]:
    kinds = [
        store.items.stamped(store.new_item(e), f"{store.fresh.name()} caf\u00e9 \u5ead") for e in store.items.kinds
    ]
    return [store.new_item(successors(store.subject)[-1]), *kinds][: store.roles.writer.batch_size]


async def require_that_it_removes(store: Store) -> None:
    """A delete or a clear has to be seen working first, to be blamed on the restart."""
    if removes(store):
        with store.recording.bookkeeping():
            request, items = await next_write(store, 3 if store.tool.kind is Kind.CLEAR else 1)
            assert_succeeded(await store.send(request))
            if await store.reads.get(store.names(items)):
                raise judged_elsewhere("the tool does not delete")


async def _assert_receipts_bind(store: Store, recent: Sequence[Call], oldest: Sequence[Call]) -> None:
    for call in recent:
        assert_same_result(await store.resend(call), call)
    if store.tool.creates:
        await assert_refuses(store, store.request(store.new_item(), key=recent[0].write.key), store.tool.key_error)
    for call in oldest:
        if not (again := answered(await store.resend(call))).ok:
            message = "The run's first write no longer replays."
            raise Violation(message, "its first result", again.summary, explained_by=["idempotency"])


def kills(subject: ToolUnderTest) -> int:
    """Restarts are what a run spends most on, so there are more where a write has more parts to tear."""
    return 8 if subject.batch_size > 1 and subject.upserts else 4 if subject.tool.key_error else 2


async def kill_at_many_moments(store: Store, victim: Replica) -> None:
    """Aim by the clock, and close in on the moment of the commit."""
    has_receipts = await replays_before_a_kill(store, [bystander := store.new_item()]) is not None
    bystanders = [] if store.tool.kind is Kind.CLEAR else [bystander]
    # A large batch can tear. In a small one, the gaps around the items are a larger part of the time.
    aims = {size: Aim() for size in (store.subject.batch_size if store.subject.upserts else 1, 1)}
    population = await store.population(max(aims)) if store.subject.upserts else []
    for size, aim in itertools.islice(itertools.cycle(aims.items()), kills(store.subject)):
        # The run forgets its items at a restart. These are read afresh each time, so they can be used again.
        store.remembered.population = list(population)
        with store.run.router.among(victim):
            await _interrupt_one_write(store, victim, size, aim, bystanders, resends=has_receipts)


async def _interrupt_one_write(
    store: Store, victim: Replica, size: int, aim: Aim, bystanders: list[JsonObject], *, resends: bool
) -> None:
    store.recording.show_only()
    # The same write without a kill shows how long it takes, and that it is stored whole at all.
    control, items = await next_write(store, size)
    timed = assert_succeeded(await store.send(control))
    with store.recording.bookkeeping():
        await assert_holds(store, *([] if removes(store) else items))
    request, items = await next_write(store, size)
    start = await checkpoint(store, names := store.names([*items, *bystanders]))
    cut = await interrupted(store, victim, await store.ready(request), aim.seconds(timed))
    store.recording.notes[cut] = "kill -9 during this call, then a restart"
    await restart_after(store, victim, KILL_IN_A_WRITE)

    await assert_kept(store, dict(zip(store.names(bystanders), bystanders, strict=True)), KILL_IN_A_WRITE)
    stored = await held(store, *items)
    await look(store, [])
    if store.tool.rules and store.tool.rules.atomic and 0 < len(stored) < len(items):
        message, expected = "Part of the interrupted batch is stored.", f"0 or {len(items)} items"
        raise Violation(message, expected, len(stored), explained_by=["atomicity"])
    if resends and store.tool.key_error:
        await store.resend(cut)
        await look(store, names)
        if store.tool.creates and store.roles.collection.has_server_ids and store.roles.lister:
            await store.reads.listing()
    try:
        assert_sequential(store, start, "After the kill, the write is neither whole nor absent.")
    except Violation as violation:
        # The model tells by the revision whether the write happened, which it cannot where that stands still.
        if store.subject.has_collection_revision and revision_in(timed) == timed.write.expected:
            raise replace(violation, explained_by=["revision"]) from None
        raise
    aim.correct(was_late=bool(stored) != removes(store))
