"""Count how often a whole run catches each crash fault on a busy machine: python -m benchmarks.crash_faults [SEEDS]"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import Process

from tests.conformance.second import CAUGHT_BY, run_plan, with_fault
from tests.second.catalogue import FAULTS


def spin() -> None:
    while True:
        pass


def is_caught(name: str, seed: int) -> bool:
    failures = run_plan(with_fault(name), seed=seed).failures
    return {each.guarantee for each in failures} == {"durability"} and CAUGHT_BY[name] in {each.id for each in failures}


def main(seeds: int) -> None:
    cores, missed = os.cpu_count() or 1, 0
    for _ in range(cores):
        Process(target=spin, daemon=True).start()
    with ProcessPoolExecutor(cores) as pool:
        for name in (name for name, fault in FAULTS.items() if fault.guarantee == "durability"):
            caught = sum(pool.map(is_caught, [name] * seeds, range(seeds)))
            missed += seeds - caught
            print(f"{name}: caught in {caught} of {seeds} runs", flush=True)
    sys.exit(bool(missed))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
