"""The calls that are timed, and the rounds in which servers take turns at them."""

import random
import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from benchmarks.payloads import BLOCK, publication
from benchmarks.servers import LEGACY, Server, cpu_seconds
from tests.support.activities import PUBLISH, READ

PAGE = 50
_PAGES_IN_A_READ = 10


class Agent:
    """One caller, on one connection. Every agent makes the same choices, so every server gets the same payloads."""

    def __init__(self, server: Server, era: str = LEGACY, *, stored: int = 0, revision: int = 0) -> None:
        self.server, self.era, self.stored, self.revision = server, era, stored, revision
        self._random = random.Random(0)
        self._position: dict[str, str] = {}
        self._pages = 0

    def fill(self) -> None:
        while self.stored < BLOCK:
            self.publish(new=PAGE)

    def publish(self, *, new: int = 0, revised: int = 0) -> float:
        numbers = [*range(self.stored, self.stored + new), *self._random.sample(range(self.stored), revised)]
        receipt, seconds = self.server.call(self.era, PUBLISH, publication(numbers, self.revision))
        self.stored, self.revision, self._position, self._pages = self.stored + new, self.revision + 1, {}, 0
        assert (receipt["revision"], len(receipt["activityIds"])) == (self.revision, len(numbers))
        return seconds

    def read(self) -> float:
        page, seconds = self.server.call(self.era, READ, {"limit": PAGE, **self._position})
        assert len(page["activities"]) == PAGE
        self._pages += 1
        self._position = {"cursor": page["nextCursor"]} if self._pages % _PAGES_IN_A_READ else {}
        return seconds


class Workload(NamedTuple):
    name: str
    calls: int
    """In one turn."""
    call: Callable[[Agent], float]


@dataclass
class Costs:
    cpu_by_round: list[float] = field(default_factory=list)
    with_indexing_by_round: list[float] = field(default_factory=list)
    latencies: list[float] = field(default_factory=list)

    @property
    def cpu(self) -> float:
        return statistics.median(self.cpu_by_round)

    def times(self, other: "Costs") -> float:
        """Taken round by round, so that a slow spell of the machine weighs on both sides."""
        return statistics.median(a / b for a, b in zip(self.cpu_by_round, other.cpu_by_round, strict=True))

    def times_with_indexing(self, other: "Costs") -> float:
        pairs = zip(self.with_indexing_by_round, other.with_indexing_by_round, strict=True)
        return statistics.median(a / b for a, b in pairs)

    def cells(self) -> list[str]:
        p99 = statistics.quantiles(self.latencies, n=100, method="inclusive")[-1]
        return [f"{1 / statistics.mean(self.latencies):,.0f}", f"{self.cpu * 1e6:,.0f}", f"{p99 * 1e3:.1f}"]


COLUMNS = ("Calls/s", "CPU µs", "p99 ms")


def in_turns(
    agents: Mapping[str, Agent], eras: Mapping[str, Sequence[str]], workloads: Sequence[Workload], rounds: int
) -> dict[tuple[str, str, str], Costs]:
    """By workload, era and server. A round comes first that does not count, which warms the caches."""
    costs: dict[tuple[str, str, str], Costs] = defaultdict(Costs)
    turns, order = [(era, name) for name in agents for era in eras[name]], random.Random(0)
    for number in range(-1, rounds):
        for workload in workloads:
            for era, name in order.sample(turns, len(turns)):
                agent = agents[name]
                agent.era = era
                # Servers close a connection that has stood idle.
                agent.server.connection.close()
                agent.server.wait_until_indexed()
                workload.call(agent)
                before = cpu_seconds(agent.server.pid)
                latencies = [workload.call(agent) for _ in range(workload.calls)]
                in_calls = cpu_seconds(agent.server.pid) - before
                agent.server.wait_until_indexed()
                if number >= 0:
                    cost = costs[workload.name, era, name]
                    cost.cpu_by_round.append(in_calls / workload.calls)
                    cost.with_indexing_by_round.append((cpu_seconds(agent.server.pid) - before) / workload.calls)
                    cost.latencies += latencies
    return dict(costs)
