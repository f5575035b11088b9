"""Find out whether several URLs share a store at all. If they do not, nearly every check would fail."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from troth.conformance.client.replica import Replica
from troth.conformance.client.target import Unreachable
from troth.conformance.driver.recording import Recording
from troth.conformance.driver.run import Crashed, Run
from troth.conformance.driver.steps import set_up
from troth.conformance.driver.store import Store
from troth.conformance.engine.plan import Planned
from troth.conformance.findings import Finding, Violation
from troth.contract.documents.values import canonical

# A replica that only lags behind is left to the checks.
_LOOKS, _PAUSE_SECONDS = 10, 0.2

Sees = Callable[[], Awaitable[bool]]


async def require_one_deployment(run: Run, planned: Sequence[Planned]) -> None:
    """Raises Unreachable if what the first replica holds never shows on another. It writes only if the plan does."""
    first, *others = run.client.replicas
    usable = [each for each in planned if not each.obstacle and each.subject.collection]
    writing = [
        each for each in usable if each.writes and each.subject.roles.any_creator and each.subject.roles.any_finder
    ]
    reading = [each for each in usable if each.tool is each.subject.roles.lister and not each.subject.variables]
    # Whatever else goes wrong here is for the checks to report.
    with suppress(Finding, Crashed), run.router.among(first):
        if writing:
            variables = await set_up(run, Recording()) if writing[0].subject.variables else {}
            what, sees = "an item that was written at", await _new_item(Store(run, writing[0].subject, variables))
        elif reading:
            what, sees = "what is stored at", await _first_page(Store(run, reading[0].subject, {}))
        else:
            return
        for other in others:
            if not await _shows_soon(run, other, sees) and await sees():
                where = f"{what} {first.target.label} did not show at {other.target.label}"
                raise Unreachable(f"These URLs are not one deployment: {where} within {_LOOKS * _PAUSE_SECONDS:g} s.")


async def _new_item(store: Store) -> Sees:
    store.remembered.revision = None
    await store.write(item := store.new_item())

    async def sees() -> bool:
        return bool(await store.reads.get(store.names([item])))

    return sees


async def _first_page(store: Store) -> Sees:
    async def ids() -> set[str]:
        return set(map(canonical, (await store.reads.fetch(store.tool)).outcome.listed))

    held = await ids()

    async def sees() -> bool:
        shown = await ids()
        return shown == held or not shown.isdisjoint(held)

    return sees


async def _shows_soon(run: Run, replica: Replica, sees: Sees) -> bool:
    for _ in range(_LOOKS):
        # A read in a parent that this replica has never heard of is refused.
        with suppress(Violation), run.router.among(replica):
            if await sees():
                return True
        await asyncio.sleep(_PAUSE_SECONDS)
    return False
