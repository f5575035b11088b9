"""How many of the quick-start servers' faults `troth probe` finds with no contract, and whether it raises false alarms.

python -m benchmarks.probed_faults planted|renamed|typed|prose|one-tool [FAULT…]
python -m benchmarks.probed_faults correct [SEEDS]
"""

import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "tests" / "quickstart"
FAULTS = json.loads((FOLDER / "faults.json").read_text())
FORMS = ("typed", "prose", "one-tool")
TROTH = [sys.executable, "-m", "troth.cli"]


def quickstart(server: str, *flags: str) -> list[str]:
    return [sys.executable, str(FOLDER / f"{server}.py"), "{tmp}", *flags]


def first_failure(command: list[str]) -> tuple[str | None, int]:
    """A default probe, which is interrupted as soon as it has repeated a failure, and its exit code."""
    with subprocess.Popen(
        [*TROTH, "probe", "--", *command], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as probe:
        assert probe.stdout
        found = next((line.removeprefix("FAIL ").strip() for line in probe.stdout if line.startswith("FAIL ")), None)
        if found:
            probe.send_signal(signal.SIGINT)
        probe.communicate()
    return found, probe.returncode


def faults(way: str, names: list[str]) -> None:
    flags = ["--renamed"] if way == "renamed" else ["--form", way] if way in FORMS else []
    # The notebook has one form, and a fault that is about a tool's hints is planted in one form's tools.
    fitting = [
        name
        for name, each in FAULTS.items()
        if way not in FORMS or (each["server"] == "todo" and (each["kind"] != "untrue-hint" or each["form"] == way))
    ]

    def probe(name: str) -> bool:
        started = time.monotonic()
        found, code = first_failure(quickstart(FAULTS[name]["server"], "--fault", name, *flags))
        outcome = found or f"MISSED with exit code {code}"
        print(f"{name} ({FAULTS[name]['kind']}): {outcome}, {time.monotonic() - started:.0f} s", flush=True)
        return found is not None

    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(probe, names or fitting))
    print(f"{way}: {sum(found)} of {len(found)}")


def correct(seeds: int) -> None:
    servers = {f"todo {form}": quickstart("todo", "--form", form) for form in FORMS} | {
        "notebook": quickstart("notebook")
    }
    servers |= {each: [*TROTH, "serve", "--stdio", "--contract", each] for each in ("activities", "rooms", "problems")}

    def probe(run: tuple[int, str]) -> None:
        seed, name = run
        command = [*TROTH, "probe", "--seed", str(seed), "--json", "-", "--", *servers[name]]
        report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        passed = {each["id"] for each in report["checks"] if each["status"] == "pass"}
        has_raced = "concurrency/processes-racing" in passed and bool(
            passed & {"concurrency/no-lost-write", "concurrency/one-winner"}
        )
        has_crashed = {"durability/killed-in-mid-write", "durability/failed-write"} <= passed
        alarms = [
            f"{each['status']} {each['id']} [{each['tool']}]"
            for each in report["checks"]
            if each["status"] in ("fail", "warn")
        ]
        print(
            f"{name}, seed {seed}: exit {report['exitCode']}, races {has_raced}, crashes {has_crashed}, {alarms}",
            flush=True,
        )

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(probe, [(seed, name) for seed in range(1, seeds + 1) for name in servers]))


if __name__ == "__main__":
    way, *rest = sys.argv[1:]
    if way == "correct":
        correct(int(rest[0]) if rest else 10)
    else:
        faults(way, rest)
