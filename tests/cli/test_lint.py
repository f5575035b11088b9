import json
from pathlib import Path

import pytest

from tests.support.contracts import copy_of_activities, edit
from troth.contract import load
from troth.contract.format.loader import bundled_names
from troth.contract.lint.clients import codex_size
from troth.contract.lint.findings import ERRORS, WARNINGS

MANIFEST, QUERY = "contract.json", "schemas/query.json"
PUBLISH, READ = ("tools", "publish_activities"), ("tools", "get_activity_context")
TO = ("collections", "activities", "references", 0, "to")
FREE = ("collections", "activities", "immutable", "free", 0)
EXTRA = ("properties", "extra")
TEXT = {"type": "string"}

# The rule, the edit that breaks it, and text on the line that the finding names.
MISTAKES = [
    ("load", MANIFEST, ("durable",), "yes", '"durable"'),
    ("dead-path", MANIFEST, (*PUBLISH, "idempotency", "key"), "$.requestID", "requestID"),
    ("dead-path", MANIFEST, (*PUBLISH, "writes", "ids"), "$.revision[*]", "$.revision[*]"),
    ("dead-path", MANIFEST, (*READ, "reads", 0, "value"), "$.propsal", "propsal"),
    ("dead-path", MANIFEST, ("errors", "message"), "$.error.text", "error.text"),
    ("dead-path", MANIFEST, TO, "$.sources[?@.kin == 'message'].id", "@.kin "),
    ("dead-path", MANIFEST, FREE, "$.sources[?@.kind == 'mail'].id", "'mail'"),
    ("dead-path", MANIFEST, FREE, "$.sources[?@.kind == 'life'].chatId", "'life'"),
    ("dead-path", MANIFEST, FREE, "$.sources[?@.id == $.reply.source]", "reply.source]"),
    ("dead-path", MANIFEST, FREE, "$.sources[*]['id','chat']", "'chat'"),
    ("dead-path", MANIFEST, FREE, "$..nowhere", "nowhere"),
    ("dead-path", "scenarios/ids-must-fit.json", ("steps", 0, "capture"), {"x": "$.revison"}, "revison"),
    ("undeclared-code", MANIFEST, (*READ, "paging", "stale"), "stale", '"stale": "stale"'),
    ("undeclared-code", MANIFEST, (*READ, "errors"), ["busy"], "busy"),
    ("example-label", "examples/publish-valid.json", (0, "valid"), False, '"valid"'),
    ("example-label", "examples/publish-valid.json", (0, "arguments", "requestId"), 5, '"requestId": 5'),
    ("change-label", "examples/changes.json", (0, "after", "id"), "another", '"after"'),
    ("change-label", "examples/changes.json", (0, "before", "title"), "", '"before"'),
    ("root-object", QUERY, ("anyOf",), [{"type": "object"}], "anyOf"),
    (
        "unexercised",
        MANIFEST,
        ("collections", "idle"),
        {"id": "$.id", "immutable": {"error": "not-found", "paths": ["$.a"]}},
        "immutable",
    ),
    ("unexercised", MANIFEST, (*PUBLISH, "requiresConfirmation"), True, '"durable"'),
    ("unexercised", MANIFEST, ("tools", "idle"), {"input": QUERY}, '"idle"'),
    ("guessed", MANIFEST, (*READ, "guessed"), ["paging"], '"paging"'),
    ("codex-budget", "schemas/publish.json", ("description",), "é" * 300, "schemas/publish.json"),
    ("const-type", "schemas/source.json", ("$defs", "lifeSource", *EXTRA), {"const": 1}, '"const": 1'),
    ("union-siblings", QUERY, EXTRA, {"properties": {"a": TEXT}, "oneOf": [{"required": ["a"]}]}, "properties"),
    ("branch-description", QUERY, EXTRA, {"anyOf": [TEXT | {"description": "lost"}]}, "lost"),
    ("unstated-limit", QUERY, EXTRA, TEXT | {"maxLength": 77, "description": "Up to 770"}, "maxLength"),
    ("unstated-limit", QUERY, EXTRA, TEXT | {"pattern": "^a"}, "pattern"),
    ("unstated-limit", MANIFEST, (*PUBLISH, "maxBytes", "limit"), 300000, "maxBytes"),
    ("instructions", MANIFEST, ("instructions",), "x" * 251, "instructions"),
    ("text-output", MANIFEST, (*READ, "text"), {"field": "all"}, '"output"'),
    ("operation-argument", MANIFEST, (*READ, "operation"), {"of": "do", "when": {"limit": 1}}, '"limit": 1'),
    ("operation-twice", MANIFEST, ("tools", "again"), {"input": QUERY, "operation": {"of": READ[1]}}, '"operation"'),
    ("closed-output", "schemas/receipt.json", ("additionalProperties",), False, "additionalProperties"),
]


def findings(run, folder):
    return json.loads(run("lint", folder, "--format", "json").stdout)["findings"]


@pytest.mark.parametrize("name", bundled_names())
def test_a_bundled_contract_is_clean(run, name):
    done = run("lint", name, "--strict")
    assert (done.stdout, done.exit_code) == ("0 errors, 0 warnings\n", 0)


@pytest.mark.parametrize(("rule", "file", "at", "value", "on_line"), MISTAKES, ids=[each[0] for each in MISTAKES])
def test_a_mistake_is_found_on_its_line(run, tmp_path, rule, file, at, value, on_line):
    edit((folder := copy_of_activities(tmp_path)) / file, at, value)
    found = next(each for each in findings(run, folder) if each["rule"] == rule)
    assert on_line in Path(found["file"]).read_text().splitlines()[found["line"] - 1]
    assert found["fix"]


def test_every_rule_is_tested_and_documented():
    manual = (Path(__file__).parents[2] / "docs/authoring.md").read_text()
    assert {each[0] for each in MISTAKES} == {*ERRORS, *WARNINGS}
    assert [rule for rule in (*ERRORS, *WARNINGS) if f"| `{rule}` |" not in manual] == []


def test_a_pair_with_the_wrong_label_is_found_either_way(run, tmp_path):
    path = (folder := copy_of_activities(tmp_path)) / "examples/changes.json"
    pairs = [each | {"allowed": not each["allowed"]} for each in json.loads(path.read_bytes())]
    path.write_text(json.dumps(pairs, indent=1))
    assert [each["rule"] for each in findings(run, folder)] == ["change-label"] * len(pairs)


def test_the_size_is_near_what_codex_measured():
    assert 4300 < codex_size(load().tools["publish_activities"].input.document) < 4700


def test_exit_codes(run, tmp_path):
    manifest = (folder := copy_of_activities(tmp_path)) / MANIFEST
    edit(manifest, (*READ, "guessed"), ["paging"])
    assert (run("lint", folder).exit_code, run("lint", folder, "--strict").exit_code) == (0, 1)
    manifest.write_text("{,")
    assert (run("lint", folder).exit_code, run("lint", tmp_path / "missing").exit_code) == (1, 2)


def test_a_contract_cannot_act_on_the_terminal(run, tmp_path):
    edit((folder := copy_of_activities(tmp_path)) / MANIFEST, (*PUBLISH, "unique"), ["$['\u202ex']"])
    output = run("lint", folder).stdout
    assert "\\u202e" in output
    assert "\u202e" not in output
