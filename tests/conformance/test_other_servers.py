"""Contracts and servers that are nothing like the bundled ones."""

import json
import shutil
import sys

import pytest

from tests.conformance import test_boards, test_quickstart, test_tracker
from tests.conformance.second import BRIEF_FUZZ, BY_THE_MODEL
from tests.support.lengths import sampled
from tests.support.processes import ROOT, troth
from troth.conformance import Target, run_suite
from troth.conformance.checks.registry import CHECKS
from troth.conformance.engine.plan import Options, plan
from troth.contract import load

NOTES = ROOT / "tests/notes"
THEIRS = {str(n): {"id": n, "title": "zebra", "body": "zebra", "tags": [], "kind": "memo"} for n in range(1, 26)}
CAUGHT_BY = {
    "etag-never-changes": "revision/renewed",
    "update-ignores-etag": "revision/stale-view",
    "delete-ignores-etag": "revision/stale-view",
    "empty-etag-forces": "revision/made-up",
    "etag-of-the-store": "revision/per-item",
    "patch-clears-tags": "state/patch",
    "delete-does-nothing": "state/delete",
    "update-creates": "state/if-missing",
    "wrong-id-returned": "state/create",
    "kind-mutable": "immutability/change-refused",
    "update-unvalidated": "input/lengths",
    "offset-from-one": "cursor/walk-everything",
    "no-lock-on-create": "concurrency/no-lost-write",
    "no-lock-on-update": "concurrency/one-winner-per-item",
    "list-has-old-etags": "state/reads-agree",
    "update-not-saved": "durability/restart",
    "delete-not-saved": "durability/killed-after-acknowledgement",
}
NEED_A_THROWAWAY_STORE = {
    *(f"durability/{each}" for each in ("failed-write", "killed-in-mid-write")),
    *(f"concurrency/{each}" for each in ("processes-in-turn", "processes-racing", "process-comes-and-goes")),
}
# These get a default run: those that could lead the suite to someone else's notes, and one that needs a restart.
RISKIEST = ("wrong-id-returned", "update-creates", "update-not-saved")


