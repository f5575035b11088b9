"""Run the suite on correct servers with many seeds: python -m benchmarks.false_alarms [SEEDS] [NAME...]

A NAME is `reference`, a dialect of the second implementation, or several dialects joined by +. By default it runs
the reference server and each dialect alone.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor

from tests.conformance.second import run_plan, with_dialects
from tests.second.catalogue import DIALECTS
from tests.support.processes import TROTH, free_port
from troth.conformance import Target

# It may share the machine, and a slow answer is not what it is looking for.
_TIMEOUT = 300


def alarms(job: tuple[str, int]) -> list[str]:
    name, seed = job
    if name == "reference":
        port = str(free_port())
        command = [*TROTH, "serve", "--port", port, "--db", "{tmp}/troth.db"]
        target = Target(url=f"http://127.0.0.1:{port}/mcp", command=command, timeout=_TIMEOUT)
    else:
        target = with_dialects(name, timeout=_TIMEOUT)
    report = run_plan(target, seed=seed)
    found = [f"{each.name}: {each.message}" for each in report.failures] or [report.verdict] * bool(report.exit_code)
    return [f"{name}, seed {seed}: {each}" for each in found]


def main(seeds: int, names: list[str]) -> None:
    jobs = [(name, seed) for seed in range(seeds) for name in names]
    failed = 0
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        for done, found in enumerate(pool.map(alarms, jobs), 1):
            failed += bool(found)
            for line in found:
                print(line, flush=True)
            if done % len(names) == 0:
                print(f"{done} runs, of which {failed} with a failure", flush=True)
    sys.exit(bool(failed))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20, sys.argv[2:] or ["reference", *DIALECTS])
