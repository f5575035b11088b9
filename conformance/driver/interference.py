"""Tell a fault from someone else's writes, and from a reply that was lost by chance.

A moved revision may be either. So the case runs again, and after each run the store is watched for two to four
times as long while the suite does nothing. Another writer who hit every one of the short windows could hardly
miss six of the long ones: with writes at random, the chance is under one in 100,000 at any rate of writing.
"""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Container

from troth.conformance.driver.recording import Recording
from troth.conformance.driver.store import Store
from troth.conformance.findings import Finding, Interference, Symptom, Unanswered, Violation

_WINDOWS = 6
_RETRIES = 8
_SILENCES = 3


async def until_settled(
    store: Store, attempt: Callable[[], Awaitable[None]], reported: Container[Symptom | None] = ()
) -> None:
    """Run the attempt until its outcome is the server's doing, and raise that outcome's Finding, if any."""
    quiet = busy = interrupted = silent = 0
    while True:
        await store.run.pace()
        store.recording, started = Recording(), time.monotonic()
        try:
            return await attempt()
        except Unanswered as silence:
            if (silent := silent + 1) < _SILENCES:
                continue
            if "no reply: HTTP" in silence.message:
                raise
            raise Violation(f"A request went unanswered in {_SILENCES} tries.", "a reply", silence.message) from None
        except Interference:
            if (interrupted := interrupted + 1) == _RETRIES:
                raise
            await asyncio.sleep(random.uniform(0, 0.02 * interrupted))
        except Violation as violation:
            if not violation.may_be_interference or violation.symptom in reported:
                raise
            if await _stays_quiet(store, (time.monotonic() - started) * random.uniform(2, 4)):
                quiet += 1
            else:
                busy += 1
            if quiet == _WINDOWS:
                raise
            if busy == _WINDOWS:
                raise Interference from None
            # The next attempt trusts no revision that it has not read.
            for each in store.run.remembered.values():
                each.revision = None


async def _stays_quiet(store: Store, seconds: float) -> bool:
    try:
        watcher = Store(store.run, store.subject, store.variables).reads
        before = await watcher.change_token()
        await asyncio.sleep(seconds)
        quiet = await watcher.change_token() == before
    except Finding:
        return False
    store.run.saw_others |= not quiet
    return quiet
