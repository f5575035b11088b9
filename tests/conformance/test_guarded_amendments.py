"""Tools that change a part of an item, where they also take a revision and a key, or only some texts."""

import json
import sys
from pathlib import Path

import pytest

from tests.conformance.toy import MISSING, closed
from troth.conformance import Target, run_suite
from troth.conformance.driver import run

TEXT = {"type": "string", "minLength": 1}
EXISTS = {"error": "exists"}
PLAIN_CHECKS = ["state/create", "state/update", "state/add", "state/edit", "state/set", "state/rename"]
RACING = "concurrency/processes-racing"


def write_contract(folder, per, tag, without):
    tags = {"type": "array", "items": tag, "maxItems": 5, "uniqueItems": True}
    changes = {
        "update": ({"body": TEXT}, {"mode": "patch"}),
        "tag": ({"tag": tag}, {"mode": "add", "field": "$.tags", "added": "$.tag", "to": "set"}),
        "edit": ({"old": TEXT, "new": TEXT}, {"mode": "edit", "field": "$.body", "old": "$.old", "new": "$.new"}),
        "rename": ({"to": TEXT}, {"mode": "rename", "newId": "$.to", "ifExists": EXISTS}),
        "finish": ({}, {"mode": "set", "sets": {"$.done": True}}),
        "reopen": ({}, {"mode": "set", "sets": {"$.done": False}}),
    }
    writers = {name: (own, words | {"ifMissing": MISSING}) for name, (own, words) in changes.items() if name != without}
    writers["create"] = {"body": TEXT, "tags": tags}, {"mode": "create", "ifExists": EXISTS}
    schemas, tools = {"get": closed(["id"], id=TEXT), "list": closed([])}, {}
    for name, (own, words) in writers.items():
        arguments = {"id": TEXT, "key": TEXT, **own}
        tools[name] = {"effect": "write", "writes": {"collection": "notes", "items": "$", **words}}
        tools[name]["idempotency"] = {"key": "$.key", "error": "key-reused"}
        if per == "collection" or name != "create":
            arguments["rev"] = {"type": "integer", "minimum": 0}
            tools[name]["revision"] = {"expected": "$.rev", "result": "$.rev", "error": "conflict"}
        schemas[name] = closed([each for each in arguments if each != "tags"], **arguments)
    of_item, of_all = ({"itemRevision": "$.rev"}, {}) if per == "item" else ({}, {"revision": "$.rev"})
    getting = {"collection": "notes", "items": "$.note", "byId": "$.id", "ifMissing": MISSING, **of_item}
    tools["get"] = {"effect": "read", "reads": [getting]}
    tools["list"] = {"effect": "read", "reads": [{"collection": "notes", "items": "$.notes[*]", **of_item, **of_all}]}
    for name, schema in schemas.items():
        (folder / f"{name}.json").write_text(json.dumps(schema))
        tools[name]["input"] = f"{name}.json"
    manifest = {"troth": 1, "name": "guarded", "version": "1", "durable": True, "concurrent": True, "tools": tools}
    manifest["errors"] = {"code": "$.code", "codes": {"busy": {"transient": True}}}
    manifest["collections"] = {"notes": {"id": "$.id", "revision": {"per": per, "type": "counter"}}}
    (folder / "contract.json").write_text(json.dumps(manifest))


@pytest.fixture
def not_passed(tmp_path):
    def check(only, *switches, per="item", tag=TEXT, without=None):
        write_contract(tmp_path, per, tag, without)
        command = [sys.executable, str(Path(__file__).with_name("guarded_server.py")), str(tmp_path), "{tmp}"]
        report = run_suite(Target(command=[*command, *switches]), tmp_path, allow_writes=True, seed=1, only=only)
        assert {each.id for each in report.checks} >= set(only)
        return {each.name: (each.status, each.message) for each in report.checks if each.status != "pass"}

    return check


def test_each_tool_gets_a_valid_change_beside_its_revision_and_key(not_passed):
    only = ["revision/stale-view", "revision/made-up", "revision/per-item", "idempotency/replay"]

    assert not_passed([*PLAIN_CHECKS, *only]) == {}


def test_the_expected_revision_is_no_field_although_items_show_one_of_its_name(not_passed):
    assert not_passed([*PLAIN_CHECKS, "state/nothing-else-changes"], per="collection") == {}


@pytest.mark.parametrize("limit", [{"enum": ["red", "green", "blue"]}, {"pattern": "^[a-z]+$"}], ids=str)
def test_only_texts_that_the_schema_allows_are_added(not_passed, limit):
    assert not_passed(["state/add", "state/every-read"], tag=TEXT | limit) == {}


@pytest.mark.slow
def test_a_tool_for_which_no_text_can_be_made_is_skipped(not_passed):
    found = not_passed(["state/add", RACING], tag=TEXT | {"pattern": "^#[0-9]{3}$"})

    assert {name: status for name, (status, _) in found.items()} == {
        "state/add [tag]": "skip",
        f"{RACING} [tag]": "skip",
    }


def test_a_constant_that_new_items_have_is_tried_on_an_item_that_has_another(not_passed):
    [(name, (status, _))] = not_passed(["state/set"], "reopen-does-nothing").items()

    assert (name, status) == ("state/set [reopen]", "fail")


def test_a_constant_that_no_tool_takes_away_is_no_pass(not_passed):
    assert not_passed(["state/set"], "reopen-does-nothing", without="finish") == {
        "state/set [reopen]": ("skip", "a new item has what reopen sets already")
    }


def test_a_second_process_that_stays_busy_has_refused(not_passed, monkeypatch):
    monkeypatch.setattr(run, "_TRANSIENT_PAUSES", (0, 0))

    assert not_passed(["concurrency/processes-in-turn", RACING], "second-stays-busy") == {}
