"""What only several replicas can show. The other checks are spread over them too."""

import time

from troth.conformance.calls import Call
from troth.conformance.cases.subject import Subject
from troth.conformance.checks.durability import (
    AFTER_ACK,
    KILLING_SECONDS,
    durable,
    interrupted,
    victim_of,
    works_before_a_kill,
)
from troth.conformance.checks.idempotency import assert_replays
from troth.conformance.client.replica import Replica
from troth.conformance.client.target import Unreachable
from troth.conformance.expect import assert_same_result
from troth.conformance.findings import Breach, Interference, Undecided
from troth.conformance.registry import check, creator, writer
from troth.conformance.store import Store
from troth.contract.documents.values import JsonObject

# When to kill, as a share of the time that the write before took.
_MOMENTS = (0.6, 0.5, 0.8, 0.75, 0.35, 0.3, 0.9, 0.9, 0.5, 0.6)


def read_back(subject: Subject) -> object:
    return writer(subject) and subject.can_read_back


def out_of_step(store: Store, breach: Breach, ahead: Replica) -> Breach:
    """No other check could tell its own faults from a stale read, so they keep to a replica that is up to date."""
    store.run.spread.keep_to(ahead)
    message = f"{breach.message} The later checks use {ahead.target.label} alone."
    return Breach(message, breach.expected, breach.actual)


async def write_at(store: Store, replica: Replica, item: JsonObject) -> Call:
    """A write that is seen to work where it was made, so that only the other replicas are in question."""
    try:
        with store.run.spread.among(replica):
            call = await store.write(item)
            await store.assert_holds(item)
    except Breach:
        raise Undecided("a write does not work on one replica, which other checks judge") from None
    return call


@check(
    "revision/every-replica",
    lambda subject: read_back(subject) and creator(subject) and subject.is_counted and subject.reads.revision,
    across_replicas=True,
    gentle=True,
    stage=-2,
    items=2,
)
async def one_revision(store: Store) -> None:
    """The replicas share one revision: none gives a lower one than another has given."""
    replicas = store.run.link.replicas
    await _assert_none_behind(store, await _read_at(store, replicas[0]))
    for writing in replicas:
        store.trail.clear()
        await _assert_none_behind(store, await write_at(store, writing, store.new_item()))


async def _read_at(store: Store, replica: Replica) -> Call:
    with store.run.spread.among(replica):
        return await store.fetch(store.query(limit=1))


async def _assert_none_behind(store: Store, latest: Call) -> None:
    replicas = store.run.link.replicas
    for replica in [*replicas[1:], replicas[0]]:
        read = await _read_at(store, replica)
        if (now := store.revision_in(read)) < (known := store.revision_in(latest)) and replica is not latest.replica:
            assert latest.replica
            behind = Breach("A replica's revision is behind another's.", f"at least {known}", now)
            raise out_of_step(store, behind, latest.replica)
        latest = read if now > known else latest


@check("state/every-replica", read_back, across_replicas=True, gentle=True, stage=-1, items=2)
async def one_state(store: Store) -> None:
    """A write on any replica shows at once on all, even on one that has just answered the same read."""
    among = store.run.spread.among
    for writing in store.run.link.replicas:
        others = [each for each in store.run.link.replicas if each is not writing]
        store.trail.clear()
        item = await store.next_item()
        for version in (item, store.changed(item)) if store.subject.upserts else (item,):
            for replica in others:
                with among(replica):
                    await store.read(store.ids([version]))
            await write_at(store, writing, version)
            try:
                for replica in others:
                    with among(replica):
                        await store.assert_holds(version)
            except Breach as breach:
                if breach.suspect:
                    raise
                raise out_of_step(store, breach, writing) from None


@check(
    "durability/replica-down",
    lambda subject: durable(subject) and writer(subject),
    builds_on=AFTER_ACK,
    across_replicas=True,
    stage=2,
    items=8,
)
async def replica_down(store: Store) -> None:
    """While a replica is down the others serve, and a resend of what it acknowledged or had in flight happens once."""
    victim, deadline = victim_of(store), time.monotonic() + KILLING_SECONDS
    has_receipts = await works_before_a_kill(store, [store.new_item()]) is not None and bool(store.tool.idempotency)
    for moment in _MOMENTS:
        await _fail_over(store, victim, moment, has_receipts=has_receipts)
        if time.monotonic() > deadline or not has_receipts:
            return


async def _fail_over(store: Store, victim: Replica, moment: float, *, has_receipts: bool) -> None:
    among, survivors = store.run.spread.among, [each for each in store.run.link.replicas if each is not victim]
    items = [await store.next_item() for _ in range(2 if has_receipts else 1)]
    store.trail.clear()
    with among(victim):
        calls = [await store.write(items[0], by=store.tool)]
    if has_receipts:
        request = store.request(items[1], by=store.tool)
        arguments = await store.with_own_ids(store.tool, request(await store.current(request)))
        calls.append(await interrupted(store, victim, arguments, (calls[0].ended - calls[0].started) * moment))
    else:
        await victim.kill()
    calls[-1].note = "kill -9 of this replica, which stays down"
    try:
        if has_receipts:
            with among(*survivors):
                calls[1] = await _finished(store, calls[1], items[1])
        for survivor in survivors:
            with among(survivor):
                await _assert_serves(store, items, calls if has_receipts else [])
    except Breach as breach:
        breach.message += " One replica was down."
        raise
    except Unreachable as error:
        raise Breach("With one replica down, another stopped serving.", "an answer", str(error)) from None
    finally:
        await store.restart(victim)

    store.trail[-1].note = "then the dead replica was started again"
    with among(victim):
        await _assert_serves(store, items, calls if has_receipts else [])


async def _finished(store: Store, cut: Call, item: JsonObject) -> Call:
    """Resend the interrupted write, which may or may not have happened."""
    again, name = await store.resend(cut), store.subject.id_of(item)
    if cut.ok:
        assert_same_result(again, cut)
    if not again.ok:
        lost_a_race = store.tool.revision and store.subject.is_counted and again.has(store.tool.revision.error)
        if lost_a_race and not store.matches((await store.read([name])).get(name), item):
            raise Interference
        raise Breach("The resend of the interrupted request is refused.", "success", again.outcome)
    if store.ledger.collection.marker and store.subject.lister:
        for page in await store.listing():
            store.ids_in(page)
        if (copies := store.ledger.copies_of(name)) > 1:
            raise Breach("The interrupted request happened twice.", "one item", f"{copies} items")
    return again


async def _assert_serves(store: Store, items: list[JsonObject], replayable: list[Call]) -> None:
    """The items are there, the calls replay, and a new write is taken. That one's item joins the others."""
    try:
        await store.assert_holds(*items)
        for call in replayable:
            await assert_replays(store, call)
        await store.write(item := store.new_item())
        items.append(item)
    except Breach as breach:
        # All of this was seen to work while every replica was up.
        breach.owners, breach.cause = (), None
        raise
