import json

import pytest

from tests.support.contracts import copy_of_activities, edit
from troth.contract import load, validate
from troth.contract.documents.values import removed

MANIFEST, QUERY = "contract.json", "schemas/query.json"
PUBLISH, READ = ("tools", "publish_activities"), ("tools", "get_activity_context")
ITEMS = ("collections", "activities")
GONE = object()
CODES = {"compatible": 0, "breaking": 1, "unknown": 2}


def changed(tmp_path, file, at, value):
    path = (folder := copy_of_activities(tmp_path)) / file
    if value is GONE:
        path.write_text(json.dumps(removed(json.loads(path.read_bytes()), at)))
    else:
        edit(path, at, value)
    return folder


def report(run, old, new):
    done = run("diff", old, new, "--format", "json")
    found = json.loads(done.stdout)
    assert done.exit_code == CODES[found["verdict"]]
    return found


@pytest.mark.parametrize(
    ("file", "at", "value", "forwards", "backwards"),
    [
        (QUERY, ("properties", "limit", "maximum"), 99, "breaking", "compatible"),
        ("schemas/receipt.json", ("required",), [], "breaking", "compatible"),
        ("schemas/error.json", ("required",), ["error"], "breaking", "compatible"),
        (MANIFEST, ("tools", "extra"), {"input": QUERY}, "compatible", "breaking"),
        (MANIFEST, ("durable",), False, "breaking", "compatible"),
        (MANIFEST, ("concurrent",), GONE, "breaking", "compatible"),
        (MANIFEST, ("errors", "echoesInput"), GONE, "breaking", "compatible"),
        (MANIFEST, ("errors", "codes", "not-found", "status"), 410, "breaking", "breaking"),
        (MANIFEST, ("scopes", "activities.read", "ownerOnly"), True, "breaking", "compatible"),
        (MANIFEST, (*PUBLISH, "idempotency"), GONE, "breaking", "compatible"),
        (MANIFEST, (*PUBLISH, "revision", "error"), "not-found", "breaking", "breaking"),
        (MANIFEST, (*PUBLISH, "writes", "atomic"), False, "breaking", "compatible"),
        (MANIFEST, (*PUBLISH, "writes", "mode"), "patch", "breaking", "breaking"),
        (MANIFEST, (*PUBLISH, "maxBytes", "limit"), 9999, "breaking", "compatible"),
        (MANIFEST, (*PUBLISH, "unique"), GONE, "compatible", "breaking"),
        (MANIFEST, (*PUBLISH, "requiresConfirmation"), True, "breaking", "compatible"),
        (MANIFEST, (*PUBLISH, "agentVisible"), False, "breaking", "compatible"),
        (MANIFEST, (*READ, "errors"), ["not-found"], "breaking", "compatible"),
        (MANIFEST, (*READ, "effect"), "write", "breaking", "compatible"),
        (MANIFEST, (*READ, "guessed"), ["paging"], "breaking", "compatible"),
        (MANIFEST, (*READ, "paging", "order"), GONE, "breaking", "compatible"),
        (MANIFEST, (*READ, "reads", 0, "missing"), GONE, "breaking", "compatible"),
        (MANIFEST, (*ITEMS, "immutable", "paths"), ["$.kind"], "breaking", "breaking"),
        (MANIFEST, (*ITEMS, "references"), GONE, "breaking", "breaking"),
        ("scenarios/ids-must-fit.json", ("steps", 0, "absent"), ["$.x"], "unknown", "unknown"),
        ("scenarios/ids-must-fit.json", ("judge",), "model", "unknown", "unknown"),
        (QUERY, ("properties", "cursor", "not"), {"pattern": "qz"}, "unknown", "compatible"),
    ],
)
def test_a_change_has_a_direction(run, tmp_path, file, at, value, forwards, backwards):
    folder = changed(tmp_path, file, at, value)
    reports = report(run, "activities", folder), report(run, folder, "activities")
    assert [each["verdict"] for each in reports] == [forwards, backwards]
    assert all(each["changes"] for each in reports)


def test_a_scenario_may_come_but_not_go(run, tmp_path):
    ((folder := copy_of_activities(tmp_path)) / "scenarios/ids-must-fit.json").unlink()
    assert (run("diff", "activities", folder).exit_code, run("diff", folder, "activities").exit_code) == (1, 0)


def test_prose_defaults_and_the_spelling_of_paths_are_no_change(run, tmp_path):
    folder = changed(tmp_path, MANIFEST, (*PUBLISH, "idempotency", "key"), "$['requestId']")
    edit(folder / MANIFEST, (*READ, "description"), "Other words")
    edit(folder / MANIFEST, (*READ, "agentVisible"), True)
    assert run("diff", "activities", folder).stdout == "No changes\n"


@pytest.mark.parametrize(
    ("file", "at", "value"),
    [
        ("schemas/proposal.json", ("$defs", "reply", "properties", "draft", "maxLength"), 20),
        (MANIFEST, (*PUBLISH, "maxBytes", "limit"), 2000),
        (MANIFEST, (*PUBLISH, "unique"), ["$.activities[*].id", "$.activities[*].title"]),
    ],
)
def test_a_witness_was_valid_and_no_longer_is(run, tmp_path, file, at, value):
    folder = changed(tmp_path, file, at, value)
    witness = next(e["witness"] for e in report(run, "activities", folder)["changes"] if PUBLISH[1] in e["where"])
    assert validate(load(), PUBLISH[1], witness).valid
    assert not validate(load(folder), PUBLISH[1], witness).valid
    assert "was valid, now refused: {" in run("diff", "activities", folder).stdout


def test_a_new_immutable_path_shows_an_update_that_was_allowed(run, tmp_path):
    folder = changed(tmp_path, MANIFEST, (*ITEMS, "immutable", "paths", 0), "$.title")
    [pair] = [each["witness"] for each in report(run, "activities", folder)["changes"] if each["witness"]]
    assert pair["before"]["title"] != pair["after"]["title"]
