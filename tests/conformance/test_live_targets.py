"""The suite as a guest on a deployment that other people use."""

import json
import re

import pytest

from tests.conformance.neighbour import Neighbour
from tests.conformance.second import running
from tests.second.catalogue import FAULTS
from tests.support.processes import serving
from troth.conformance import Target, run_suite

WRITE = "publish_activities"


def calls_in(log):
    return [json.loads(line) for line in log.read_bytes().splitlines()] if log.exists() else []


@pytest.mark.slow
def test_a_full_store_and_another_writer_raise_no_alarm_and_lose_nothing(check, tmp_path):
    with serving(tmp_path / "troth.db") as served:
        neighbour = Neighbour(served.mcp_url)
        for _ in range(8):
            neighbour.publish(50)
        with neighbour.writing(per_second=10):
            done = check(served.mcp_url, "--allow-writes", own_process=True)

        assert done.returncode == 0, done.stdout
        assert len(neighbour.stored) > 410
        assert neighbour.still_stored() == neighbour.stored
    passed = {name.partition("/")[0] for name, status in done.statuses.items() if status == "pass"}
    assert passed >= {"idempotency", "revision", "atomicity", "immutability", "cursor", "concurrency"}


@pytest.mark.parametrize("name", ["conflict-raises-revision", "rollback-keeps-revision", "cursor-bound-to-count"])
def test_a_fault_that_looks_like_another_writer_is_still_caught_beside_one(name):
    guarantee = FAULTS[name].guarantee
    with running("--fault", name) as url, Neighbour(url).writing(per_second=3):
        report = run_suite(Target(url=url), allow_writes=True, only=[guarantee])

    assert {each.guarantee for each in report.failures} == {guarantee}


def test_no_report_shows_other_peoples_data(check, tmp_path):
    faults = ["creation-order", "default-limit-too-large", "garbled-cursor-restarts", "cursor-never-stale"]
    with running(*(word for name in faults for word in ("--fault", name)), "--dialect", "extra-fields") as url:
        neighbour = Neighbour(url)
        neighbour.publish(50)
        neighbour.publish(50)
        done = check(url, "--allow-writes", "--only", "cursor", "--html", "page.html", "--junit", "junit.xml")

    reports = [done.stdout, *(path.read_text() for path in tmp_path.iterdir())]
    assert len(reports) == 4
    assert all("someone else" in each and "zebra" not in each for each in reports)
    assert set(re.findall(r'"(?:cursor|nextCursor)": "([^"]*)"', done.stdout)) <= {
        "(a cursor)",
        "troth, not a cursor!",
    }


@pytest.mark.slow
def test_a_run_asks_first_says_what_stays_and_uses_only_fresh_ids_and_keys_whatever_the_seed(check, tmp_path):
    with running("--call-log", tmp_path / "calls") as url:
        refused = check(url)
        assert (refused.returncode, calls_in(tmp_path / "calls")) == (2, [])
        first, second = (check(url, "--allow-writes", "--seed", 7) for _ in range(2))
        neighbour, stored, page = Neighbour(url), [], {"nextCursor": ""}
        while page["nextCursor"] is not None:
            page = neighbour.call("get_activity_context", limit=100, cursor=page["nextCursor"])
            stored += [each["id"] for each in page["activities"]]

    assert "--allow-writes" in refused.stderr
    assert "can lose other people's writes" in refused.stderr
    estimate = int(re.search(r"Roughly (\d+) items", refused.stderr)[1])
    assert first.report["leftBehind"]["prefix"] != second.report["leftBehind"]["prefix"]
    for done in (first, second):
        prefix, left = done.report["leftBehind"]["prefix"], done.report["leftBehind"]["items"]["activities"]
        assert (done.returncode, done.statuses["durability/killed-in-mid-write"]) == (0, "skip")
        assert left / 1.5 <= estimate <= left * 1.5
        assert f"{left} in activities" in done.stdout
        assert sum(each.startswith(prefix) for each in stored) == left
    arguments = [each["arguments"] or {} for each in calls_in(tmp_path / "calls")]
    names = [each.get("requestId") for each in arguments]
    names += [name for each in arguments if isinstance(each.get("activityIds"), list) for name in each["activityIds"]]
    assert all(each.startswith("troth-") for each in [*stored, *names] if isinstance(each, str) and each)


def test_read_only_sends_no_write_and_says_what_it_could_not_check(check, tmp_path):
    with running("--call-log", tmp_path / "calls", "--fault", "cursor-skips-one") as url:
        Neighbour(url).publish(10)
        before = len(calls_in(tmp_path / "calls"))
        done = check(url, "--read-only")

    assert {each["name"] for each in calls_in(tmp_path / "calls")[before:]} == {"get_activity_context"}
    assert done.statuses["cursor/pages-agree"] == "fail"
    assert done.statuses["idempotency/replay"] == "skip"
    assert "the run is read-only" in done.stdout


def test_a_read_only_pass_names_the_guarantees_left_unchecked_and_strict_fails_on_them(check):
    with running() as url:
        lenient, strict = check(url, "--read-only"), check(url, "--read-only", "--strict")
        nothing = check(url, "--read-only", "--only", "idempotency", "--only", "protocol")

    assert (lenient.returncode, strict.returncode, nothing.returncode) == (0, 1, 2)
    assert "Not checked: idempotency, immutability, atomicity" in lenient.stdout
    assert (
        "Checked only in part: errors, state, revision, cursor, input; the tool get_activity_context." in lenient.stdout
    )


@pytest.mark.slow
def test_gentle_writes_little_and_still_checks_the_central_guarantees(check, tmp_path):
    with running("--call-log", tmp_path / "calls", "--fault", "no-rollback") as url:
        done = check(url, "--gentle", "--allow-writes")

    by_guarantee = {(name.partition("/")[0], status) for name, status in done.statuses.items()}
    assert {(name, "pass") for name in ("idempotency", "revision", "immutability", "cursor")} <= by_guarantee
    assert {each for each in by_guarantee if each[0] == "concurrency"} == {("concurrency", "skip")}
    assert done.statuses["atomicity/small-batch"] == "fail"
    assert sum(each["name"] == WRITE for each in calls_in(tmp_path / "calls")) < 100
    assert done.report["leftBehind"]["items"]["activities"] < 50


def test_a_rate_limit_is_waited_out(check):
    with running("--rate-limit", 10) as url:
        done = check(url, "--allow-writes", "--only", "revision/past")

    assert done.statuses == {"revision/past": "pass"}
    assert done.report["calls"] > 10
