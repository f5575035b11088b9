"""All six write modes, on a server whose faults were planted without sight of the checks."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from tests.conformance.second import BRIEF_FUZZ
from tests.support.lengths import sampled, thorough
from troth.conformance import Target
from troth.conformance.checks import processes
from troth.conformance.checks.fuzz import FUZZ
from troth.conformance.engine.plan import Options, plan
from troth.conformance.engine.runner import Runner
from troth.contract import load

BOARDS = Path(__file__).parents[1] / "boards"
CONTRACT = load(BOARDS / "contract")
FAULTS = json.loads((BOARDS / "faults.json").read_text())
PLAN = plan(CONTRACT, Options(allow_writes=True, over_stdio=True))
CAUGHT_BY = {
    "create-drops-empty-values": "state/create",
    "create-numbers-by-count": "state/id-not-reused",
    "replace-merges": "state/replace-whole",
    "replace-restarts-revision": "revision/renewed",
    "patch-resets-labels": "state/patch",
    "patch-undoes-replace": "state/patch-after-update",
    "delete-only-unlists": "state/delete",
    "delete-takes-later-cards": "state/delete",
    "append-cuts-text": "input/at-limits",
    "append-swallows-repeat": "state/append-twice",
    "clear-every-board": "state/clear",
    "clear-skips-alternate": "state/clear",
}
# Fuzzing gives each entry a text of its own, and what a count of cards does depends on the sequences before.
FUZZED = [name for name in FAULTS if name not in ("append-swallows-repeat", "create-numbers-by-count")]
FIRST_OF_THEIR_MODE = {FAULTS[name]["mode"]: name for name in reversed(FUZZED)}.values()


def server(*flags):
    return Target(command=[sys.executable, "-S", str(BOARDS / "server.py"), "--data", "{tmp}", *flags])


@pytest.mark.slow
def test_the_correct_server_holds_with_nothing_left_out():
    """Among the checks is a missing parent for an update that needs the revision of its item."""
    report = Runner(
        plan(CONTRACT, Options(allow_writes=True, over_stdio=True, fuzz_seconds=BRIEF_FUZZ)), server(), 1
    ).run()

    assert report.verdict == "The contract holds."
    passed = {each.name for each in report.checks if each.status == "pass"}
    assert {"state/missing-parent [patch_card]", f"{FUZZ} [create_card]", f"{FUZZ} [add_comment]"} <= passed


def test_a_process_that_starts_late_in_a_race_expects_the_same_revision(monkeypatch):
    monkeypatch.setattr(processes, "_HEAD_START_SECONDS", 0.15)
    racing = PLAN.selecting(lambda e: (e.check.id, e.tool.name) == ("concurrency/processes-racing", "replace_card"))

    assert [each.status for each in Runner(racing, server(), 1).run().checks] == ["pass"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_caught_by_its_check(fault):
    report = Runner(PLAN.selecting(lambda each: each.check.id == CAUGHT_BY[fault]), server("--fault", fault), 1).run()

    assert {each.id for each in report.failures} == {CAUGHT_BY[fault]}


@pytest.mark.parametrize("fault", [*map(thorough, FAULTS)])
def test_a_default_run_reports_a_fault_once(fault):
    assert [each.id for each in Runner(PLAN, server("--fault", fault), 1).run().failures] == [CAUGHT_BY[fault]]


def test_each_write_mode_has_a_fault_for_fuzzing():
    assert {FAULTS[name]["mode"] for name in FUZZED} == {"create", "replace", "patch", "delete", "append", "clear"}


@pytest.mark.parametrize("fault", sampled(FUZZED, ["append-cuts-text"], in_ci=FIRST_OF_THEIR_MODE))
def test_fuzzing_alone_finds_a_fault_shrinks_it_to_the_fewest_writes_and_saves_it(fault, check, tmp_path):
    creator = "add_comment" if FAULTS[fault]["mode"] in ("append", "clear") else "create_card"
    fuzzing = plan(CONTRACT, Options(allow_writes=True, only=[FUZZ], fuzz_seconds=600))
    [failure] = Runner(fuzzing.selecting(lambda e: e.tool.name == creator), server("--fault", fault), 1).run().failures

    writes = [each for each in failure.calls if CONTRACT.tools[each.tool].effect == "write"]
    assert sum(each.tool != "create_board" for each in writes) == FAULTS[fault]["writes"]
    assert len(failure.calls) == len(writes) + 1 or failure.calls[-1] is writes[-1]

    def replayed(*flags):
        command = shlex.join(server(*flags).argv)
        return check("--contract", CONTRACT.folder, "--stdio", command, "--allow-writes", "--scenario", "found.json")

    (tmp_path / "found.json").write_text(json.dumps(failure.scenario))
    assert replayed("--fault", fault).statuses == {"model/found": "fail"}
    assert replayed().statuses == {"model/found": "pass"}