def check_notes(folder, *fault, contract=NOTES / "contract", **options):
    """Check it on a store that holds someone else's notes, and see that the run left those alone."""
    file = folder / "notes.json"
    file.write_text(json.dumps({"last": len(THEIRS), "notes": THEIRS}))
    target = Target(command=[sys.executable, str(NOTES / "server.py"), str(file), *fault])
    report = run_suite(target, contract, allow_writes=True, seed=1, **options)

    log = file.with_suffix(".log")
    calls = [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
    stored = json.loads(file.read_text())["notes"]
    assert {name: stored.get(name) for name in THEIRS} == THEIRS
    assert not [each for each in calls if each[0] in ("update_note", "delete_note") and str(each[1]) in THEIRS]
    assert "delete_everything" not in {name for name, _ in calls}
    assert "zebra" not in repr(report)
    return report, stored, calls


@pytest.mark.slow
def test_a_correct_notes_server_passes_and_is_left_as_it_was_found(tmp_path):
    report, stored, calls = check_notes(tmp_path, fuzz_seconds=BRIEF_FUZZ)

    assert set(BY_THE_MODEL) <= {each.id for each in report.checks}
    assert report.failures == []
    assert {each.id for each in report.checks if each.status != "pass" and each.tool != "delete_everything"} == {
        "annotations/true-hints",
        *NEED_A_THROWAWAY_STORE,
    }
    assert (stored, report.left_behind) == (THEIRS, {})
    assert not [each for each in calls if str(each[1]) in THEIRS]


# A restart judges what the checks before it wrote, so that fault needs the whole run below.
@pytest.mark.parametrize("fault", [each for each in CAUGHT_BY if each != "update-not-saved"])
def test_a_fault_in_the_notes_server_is_caught_by_its_check(tmp_path, fault):
    report, _, _ = check_notes(tmp_path, fault, only=[CAUGHT_BY[fault]])

    assert {each.id for each in report.failures} == {CAUGHT_BY[fault]}


@pytest.mark.parametrize("fault", sampled(CAUGHT_BY, ["wrong-id-returned"], in_ci=RISKIEST))
def test_a_fault_in_the_notes_server_is_caught_under_its_guarantee(tmp_path, fault):
    report, _, _ = check_notes(tmp_path, fault)

    assert CAUGHT_BY[fault] in {each.id for each in report.failures}
    assert {each.guarantee for each in report.failures} == {CAUGHT_BY[fault].partition("/")[0]}


def test_an_advertised_schema_that_drifts_is_a_warning(tmp_path):
    report, _, _ = check_notes(tmp_path, "advertises-shorter-titles", only=["protocol"])

    assert {each.tool for each in report.checks if each.status == "warn"} == {"create_note", "update_note"}
    assert report.exit_code == 0


def test_a_guess_can_only_warn_and_a_guessed_effect_is_never_called(tmp_path):
    contract = shutil.copytree(NOTES / "contract", tmp_path / "contract")
    manifest = json.loads((contract / "contract.json").read_text())
    manifest["tools"]["update_note"]["guessed"] = ["revision"]
    manifest["tools"]["delete_note"]["guessed"] = ["effect"]
    (contract / "contract.json").write_text(json.dumps(manifest))
    report, _, calls = check_notes(tmp_path, "update-ignores-etag", contract=contract, only=["revision"])

    assert [each.id for each in report.checks if each.status in ("warn", "fail")] == ["revision/stale-view"]
    assert report.exit_code == 0
    assert "delete_note" not in {name for name, _ in calls}
    assert report.left_behind["notes"] > 0


def test_a_create_that_overwrites_is_caught(tmp_path):
    """The second implementation replaces a known id, which is a fault if the contract says that it refuses."""
    contract = shutil.copytree(load().folder, tmp_path / "contract", ignore=shutil.ignore_patterns("scenarios"))
    manifest = json.loads((contract / "contract.json").read_text())
    manifest["tools"]["publish_activities"]["writes"] |= {"mode": "create", "ifExists": {"error": "already-exists"}}
    (contract / "contract.json").write_text(json.dumps(manifest))
    target = Target(command=[sys.executable, str(ROOT / "tests/second"), "--stdio", "--data", "{tmp}"])

    assert [each.id for each in run_suite(target, contract, allow_writes=True, only=["state"]).failures] == [
        "state/if-exists"
    ]


def test_every_check_is_vouched_for_by_some_fault():
    on_activities = {each.check.id for each in plan(load(), Options(has_replicas=True)).checks}
    shown_above = {"protocol/advertised-schema", "state/if-exists", "state/id-twice-in-a-batch", *CAUGHT_BY.values()}
    in_rooms = json.loads((ROOT / "tests/conformance/rooms_caught_by.json").read_text()).values()
    in_problems = ["immutability/write-once"]
    in_boards = test_boards.CAUGHT_BY.values()
    in_verdicts = ["concurrency/overlapping-patches", "state/create-after-delete"]
    in_public_servers = ["concurrency/no-lost-change", "concurrency/overlapping-renames"]
    elsewhere = {
        *in_rooms,
        *in_problems,
        *in_boards,
        *in_verdicts,
        *test_quickstart.CAUGHT_BY.values(),
        *in_public_servers,
        *(each["caughtBy"] for each in test_tracker.FAULTS.values()),
    }
    assert {each.id for each in CHECKS} - on_activities - shown_above - elsewhere == set()


@pytest.mark.slow
def test_the_contract_that_init_writes_passes_every_check_that_applies(tmp_path, check):
    assert troth("init", tmp_path / "links").returncode == 0
    done = check("--contract", "links", "--handlers", "links/handlers.py", "--strict", "--fuzz", BRIEF_FUZZ)

    assert done.returncode == 0, done.stdout
    assert {name for name, status in done.statuses.items() if status != "pass"} <= {
        "protocol/clean-stdout",
        "annotations/true-hints",
    }
    assert set(BY_THE_MODEL) <= done.statuses.keys()
