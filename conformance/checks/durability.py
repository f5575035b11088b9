"""What was acknowledged survives a kill, and what was not is whole or absent."""

import asyncio
import itertools
import time

from troth.conformance.calls import Call
from troth.conformance.cases.changes import successors
from troth.conformance.cases.subject import Subject
from troth.conformance.checks.concurrency import current_revision
from troth.conformance.checks.idempotency import key_of
from troth.conformance.checks.immutability import error_code, plain_refusals, stored_pair
from troth.conformance.client.replica import Replica
from troth.conformance.expect import assert_same_result
from troth.conformance.findings import Breach, Interference, Undecided
from troth.conformance.registry import check
from troth.conformance.store import Store
from troth.contract.documents.values import JsonObject, same

AFTER_ACK = "durability/killed-after-acknowledgement"

# Restarts are what a run spends most on, so a server that starts quickly is killed more often.
KILLING_SECONDS = 1.0
# When to kill, as a share of the time that the same write took before, and how far the next kill's moment moves.
_FIRST_MOMENT = 0.6
_STEPS = (0.25, 0.15, 0.1, 0.1, 0.1)


def durable(subject: Subject) -> object:
    return subject.contract.durable and subject.tool.writes and subject.writer_or_none and subject.can_read_back


def victim_of(store: Store) -> Replica:
    if not (victim := store.run.spread.next_victim()):
        raise Undecided("needs --launch or --stdio, so that the server can be killed")
    return victim


async def works_before_a_kill(store: Store, items: list[JsonObject]) -> Call | None:
    """Write the items, and return the call if it replays: what is broken already is no fault of durability."""
    call = await store.write(*items)
    await store.assert_holds(*items)
    replays = False
    if call.tool.idempotency:
        await store.write(store.new_item())
        again = await store.resend(call, lane=1)
        replays = again.ok and same(again.declared, call.declared)
    store.trail[:] = [call]
    return call if replays else None


async def interrupted(store: Store, victim: Replica, arguments: JsonObject, after_seconds: float) -> Call:
    """Call the tool, and kill the replica that has the call."""
    sending = asyncio.create_task(store.run.call_once(store.tool, store.pinned(store.tool, arguments), to=victim))
    await asyncio.sleep(after_seconds)
    await victim.kill()
    store.trail.append(cut := await sending)
    return cut


@check(AFTER_ACK, durable, stage=2, items=8)
async def killed_after_acknowledgement(store: Store) -> None:
    """After a kill right behind an acknowledgement, items, revision and receipts are there, and still bind."""
    victim = victim_of(store)
    subject, oldest = store.subject, store.ledger.first_write
    kinds = [subject.stamped(store.new_item(each), f"{store.run.fresh()} caf\u00e9 \u5ead") for each in subject.kinds]
    earlier = [store.new_item(successors(subject)[-1]), *kinds][: subject.batch_size]
    pairs = [await stored_pair(store, case.value) for case in plain_refusals(subject)]
    replayable = await works_before_a_kill(store, earlier)
    name = subject.id_of(earlier[0])
    outdated = store.ledger.item_revisions.get(name)
    if subject.updater:
        # Where an update replaces an item whole, this one drops its optional fields, which must not come back.
        earlier[0] = store.new_item(item_id=name) if subject.upserts else store.changed(earlier[0])
        await store.write(earlier[0])
    await store.assert_holds(*earlier)
    renewed = not same(outdated, store.ledger.item_revisions.get(name))
    pairs = [pair for pair in pairs if await store.quietly_read(store.ids(pair[:1]))]
    latest = await _next_item_that_works(store)
    with store.run.spread.among(victim):
        # The tool under check goes last: on a server that saves everything at once, a later write would save for it.
        last = await store.write(latest, by=store.tool)
        await victim.kill()
        await store.restart(victim)
        last.note = "then kill -9, and a restart"

        await store.assert_holds(*earlier, *([] if store.tool is subject.deleter else [latest]), owners=())
        if store.tool is subject.deleter and await store.read(store.ids([latest])):
            raise Breach("A deleted item is back.", "no such item", "it is there")
        if renewed and same(store.ledger.item_revisions.get(name), outdated):
            raise Breach("An item's revision went back.", f"not {outdated} again", outdated, cause="item revision lost")
        if subject.is_counted and (now := await store.revision()) < store.revision_in(last):
            raise Breach("The revision went back.", f"at least {store.revision_in(last)}", now, owners=["revision"])
        for _, after in pairs:
            await store.assert_refuses(store.request(after), error_code(store))
        if replayable and store.tool.idempotency:
            await _assert_receipts_bind(store, replayable, last, oldest)


