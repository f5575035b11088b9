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
from troth.conformance.expect import assert_same_result
from troth.conformance.findings import Breach, Interference, Undecided
from troth.conformance.registry import check
from troth.conformance.store import Store
from troth.contract.values import JsonObject, same

AFTER_ACK = "durability/killed-after-acknowledgement"

# Restarts are what a run spends most on, so a server that starts quickly is killed more often.
_KILLING_SECONDS = 1.0
# When to kill, as a share of the time that the same write took before.
_MOMENTS = (0.6, 0.5, 0.8, 0.75, 0.35, 0.3, 0.9, 0.9, 0.5, 0.6)


def durable(subject: Subject) -> object:
    return subject.contract.durable and subject.tool.writes and subject.writer_or_none and subject.can_read_back


def require_own_process(store: Store) -> None:
    if not store.run.link.process:
        raise Undecided("needs --launch or --stdio, so that the server can be killed")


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


async def kill_and_restart(store: Store) -> None:
    await store.run.link.kill()
    await store.restart()


@check(AFTER_ACK, durable, stage=2, items=8)
async def killed_after_acknowledgement(store: Store) -> None:
    """After a kill right behind an acknowledgement, items, revision and receipts are there, and still bind."""
    require_own_process(store)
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
    # The tool under check goes last: on a server that saves everything at once, any later write would save for it.
    last = await store.write(latest, by=store.tool)
    await kill_and_restart(store)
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
    require_own_process(store)
    items = store.new_items(store.subject.batch_size)
    has_receipts = await works_before_a_kill(store, items) is not None
    deadline = time.monotonic() + _KILLING_SECONDS
    # A large batch can tear. In a small one, the gaps around the items are a larger part of the time.
    for moment, size in zip(_MOMENTS, itertools.cycle((len(items), 1)), strict=False):
        await _interrupt_one_write(store, items[:size], moment, has_receipts=has_receipts)
        if time.monotonic() > deadline:
            return


async def _interrupt_one_write(store: Store, items: list[JsonObject], moment: float, *, has_receipts: bool) -> None:
    store.trail.clear()
    old, new = [store.changed(each) for each in items], [store.changed(each) for each in items]
    timed = await store.write(*old)
    revision = await current_revision(store)
    sending = asyncio.create_task(
        store.run.call_once(store.tool, store.pinned(store.tool, store.request(*new)(revision)))
    )
    await asyncio.sleep((timed.ended - timed.started) * moment)
    await store.run.link.kill()
    store.trail.append(cut := await sending)
    cut.note = "kill -9 during this call, then a restart"
    await store.restart()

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
