"""Kill a server that the suite started: between calls, or during one."""

import asyncio

from troth.conformance.client.replica import Replica
from troth.conformance.driver.assertions import assert_holds
from troth.conformance.driver.store import Request, Store
from troth.conformance.findings import Undecided
from troth.conformance.model.events import Kind
from troth.conformance.operations.calls import Call
from troth.contract.documents.values import JsonObject, same

_STAY_IN_FRONT = "give a command that runs the server itself, in the foreground"


def victim_of(store: Store) -> Replica:
    if not (victim := store.run.router.next_victim()) or not victim.process:
        raise Undecided("the suite did not start the server, so it cannot kill it", remedy="use --launch or --stdio")
    if victim.process.has_parts_out_of_reach():
        raise Undecided("the command runs the server where a kill does not reach it", remedy=_STAY_IN_FRONT)
    return victim


async def kill(victim: Replica) -> None:
    if not await victim.kill():
        raise Undecided("the server outlived the kill of its command", remedy=_STAY_IN_FRONT)


async def interrupted(store: Store, victim: Replica, arguments: JsonObject, after_seconds: float) -> Call:
    """Call the tool under test, and kill the replica that has the call."""
    sending = asyncio.create_task(store.run.call_once(store.tool, store.completed(store.tool, arguments), to=victim))
    try:
        await asyncio.sleep(after_seconds)
        await kill(victim)
    finally:
        cut = store.recording.add(await sending)
    return cut


async def next_write(store: Store, size: int = 1) -> tuple[Request, list[JsonObject]]:
    """A call of the tool under test that changes something, and the items that it changes."""
    if store.subject.upserts:
        items = [store.changed(each) for each in await store.population(size)]
    else:
        items = [await store.next_item() for _ in range(size)]
    return store.request(*([] if store.tool.kind is Kind.CLEAR else items), by=store.tool), items


async def replays_before_a_kill(store: Store, items: list[JsonObject]) -> Call | None:
    """Write the items, and return the call if it replays: what is broken already is no fault of durability."""
    call, replays = await store.write(*items), False
    await assert_holds(store, *items)
    if call.tool.key_error:
        await store.write(store.new_item())
        again = await store.resend(call, lane=1)
        replays = again.ok and same(again.declared, call.declared)
    store.recording.show_only([call])
    return call if replays else None


class Aim:
    """When to kill. A write tears between the kills that leave nothing and those that leave it whole."""

    def __init__(self) -> None:
        self._share, self._step = 0.6, 0.25
        self._quickest = float("inf")

    def seconds(self, like: Call) -> float:
        """A share of the time that such a write takes when nothing delays it."""
        self._quickest = min(self._quickest, like.ended - like.started)
        return self._quickest * self._share

    def correct(self, *, was_late: bool) -> None:
        self._share = max(self._share + (-self._step if was_late else self._step), 0.05)
        self._step = max(self._step * 0.7, 0.1)
