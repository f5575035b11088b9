"""What must be so once a server is back, after a write that was cut short."""

import asyncio
import time
from collections.abc import AsyncIterator

from troth.conformance.client.replica import Replica
from troth.conformance.client.target import NoAccess, Unreachable
from troth.conformance.driver.changes import Change, Items, contradiction, creation
from troth.conformance.driver.run import Crashed
from troth.conformance.driver.store import Store
from troth.conformance.findings import Caution, Sign, Symptom, Violation, judged_elsewhere
from troth.conformance.operations.calls import Call
from troth.contract.documents.values import Json


def _torn(event: str, what: str, message: str, expected: Json, actual: Json) -> Violation:
    return Violation(
        f"After {event}, {message}.", expected, actual, symptom=Symptom(Sign.TORN_WRITE, f"{event} {what}")
    )


async def _tries(store: Store) -> AsyncIterator[None]:
    """For one time-out, since a lock that was left behind may expire by itself. A repeat need not wait again."""
    deadline, pause = time.monotonic() + (0 if store.run.is_repeating else store.run.client.deployment.timeout), 0.25
    yield
    while (left := deadline - time.monotonic()) > 0:
        await asyncio.sleep(min(pause := pause * 2, left))
        yield


def require_that_it_came_back(store: Store, event: str) -> None:
    """To find out again that it does not would cost a time-out each time."""
    if event in store.run.fatal_events:
        raise judged_elsewhere(f"the server does not start again after {event}")


async def restart_after(store: Store, replica: Replica, event: str) -> None:
    """`event` is what ended it, in words."""
    async for _ in _tries(store):
        try:
            return await store.run.restart(replica)
        except NoAccess:
            raise
        except Unreachable as error:
            reason = str(error)
    store.run.fatal_events.add(event)
    raise _torn(event, "start", "the server does not start again", "a running server", reason)


async def assert_recovered(
    store: Store, change: Change, call: Call | None, earlier: Items, event: str
) -> Caution | None:
    """The earlier items are there, the write is whole or absent, and a new one works.

    Part of a new item that nobody was promised takes nothing away, so that is only returned, as a warning.
    """
    left = await _what_is_left(store, change, call, earlier, event)
    await _assert_takes_a_write(store, later := creation(store, store.new_item()), event)
    settled = {**earlier, **({} if isinstance(left, Caution) else left), **later.after}
    await assert_kept(store, settled, event)
    return left if isinstance(left, Caution) else None


async def assert_kept(store: Store, items: Items, event: str) -> None:
    try:
        found = contradiction(store, items, await store.reads.get(items))
    except NoAccess:
        raise
    except (Violation, Crashed, Unreachable) as error:
        actual = error.actual if isinstance(error, Violation) else str(error)
        raise _torn(event, "loss", "the store can no longer be read", "success", actual) from None
    if found:
        name, (where, expected, actual) = found
        raise _torn(event, "loss", f"{name} is not as an earlier, acknowledged write left it{where}", expected, actual)


async def _what_is_left(store: Store, change: Change, call: Call | None, earlier: Items, event: str) -> Items | Caution:
    await assert_kept(store, earlier, event)
    try:
        views = await store.reads.get(change.after)
    except Violation as violation:
        raise _torn(
            event, "loss", "the item that was being written cannot be read", "success", violation.actual
        ) from None
    if not (unlike_after := contradiction(store, change.after, views)):
        return change.after
    name, (where, expected, actual) = unlike_after
    if call and call.ok:
        raise _torn(
            event, "acknowledged", f"the write to {name} was acknowledged, but is not stored{where}", expected, actual
        )
    if not contradiction(store, change.before, views):
        return change.before
    if not any(change.before.values()) and not (store.tool.rules and store.tool.rules.atomic):
        return Caution(f"After {event}, part of the new item {name} is stored{where}.", expected, actual)
    raise _torn(event, "loss", f"{name} is neither as it was nor as it was to become{where}", expected, actual)


async def _assert_takes_a_write(store: Store, change: Change, event: str) -> None:
    async for _ in _tries(store):
        try:
            if (call := await store.send(change.request)).ok:
                return
            reason = call.summary
        except NoAccess:
            raise
        except (Crashed, Unreachable) as error:
            reason = str(error)
            break
    raise _torn(event, "blocked", "the server takes no more writes", "success", reason)
