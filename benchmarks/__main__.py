"""Measure Troth against its peers."""

import argparse
import os
import platform
import sqlite3
import tempfile
from pathlib import Path

from benchmarks import calls, commands, load, queries, scale, stages
from benchmarks.environment import PEERS
from tests.support.processes import ROOT

SECTIONS = {
    "calls": calls.run,
    "stages": stages.run,
    "scale": scale.run,
    "queries": queries.run,
    "load": load.run,
    "start": commands.start,
    "validate": commands.validate,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--rounds", type=int, default=7, help="turns that each server or command takes")
    parser.add_argument("--peer", action="append", choices=PEERS, help="one to set beside Troth; all by default")
    parser.add_argument("--stored", type=int, default=1_000_000, help="items in a large store")
    parser.add_argument("--files", type=int, default=10_000, help="files to validate")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}")
    if min(options.rounds, options.stored, options.files) < 1:
        parser.error("each count must be at least 1")

    versions = f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    print(f"{os.cpu_count()} cores, {platform.machine()}, {versions}, {options.rounds} rounds")
    # Not the temporary folder, which may be in memory, where a commit costs nothing.
    (build := ROOT / "build").mkdir(exist_ok=True)
    for name in options.sections or SECTIONS:
        with tempfile.TemporaryDirectory(dir=build) as scratch:
            SECTIONS[name](Path(scratch), options)


if __name__ == "__main__":
    main()
