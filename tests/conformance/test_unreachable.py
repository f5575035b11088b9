"""A target that cannot be checked costs one clear line, and one time-out at most."""

import json
import shlex
import sys

import pytest

from tests.conformance.second import COMMAND, over_stdio, running
from tests.support.processes import free_port
from troth.conformance.driver.convoy import MOST_AT_ONCE

TOKEN = "s3cret-value"


def assert_one_line(done, words):
    assert done.returncode == 2
    [line] = done.stderr.splitlines()
    assert words in line


def test_a_token_comes_from_the_environment_and_appears_nowhere(check):
    with running("--token", TOKEN, "--fault", "no-receipts") as url:
        flags = (url, "--allow-writes", "--only", "idempotency/replay")
        assert_one_line(check(*flags), "401")
        assert_one_line(check(*flags, "--token-env", "KEY", env={"KEY": "another"}), "401")
        assert_one_line(unset := check(*flags, "--token-env", TOKEN), "not set")
        by_variable = check(*flags, "--token-env", "KEY", env={"KEY": TOKEN})
        by_header = check(*flags, "--header", f"Authorization: Bearer {TOKEN}")

    assert (by_variable.returncode, by_header.returncode) == (1, 1)
    assert "--token-env KEY" in by_variable.stdout
    for done in (unset, by_variable, by_header):
        assert TOKEN not in done.stdout + done.stderr + json.dumps(done.report)


def test_a_wrong_path_a_wrong_scheme_and_a_closed_port_are_each_named(check):
    with running() as url:
        assert_one_line(check(url + "x", "--read-only"), "Check the path")
        assert_one_line(check(url.replace("http:", "https:"), "--read-only"), "TLS")
    assert_one_line(check(url, "--read-only"), "nothing is listening")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("no-such-program-here", "Cannot start"),
        (shlex.join([sys.executable, "-c", "raise SystemExit('no licence')"]), "no licence"),
        (shlex.join([sys.executable, "-c", "import sys; sys.stdin.read()"]), "did not answer within 2 s"),
    ],
    ids=["missing", "exits", "silent"],
)
def test_a_command_that_gives_no_server_is_explained(check, command, words):
    assert_one_line(check("--stdio", command, "--allow-writes", "--timeout", 2, own_process=True), words)


def test_a_server_that_listens_and_is_then_slow_to_give_up_is_quoted(check):
    listens = f"socket.create_server(('127.0.0.1', {(port := free_port())}))"
    script = f"import socket, time; s = {listens}; s.accept(); s.accept(); s.close(); time.sleep(1); exit('no store')"
    launch = shlex.join([sys.executable, "-c", script])
    assert_one_line(check(f"http://127.0.0.1:{port}/mcp", "--launch", launch, "--allow-writes"), "it said: no store")


def test_launch_never_adopts_a_server_that_was_there_before(check):
    with running() as url:
        assert_one_line(check(url, "--launch", shlex.join(COMMAND), "--allow-writes"), "already listens")


def test_a_hung_server_gets_one_more_call_and_no_more(check, tmp_path):
    with running("--hang-after", 20, "--call-log", tmp_path / "calls") as url:
        done = check(url, "--allow-writes", "--timeout", 2, own_process=True)

    assert_one_line(done, "did not answer within 2 s")
    assert done.report["calls"] == 21
    assert {"pass", "skip"} == set(done.statuses.values())


def test_a_server_that_hangs_among_overlapping_calls_gets_no_more_than_those(check):
    with running("--hang-after", 5) as url:
        done = check(url, "--allow-writes", "--only", "input", "--only", "immutability", "--timeout", 1)

    assert_one_line(done, "did not answer within 1 s")
    assert 5 < done.report["calls"] <= 5 + MOST_AT_ONCE + 1
    assert "fail" not in done.statuses.values()


def test_a_server_that_goes_away_ends_the_run_without_a_verdict(check):
    with running("--die-after", 40) as url:
        done = check(url, "--allow-writes", own_process=True)

    assert_one_line(done, "stopped answering")
    assert "fail" not in done.statuses.values()


def test_a_started_server_that_exits_during_a_call_fails_that_check(check):
    done = check(*over_stdio("--die-after", "40"))

    assert done.returncode == 1
    assert done.stdout.count("\n  The server exited during a call.") == 1
    assert "exited by itself 3 times" in done.stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["localhost:8765"], "The URL must be like"),
        (["--launch", "true"], "needs the URL"),
        (["http://127.0.0.1:1/mcp", "--launch", "true", "--launch", "true"], "needs the URL"),
        (["http://127.0.0.1:1/mcp", "http://127.0.0.1:1/mcp"], "given twice"),
        (["http://127.0.0.1:1/mcp", "--launch", ""], "needs a command"),
        (["--stdio", "true", "http://127.0.0.1:1/mcp"], "a target by itself"),
        (["--stdio", "'open"], "quotation"),
        (["--only", "idempotence"], "No check matches"),
        (["--skip", "*"], "No check is left"),
        (["--read-only", "--allow-writes"], "not both"),
        (["--gentle", "--fuzz", "1"], "--fuzz writes a lot"),
        (["--env", "NAME"], "NAME=VALUE"),
        (["--html", "missing/report.html"], "Cannot write"),
        (["--baseline", "missing.json"], "missing.json"),
        (["--scenario", "missing.json"], "missing.json"),
    ],
)
def test_flags_that_make_no_sense_are_refused_before_anything_starts(check, flags, words):
    assert_one_line(done := check(*flags), words)
    assert done.stdout == ""
