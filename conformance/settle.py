"""Tell a fault from someone else's writes.

A moved revision may be either. So the case runs again, and after each run the store is watched for two to four
times as long while the suite does nothing. Another writer who hit every one of the short windows could hardly
miss six of the long ones: with writes at random, the chance is under one in 100,000 at any rate of writing.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable

from troth.conformance.findings import Breach, Finding, Interference
from troth.conformance.store import Store

_WINDOWS = 6
_RETRIES = 8


async def settled(store: Store, attempt: Callable[[], Awaitable[None]]) -> None:
    """Run the attempt until its outcome is the server's doing, and raise that outcome's Finding, if any."""
    quiet = busy = interrupted = 0
    while True:
        await store.run.pace()
        store.trail = []
        started = time.monotonic()
        try:
            return await attempt()
        except Interference:
            if (interrupted := interrupted + 1) == _RETRIES:
                raise
            await asyncio.sleep(store.run.random.uniform(0, 0.02 * interrupted))
        except Breach as breach:
            if not breach.suspect or breach.cause in store.run.causes:
                raise
            store.is_retry = True
            if await _stays_quiet(store, (time.monotonic() - started) * store.run.random.uniform(2, 4)):
                quiet += 1
            else:
                busy += 1
            if quiet == _WINDOWS:
                raise
            if busy == _WINDOWS:
                raise Interference from None


async def _stays_quiet(store: Store, seconds: float) -> bool:
    watcher = Store(store.run, store.subject)
    try:
        before = await watcher.pulse()
        await asyncio.sleep(seconds)
        quiet = await watcher.pulse() == before
    except Finding:
        return False
    store.run.saw_others |= not quiet
    return quiet
