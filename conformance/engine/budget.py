"""The time that a run may take, and the order of checks that makes the most of it."""

import asyncio
import math
import time
from dataclasses import dataclass, replace

from troth.conformance.checks.registry import Phase
from troth.conformance.engine.plan import Plan, Planned
from troth.conformance.findings import Undecided

OUT_OF_TIME = Undecided("the time was up", remedy="raise --budget, or choose checks with --only")

_SHARE_OF_ONE_CHECK = 0.05
_WITH_RESTARTS = (Phase.ORDERLY_RESTART, Phase.PROCESSES, Phase.RESTARTS)
_LAST_OF_PHASE = ("state/unusual-text", "state/significant-text", "durability/failed-write")
"""A plain text is commoner than a strange one, and a closed window than a full disk."""
_LONG = ("state/significant-text", "concurrency/no-lost-change", "concurrency/linearizable")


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

    def limit(self, planned: Planned) -> asyncio.Timeout:
        is_free = self.ends == math.inf or planned.check.phase is Phase.REVIEW
        return asyncio.timeout(None if is_free else self.ends - time.monotonic())


UNLIMITED = Budget(math.inf, math.inf)


def most_harmful_first(plan: Plan) -> Plan:
    """Each kind of loss is tried once before any is tried with a further tool. Foundations still come first."""
    writers = [each for each in plan.adapter.tools.values() if each.kind]
    principal = {(each.collection, each.kind): each for each in reversed(writers)}.values()
    creators = list({each.collection: each for each in reversed(writers) if each.creates}.values())
    busiest = max(
        reversed(creators), key=lambda one: sum(e.collection is one.collection for e in writers), default=None
    )

    def turn(planned: Planned) -> int:
        tool, check = planned.tool, planned.check
        is_principal, is_slow = tool in principal or not tool.kind, check.phase in _WITH_RESTARTS or check.id in _LONG
        if check.phase is Phase.REVIEW:
            return 7
        if check.phase is Phase.LOOKING_BACK:
            return 6
        if tool is busiest:
            return 1 if check.phase in _WITH_RESTARTS or check.phase is Phase.RACES else 0
        if not is_slow:
            return 3 if not is_principal else 1 if check.phase is Phase.RACES else 0
        if tool in creators and check.phase is Phase.PROCESSES and "comes-and-goes" not in check.id:
            return 2
        return 3 if check.id in _LONG else 4 if tool in creators else 5 if is_principal else 6

    return replace(
        plan, checks=sorted(plan.checks, key=lambda e: (turn(e), e.check.phase, e.check.id in _LAST_OF_PHASE))
    )
