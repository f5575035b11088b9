"""Run `troth probe` on the test servers."""

import json
import sys
from pathlib import Path

from tests.support.processes import troth

FOLDER = Path(__file__).parent
SLOW_CHECKS = ("concurrency", "durability", "state/significant-text", "state/items-stay")
QUICKLY = [word for each in SLOW_CHECKS for word in ("--skip", each)]


def cards(*words):
    return [sys.executable, "-S", str(FOLDER / "cards.py"), *words]


def probe(command, *flags, **options):
    """The JSON report, with the exit code checked against it."""
    done = troth("probe", "--json", "-", *flags, "--", *command, timeout=300, **options)
    report = json.loads(done.stdout)
    assert report["exitCode"] == done.returncode, done.stderr
    return report


def with_status(report, status):
    return {f"{each['id']} [{each['tool']}]" for each in report["checks"] if each["status"] == status}


def operations(report):
    return {each["entry"]: each["operation"] for each in report["learned"]["tools"] if each["operation"]}
