"""How long `troth check` takes: python -m benchmarks.suite_time [RUNS]"""

import json
import os
import platform
import statistics
import subprocess
import sys
import time

from tests.support.processes import TROTH


def timed(*arguments: str) -> tuple[float, str]:
    started = time.perf_counter()
    done = subprocess.run([*TROTH, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True)
    return time.perf_counter() - started, done.stdout


def main(runs: int) -> None:
    whole, starting, calls = [], [], []
    for seed in range(runs):
        seconds, report = timed("check", "--seed", str(seed), "--json", "-")
        whole.append(seconds)
        calls.append(json.loads(report)["calls"])
        starting.append(timed("check", "--only", "protocol/tool-listed")[0])
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {runs} runs")
    print(f"default run: median {statistics.median(whole):.1f} s ({min(whole):.1f} to {max(whole):.1f})")
    print(f"calls: {statistics.median(calls):.0f}")
    print(f"a run that only starts the server: median {statistics.median(starting):.1f} s")
    print(f"ratio: {statistics.median(whole) / statistics.median(starting):.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
