"""Where the CPU time of Troth's calls goes."""

import statistics
from argparse import Namespace
from collections import defaultdict
from pathlib import Path

from benchmarks.calls import WORKLOADS
from benchmarks.servers import LEGACY, MODERN, cpu_seconds, troth_server
from benchmarks.tables import print_table
from benchmarks.workloads import READ, Agent

_REST = "HTTP, the SDK, and waking threads"


def run(scratch: Path, options: Namespace) -> None:
    columns = [(work, era) for work in WORKLOADS for era in (LEGACY, MODERN)]
    spent: dict[str, dict[object, list[float]]] = defaultdict(lambda: defaultdict(list))
    with troth_server(scratch / "troth.db", "--handlers", Path(__file__).with_name("stopwatch.py")) as server:
        (agent := Agent(server)).fill()
        for _ in range(options.rounds):
            for work, agent.era in columns:
                server.wait_until_indexed()
                server.call(LEGACY, READ, {"cursor": "stopwatch"})
                before = cpu_seconds(server.pid)
                for _ in range(work.calls):
                    work.call(agent)
                whole = cpu_seconds(server.pid) - before
                stages = server.call(LEGACY, READ, {"cursor": "stopwatch"})[0]["seconds"]
                for stage, seconds in {**stages, _REST: whole - sum(stages.values()), "All": whole}.items():
                    spent[stage][work, agent.era].append(seconds / work.calls * 1e6)
    print_table(
        ("CPU µs", *(f"{work.name}, {era[:4]}" for work, era in columns)),
        ((stage, *(f"{statistics.median(rounds[each]):,.0f}" for each in columns)) for stage, rounds in spent.items()),
    )
