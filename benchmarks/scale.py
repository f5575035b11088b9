"""What a call costs in a large store, against a small one."""

import shutil
import sqlite3
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from benchmarks.commands import first_start
from benchmarks.payloads import BLOCK, id_prefix
from benchmarks.servers import MODERN, peak_megabytes, troth_server
from benchmarks.tables import print_table
from benchmarks.workloads import COLUMNS, Agent, Workload, in_turns

# Most publishes revise, so that the small store stays small.
WORKLOADS = (
    Workload("Publish 1 new", 30, lambda agent: agent.publish(new=1)),
    Workload("Publish 1 revised", 100, lambda agent: agent.publish(revised=1)),
    Workload("Publish 50 revised", 25, lambda agent: agent.publish(revised=50)),
    Workload("Page of 50", 40, Agent.read),
    Workload("Home", 5, lambda agent: agent.server.show("/")),
    Workload("Home, searched", 5, lambda agent: agent.server.show("/?q=sunday+PLOT")),
    Workload("Messages", 5, lambda agent: agent.server.show("/messages")),
)

_NEW_ID = "CAST(replace(CAST(id AS TEXT), :first, :prefix) AS BLOB)"
_COPIES = (
    f"""INSERT INTO items (contract, collection, id, value, extra, revision, created)
        SELECT contract, collection, {_NEW_ID}, replace(value, :first, :prefix), extra, revision + :later,
        created + :later FROM first_items""",
    """INSERT INTO receipts (contract, key, fingerprint, result)
        SELECT contract, CAST(:prefix || key AS BLOB), fingerprint, result FROM first_receipts""",
)


def multiply(store: Path, blocks: int, revisions_per_block: int) -> None:
    """Copy the first block's rows, since publishing a million activities would take minutes."""
    with closing(sqlite3.connect(store)) as db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -200000")
        for table in ("items", "receipts"):
            db.execute(f"CREATE TEMP TABLE first_{table} AS SELECT * FROM {table}")
        with db:
            for block in range(1, blocks):
                values = {"first": id_prefix(0), "prefix": id_prefix(block), "later": block * revisions_per_block}
                for copy in _COPIES:
                    db.execute(copy, values)
            db.execute("UPDATE revisions SET revision = revision * ?", [blocks])


def run(scratch: Path, options: Namespace) -> None:
    small, large, blocks = scratch / "small.db", scratch / "large.db", max(options.stored // BLOCK, 2)
    with troth_server(small) as server:
        (first := Agent(server)).fill()
        server.wait_until_indexed()
    multiply(shutil.copy(small, large), blocks, first.revision)
    indexing = first_start(large)
    with troth_server(small) as on_small, troth_server(large) as on_large:
        few, many = f"{BLOCK:,}", f"{blocks * BLOCK:,}"
        agents = {
            few: Agent(on_small, stored=BLOCK, revision=first.revision),
            many: Agent(on_large, stored=blocks * BLOCK, revision=blocks * first.revision),
        }
        costs = in_turns(agents, dict.fromkeys(agents, (MODERN,)), WORKLOADS, options.rounds)
        memory = {name: peak_megabytes(agent.server.pid) for name, agent in agents.items()}

    def row(work: str, name: str) -> list[str]:
        ratio = costs[work, MODERN, name].times(costs[work, MODERN, few])
        growth = f"{ratio:.2f}" if name == many else ""
        return [work, name, *costs[work, MODERN, name].cells(), f"{memory[name]:.0f}", growth]

    print_table(
        ("Work", "Stored", *COLUMNS, "Peak MB", "CPU ratio"),
        (row(work.name, name) for work in WORKLOADS for name in agents),
    )
    print(f"\nIndexing {many} activities took {indexing.seconds:.0f} s and {indexing.megabytes:.0f} MB.")
