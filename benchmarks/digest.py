"""How long `troth problems digest` takes, from start to exit: python -m benchmarks.digest [RUNS]"""

import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.problems.support import fill, lines_in, parked, problem, spark
from tests.support.processes import TROTH

BARE = "a bare interpreter"
OPEN, PARKED, LOG_LINES = 12, 10, 1000


def digest_of(db: Path) -> list[str]:
    return [*TROTH, "problems", "digest", "--db", str(db), "--allow-read", str(db.parent)]


def filled(folder: Path, sparks: int) -> Path:
    """A full list of open problems, and parked ones that each match a pattern in a log."""
    (log := folder / "runs.log").write_text("".join(f"run {n} failed\n" for n in range(LOG_LINES)))
    failures = lines_in(log, 2 * LOG_LINES) | {"signal": "fileMatches", "pattern": r"^run \d+ failed"}
    problems = [problem(n) if n <= OPEN else parked(n, failures) for n in range(1, OPEN + PARKED + 1)]
    resolved = [
        spark(n, status="failed" if n % 3 else "worked", prior=n % 10 / 10, value=n % 7, outcome="word " * 60)
        for n in range(1, sparks + 1)
    ]
    fill(db := folder / f"{sparks}.db", problems, resolved)
    output = subprocess.run(digest_of(db), capture_output=True, text=True, check=True).stdout
    assert "(50%)" in output
    assert f"Of {sparks} resolved sparks" in output
    return db


def timed(command: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return time.perf_counter() - started


def main(runs: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        commands = {BARE: [sys.executable, "-P", "-c", "pass"], "no store": digest_of(folder / "absent.db")}
        commands |= {f"{count:,} sparks": digest_of(filled(folder, count)) for count in (200, 10_000)}
        # In turns, so that a busy moment slows them all.
        rounds = [{name: timed(command) for name, command in commands.items()} for _ in range(runs)]
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {runs} runs")
    print(f"each store: {OPEN} open problems, and {PARKED} that wait on a pattern in {LOG_LINES:,} lines")
    bare = statistics.median(each[BARE] for each in rounds)
    for name in commands:
        median = statistics.median(seconds := [each[name] for each in rounds])
        print(f"{name}: median {median:.3f} s ({min(seconds):.3f} to {max(seconds):.3f}), ratio {median / bare:.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 15)