async def _next_item_that_works(store: Store) -> JsonObject:
    """An item for the tool under check. A delete has to be seen working first, to be blamed on the restart."""
    if store.tool is not store.subject.deleter:
        return await store.next_item()
    await store.write(trial := store.new_item())
    await store.write(trial, by=store.tool)
    if await store.quietly_read(store.ids([trial])):
        raise Undecided("the tool does not delete, which another check judges")
    await store.write(item := store.new_item())
    return item


async def _assert_receipts_bind(store: Store, replayable: Call, last: Call, oldest: Call | None) -> None:
    assert store.tool.idempotency
    for call in (last, replayable):
        assert_same_result(await store.resend(call), call)
    if store.tool is store.subject.writer:
        await store.assert_refuses(store.request(store.new_item(), key=key_of(last)), store.tool.idempotency.error)
    if oldest and oldest.tool.idempotency and not (again := await store.resend(oldest)).ok:
        message = "The run's first write no longer replays."
        raise Breach(message, "its first result", again.outcome, owners=["idempotency"])


@check(
    "durability/killed-in-mid-write",
    lambda s: durable(s) and s.upserts and s.writes.atomic and (s.is_counted or not s.tool.revision),
    builds_on=AFTER_ACK,
    stage=2,
    batches=1,
)
async def killed_in_mid_write(store: Store) -> None:
    """A write that a kill interrupts is there whole, with its revision and receipt, or not at all."""
    victim = victim_of(store)
    items = store.new_items(store.subject.batch_size)
    has_receipts = await works_before_a_kill(store, items) is not None
    deadline = time.monotonic() + KILLING_SECONDS
    # A large batch can tear. In a small one, the gaps around the items are a larger part of the time.
    moments = dict.fromkeys((len(items), 1), _FIRST_MOMENT)
    for step, size in itertools.product(_STEPS, moments):
        with store.run.spread.among(victim):
            is_stored = await _interrupt_one_write(
                store, victim, items[:size], moments[size], has_receipts=has_receipts
            )
        if time.monotonic() > deadline:
            return
        # A write tears between the kills that leave nothing and those that leave it whole, so close in on that.
        moments[size] += -step if is_stored else step


async def _interrupt_one_write(
    store: Store, victim: Replica, items: list[JsonObject], moment: float, *, has_receipts: bool
) -> bool:
    """Whether the write was stored before the kill."""
    store.trail.clear()
    old, new = [store.changed(each) for each in items], [store.changed(each) for each in items]
    timed = await store.write(*old)
    revision = await current_revision(store)
    cut = await interrupted(store, victim, store.request(*new)(revision), (timed.ended - timed.started) * moment)
    cut.note = "kill -9 during this call, then a restart"
    await store.restart(victim)

    found = await store.read(store.ids(new))
    applied = sum(store.matches(found.get(store.subject.id_of(item)), item) for item in new)
    if 0 < applied < len(new):
        raise Breach(
            "Part of the interrupted batch is stored.", f"0 or {len(new)} items", applied, owners=["atomicity"]
        )
    await store.assert_holds(*(new if applied or cut.ok else old))
    moved = await current_revision(store) != revision
    if store.tool.revision and applied and not moved:
        raise Breach(
            "The items are stored without their revision.", f"more than {revision}", revision, owners=["revision"]
        )
    if moved and not applied:
        if store.run.saw_others:
            raise Interference
        raise Breach("The revision moved without the items.", revision, await store.revision(), owners=["revision"])
    if has_receipts:
        again = await store.resend(cut)
        if not again.ok and (applied or not store.run.saw_others):
            raise Breach("The resend of the interrupted request is refused.", "success", again.outcome)
        if again.ok:
            await store.assert_holds(*new)
    return bool(applied)
