"""The time that a run may take."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from troth.conformance.checks.registry import Phase
from troth.conformance.engine.plan import Planned
from troth.conformance.findings import Undecided

OUT_OF_TIME = Undecided("the time was up", remedy="raise --budget, or choose checks with --only")

_SHARE_OF_ONE_CHECK = 0.05


class BudgetSpent(Exception):
    pass


@dataclass(frozen=True)
class Budget:
    seconds: float
    ends: float
    """By `time.monotonic`."""

    @property
    def is_spent(self) -> bool:
        return time.monotonic() >= self.ends

    def end_of_share(self) -> float:
        """When a check that starts now begins no further case, so that one with hundreds leaves time for the rest."""
        return time.monotonic() + self.seconds * _SHARE_OF_ONE_CHECK

    @asynccontextmanager
    async def limit(self, planned: Planned) -> AsyncIterator[None]:
        """Raises BudgetSpent at the end of the time. Any other timeout is passed on as it is."""
        is_free = self.ends == math.inf or planned.check.phase is Phase.REVIEW
        timeout = asyncio.timeout(None if is_free else self.ends - time.monotonic())
        try:
            async with timeout:
                yield
        except TimeoutError:
            if timeout.expired():
                raise BudgetSpent from None
            raise


UNLIMITED = Budget(math.inf, math.inf)
