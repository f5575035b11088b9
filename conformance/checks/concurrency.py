"""Overlapping calls behave as if they ran one at a time."""

import itertools

from troth.conformance.calls import Call
from troth.conformance.cases.case import Case
from troth.conformance.cases.changes import Update
from troth.conformance.cases.subject import Subject
from troth.conformance.checks.immutability import plain_refusals, stored_pair
from troth.conformance.expect import assert_succeeded
from troth.conformance.findings import Interference
from troth.conformance.history import assert_linearizable
from troth.conformance.model import is_modelled
from troth.conformance.races import LANES, race_breach, raced, together
from troth.conformance.registry import check, creator, writer
from troth.conformance.store import Store
from troth.contract.documents.values import JsonObject, canonical

ONE_WINNER = "concurrency/one-winner"

_ROUNDS = 8
_CREATES = 20
# A commit is one instant, and readers that fall into step with the writer can miss several in a row.
_COMMITTED_BATCHES = 16
_REFUSED_BATCHES = 4


def concurrent(subject: Subject) -> object:
    return subject.contract.concurrent and writer(subject)


def rounds(subject: Subject) -> list[Case[int]]:
    """Items per write. A larger batch holds a window open for longer."""
    return [Case(f"round {n + 1}", min(subject.batch_size, 10 if n % 4 == 3 else 1)) for n in range(_ROUNDS)]


def lost_race(store: Store, call: Call) -> bool:
    return store.tool.revision is not None and call.has(store.tool.revision.error)


async def current_revision(store: Store) -> int:
    return await store.revision() if store.subject.reads.revision else 0


async def require_a_winner(store: Store, revision: object, calls: list[Call]) -> None:
    if all(lost_race(store, call) for call in calls):
        if store.subject.reads.revision and await store.revision() != revision:
            raise Interference
        raise race_breach("Every writer at the current revision was refused.", "one success", "none")


def contests(subject: Subject) -> list[Case[tuple[int, str]]]:
    ways = itertools.cycle(["updates", "creates", "updates under one key" if subject.tool.idempotency else "updates"])
    return [Case(f"{each.label}: {way}", (each.value, way)) for each, way in zip(rounds(subject), ways, strict=False)]


@check(ONE_WINNER, lambda subject: concurrent(subject) and subject.is_counted, cases=contests, items=2)
@raced
async def one_winner(store: Store, contest: tuple[int, str]) -> None:
    """Of several writers at one revision, exactly one wins. The others get a conflict, and leave no trace."""
    size, way = contest
    items = store.new_items(LANES * size) if way == "creates" else await store.population(LANES * size)
    batches = [[store.changed(each) for each in items[lane::LANES]] for lane in range(LANES)]
    revision, key = await store.revision(), store.run.fresh() if way.endswith("key") else None
    requests = [store.request(*batch, key=key)(revision) for batch in batches]
    calls = await together(store, (store.call(store.tool, each, lane=lane) for lane, each in enumerate(requests)))

    await require_a_winner(store, revision, calls)
    reused = store.tool.idempotency.error if key and store.tool.idempotency else None
    if sum(call.ok for call in calls) != 1 or not all(
        c.ok or lost_race(store, c) or (reused and c.has(reused)) for c in calls
    ):
        raise race_breach("The race had no single winner.", "one success, and conflicts", [c.outcome for c in calls])
    found = await store.read(store.ids(items))
    for batch, call in zip(batches, calls, strict=True):
        if any(store.matches(found.get(store.subject.id_of(item)), item) != call.ok for item in batch):
            actual = "the winner's item is not stored" if call.ok else "a loser's item is stored"
            raise race_breach("The store disagrees with the outcome of the race.", "the winner's items only", actual)


@check("concurrency/simultaneous-resends", lambda s: concurrent(s) and s.tool.idempotency, cases=rounds, items=0)
@raced
async def simultaneous_resends(store: Store, size: int) -> None:
    """The same request, sent several times at once, happens once, and every copy gets the one result."""
    if store.subject.upserts:
        items = [store.changed(each) for each in await store.population(size)]
    else:
        items = [await store.next_item()]
    request, store.ledger.revision = store.request(*items), None
    arguments = request(revision := await store.current(request))
    calls = await together(store, (store.call(store.tool, arguments, lane=lane) for lane in range(LANES)))

    await require_a_winner(store, revision, calls)
    if not all(call.ok for call in calls):
        raise race_breach("A copy of the request was refused.", "success for all", [call.outcome for call in calls])
    if len({canonical(call.declared) for call in calls}) > 1:
        raise race_breach("The copies got different results.", "one result", [call.declared for call in calls])


