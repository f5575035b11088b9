"""Servers of six designs, and faults that were planted in them without sight of the probe."""

import json
import sys

import pytest

from tests.probe.support import FOLDER, probe, with_status

FAULTS = json.loads((FOLDER / "field/faults.json").read_text())
BEYOND_THE_PROBE = {
    "bookmarks-show-writes": "a counter in prose is no field",
    "recipes-slug-collision": "ids that the server respells are sent only as slugs",
    "recipes-move-overwrites": "a rename that keeps the item's name is not declared",
}

pytestmark = pytest.mark.thorough


def server(name, *fault):
    return [sys.executable, "-S", str(FOLDER / f"field/{name}.py"), *fault]


@pytest.mark.parametrize("name", sorted({each["server"] for each in FAULTS.values()}))
def test_a_correct_server_raises_no_alarm(name):
    report = probe(server(name))

    assert (with_status(report, "fail"), report["exitCode"]) == (set(), 0)
    passed = {each.partition(" ")[0] for each in with_status(report, "pass")}
    assert {"concurrency/processes-racing", "durability/failed-write"} <= passed


@pytest.mark.parametrize("fault", [each for each in FAULTS if each not in BEYOND_THE_PROBE])
def test_a_fault_is_found(fault):
    assert with_status(probe(server(FAULTS[fault]["server"], fault)), "fail")
