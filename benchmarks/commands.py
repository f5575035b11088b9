"""How long the commands take from a cold process: `troth serve --stdio` and `troth validate`."""

import json
import os
import statistics
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks import environment
from benchmarks.payloads import publication
from benchmarks.servers import LEGACY, cpu_seconds, peak_megabytes
from benchmarks.tables import print_table
from tests.support.processes import TROTH
from troth.contract import load

_TOOL = "publish_activities"
_HELLO = {"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}
# A child's peak memory starts from its parent's, so the parent has to be smaller than this process.
_MEASURE = """
import os, sys, time
started = time.perf_counter()
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)
sys.exit(status != 0)
"""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float

    def cells(self) -> list[str]:
        return [f"{self.seconds:.2f}", f"{self.cpu_seconds:.2f}", f"{self.megabytes:.0f}"]


def _median(runs: Sequence[Run]) -> Run:
    return Run(*map(statistics.median, zip(*runs, strict=True)))


def _timed(command: Sequence[str | Path], folder: Path) -> Run:
    measured = [sys.executable, "-IS", "-c", _MEASURE, *command]
    printed = subprocess.check_output(measured, cwd=folder, env=os.environ | environment.QUIET, input="", text=True)
    return Run(*map(float, printed.splitlines()[-1].split()))


def first_start(store: Path, *flags: str | Path) -> Run:
    """Of a server that builds its indexes, finds its input at an end, and stops."""
    return _timed([*TROTH, "serve", "--stdio", "--db", store, *flags], store.parent)


def first_tool_list(store: Path) -> Run:
    started = time.perf_counter()
    command = [*TROTH, "serve", "--stdio", "--db", store]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:

        def send(**message: object) -> None:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin)

        send(id=1, method="initialize", params=_HELLO)
        process.stdout.readline()
        send(method="notifications/initialized")
        send(id=2, method="tools/list")
        assert json.loads(process.stdout.readline())["result"]["tools"]
        return Run(time.perf_counter() - started, cpu_seconds(process.pid), peak_megabytes(process.pid))


def start(scratch: Path, options: Namespace) -> None:
    runs = [
        (
            first_tool_list(store := scratch / f"start-{number}.db"),
            first_tool_list(store),
            _timed([sys.executable, "-c", "import gc, os; gc.disable(); import mcp.server; os._exit(0)"], scratch),
        )
        for number in range(options.rounds)
    ]
    new, known, floor = map(_median, zip(*runs, strict=True))
    print_table(
        ("To the first tool list", "Seconds", "CPU seconds", "Peak MB"),
        [
            ("`troth serve --stdio`, new store", *new.cells()),
            ("`troth serve --stdio`, existing store", *known.cells()),
            ("Importing the SDK, and no more", *floor.cells()),
        ],
    )


def validate(scratch: Path, options: Namespace) -> None:
    environment.install()
    (scratch / "schema.json").write_text(json.dumps(load().tool(_TOOL).input.document))
    payloads = [publication([number, number + 1], number) for number in range(options.files)]
    names = [f"{number}.json" for number in range(options.files)]
    for name, payload in zip(names, payloads, strict=True):
        (scratch / name).write_text(json.dumps(payload, indent=2))
    lines = "".join(json.dumps(each) + "\n" for each in payloads)
    (scratch / "few.jsonl").write_text(lines)
    (scratch / "many.jsonl").write_text(lines * 5)

    ours, theirs = [*TROTH, "validate", _TOOL], [environment.BIN / "check-jsonschema", "--schemafile", "schema.json"]
    single = [[_timed([*each, names[0]], scratch) for each in (ours, theirs)] for _ in range(options.rounds)]
    our_one, their_one = map(_median, zip(*single, strict=True))
    # Fewer rounds, since each takes seconds.
    long = [[_timed([*each, *names], scratch) for each in (ours, theirs)] for _ in range(min(options.rounds, 5))]
    our_all, their_all = map(_median, zip(*long, strict=True))
    few, many = (_timed([*ours, name], scratch) for name in ("few.jsonl", "many.jsonl"))
    ratio, growth, count = their_all.seconds / our_all.seconds, many.megabytes / few.megabytes, options.files
    print_table(
        ("Input", "Command", "Seconds", "CPU seconds", "Peak MB", "Ratio"),
        [
            ("1 file", "`troth validate`", *our_one.cells(), ""),
            ("1 file", "check-jsonschema", *their_one.cells(), ""),
            (
                f"{count:,} files",
                "`troth validate`",
                *our_all.cells(),
                f"{ratio:.1f} times as fast",
            ),
            (f"{count:,} files", "check-jsonschema", *their_all.cells(), ""),
            (f"{count:,} lines", "`troth validate`", *few.cells(), ""),
            (
                f"{5 * count:,} lines",
                "`troth validate`",
                *many.cells(),
                f"{growth:.2f} of the memory for {count:,}",
            ),
        ],
    )