@check("concurrency/no-lost-write", lambda s: concurrent(s) and creator(s) and not s.tool.revision, items=_CREATES)
@raced
async def no_lost_write(store: Store) -> None:
    """Of many overlapping creates, every one that is acknowledged is stored."""
    items = store.new_items(_CREATES)
    calls = await together(store, (store.send(store.request(each), lane=n % LANES) for n, each in enumerate(items)))

    found = await store.read(store.ids(items))
    acknowledged = [item for item, call in zip(items, calls, strict=True) if call.ok]
    stored = sum(store.matches(found.get(store.subject.id_of(item)), item) for item in acknowledged)
    if stored < len(acknowledged):
        raise race_breach("Acknowledged writes were lost.", f"{len(acknowledged)} items stored", f"{stored} stored")
    if len(acknowledged) < len(items):
        raise race_breach("A valid create was refused.", "success", next(c.outcome for c in calls if not c.ok))


def contested(subject: Subject) -> object:
    """Tools at which only one of several calls about one item can succeed."""
    writes, guarded = subject.tool.writes, subject.tool.revision and not subject.is_counted
    return concurrent(subject) and writes and ((writes.updates and guarded) or writes.if_exists)


@check("concurrency/one-winner-per-item", contested, cases=lambda subject: rounds(subject)[:4])
@raced
async def one_winner_per_item(store: Store, _size: int) -> None:
    """Of several writers who saw the same state of one item, exactly one wins, and its version is the one stored."""
    item = await store.next_item()
    versions = [store.changed(item) for _ in range(LANES)]
    requests = [store.request(each, by=store.tool) for each in versions]
    store.ledger.revision = None
    revision = await store.current(requests[0])
    calls = await together(store, (store.call(store.tool, e(revision), lane=n) for n, e in enumerate(requests)))

    await require_a_winner(store, revision, calls)
    if len(winners := [each for each, call in zip(versions, calls, strict=True) if call.ok]) != 1:
        raise race_breach("The race had no single winner.", "one success, and refusals", [c.outcome for c in calls])
    await store.assert_holds(*winners, owners=["state", "revision"])


async def rewritten(store: Store, count: int) -> tuple[int, list[JsonObject]]:
    """A known starting point for a history."""
    items = [store.changed(each) for each in await store.population(count)]
    for start in range(0, count, store.subject.batch_size):
        await store.write(*items[start : start + store.subject.batch_size])
    revision = await current_revision(store)
    store.trail.clear()
    return revision, items


async def look(store: Store, items: list[JsonObject] | None, lane: int) -> Call:
    query = store.query(store.ids(items)) if items else store.query(limit=2)
    call = await store.call(store.subject.reader, query, lane=lane)
    return assert_succeeded(store.contract, call)


def atomic_batches(subject: Subject) -> object:
    return concurrent(subject) and subject.writes.atomic and subject.batch_size > 1 and is_modelled(subject)


def endings(subject: Subject) -> list[Case[Update | None]]:
    late = (Case("batches that are refused at their last item", case.value) for case in plain_refusals(subject)[:1])
    return [Case("batches that succeed", None), *late]


@check("concurrency/no-half-batch", atomic_batches, cases=endings, items=0.5)
@raced
async def no_half_batch(store: Store, refused: Update | None) -> None:
    """A reader sees all of a batch or none of it, with the revision that belongs to what it sees."""
    pair = await stored_pair(store, refused) if refused else ()
    fixed, bad = list(pair[:1]), pair[1:]
    revision, items = await rewritten(store, store.subject.batch_size - len(bad))
    ends, writing = [items[0], items[-1]], True

    async def write() -> None:
        nonlocal writing
        try:
            for _ in range(_REFUSED_BATCHES if refused else _COMMITTED_BATCHES):
                await store.send(store.request(*map(store.changed, items), *bad))
        finally:
            writing = False

    async def read(lane: int) -> None:
        for _ in range(100):
            if not writing:
                return
            await look(store, ends if lane < 3 else None, lane)

    await together(store, [write(), read(1), read(2), read(3)])
    await look(store, ends, 0)
    assert_linearizable(store, revision, items + fixed)


@check("concurrency/linearizable", lambda subject: concurrent(subject) and is_modelled(subject), items=4)
async def linearizable(store: Store) -> None:
    """Clients that read, write and resend at once get results that one order explains, and no write is lost."""
    revision, shared = await rewritten(store, 2)
    own = store.new_items(LANES)
    plans = [[store.run.random.random() for _ in range(_ROUNDS)] for _ in range(LANES)]

    async def client(lane: int) -> None:
        sent: Call | None = None
        for chance in plans[lane]:
            seen = await look(store, shared, lane)
            if sent and store.tool.idempotency and chance < 0.25:
                await store.resend(sent, lane=lane)
                continue
            batch = [own[lane], *shared][: store.subject.batch_size if chance > 0.5 else 1]
            request = store.request(*map(store.changed, batch))
            current = store.revision_in(seen) if store.subject.reads.revision else 0
            sent = await store.call(store.tool, request(current), lane=lane)

    await together(store, map(client, range(LANES)))
    await store.read(store.ids([*shared, *own]))
    assert_linearizable(store, revision, shared)
