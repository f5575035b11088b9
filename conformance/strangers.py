"""Find out whether several URLs share a store at all. If they do not, nearly every check would fail."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from troth.conformance.client.replica import Replica
from troth.conformance.client.target import Unreachable
from troth.conformance.findings import Breach, Crashed, Finding
from troth.conformance.plan import Planned
from troth.conformance.run import Run
from troth.conformance.steps import set_up
from troth.conformance.store import Store
from troth.contract.documents.values import canonical

# A replica that only lags behind is left to the checks.
_PATIENCE_SECONDS = 2
_PAUSE_SECONDS = 0.2

Sees = Callable[[], Awaitable[bool]]


async def require_one_deployment(run: Run, planned: Sequence[Planned]) -> None:
    """Raises Unreachable if what the first replica holds never shows on another. It writes only if the plan does."""
    first, *others = run.link.replicas
    usable = [each for each in planned if not each.reason_to_skip]
    writing = [each for each in usable if each.writes and each.subject.writer_or_none and each.subject.can_read_back]
    reading = [each for each in usable if each.subject.lister and not each.writes and not each.subject.variables]
    # Whatever else goes wrong here is for the checks to report.
    with suppress(Finding, Crashed), run.spread.among(first):
        if writing:
            what, sees = "an item that was written at", await _new_item(Store(run, writing[0].subject))
        elif reading:
            what, sees = "what is stored at", await _first_page(Store(run, reading[0].subject))
        else:
            return
        for other in others:
            if not await _shows_soon(run, other, sees) and await sees():
                where = f"{what} {first.target.label} did not show at {other.target.label}"
                raise Unreachable(f"These URLs are not one deployment: {where} within {_PATIENCE_SECONDS} s.")


async def _new_item(store: Store) -> Sees:
    store.ledger.revision = None
    store.variables = await set_up(store.run, []) if store.subject.variables else {}
    await store.write(item := store.new_item())

    async def sees() -> bool:
        return bool(await store.read(store.ids([item])))

    return sees


async def _first_page(store: Store) -> Sees:
    async def ids() -> set[str]:
        page = await store.fetch(store.query(tool=store.subject.lister), store.subject.lister)
        return set(map(canonical, store.ids_in(page)))

    held = await ids()

    async def sees() -> bool:
        shown = await ids()
        return shown == held or not shown.isdisjoint(held)

    return sees


async def _shows_soon(run: Run, replica: Replica, sees: Sees) -> bool:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        # A read in a parent that this replica has never heard of is refused.
        with suppress(Breach), run.spread.among(replica):
            if await sees():
                return True
        await asyncio.sleep(_PAUSE_SECONDS)
    return False
