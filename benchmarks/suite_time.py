"""How long `troth check` takes, near and far: python -m benchmarks.suite_time [RUNS] [--beside COMMIT] [--delay S]"""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.tables import print_table
from tests.support.delay import delayed
from tests.support.processes import ROOT, TROTH, serving

Environment = dict[str, str]


def checked_out(commit: str, folder: Path) -> Environment:
    """The environment in which `troth` is that commit's."""
    (package := folder / "troth").mkdir(parents=True)
    names = ["cli", "conformance", "contract", "generated", "server"]
    archive = subprocess.run(["git", "archive", commit, *names], cwd=ROOT, capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x", "-C", package], input=archive, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", package], capture_output=True, check=False)
    return {"PYTHONPATH": str(folder)}


def checked(env: Environment, *flags: str) -> tuple[float, dict[str, Any]]:
    """The seconds that a run took, and its report. It has to pass."""
    started, command = time.perf_counter(), [*TROTH, "check", *flags, "--json", "-"]
    done = subprocess.run(command, env=os.environ | env, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return time.perf_counter() - started, json.loads(done.stdout)


def near(versions: dict[str, Environment], runs: int) -> None:
    """The versions take turns, so that a busy moment hits them alike."""
    rounds = [{name: checked(env, "--seed", str(n)) for name, env in versions.items()} for n in range(runs)]
    seconds = {name: sorted(each[name][0] for each in rounds) for name in versions}
    medians = {name: statistics.median(each) for name, each in seconds.items()}
    rows = [
        [
            name,
            str(sum(each["status"] == "pass" for each in rounds[0][name][1]["checks"])),
            f"{statistics.median(each[name][1]['calls'] for each in rounds):,.0f}",
            f"{medians[name]:.1f}",
            f"{seconds[name][0]:.1f} to {seconds[name][-1]:.1f}",
            f"{medians[name] / next(iter(medians.values())):.2f}",
        ]
        for name in versions
    ]
    print_table(["Throw-away server", "Checks passed", "Calls", "Median seconds", "Range", "Ratio"], rows)


def far(versions: dict[str, Environment], delay: float, folder: Path) -> None:
    """Each version checks a new store of this checkout's server."""
    rows = []
    for number, (name, env) in enumerate(versions.items()):
        with serving(folder / f"{number}.db") as served, delayed(served.mcp_url, delay) as proxy:
            seconds, report = checked(env, proxy.url, "--allow-writes", "--seed", "0")
        counts = (report["calls"], proxy.round_trips, seconds, report["leftBehind"]["items"]["activities"])
        rows.append([name, *(f"{each:,.0f}" for each in counts)])
    print_table([f"{delay * 1000:g} ms away", "Calls", "Round trips", "Seconds", "Items left"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.suite_time")
    parser.add_argument("runs", nargs="?", type=int, default=5, help="of each version on its throw-away server")
    parser.add_argument("--beside", action="append", default=[], metavar="COMMIT", help="an earlier version to compare")
    parser.add_argument("--delay", type=float, default=0.15, metavar="S", help="of a round trip to the far server")
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {options.runs} runs")
    with tempfile.TemporaryDirectory() as scratch:
        earlier = {each: checked_out(each, Path(scratch, str(n))) for n, each in enumerate(options.beside)}
        versions = {"This checkout": {}} | earlier
        if options.runs:
            near(versions, options.runs)
        if options.delay:
            far(versions, options.delay, Path(scratch))


if __name__ == "__main__":
    main()
