"""On each server the suite finds the known losses, and nothing that test_without_troth.py does not confirm."""

import json
import shlex

import pytest

from tests.conformance.second import BRIEF_FUZZ, BY_THE_MODEL
from tests.public.servers import SERVERS, target
from tests.support.lengths import sampled
from tests.support.processes import ROOT, troth
from troth.conformance import run_suite

OVERLAP, ONE_ITEM = "concurrency/no-lost-write", "concurrency/overlapping-changes"
IN_TURN, RACING = "concurrency/processes-in-turn", "concurrency/processes-racing"
KILL, FULL_DISK = "durability/killed-in-mid-write", "durability/failed-write"

LOSSES = {
    "memory": {
        f"{OVERLAP} [create_entities]",
        f"{OVERLAP} [create_relations]",
        f"{ONE_ITEM} [add_observations]",
        RACING,
    },
    "filesystem": {f"{ONE_ITEM} [edit_file]", "concurrency/overlapping-renames [move_file]"},
    "taskmanager": {OVERLAP, RACING, KILL, "state/id-not-reused"},
    "ohno": {IN_TURN, KILL},
    "obsidian": {KILL},
    "todo": {RACING, "state/id-not-reused", "input/forms [task_create]"},
    "excel": {f"{RACING} [create_sheet]", "state/unusual-text [create_sheet]"},
}
CONFIRMED = {
    "memory": {"state/id-twice-in-a-batch"},
    "filesystem": {"state/similar-ids", "state/unusual-text [edit_file]", "input/lone-surrogates", RACING},
    "taskmanager": {"state/unusual-text [update_task]", "input/no-arguments", FULL_DISK},
    "ohno": {"state/significant-text", FULL_DISK},
    "obsidian": {"state/significant-text", FULL_DISK},
    "todo": {KILL, FULL_DISK},
    "excel": {f"{RACING} [create_workbook]"},
}


def check(name, **options):
    return run_suite(target(name), ROOT / "examples" / name, allow_writes=True, seed=1, **options)


@pytest.mark.slow
@pytest.mark.parametrize("name", sampled(SERVERS, ["filesystem"]))
def test_the_known_losses_are_found_and_no_failure_is_unconfirmed(name):
    report = check(name)

    assert report.stopped is None
    assert LOSSES[name] - {found for each in report.failures for found in (each.id, each.name)} == set()
    known = LOSSES[name] | CONFIRMED[name]
    assert [(each.name, each.message) for each in report.failures if not known & {each.id, each.name}] == []
    assert report.by_harm[0].harm == "data"
    if name == "obsidian":
        # Its move fails now and then if another note is being deleted, which test_without_troth.py shows too.
        races = [each for each in report.checks if each.guarantee == "concurrency"]
        assert [e.name for e in races if e.status != "pass" and not e.message.endswith("Nothing was lost.")] == []
    if name == "ohno":
        assert next(each.met_by for each in report.failures if each.id == IN_TURN) == "two windows, no overlap needed"


def test_the_model_alone_finds_that_the_memory_server_needs_calls_to_overlap_to_lose_them():
    report = check("memory", only=BY_THE_MODEL, fuzz_seconds=BRIEF_FUZZ)

    of_entities = [(each.id, each.status) for each in report.checks if each.tool == "create_entities"]
    assert of_entities == list(zip(BY_THE_MODEL, ["fail", "pass"], strict=True))


def test_a_scenario_does_not_pass_on_a_server_that_cannot_write_at_all(tmp_path):
    def create(name):
        entities = [{"name": f"${{{name}}}", "entityType": "person", "observations": []}]
        return {"call": "create_entities", "arguments": {"entities": entities}}

    steps = [create("a"), create("b"), {"call": "read_graph", "arguments": {}}]
    scenario = {
        "guarantee": "state",
        "requirement": "Both stay.",
        "judge": "model",
        "fresh": ["a", "b"],
        "steps": steps,
    }
    (file := tmp_path / "both.json").write_text(json.dumps(scenario))
    for stored_in, status in (("{tmp}", "1 passed"), ("{tmp}/missing", "every write was refused")):
        flags = ("--stdio", shlex.join(target("memory").argv), "--env", f"MEMORY_FILE_PATH={stored_in}/memory.jsonl")
        done = troth("check", "--contract", ROOT / "examples/memory", *flags, "--allow-writes", "--scenario", file)
        assert status in done.stdout


@pytest.mark.slow
def test_the_memory_server_loses_overlapping_deletes_too():
    report = check("memory", only=["concurrency/no-lost-change"])

    assert {each.tool for each in report.failures} >= {"delete_relations"}


@pytest.mark.parametrize("name", SERVERS)
def test_the_contract_has_no_lint(name):
    assert troth("lint", ROOT / "examples" / name).stdout.endswith("0 errors, 0 warnings\n")
