"""Overlapping calls behave as if they ran one at a time."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from troth.conformance.cases.case import Case
from troth.conformance.cases.changes import Update, plain_refusals
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.immutability import stored_pair
from troth.conformance.checks.lifecycle import PATCH, patches
from troth.conformance.checks.registry import check, leads_workload, stores, takes_patches
from troth.conformance.driver.changes import least_patch
from troth.conformance.driver.contests import STALLED_WRITES, for_one_version, hold, on_separate_items
from troth.conformance.driver.expect import answered, assert_succeeded
from troth.conformance.driver.linearizability import (
    Checkpoint,
    assert_linearizable,
    assert_linearizable_but_for_misses,
    checkpoint,
    look,
)
from troth.conformance.driver.races import (
    LANES,
    SEQUENTIAL,
    all_refused,
    raced,
    refused_alone,
    together,
    waits_for_files,
)
from troth.conformance.driver.store import Store
from troth.conformance.driver.workload import GET, PLAINEST, Move, Workload, actions, shapes
from troth.conformance.findings import Interference, Sign, Violation
from troth.conformance.model.history import broken_items
from troth.conformance.operations.calls import Call
from troth.contract.documents.values import Json, JsonObject, canonical

_ROUNDS = 8
_RANDOM_ROUNDS = 12
_CREATES = 20
# A commit is one instant, and readers that fall into step with the writer can miss several in a row.
_COMMITTED_BATCHES = 16
_REFUSED_BATCHES = 4


def concurrent(subject: ToolUnderTest) -> bool:
    return subject.contract.concurrent and stores(subject)


def assert_explained(store: Store, start: Checkpoint) -> None:
    overlapping = "No order of these overlapping calls explains their results."
    message = "A call has an impossible outcome." if store.takes_turns else overlapping
    assert_linearizable_but_for_misses(store, start, message)


def rounds(subject: ToolUnderTest) -> list[Case[int]]:
    """Items per write. A larger batch holds a window open for longer."""
    return [Case(f"round {n + 1}", min(subject.batch_size, 10 if n % 4 == 3 else 1)) for n in range(_ROUNDS)]


async def race(store: Store, arguments: list[JsonObject], revision: Json) -> list[Call]:
    """Send them all at once. They expect the current revision, so at least one has to get through."""
    calls = await together(store, (store.call(store.tool, each, lane) for lane, each in enumerate(arguments)))
    if all(call.has(store.tool.revision_error) for call in calls):
        if store.roles.revision_source and await store.reads.revision() != revision:
            raise Interference
        message = "Every writer at the current revision was refused."
        raise Violation(message, "one success", "none", explained_by=["revision"])
    return calls


async def assert_one_winner(store: Store, start: Checkpoint, calls: list[Call], items: list[JsonObject]) -> None:
    winners, unknown = (sum(call.status == status for call in calls) for status in ("ok", "unknown"))
    if winners > 1 or winners + unknown == 0:
        blamed, outcomes = ["revision" if store.tool.revision_error else "state"], [call.summary for call in calls]
        raise Violation("The race had no single winner.", "one success, and refusals", outcomes, explained_by=blamed)
    await look(store, store.names(items))
    assert_explained(store, start)


def _revision_just_read(store: Store) -> Json:
    """The one that the latest call gave, if it was a read and the run knows the same."""
    seen = [each.outcome.revision for each in store.recording.calls[-1:] if each.tool is store.roles.revision_source]
    return store.remembered.revision if seen == [store.remembered.revision] else None


def contests(subject: ToolUnderTest) -> list[Case[tuple[int, str]]]:
    ways = itertools.cycle(["updates", "creates", "updates under one key" if subject.tool.key_error else "updates"])
    return [Case(f"{each.label}: {way}", (each.value, way)) for each, way in zip(rounds(subject), ways, strict=False)]


@check("concurrency/one-winner", lambda s: concurrent(s) and s.has_collection_revision, cases=contests, items=2)
@raced
async def one_winner(store: Store, contest: tuple[int, str]) -> None:
    """Of several writers at one revision, exactly one wins. The others get a conflict, and leave no trace."""
    size, way = contest
    items = store.new_items(LANES * size) if way == "creates" else await store.population(LANES * size)
    start, key = await checkpoint(store, store.names(items)), store.fresh.name() if way.endswith("key") else None
    requests = [store.request(*map(store.changed, items[lane::LANES]), key=key) for lane in range(LANES)]
    revision = _revision_just_read(store) or await store.reads.revision()
    calls = await race(store, [each.at(revision) for each in requests], revision)

    await assert_one_winner(store, start, calls, items)


@check("concurrency/simultaneous-resends", lambda s: concurrent(s) and bool(s.tool.key_error), cases=rounds, items=0)
@raced
async def simultaneous_resends(store: Store, size: int) -> None:
    """The same request, sent several times at once, happens once, and every copy gets the one result."""
    if store.subject.upserts:
        items = [store.changed(each) for each in await store.population(size)]
    else:
        items = [await store.next_item()]
    if store.run.saw_others:
        store.remembered.revision = None
    arguments = await store.ready(store.request(*items))
    calls = list(map(answered, await race(store, [arguments] * LANES, store.tool.revision_in(arguments))))

    if not any(call.ok for call in calls):
        assert_succeeded(calls[0])
    if not all(call.ok for call in calls):
        outcomes = [call.summary for call in calls]
        raise Violation("A copy of the request was refused.", "success for all", outcomes, explained_by=["idempotency"])
    if len({canonical(call.declared) for call in calls}) > 1:
        results = [call.declared for call in calls]
        raise Violation("The copies got different results.", "one result", results, explained_by=["idempotency"])


def creates_unguarded(subject: ToolUnderTest) -> bool:
    return concurrent(subject) and subject.tool.creates and not subject.tool.revision_error


@check("concurrency/no-lost-write", creates_unguarded, items=_CREATES)
@raced
async def no_lost_write(store: Store) -> None:
    """Of many overlapping creates, every one that is acknowledged is stored."""
    items, start = store.new_items(store.run.racers(_CREATES)), await checkpoint(store, [])
    calls = await together(store, (store.send(store.request(each), n % LANES) for n, each in enumerate(items)))
    await look(store, store.names(items))

    acknowledged = {name for call in calls if call.ok for name in call.write.names}
    broken = dict(broken_items(store.roles.model, start.events(store), start.state))
    if lost := acknowledged & broken.keys():
        expected, actual = f"{len(acknowledged)} items stored", f"{len(acknowledged - lost)} stored"
        raise Violation("Acknowledged writes were lost.", expected, actual)
    for call in (each for each in calls if each.is_refused):
        if (alone := await store.resend(call)).is_refused and not alone.has(call.write.rules.if_exists):
            raise refused_alone(alone.summary)
        assert_succeeded(call)
    assert_explained(store, start)
    await hold(store, await on_separate_items(store, is_new=True, count=STALLED_WRITES), stalled=True)


def contested(subject: ToolUnderTest) -> bool:
    """Tools at which only one of several calls about one item can succeed."""
    tool = subject.tool
    is_guarded = tool.updates and tool.revision_error and not subject.has_collection_revision
    return concurrent(subject) and bool(is_guarded or (tool.rules and tool.rules.if_exists))


@check("concurrency/one-winner-per-item", contested, cases=lambda subject: rounds(subject)[:4])
@raced
async def one_winner_per_item(store: Store, _size: int) -> None:
    """Of several writers who saw the same state of one item, exactly one wins, and its version is the one stored."""
    item = store.new_item()
    if store.tool.updates:
        await store.write(item)
    start = await checkpoint(store, store.names([item]))
    requests = [store.request(store.competing_version(item), by=store.tool) for _ in range(LANES)]
    revision = store.tool.revision_in(await store.ready(requests[0]))
    calls = await race(store, [each.at(revision) for each in requests], revision)

    await assert_one_winner(store, start, calls, [item])
    if not store.tool.revision_error:
        contest, query = await for_one_version(store, LANES), store.reads.query(store.roles.finder, store.names([item]))
        await hold(store, contest, stalled=True, behind=[store.call(store.roles.finder, query)])


def patches_unguarded(subject: ToolUnderTest) -> bool:
    return concurrent(subject) and takes_patches(subject) and not subject.tool.revision_error


def separate_fields(subject: ToolUnderTest) -> list[Case[list[Update]]]:
    changes = list({case.label: case.value for case in patches(subject)}.values())[:LANES]
    return [Case(each.label, changes) for each in rounds(subject)[:4] if len(changes) > 1]


@check("concurrency/overlapping-patches", patches_unguarded, cases=separate_fields, builds_on=PATCH)
@raced
async def overlapping_patches(store: Store, changes: list[Update]) -> None:
    """Overlapping patches to different fields of one item all take effect."""
    await _race_patches(store, changes, stalled=False)
    # Asked outside the history that is judged, since finding out takes a write.
    if await waits_for_files(store):
        await _race_patches(store, changes, stalled=True)


async def _race_patches(store: Store, changes: list[Update], *, stalled: bool) -> None:
    await store.write(item := store.items.named(changes[0].before, store.fresh.name()))
    [name] = store.names([item])
    start = await checkpoint(store, [name])
    given = [least_patch(store, item, store.items.named(each.after, name)) for each in changes]
    sending = (store.send(store.request(each, by=store.tool), lane) for lane, each in enumerate(given))
    await together(store, sending, stalled=stalled)
    await look(store, [name])

    assert_explained(store, start)


def atomic_batches(subject: ToolUnderTest) -> bool:
    is_atomic = subject.tool.rules is not None and subject.tool.rules.atomic
    return concurrent(subject) and is_atomic and subject.batch_size > 1 and subject.upserts


def endings(subject: ToolUnderTest) -> list[Case[Update | None]]:
    late = (Case("batches that are refused at their last item", case.value) for case in plain_refusals(subject)[:1])
    return [Case("batches that succeed", None), *late]


@check("concurrency/no-half-batch", atomic_batches, cases=endings, items=0.5)
@raced
async def no_half_batch(store: Store, refused: Update | None) -> None:
    """A reader sees all of a batch or none of it, with the revision that belongs to what it sees."""
    pair = await stored_pair(store, refused) if refused else ()
    items = await store.population(store.subject.batch_size - len(pair[1:]))
    if refused:
        # No batch below stores them, and a race may have lost them. Its control has to start from the same state.
        await store.write(*items)
    start = await checkpoint(store, store.names([*items, *pair[:1]]))
    finder, ends, writing = store.roles.finder, store.names([items[0], items[-1]]), True

    async def write() -> None:
        nonlocal writing
        try:
            for _ in range(_REFUSED_BATCHES if refused else _COMMITTED_BATCHES):
                await store.send(store.request(*map(store.changed, items), *pair[1:]))
        finally:
            writing = False

    async def read(lane: int) -> None:
        lister = store.roles.lister if lane == LANES - 1 else None
        query = store.reads.query(lister, limit=2) if lister else store.reads.query(finder, ends)
        for _ in range(100):
            if writing:
                assert_succeeded(await store.call(lister or finder, query, lane))

    await together(store, [write(), *map(read, range(1, LANES))])
    await look(store, ends)
    assert_linearizable(store, start, "A reader saw part of a batch, or its items apart from its revision.")


def _random_round(store: Store) -> Iterator[Move]:
    """A move for each lane. Two are plain writes, since only calls that could both succeed can lose one another."""
    choose, possible = store.run.random, actions(store.subject)
    writes = [each for each in possible if each in store.run.adapter.tools]
    shape_count = len(shapes(store.subject)[0])
    for lane in range(LANES):
        slots = choose.sample(range(3), choose.randint(1, 2))
        if lane < 2:
            yield Move(choose.choice(writes), tuple((slot, PLAINEST) for slot in slots))
        else:
            yield Move(choose.choice([*possible, GET]), tuple((slot, choose.randrange(shape_count)) for slot in slots))


@raced
async def _random_rounds(store: Store) -> None:
    workload, start = Workload(store), await checkpoint(store, [])
    creating, *_ = actions(store.subject)
    for slot in (0, 1):
        await workload.play(Move(creating, ((slot, PLAINEST),)))
    for _ in range(_RANDOM_ROUNDS):
        moves = list(_random_round(store))
        await together(store, (workload.play(move, lane) for lane, move in enumerate(moves)))
        # A write that was lost would soon be covered by the next.
        await workload.look_at_everything()
    assert_explained(store, start)
    if not any(call.ok and call.tool.kind for call in store.recording.calls):
        raise all_refused()


def shared_collection(subject: ToolUnderTest) -> bool:
    return subject.contract.concurrent and leads_workload(subject)


@check("concurrency/linearizable", shared_collection, whole_collection=True, finds_only=Sign.RACE, items=4)
async def linearizable(store: Store) -> None:
    """Clients that read, write and resend at once get results that one order explains, and no write is lost."""
    try:
        await _random_rounds(store)
    except Violation as violation:
        # Taking turns, the same moves meet other states. So a fault that needs no overlap may have escaped there.
        is_race = violation.symptom is not None and violation.symptom.sign is Sign.RACE
        raise replace(violation, explained_by=(*SEQUENTIAL, "input")) if is_race else violation from None
