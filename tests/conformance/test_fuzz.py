"""Random sequences: quiet on a correct server, short on a faulty one, and repeatable."""

import json
import shlex

import pytest

from tests.conformance.second import COMMAND, launched, over_stdio
from tests.support.lengths import thorough
from troth.conformance import run_suite

FUZZ = "model/random-sequences"


def fuzzed(*flags, seconds, seed=1):
    [result] = run_suite(launched(*flags), allow_writes=True, only=[FUZZ], fuzz_seconds=seconds, seed=seed).checks
    return result


@pytest.mark.parametrize(
    "dialects",
    [
        ["production", "revision-jumps", "recipient-immutable", "anchor-id-immutable", "short-pages"],
        ["no-change-keeps-revision", "revision-before-schema", "key-before-schema", "immutable-before-revision"],
    ],
)
def test_what_is_left_free_never_fails_a_sequence(dialects):
    result = fuzzed(*(word for name in dialects for word in ("--dialect", name)), seconds=2)

    assert result.status == "pass", result


def test_the_reference_server_passes(check):
    assert check("--only", FUZZ, "--fuzz", 2).statuses == {FUZZ: "pass"}


@pytest.mark.parametrize(
    ("fault", "writes"),
    [
        ("replay-rewrites", 3),
        thorough("task-may-become-reply", 2),
        ("validated-while-writing", 1),
        thorough("update-merges", 2),
    ],
)
def test_a_failure_shrinks_to_the_fewest_writes(fault, writes):
    result = fuzzed("--fault", fault, seconds=90)

    assert result.status == "fail"
    assert sum(call.tool == "publish_activities" for call in result.calls) == writes
    assert len(result.calls) <= writes + 2


@pytest.mark.slow
def test_a_seed_repeats_a_run_and_its_failure_replays_from_a_file(check, tmp_path):
    faulty = over_stdio("--fault", "key-reuse-replays")
    for name in ("first.json", "second.json"):
        flags = ("--only", FUZZ, "--fuzz", 90, "--seed", 5, "--save-scenario", name)
        assert check(*faulty, *flags, own_process=True).returncode == 1

    assert json.loads((tmp_path / "first.json").read_text()) == json.loads((tmp_path / "second.json").read_text())
    assert check(*faulty, "--scenario", "first.json").statuses == {"model/first": "fail"}
    assert check(*over_stdio(), "--scenario", "first.json").statuses == {"model/first": "pass"}
    assert not (tmp_path / ".hypothesis").exists()


def test_a_scenario_may_not_write_an_id_that_could_be_someones(check, tmp_path):
    item = {"kind": "task", "id": "hose", "title": "Mend it", "nextAction": "Now", "sources": []}
    steps = [{"call": "publish_activities", "arguments": {"activities": [item]}}]
    (tmp_path / "mine.json").write_text(json.dumps({"guarantee": "state", "requirement": "It works.", "steps": steps}))
    command = shlex.join([*COMMAND, "--stdio", "--data", str(tmp_path)])
    done = check("--stdio", command, "--allow-writes", "--scenario", "mine.json")

    assert (done.returncode, done.statuses, done.report["calls"]) == (2, {"state/mine": "skip"}, 0)
