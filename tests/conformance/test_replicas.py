"""Several URLs of one deployment: where each call goes, what that catches, and what it must let pass."""

import json
import re
import shlex
import sys
from collections import defaultdict

import pytest

from tests.conformance.neighbour import Neighbour
from tests.conformance.second import (
    CAUGHT_BY,
    DIALECT_GROUPS,
    REPLICATED_PLAN,
    free_ports,
    launched,
    replicas,
    run_plan,
    running,
)
from tests.second.catalogue import REPLICA_FAULTS
from tests.support.lengths import slow, thorough
from tests.support.processes import FORKED_TROTH
from tests.support.stores import ENGINES
from troth.conformance import Target, Unreachable, run_suite
from troth.conformance.client.target import ThrowawayServer
from troth.conformance.driver.routing import ReplicaRouter

DOWN = "durability/replica-down"
BREAK_WRITES = ("durability/failed-write", "durability/killed-in-mid-write", DOWN)
NOT_IN_TMP = "the server's data was not seen to lie in {tmp}, so no write is broken"


@pytest.fixture
def calls(monkeypatch):
    """Every call that a run in this process makes and waits for, in the order in which they end."""
    seen, record = [], ReplicaRouter.record
    monkeypatch.setattr(ReplicaRouter, "record", lambda router, call: (seen.append(call), record(router, call)))
    return seen


def reference(db, contract):
    serve = [*FORKED_TROTH, "serve", "--db", str(db), "--contract", contract, "--port"]
    return [Target(url=f"http://127.0.0.1:{port}/mcp", command=[*serve, str(port)]) for port in free_ports(2)]


def as_flags(targets):
    launches = [word for each in targets if each.argv for word in ("--launch", shlex.join(each.argv))]
    return [*(each.url for each in targets), *launches, "--allow-writes"]


def not_passed(report):
    return {each.id: each.message for each in report.checks if each.status != "pass" and each.guarantee != "owner"}


# Bad input is refused before a store is reached. A long wait for a resend, and odd text, need no second replica.
SAME_ON_ONE_SERVER = ["input", "errors/form", "*/replay-long-after", "*/significant-text"]


# Other tests give the whole suite to a single server on SQLite.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("contract", "engine", "skip"),
    [
        ("activities", "postgresql", SAME_ON_ONE_SERVER),
        *(thorough(each, engine, []) for each in ("activities", "rooms", "problems") for engine in ENGINES),
    ],
    indirect=["engine"],
)
def test_two_reference_servers_pass_every_check_while_one_is_killed_and_restarted(db, contract, skip):
    report = run_suite(reference(db, contract), contract, allow_writes=True, skip=skip)

    left_out = {name: why for name, why in not_passed(report).items() if "gives no hint" not in why}
    assert left_out == {"protocol/clean-stdout": "only over stdio"} | dict.fromkeys(BREAK_WRITES, NOT_IN_TMP)
    assert {DOWN, "state/every-replica"} <= {each.id for each in report.checks}
    assert report.exit_code == 0


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["postgresql"], indirect=True)
def test_replicas_on_postgresql_survive_kills_in_mid_write(db):
    # The suite cannot see that this database is the test's own, so it is told.
    targets = [
        # With a variable of its own, it is started by its command.
        ThrowawayServer(url=each.url, command=each.command, env={"TZ": "UTC"}, preload=())
        for each in reference(db, "activities")
    ]
    report = run_suite(targets, allow_writes=True, only=BREAK_WRITES[1:])

    assert [each.status for each in report.checks if each.tool == "publish_activities"] == ["pass", "pass"]


def test_a_wait_is_woken_from_another_replica_and_given_up_on_its_own(db, calls):
    report = run_suite(reference(db, "rooms"), "rooms", allow_writes=True, only=["*/wakes", "*/cancelled"])

    assert [(each.id, each.status) for each in report.checks] == [
        ("delivery/wakes", "pass"),
        ("delivery/cancelled", "pass"),
    ]
    waits, writes = [each for each in calls if each.tool.effect == "wait"], [each for each in calls if each.tool.writer]
    [(wait, write)] = [(one, other) for one in waits for other in writes if one.started < other.started < one.ended]
    assert wait.replica is not write.replica


@pytest.mark.thorough
def test_two_sound_replicas_of_the_second_implementation_pass_every_check():
    assert not_passed(run_plan(replicas(), REPLICATED_PLAN)) == {"protocol/clean-stdout": "only over stdio"}


