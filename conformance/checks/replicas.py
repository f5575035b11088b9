"""What only several replicas can show. The other checks are spread over them too."""

from dataclasses import replace

from troth.conformance.checks.durability import AFTER_ACK, durable
from troth.conformance.checks.idempotency import assert_replays
from troth.conformance.checks.registry import Phase, check, stores
from troth.conformance.client.replica import Replica
from troth.conformance.client.target import NoAccess, Unreachable
from troth.conformance.driver.assertions import assert_holds, held
from troth.conformance.driver.expect import answered, assert_same_result
from troth.conformance.driver.kills import Aim, interrupted, kill, replays_before_a_kill, victim_of
from troth.conformance.driver.lookup import revision_in
from troth.conformance.driver.store import Store
from troth.conformance.driver.throwaway import require_throwaway
from troth.conformance.findings import (
    Interference,
    Violation,
    judged_elsewhere,
)
from troth.conformance.operations.calls import Call
from troth.contract.documents.values import JsonObject

_FAILOVERS = 4


def out_of_step(store: Store, violation: Violation, ahead: Replica) -> Violation:
    """No other check could tell its own faults from a stale read, so they keep to a replica that is up to date."""
    store.run.router.keep_to(ahead)
    message = f"{violation.message} The later checks use {ahead.target.label} alone."
    return Violation(message, violation.expected, violation.actual)


async def write_at(store: Store, replica: Replica, item: JsonObject) -> Call:
    """A write that is seen to work where it was made, so that only the other replicas are in question."""
    try:
        with store.run.router.among(replica):
            call = await store.write(item)
            await assert_holds(store, item)
    except Violation:
        raise judged_elsewhere("a write does not work on one replica") from None
    return call


@check(
    "revision/every-replica",
    lambda subject: subject.has_collection_revision,
    across_replicas=True,
    gentle=True,
    phase=Phase.UNTOUCHED_STORE,
    items=2,
)
async def one_revision(store: Store) -> None:
    """The replicas share one revision: none gives a lower one than another has given."""
    replicas = store.run.client.replicas
    await _assert_none_behind(store, await _read_at(store, replicas[0]))
    for writing in replicas:
        store.recording.show_only()
        await _assert_none_behind(store, await write_at(store, writing, store.new_item()))


async def _read_at(store: Store, replica: Replica) -> Call:
    with store.run.router.among(replica):
        return await store.reads.fetch(store.roles.revision_source or store.roles.finder, limit=1)


async def _assert_none_behind(store: Store, latest: Call) -> None:
    replicas = store.run.client.replicas
    for replica in [*replicas[1:], replicas[0]]:
        read = await _read_at(store, replica)
        if (now := revision_in(read)) < (known := revision_in(latest)) and replica is not latest.replica:
            assert latest.replica
            behind = Violation("A replica's revision is behind another's.", f"at least {known}", now)
            raise out_of_step(store, behind, latest.replica)
        latest = read if now > known else latest


@check("state/every-replica", stores, across_replicas=True, gentle=True, phase=Phase.REPLICAS_AGREE, items=2)
async def one_state(store: Store) -> None:
    """A write on any replica shows at once on all, even on one that has just answered the same read."""
    among = store.run.router.among
    for writing in store.run.client.replicas:
        others = [each for each in store.run.client.replicas if each is not writing]
        store.recording.show_only()
        item = await store.next_item()
        for version in (item, store.changed(item)) if store.subject.upserts else (item,):
            for replica in others:
                with among(replica):
                    await store.reads.get(store.names([version]))
            await write_at(store, writing, version)
            try:
                for replica in others:
                    with among(replica):
                        await assert_holds(store, version)
            except Violation as violation:
                if violation.may_be_interference:
                    raise
                raise out_of_step(store, violation, writing) from None


@check(
    "durability/replica-down",
    lambda subject: durable(subject) and stores(subject),
    builds_on=AFTER_ACK,
    across_replicas=True,
    phase=Phase.RESTARTS,
    items=8,
)
async def replica_down(store: Store) -> None:
    """While a replica is down the others serve, and a resend of what it acknowledged or had in flight happens once."""
    victim, aim = victim_of(store), Aim()
    has_receipts = await replays_before_a_kill(store, [store.new_item()]) is not None and bool(store.tool.key_error)
    interrupts = has_receipts and store.roles.collection.name in store.run.throwaway
    for _ in range(_FAILOVERS if interrupts else 1):
        await _fail_over(store, victim, aim if interrupts else None, resends=has_receipts)
    if has_receipts:
        require_throwaway(store)


async def _fail_over(store: Store, victim: Replica, aim: Aim | None, *, resends: bool) -> None:
    """With an aim, the replica dies during a write, which is then resent."""
    among, survivors = store.run.router.among, [each for each in store.run.client.replicas if each is not victim]
    items = [await store.next_item() for _ in range(2 if aim else 1)]
    store.recording.show_only()
    with among(victim):
        calls = [await store.write(items[0], by=store.tool)]
    if aim:
        arguments = await store.ready(store.request(items[1], by=store.tool))
        calls.append(await interrupted(store, victim, arguments, aim.seconds(calls[0])))
    else:
        await kill(victim)
    store.recording.notes[calls[-1]] = "kill -9 of this replica, which stays down"
    try:
        if aim:
            with among(*survivors):
                aim.correct(was_late=bool(await held(store, items[1])))
                calls[1] = await _finished(store, calls[1], items[1])
        for survivor in survivors:
            with among(survivor):
                await _assert_serves(store, items, calls if resends else [])
    except Violation as violation:
        raise replace(violation, message=f"{violation.message} One replica was down.") from None
    except NoAccess:
        raise
    except Unreachable as error:
        raise Violation("With one replica down, another stopped serving.", "an answer", str(error)) from None
    finally:
        await store.run.restart(victim)

    store.recording.notes[store.recording.shown[-1]] = "then the dead replica was started again"
    with among(victim):
        await _assert_serves(store, items, calls if resends else [])


async def _finished(store: Store, cut: Call, item: JsonObject) -> Call:
    """Resend the interrupted write, which may or may not have happened."""
    again = answered(await store.resend(cut))
    if cut.ok:
        assert_same_result(again, cut)
    if not again.ok:
        lost_a_race = store.subject.has_collection_revision and again.has(store.tool.revision_error)
        if lost_a_race and not await held(store, item):
            raise Interference
        raise Violation("The resend of the interrupted request is refused.", "success", again.summary)
    if store.roles.collection.has_server_ids and store.roles.lister:
        await store.reads.listing()
        if copies := list(store.owned.originals.values()).count(store.items.name_of(item)):
            raise Violation("The interrupted request happened twice.", "one item", f"{copies + 1} items")
    return again


async def _assert_serves(store: Store, items: list[JsonObject], replayable: list[Call]) -> None:
    """The items are there, the calls replay, and a new write is taken. That one's item joins the others."""
    try:
        await assert_holds(store, *items)
        for call in replayable:
            await assert_replays(store, call)
        await store.write(item := store.new_item())
        items.append(item)
    except Violation as violation:
        # All of this was seen to work while every replica was up.
        raise replace(violation, explained_by=(), symptom=None) from None
