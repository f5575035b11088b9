"""Logs, parents, waits, set-up calls and features, on the rooms contract."""

import json
import sys
from pathlib import Path

import pytest

from tests.conformance.second import BRIEF_FUZZ, BY_THE_MODEL, run_plan
from tests.support.lengths import thorough
from troth.conformance import Target, run_suite
from troth.conformance.engine.plan import Options, plan
from troth.contract import load

ROOMS = load("rooms")
PLAN = plan(ROOMS, Options())
CAUGHT_BY = json.loads(Path(__file__).with_name("rooms_caught_by.json").read_text())
LOST_WRONG_STALE_MISSED = (
    "overlapping-send-lost",
    "mention-needs-a-boundary",
    "small-pages-cached",
    "send-wakes-nobody",
)


def server(file, *switches):
    return Target(
        command=[sys.executable, "-S", str(Path(__file__).with_name("rooms_server.py")), str(file), *switches]
    )


def run(folder, *switches, only=None):
    return run_plan(server(folder / "log", *switches), PLAN, only=only and [only])


def with_status(report, status):
    return {each.id for each in report.checks if each.status == status}


@pytest.fixture
def theirs(tmp_path):
    """A store with someone else's room, and a function that tells what has been changed in that."""
    message = {"id": "m1", "agentName": "zebra", "message": "zebra", "mentions": [], "roomName": "general"}
    changes = [
        [
            "room",
            "general",
            {"about": {"name": "general", "description": "zebra", "createdAt": "2026-01-01T00:00:00Z"}},
        ],
        ["user", "general", {"name": "zebra", "status": "online"}],
        ["message", "general", message | {"timestamp": "2026-01-01T00:00:00.000Z"}],
    ]
    (tmp_path / "log").write_text("".join(json.dumps(each) + "\n" for each in changes))
    later = lambda: map(json.loads, (tmp_path / "log").read_text().splitlines()[len(changes) :])  # noqa: E731
    return lambda: {kind for kind, room, _ in later() if room == "general"}


@pytest.mark.slow
def test_the_reference_server_passes_every_check(check):
    done = check("--contract", "rooms", "--strict", "--fuzz", BRIEF_FUZZ)

    assert {each["message"] for each in done.report["checks"] if each["status"] != "pass"} == {
        "only over stdio",
        "the tool gives no hint that promises anything",
    }
    assert {done.statuses[each] for each in BY_THE_MODEL} == {"pass"}
    assert done.returncode == 0, done.stdout


@pytest.mark.slow
def test_a_server_without_the_optional_parts_has_their_checks_skipped_and_keeps_its_own_data(tmp_path, theirs):
    report = run(tmp_path)

    assert with_status(report, "fail") == set()
    skipped = [each for each in report.checks if each.status == "skip"]
    assert {"idempotency/replay", "cursor/before", "input/unknown-fields"} <= {each.id for each in skipped}
    # It gives no hints, and its store is not in {tmp}.
    otherwise = {"errors/form", "annotations/true-hints", "durability/failed-write", "durability/killed-in-mid-write"}
    assert all(each.message.startswith("it needs the feature") for each in skipped if each.id not in otherwise)
    assert {f"{each.guarantee}/{each.name}" for each in ROOMS.scenarios if not each.feature} <= with_status(
        report, "pass"
    )
    assert theirs() == set()
    assert "zebra" not in repr(report)
    assert "messages" not in report.left_behind


def test_an_advertised_feature_is_checked_unless_it_is_named_as_lacking(tmp_path):
    def status(**options):
        target = server(tmp_path / "log", "paging-before")
        return run_suite(target, ROOMS, allow_writes=True, only=["cursor/before"], **options).checks[0].status

    assert (status(), status(without=["before"])) == ("pass", "skip")
    with pytest.raises(ValueError, match=r"rooms has no 'after' for --without\. It has .*before"):
        status(without=["after"])


def test_a_room_that_the_user_names_is_written_to_but_never_cleared(tmp_path, theirs):
    only = ["state/create", "state/clear", "cursor/log-order", "delivery/backlog", "input/valid-examples"]
    report = run_suite(server(tmp_path / "log"), ROOMS, allow_writes=True, only=only, variables={"room": "general"})

    assert with_status(report, "pass") == set(only) - {"state/clear"}
    assert report.exit_code == 0
    assert theirs() == {"user", "message"}


def test_a_read_only_run_reads_a_room_only_if_all_that_the_set_up_makes_is_given(tmp_path, theirs):
    def status(**variables):
        return run_suite(server(tmp_path / "log"), ROOMS, only=["cursor/limit"], variables=variables).checks[0].status

    assert (status(room="general"), status(room="general", agent="zebra", listener="zebra")) == ("skip", "pass")
    assert len((tmp_path / "log").read_text().splitlines()) == 3


def test_a_scenario_cannot_clear_a_room_that_is_not_the_runs(tmp_path, theirs, check):
    step = {"call": "agent_communication_clear_room_messages", "arguments": {"roomName": "general", "confirm": True}}
    (tmp_path / "wipe.json").write_text(json.dumps({"guarantee": "state", "requirement": "None.", "steps": [step]}))
    command = " ".join(server(tmp_path / "log").argv)
    done = check("--contract", "rooms", "--stdio", command, "--allow-writes", "--scenario", "wipe.json")

    assert set(done.statuses.values()) == {"skip"}
    assert theirs() == set()


@pytest.mark.parametrize("fault", CAUGHT_BY)
def test_a_fault_is_caught_by_its_check(tmp_path, fault):
    report = run(tmp_path, fault, "paging-before", only=CAUGHT_BY[fault])

    assert with_status(report, "warn" if fault == "cancel-ignored" else "fail") == {CAUGHT_BY[fault]}


@pytest.mark.parametrize("fault", [thorough(each) for each in CAUGHT_BY if each != "cancel-ignored"])
def test_a_default_run_catches_a_fault(tmp_path, fault):
    failures = run(tmp_path, fault, "paging-before").failures

    assert CAUGHT_BY[fault] in {each.id for each in failures}


@pytest.mark.slow
def test_a_default_run_tells_a_lost_message_a_wrong_mention_a_stale_page_and_a_missed_wait_apart(tmp_path):
    report = run(tmp_path, *LOST_WRONG_STALE_MISSED)

    assert with_status(report, "fail") >= {CAUGHT_BY[each] for each in LOST_WRONG_STALE_MISSED}
