"""Give each fault of the quick-start servers a whole run: python -m benchmarks.quickstart_faults [FAULT...]"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor

from tests.conformance.test_quickstart import FAULTS, guarantee_of, run_with


def failures(fault: str) -> list[tuple[str, str]]:
    return [(each.guarantee, each.name) for each in run_with(fault, lambda _: True).failures]


def main(faults: list[str]) -> None:
    right = 0
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        for fault, found in zip(faults, pool.map(failures, faults), strict=True):
            right += {guarantee for guarantee, _ in found} == {guarantee_of(fault)}
            print(f"{fault}: {', '.join(name for _, name in found) or 'missed'}", flush=True)
    print(f"{right} of {len(faults)} are caught under their own guarantee alone")
    sys.exit(right < len(faults))


if __name__ == "__main__":
    main(sys.argv[1:] or list(FAULTS))
