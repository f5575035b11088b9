"""What a call costs Troth, and each of its peers."""

from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

from benchmarks import environment
from benchmarks.fairness import require_same_work, warm_up
from benchmarks.servers import LEGACY, MODERN, peak_megabytes, peer_server, troth_server
from benchmarks.tables import print_table
from benchmarks.workloads import COLUMNS, Agent, Costs, Workload, in_turns

WORKLOADS = (
    Workload("Publish 1", 100, lambda agent: agent.publish(new=agent.revision % 2, revised=1 - agent.revision % 2)),
    Workload("Publish 50", 25, lambda agent: agent.publish(new=25, revised=25)),
    Workload("Page of 50", 40, Agent.read),
)
CEILING = "ASGI"


def run(scratch: Path, options: Namespace) -> None:
    commands = environment.peer_commands(options.peer or environment.PEERS)
    with ExitStack() as stack:
        agents = {"Troth": Agent(stack.enter_context(troth_server(scratch / "Troth.db")))}
        for name, command in commands.items():
            agents[name] = Agent(stack.enter_context(peer_server(command, scratch / f"{name}.db")))
        for agent in agents.values():
            agent.fill()
        require_same_work({name: agent for name, agent in agents.items() if name != CEILING})
        if "Node" in agents:
            warm_up(agents["Node"])
        # The bare handler ignores the era.
        eras = {name: (LEGACY,) if name == CEILING else (LEGACY, MODERN) for name in agents}
        costs = in_turns(agents, eras, WORKLOADS, options.rounds)
        memory = {name: f"{peak_megabytes(agent.server.pid):.0f}" for name, agent in agents.items()}

    rows = [(work.name, era, name) for work in WORKLOADS for era in (LEGACY, MODERN) for name in agents]
    print_table(
        ("Work", "Era", "Server", *COLUMNS, "Peak MB"),
        (
            (work, era[:4], name, *costs[work, era, name].cells(), memory[name])
            for work, era, name in rows
            if era in eras[name]
        ),
    )

    peers = [each for each in commands if each != CEILING]
    for title, ratio in (("Peer's CPU ÷ Troth's", Costs.times), ("With Troth's indexing", Costs.times_with_indexing)):
        print_table(
            (title, "Era", *peers),
            (
                (work, era[:4], *(f"{ratio(costs[work, era, peer], costs[work, era, 'Troth']):.2f}" for peer in peers))
                for work in (each.name for each in WORKLOADS)
                for era in (LEGACY, MODERN)
            ),
        )
