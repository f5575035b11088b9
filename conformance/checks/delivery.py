"""A wait gives each new item once, in order, and blocks only while there is none."""

import asyncio

from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.log import among, appended
from troth.conformance.checks.registry import check
from troth.conformance.driver.assertions import assert_holds
from troth.conformance.driver.expect import assert_succeeded
from troth.conformance.driver.races import LANES, together
from troth.conformance.driver.store import Store
from troth.conformance.findings import Caution, Interference, Undecided, Violation, judged_elsewhere
from troth.conformance.operations.calls import Call
from troth.contract.documents.values import Json, JsonObject

BACKLOG = "delivery/backlog"
WAKES = "delivery/wakes"

_WAITING_LANE = LANES - 1
_LONG_SECONDS = 4
# Long enough for a wait that was just sent to have found nothing.
_SETTLE_SECONDS = 0.25
_MOST_WAITS = 100
_WRITES_PER_LANE = 15


def waiter(subject: ToolUnderTest) -> bool:
    return subject.tool.effect == "wait"


def wait_of(store: Store, seconds: float) -> tuple[JsonObject, float]:
    """The arguments of a wait that is as near to this long as the schema and the time-out allow, and its length."""
    schema = store.tool.seconds_schema
    longest = min(schema.get("maximum", seconds), store.run.client.deployment.timeout // 2)
    seconds = max(int(min(seconds, longest)), schema.get("minimum", 1))
    return store.tool.with_seconds(store.reads.query(store.tool), seconds), seconds


async def wait(store: Store, seconds: float = 0) -> Call:
    return assert_succeeded(await store.call(store.tool, wait_of(store, seconds)[0], _WAITING_LANE))


async def received(store: Store, last: str) -> list[Json]:
    """The run's items that arrive until this one does, or a wait comes back empty."""
    seen: list[Json] = []
    for _ in range(_MOST_WAITS):
        seen += (arrived := (await wait(store)).outcome.listed)
        if last in arrived or not arrived:
            break
    return [each for each in seen if store.fresh.is_own(each)]


async def caught_up(store: Store) -> None:
    with store.recording.bookkeeping():
        [name] = await appended(store, 1)
        if name not in await received(store, name):
            raise judged_elsewhere("a wait does not give what is there")


@check(BACKLOG, waiter, vouches_for_tool=True, gentle=True, items=6)
async def backlog(store: Store) -> None:
    """What was written before a wait arrives at once, oldest first, and not again in a later wait."""
    everything: list[str] = []
    for count in (3, 1, 2):
        everything += (names := await appended(store, count))

        if (seen := among(everything, await received(store, names[-1]))) != names:
            raise Violation("A waiter did not get the new items, once each and in order.", names, seen)


@check(WAKES, waiter, builds_on=BACKLOG, gentle=True, items=2)
async def wakes(store: Store) -> None:
    """A wait that finds nothing is ended by the next write, and gives its item."""
    await caught_up(store)
    item, seconds = store.new_item(), wait_of(store, _LONG_SECONDS)[1]

    async def write() -> Call:
        await asyncio.sleep(_SETTLE_SECONDS)
        return await store.write(item)

    renewing = store.run.client.deployment.seconds_renewing
    waited, written = await together(store, [wait(store, seconds), write()])
    if store.run.client.deployment.seconds_renewing - renewing > _SETTLE_SECONDS:
        raise Undecided("a call was held up while the token was renewed", remedy="try again")
    if (name := store.items.name_of(item)) not in (arrived := waited.outcome.listed):
        if arrived or written.started > waited.started + seconds / 2:
            raise Undecided("the wait was over before the write, through no fault of the server's", remedy="try again")
        await assert_holds(store, item)
        raise Violation("A wait missed an item that was written during it.", [name], [])
    if seconds >= _LONG_SECONDS and waited.ended - waited.started >= seconds > 2 * (written.ended - waited.started):
        raise Violation("A write did not end the wait.", "an answer soon after it", f"one after all {seconds} s")


@check("delivery/times-out", waiter, builds_on=BACKLOG)
async def times_out(store: Store) -> None:
    """With nothing new, a wait lasts as long as it was asked to, and then succeeds with no items."""
    await caught_up(store)
    call, seconds = await wait(store), wait_of(store, 0)[1]
    if call.outcome.listed:
        raise Interference

    # Clocks and timers differ a little.
    if (took := call.ended - call.started) < seconds * 0.8:
        raise Violation("A wait gave up early.", f"{seconds} s", f"{took:.2f} s")


@check("delivery/racing-writers", lambda s: waiter(s) and s.contract.concurrent, builds_on=WAKES, items=47)
async def racing_writers(store: Store) -> None:
    """While several callers write at once, a waiter gets each item exactly once, in the order that reads show."""
    await caught_up(store)
    items, last = store.new_items(_WAITING_LANE * _WRITES_PER_LANE), store.new_item()

    async def write(lane: int) -> None:
        for item in items[lane::_WAITING_LANE]:
            assert_succeeded(await store.send(store.request(item), lane=lane))

    async def write_all() -> list[Json]:
        await together(store, map(write, range(_WAITING_LANE)))
        await store.write(last)
        return []

    seen, _ = await together(store, [received(store, name := store.items.name_of(last)), write_all()])
    seen += [] if name in seen else await received(store, name)
    stored = list(await store.reads.search(store.names([*items, last])))
    order = store.roles.lister.pager.order if store.roles.lister and store.roles.lister.pager else None
    stored = stored[::-1] if order == "newest" else stored

    if missed := [each for each in stored if each not in seen]:
        raise Violation(
            "A waiter missed items.", f"all {len(stored)}", f"{len(missed)} never came, such as {missed[0]}"
        )
    if len(set(seen)) != len(seen):
        raise Violation("A waiter got an item twice.", "each item once", f"{len(seen) - len(set(seen))} repeats")
    if order in ("newest", "oldest") and among(stored, seen) != stored:
        raise Violation("A waiter and a read disagree on the order.", stored, seen, explained_by=["cursor"])


@check("delivery/cancelled", waiter, builds_on=WAKES, items=2)
async def cancelled(store: Store) -> None:
    """A wait that its caller gave up takes nothing. MCP lets a server finish such a call, so this only warns."""
    await caught_up(store)
    await store.abandon(store.tool, wait_of(store, 2)[0])
    await asyncio.sleep(_SETTLE_SECONDS)
    [name] = await appended(store, 1)
    await asyncio.sleep(2 * _SETTLE_SECONDS)

    if name not in await received(store, name):
        raise Caution("An abandoned wait took an item, which is now lost to its waiter.", [name], [])