@pytest.mark.thorough
@pytest.mark.parametrize("names", DIALECT_GROUPS)
def test_no_dialect_fails_on_three_replicas(names):
    flags = [word for name in names.split("+") for word in ("--dialect", name)]

    assert run_plan(replicas(*flags, count=3), REPLICATED_PLAN).exit_code == 0


@pytest.mark.parametrize("name", REPLICA_FAULTS)
def test_a_fault_is_caught_by_its_check(name):
    report = run_plan(replicas("--fault", name), REPLICATED_PLAN, only=[CAUGHT_BY[name]])

    assert [(each.id, each.guarantee) for each in report.failures] == [
        (CAUGHT_BY[name], REPLICA_FAULTS[name].guarantee)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("name", [each if each.startswith("revision-") else thorough(each) for each in REPLICA_FAULTS])
def test_a_fault_is_caught_under_its_guarantee_alone(name):
    report = run_plan(replicas("--fault", name), REPLICATED_PLAN)

    assert {each.guarantee for each in report.failures} == {REPLICA_FAULTS[name].guarantee}
    assert CAUGHT_BY[name] in {each.id for each in report.failures}


@pytest.mark.thorough
@pytest.mark.parametrize("name", REPLICA_FAULTS)
def test_one_url_cannot_show_it(name):
    with running("--shared", "--fault", name) as url:
        assert run_plan(Target(url=url)).exit_code == 0


def test_receipts_in_a_replicas_own_memory_pass_at_one_url_and_fail_at_two(tmp_path):
    flags = ("--shared", "--data", tmp_path, "--fault", "receipts-per-replica")
    with running(*flags) as one, running(*flags) as other:
        alone, both = (
            run_suite([Target(url=url) for url in urls], allow_writes=True, only=["idempotency", "durability"])
            for urls in ([one], [one, other])
        )

    assert {each.status for each in alone.checks if each.guarantee == "idempotency"} == {"pass"}
    assert (alone.exit_code, both.verdict) == (0, "Broken: idempotency.")


def test_a_write_in_flight_that_loses_its_receipt_is_caught_on_the_survivor():
    [failure] = run_plan(replicas("--fault", "receipt-saved-apart"), REPLICATED_PLAN, only=[DOWN]).failures

    [cut] = [each for each in failure.calls if "kill -9" in each.note]
    assert cut.outcome.startswith("no reply")
    assert failure.calls[-1].replica != cut.replica


@pytest.mark.parametrize("count", [2, slow(3)])
def test_resends_cursors_and_read_backs_go_elsewhere_and_racers_everywhere(calls, count):
    def run(*only):
        calls.clear()
        assert run_suite(targets, allow_writes=True, only=only).exit_code == 0

    targets = replicas(count=count)
    run("idempotency/replay", "idempotency/key-reuse", "cursor/walk", "state/update", "state/create")
    keys, cursors, items, same = {}, {}, {}, defaultdict(set)
    for call in calls:
        sent = call.arguments
        if (key := sent.get("requestId")) in keys:
            same["resend"].add(keys[key] is call.replica)
        elif key:
            keys[key] = call.replica
            items |= {each["id"]: call.replica for each in sent["activities"]}
        elif "cursor" in sent:
            same["cursor"].add(cursors[sent["cursor"]] is call.replica)
        elif len(ids := sent.get("activityIds", ())) == 1 and ids[0] in items:
            same["read-back"].add(items[ids[0]] is call.replica)
        cursors[call.body.get("nextCursor")] = call.replica
    assert dict(same) == {"resend": {False}, "cursor": {False}, "read-back": {False}}

    run("concurrency/one-winner", "concurrency/simultaneous-resends")
    races = defaultdict(list)
    # The first two writes found out where the data lies.
    for call in [each for each in calls if each.tool.writer][2:]:
        races[call.arguments.get("expectedRevision")].append(call.replica)
    racers = [each for revision, each in races.items() if revision is not None and len(each) > 1]
    assert [len(set(each)) for each in racers] == [count] * 16


def test_a_failure_says_where_each_call_went_and_reruns_on_all_urls(check, tmp_path):
    targets = replicas("--fault", "receipts-per-replica")
    done = check(*as_flags(targets), "--only", "idempotency/replay", "--html", "page.html", "--junit", "junit.xml")

    [failure] = done.report["checks"]
    assert [each["replica"] for each in failure["calls"]] == [each.url for each in targets]
    for number, each in enumerate(targets, 1):
        assert f"{number}. publish_activities at {each.url} " in done.stdout
        assert f"{number}. publish_activities at {each.url} " in (tmp_path / "junit.xml").read_text()
        assert f"at <code>{each.url}</code>" in (tmp_path / "page.html").read_text()
    again = check(*shlex.split(re.search("Rerun: troth check (.*)", done.stdout)[1]))
    assert (again.statuses, again.report["target"]) == (done.statuses, done.report["target"])


def test_a_secret_in_any_url_or_command_is_masked(check):
    first, second = replicas("--fault", "receipts-per-replica")
    second = Target(url=f"{second.url}?key=s3cret-one", command=["env", "DB=x://me:s3cret-two@db", *second.argv])
    done = check(*as_flags([first, second]), "--only", "idempotency/replay")

    assert (done.returncode, "?key=***" in done.stdout) == (1, True)
    assert "s3cret" not in done.stdout + json.dumps(done.report)


def test_only_a_launched_replica_is_killed(check, tmp_path):
    with running("--shared", "--data", tmp_path) as url:
        done = check(
            *as_flags([launched("--shared", "--data", str(tmp_path)), Target(url=url)]), "--only", "durability"
        )

    assert done.statuses == {
        "durability/restart": "pass",
        "durability/killed-after-acknowledgement": "pass",
        **dict.fromkeys(BREAK_WRITES, "skip"),
    }


@pytest.mark.parametrize(
    ("mode", "words"), [("--allow-writes", "an item that was written"), slow("--read-only", "what is stored")]
)
def test_servers_that_share_no_store_cost_one_line(check, mode, words):
    with running() as one, running() as other:
        Neighbour(one).publish(10)
        done = check(one, other, mode)

    [line] = done.stderr.splitlines()
    assert re.search(f"not one deployment: {words} at {one} did not show at {other}", line)
    assert done.returncode == 2
    assert "fail" not in done.statuses.values()


def test_a_replica_that_cannot_be_reached_is_named():
    gone = Target(url=f"http://127.0.0.1:{free_ports(1)[0]}/mcp")
    with pytest.raises(Unreachable, match=f"^Cannot connect to {gone.url}: nothing is listening"):
        run_suite([launched(), gone])
    with pytest.raises(Unreachable, match=f"^At {gone.url}: .*no licence"):
        run_suite(
            [launched(), Target(url=gone.url, command=[sys.executable, "-S", "-c", "raise SystemExit('no licence')"])]
        )


@pytest.mark.parametrize(("flag", "words"), [("--die-after", "stopped answering"), ("--hang-after", "did not answer")])
def test_a_replica_that_goes_away_is_named_and_not_covered_for(tmp_path, flag, words):
    shared = ("--shared", "--data", tmp_path)
    with running(*shared) as sound, running(*shared, flag, 20) as failing:
        report = run_suite([Target(url=sound), Target(url=failing, timeout=2)], allow_writes=True)

    assert (report.exit_code, report.failures) == (2, [])
    assert re.search(f"At {failing}: .*{words}", report.stopped)


def test_a_launched_replica_that_crashes_is_the_one_restarted():
    first, second = replicas()
    crashing = Target(url=second.url, command=[*second.argv, "--die-after", "2"])
    report = run_suite([first, crashing], allow_writes=True, only=["idempotency/replay"])

    assert report.failures[0].message == "The server exited during a call."
    assert report.failures[0].calls[-1].replica == crashing.url


def test_a_tool_that_one_replica_lacks_is_put_down_to_that_one():
    first, second = replicas()
    report = run_suite([first, Target(url=second.url, command=[*second.argv, "--fault", "tool-not-listed"])])

    assert [each.message for each in report.failures] == [f"{second.url} does not list the tool."]


def test_with_one_url_a_check_for_replicas_runs_only_by_name_and_says_what_it_needs():
    [result] = run_suite(launched(), allow_writes=True, only=[DOWN]).checks

    assert (result.status, result.message) == ("skip", "it needs the URLs of several replicas")


@pytest.mark.parametrize(
    ("targets", "words"),
    [
        ([], "Give a Target"),
        (["http://127.0.0.1:1/mcp"], "Give a Target"),
        ([Target(url="http://127.0.0.1:1/mcp")] * 2, "given twice"),
        ([Target(url="http://127.0.0.1:1/mcp"), Target(command="true")], "Each replica needs a URL"),
    ],
)
def test_targets_that_cannot_be_one_deployment_are_refused(targets, words):
    with pytest.raises(ValueError, match=words):
        run_suite(targets)
