"""Run the suite on correct servers with many seeds: python -m benchmarks.false_alarms [SEEDS] [NAME...]

A NAME is `reference`, a dialect of the second implementation, or several dialects joined by +. By default it runs
the reference server and each dialect alone. `grouped` runs it and every dialect in a few compatible groups.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor

from tests.conformance.second import launched
from tests.second.catalogue import DIALECTS
from tests.support.processes import TROTH, free_port
from troth.conformance import Target, run_suite

_GROUPS = 5


def alarms(job: tuple[str, int]) -> list[str]:
    name, seed = job
    if name == "reference":
        port = str(free_port())
        command = [*TROTH, "serve", "--port", port, "--db", "{tmp}/troth.db"]
        target = Target(url=f"http://127.0.0.1:{port}/mcp", command=command)
    else:
        target = launched(*(word for each in name.split("+") for word in ("--dialect", each)))
    report = run_suite(target, allow_writes=True, seed=seed)
    found = [f"{each.name}: {each.message}" for each in report.failures] or [report.verdict] * bool(report.exit_code)
    return [f"{name}, seed {seed}: {each}" for each in found]


def grouped() -> list[str]:
    """Neighbours in the catalogue are alternatives to each other, so they are dealt out to different groups."""
    names = list(DIALECTS)
    return ["reference", *("+".join(names[start::_GROUPS]) for start in range(_GROUPS))]


def main(seeds: int, names: list[str]) -> None:
    names = grouped() if names == ["grouped"] else names
    jobs = [(name, seed) for seed in range(seeds) for name in names]
    failed = 0
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        for found in pool.map(alarms, jobs):
            failed += bool(found)
            for each in found:
                print(each, flush=True)
    print(f"{len(jobs)} runs ({len(names)} servers, {seeds} seeds), {failed} with a failure")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20, sys.argv[2:] or ["reference", *DIALECTS])
