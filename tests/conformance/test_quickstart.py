"""Servers in the style of the Python SDK's quick start, and faults that were planted without sight of the checks."""

import json
import sys
from functools import cache
from pathlib import Path

import pytest

from tests.support.lengths import sampled, thorough
from troth.conformance import Target
from troth.conformance.engine.plan import Options, plan
from troth.conformance.engine.runner import Runner
from troth.contract import load

FOLDER = Path(__file__).parents[1] / "quickstart"
FAULTS = json.loads((FOLDER / "faults.json").read_text())
_CAUGHT = json.loads(Path(__file__).with_name("quickstart_caught_by.json").read_text())
CAUGHT_BY = {fault: name.partition(" ")[0] for fault, name in _CAUGHT.items()}
GUARANTEES = {
    "processes": "concurrency",
    "overlap": "concurrency",
    "failed-write": "durability",
    "untrue-hint": "annotations",
}
"""The other kinds are matters of state."""
# A start of the SDK takes a second, and a run has at least three.
ONE_OF_EACH_KIND = {fault["kind"]: name for name, fault in reversed(FAULTS.items())}.values()


@cache
def plan_for(server, form):
    return plan(load(FOLDER / "contracts" / f"{server}-{form}"), Options(allow_writes=True, over_stdio=True))


def run(server, form, *flags, is_wanted=lambda _: True, timeout=60):
    command = [sys.executable, str(FOLDER / f"{server}.py"), "{tmp}", "--form", form, *flags]
    return Runner(plan_for(server, form).selecting(is_wanted), Target(command=command, timeout=timeout), 1).run()


@pytest.mark.thorough
@pytest.mark.parametrize("server", ["todo typed", "todo prose", "todo one-tool", "notebook typed"])
def test_a_correct_server_holds_with_nothing_left_out(server):
    report = run(*server.split())

    assert report.verdict == "The contract holds.", report.failures
    assert {report.coverage.guarantees[each] for each in ("state", "concurrency", "durability")} == {"checked"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("form", "tool"), [thorough("typed", "update_task"), ("prose", "tag_task"), thorough("one-tool", "complete_task")]
)
def test_each_form_of_the_to_do_server_passes_every_check_of_one_tool(form, tool):
    report = run("todo", form, is_wanted=lambda each: each.tool.name == tool)

    assert [(each.name, each.message) for each in report.checks if each.status != "pass" and each.remedy] == []
    assert report.failures == []
    assert {"concurrency", "durability"} <= {each.guarantee for each in report.checks if each.status == "pass"}


def guarantee_of(fault):
    return GUARANTEES.get(FAULTS[fault]["kind"], "state")


def run_with(fault, is_wanted):
    # A lock that was left behind is waited on for one time-out.
    timeout = 10 if FAULTS[fault]["kind"] == "failed-write" else 60
    return run(FAULTS[fault]["server"], FAULTS[fault]["form"], "--fault", fault, is_wanted=is_wanted, timeout=timeout)


@pytest.mark.parametrize("fault", sampled(FAULTS, ["id-from-count"], in_ci=ONE_OF_EACH_KIND))
def test_a_fault_is_caught_by_its_check(fault):
    report = run_with(fault, lambda each: each.name == _CAUGHT[fault])

    assert [(each.name, each.guarantee) for each in report.failures] == [(_CAUGHT[fault], guarantee_of(fault))]
