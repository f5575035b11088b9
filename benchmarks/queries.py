"""What a filtered page and a search cost among many items, against few. The app is the tracker of examples/."""

import random
import statistics
from argparse import Namespace
from collections import defaultdict
from contextlib import ExitStack
from functools import partial
from itertools import accumulate
from pathlib import Path
from string import ascii_lowercase

from benchmarks.commands import first_start
from benchmarks.servers import MODERN, Server, cpu_seconds, peak_megabytes, troth_server
from benchmarks.tables import print_table
from tests.apps.tracker import FOLDER, HANDLERS, changed_contract
from troth.contract.documents.values import JsonObject
from troth.server import Data, open_store

FEW, PAGE, CALLS = 1000, 50, 20
RARE = 100
"""In either store, so many tickets have the rare word and the rare label. They are spread evenly."""

QUERIES: dict[str, JsonObject] = {
    "A status": {"status": "done"},
    "A rare label": {"label": "rare"},
    "A common word": {"words": "garden"},
    "A rare word": {"words": "passport"},
    "A rare word, a common one and a status": {"words": "garden passport", "status": "open"},
    "Two letters": {"words": "ga"},
    "A rare word in Japanese": {"words": "更新"},
    "A word that is nowhere": {"words": "unicorn"},
}
IN_ID_ORDER = ("contract.json", ("tools", "list_tickets", "paging", "order"), "id")

# A few words are in most texts and most are in few, as in real ones.
_VOCABULARY = ["".join(random.Random(rank).choices(ascii_lowercase, k=7)) for rank in range(50_000)]
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(_VOCABULARY) + 1)))


def _add_tickets(first: int, size: int, data: Data) -> None:
    chance, tickets = random.Random(first), data.collection("tickets")
    for number in range(first, first + 100):
        is_rare = number % (size // RARE) == 0
        title = "Garden passport: パスポートを更新" if is_rare else f"Garden job {number}"
        status = "open" if is_rare else chance.choice(HANDLERS.STATUSES)
        body = " ".join(chance.choices(_VOCABULARY, cum_weights=_WEIGHTS, k=12))
        fields = {"title": title, "body": body, "status": status, "labels": ["rare" if is_rare else "usual"]}
        tickets.put({"id": chance.randbytes(16).hex(), "project": "inbox", **fields})


def fill(store: Path, size: int) -> None:
    with open_store(str(store), HANDLERS.app) as opened:
        opened.write(HANDLERS.first_project)
        for first in range(0, size, 100):
            opened.write(partial(_add_tickets, first, size))


def _cost(server: Server, query: JsonObject) -> float:
    before = cpu_seconds(server.pid)
    for _ in range(CALLS):
        page, _ = server.call(MODERN, "list_tickets", {"project": "inbox", "limit": PAGE, **query})
        assert len(page["tickets"]) == (0 if query.get("words") == "unicorn" else PAGE)
    return (cpu_seconds(server.pid) - before) / CALLS


def run(scratch: Path, options: Namespace) -> None:
    sizes = FEW, max(options.stored // FEW, 2) * FEW
    contracts = {"newest": FOLDER, "id": changed_contract(scratch / "by-id", [IN_ID_ORDER]).folder}
    flags = {order: ("--contract", each, "--handlers", FOLDER / "handlers.py") for order, each in contracts.items()}
    for size in sizes:
        fill(scratch / f"{size}.db", size)
        indexing = first_start(scratch / f"{size}.db", *flags["newest"])
    costs: dict[tuple[str, str, int], list[float]] = defaultdict(list)
    with ExitStack() as stack:
        servers = {
            (order, size): stack.enter_context(troth_server(scratch / f"{size}.db", *flags[order]))
            for order in flags
            for size in sizes
        }
        for _ in range(options.rounds + 1):
            for name, query in QUERIES.items():
                for (order, size), server in servers.items():
                    costs[name, order, size].append(_cost(server, query))
        memory = max(peak_megabytes(each.pid) for each in servers.values())

    def cells(name: str, order: str) -> list[str]:
        # The first round warmed the caches.
        few, many = (costs[name, order, size][1:] for size in sizes)
        ratio = statistics.median(b / a for a, b in zip(few, many, strict=True))
        return [*(f"{statistics.median(each) * 1e6:,.0f}" for each in (few, many)), f"{ratio:.2f}"]

    columns = [f"{title}, {order}" for order in flags for title in (*(f"{each:,}" for each in sizes), "Ratio")]
    print_table(
        ("CPU µs for a page", *columns), ((name, *cells(name, "newest"), *cells(name, "id")) for name in QUERIES)
    )
    print(f"\nThe servers peaked at {memory:.0f} MB.")
    print(f"Indexing {sizes[1]:,} tickets took {indexing.seconds:.0f} s and {indexing.megabytes:.0f} MB.")
