"""Only a store that is seen to lie in {tmp} has its writes broken, is shared between processes, or is shown in full."""

import json
import resource
from contextlib import nullcontext

import pytest

from tests.conformance.toy import Toy
from troth.conformance.client.process import Process
from troth.conformance.client.stdio import StdioTransport
from troth.conformance.driver.crash_points import CrashPoint

BROKEN_WRITES = ["durability/failed-write", "durability/killed-in-mid-write"]
PROCESSES = ["concurrency/processes-in-turn", "concurrency/processes-racing", "concurrency/process-comes-and-goes"]


@pytest.fixture
def kills_in_flight(monkeypatch):
    """The kills that came while a call was waiting for its reply, and those that were left to the kernel."""
    armed = CrashPoint.armed
    monkeypatch.setattr(CrashPoint, "armed", lambda point, victim: (found.append(point), armed(point, victim))[1])
    waiting, found, request, kill = [], [], StdioTransport.request, Process.kill_now

    async def counted(transport, message):
        waiting.append(message)
        try:
            return await request(transport, message)
        finally:
            waiting.remove(message)

    monkeypatch.setattr(StdioTransport, "request", counted)
    monkeypatch.setattr(Process, "kill_now", lambda process: (found.extend(waiting), kill(process)))
    return found


def shared(tmp_path):
    return Toy(tmp_path).declare(singleProcess=False)


@pytest.mark.slow
def test_in_tmp_writes_are_broken_and_a_save_in_place_is_caught(tmp_path, kills_in_flight):
    report = Toy(tmp_path).run("saves-in-place", only=BROKEN_WRITES)

    assert "durability/failed-write" in {each.id for each in report.failures}
    assert kills_in_flight


@pytest.mark.slow
def test_the_save_of_a_small_file_does_not_outrun_the_kill(tmp_path):
    report = Toy(tmp_path).run("saves-in-place", only=["durability/killed-in-mid-write"])

    assert report.checks[0].status == "fail"


def test_kills_that_all_come_too_late_are_no_pass(tmp_path, monkeypatch):
    monkeypatch.setattr(CrashPoint, "armed", lambda *_: nullcontext())
    report = Toy(tmp_path).run("saves-in-place", only=["durability/killed-in-mid-write"])

    assert {(each.status, "answered before the kill" in each.message) for each in report.checks} == {("skip", True)}


def test_a_failed_save_that_is_only_logged_is_caught(tmp_path):
    [failure] = Toy(tmp_path).run("logs-a-failed-save", only=["durability/failed-write"]).failures

    assert "was acknowledged, but is not stored" in failure.message


@pytest.mark.parametrize("log", ["{tmp}/log", None], ids=["its log is in {tmp}", "no {tmp} at all"])
def test_a_store_outside_tmp_never_gets_a_broken_write(tmp_path, kills_in_flight, monkeypatch, log):
    limited = []
    monkeypatch.setattr(resource, "prlimit", lambda *given: limited.append(given))
    toy, theirs = shared(tmp_path), {"mine": {"id": "mine", "text": "zebra"}}
    toy.store = tmp_path / "store.json"
    toy.store.write_text(json.dumps({"notes": theirs, "tasks": {}, "last": 0}))
    report = toy.run("saves-in-place", *([f"log={log}"] if log else []), only=["durability", *PROCESSES])

    skipped = [each for each in report.checks if each.status != "pass"]
    assert {(each.id, each.status) for each in skipped} == {(each, "skip") for each in (*BROKEN_WRITES, *PROCESSES)}
    assert all("not seen to lie in {tmp}" in each.message and "--env DATA_DIR={tmp}" in each.remedy for each in skipped)
    assert (limited, kills_in_flight) == ([], [])
    assert json.loads(toy.store.read_text())["notes"] == theirs


@pytest.mark.parametrize("is_throwaway", [True, False])
def test_replies_and_stderr_are_shown_in_full_on_a_throwaway_store_alone(tmp_path, monkeypatch, is_throwaway):
    monkeypatch.setenv("TOY_API_KEY", "a-key-that-is-inherited")
    toy = Toy(tmp_path)
    toy.store = toy.store if is_throwaway else tmp_path / "store.json"
    [failure] = toy.run("ignores-updates=notes", "log={tmp}/log", only=["state/update"]).failures

    assert failure.stderr == (("The key is ***",) if is_throwaway else ())
    assert (failure.calls[0].reply is not None) == is_throwaway


def test_a_server_that_keeps_its_store_in_memory_loses_writes_between_two_processes(tmp_path, check):
    done = check(*shared(tmp_path).flags(), "--only", "concurrency/process*", "--processes", "3")

    [failure] = [each for each in done.report["checks"] if each["status"] == "fail"]
    assert (failure["id"], failure["metBy"]) == (PROCESSES[0], "two windows, no overlap needed")
    assert {"process 1", "process 2"} <= {each["replica"] for each in failure["calls"]}
    assert "--processes 3" in failure["rerun"]


@pytest.mark.parametrize("how", ["exits", "only-reads", "only-reads stale"])
def test_a_server_that_refuses_a_second_process_or_its_writes_passes(tmp_path, how):
    report = shared(tmp_path).run(*f"second-process={how}".split(), only=PROCESSES)

    assert {(each.status, "refuses a second process" in each.message) for each in report.checks} == {("pass", True)}


def test_a_second_process_that_fails_to_start_only_once_has_not_refused(tmp_path):
    report = shared(tmp_path).run("second-start-fails-once", only=PROCESSES[:1])

    assert [each.id for each in report.failures] == PROCESSES[:1]


def test_a_process_that_takes_writes_and_then_exits_has_not_refused(tmp_path):
    report = shared(tmp_path).run("second-process=crashes-later", only=PROCESSES)

    assert [each.message for each in report.failures] == [
        "Processes on one store both took writes, and then one exited or hung."
    ]


@pytest.mark.parametrize("key", ["path", "profile"])
def test_a_store_elsewhere_that_has_only_its_key_in_tmp_is_not_throwaway(tmp_path, key):
    report = Toy(tmp_path).run(f"keyed-by-{key}={tmp_path}", only=BROKEN_WRITES)

    assert {(each.status, "not seen to lie in {tmp}" in each.message) for each in report.checks} == {("skip", True)}


def test_a_process_that_saves_what_it_last_saw_as_it_ends_is_caught(tmp_path):
    report = shared(tmp_path).run("second-process=saves-as-it-ends", only=PROCESSES[2:])

    assert [each.id for each in report.failures] == PROCESSES[2:]


def test_one_process_is_no_check_of_several_unless_the_contract_promises_only_one(tmp_path):
    toy = shared(tmp_path)
    assert {each.status for each in toy.run(only=PROCESSES, processes=1).checks} == {"skip"}
    assert toy.declare(singleProcess=True).run(only=PROCESSES).checks == ()


@pytest.mark.parametrize("flags", [["--processes", "2"], ["--stdio", "a", "--stdio", "b"]])
def test_processes_are_asked_for_with_one_stdio_command(check, flags):
    done = check(*flags)

    assert (done.returncode, "--processes" in done.stderr) == (2, True)
