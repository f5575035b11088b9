"""Parents, set-up calls, waits and features: what does not load, and what a server without a feature is held to."""

import json
import shutil

import pytest

from tests.support.contracts import edit
from troth.contract import ContractError, load, validate
from troth.contract.diff.contracts import contract_changes
from troth.contract.documents.values import removed
from troth.contract.format.features import unadvertised, without

SEND, GET, WAIT, CLEAR = (
    f"agent_communication_{each}"
    for each in ("send_message", "get_messages", "wait_for_messages", "clear_room_messages")
)
MESSAGES = ("collections", "messages")
GONE = object()


def rooms_with(tmp_path, location, value):
    manifest = shutil.copytree(load("rooms").folder, tmp_path / "chat") / "contract.json"
    if value is GONE:
        manifest.write_text(json.dumps(removed(json.loads(manifest.read_text()), location)))
    else:
        edit(manifest, location, value)
    return manifest


@pytest.mark.parametrize(
    ("location", "value", "expected"),
    [
        ((*MESSAGES, "parent", "collection"), "halls", "lives inside the collection 'halls'"),
        ((*MESSAGES, "parent", "variable"), "hall", r"\$\{hall\} has no value in the parent of messages"),
        ((*MESSAGES, "parent"), GONE, "names a parent for messages"),
        ((*MESSAGES, "marker"), GONE, "give it a marker"),
        ((*MESSAGES, "immutable"), {"error": "no"}, "needs paths or writeOnce"),
        (("collections", "rooms", "tidy", "arguments", "roomName"), "general", r"must name its item with \$\{id\}"),
        (("setup", "steps", 0, "call"), "open_room", "setup calls 'open_room'"),
        (("tools", SEND, "pinned"), {"$.agentName": "${me}"}, r"\$\{me\} has no value in pinned of"),
        (("tools", SEND, "writes", "parent"), GONE, "writes.parent must say which"),
        (("tools", SEND, "writes", "items"), GONE, "writes needs items"),
        (("tools", CLEAR, "writes", "parent"), GONE, "writes needs parent"),
        (("tools", WAIT, "waits"), GONE, "the effect wait, waits and reads"),
        (("tools", GET, "paging", "order"), "oldest", "its order must be newest"),
        (("features", "resend", "covers"), {"post": ["tool"]}, "names the tool 'post'"),
        (("features", "resend", "covers"), {SEND: ["$.metadata.key"]}, "only whole arguments"),
        (("features", "strict"), GONE, "names the feature 'strict'"),
    ],
)
def test_a_declaration_that_contradicts_another_is_named(tmp_path, location, value, expected):
    with pytest.raises(ContractError, match=expected):
        load(rooms_with(tmp_path, location, value))


def test_without_a_feature_its_words_arguments_and_scenarios_are_gone():
    whole = load("rooms")
    plain = without(whole, ["resend", "strict"])
    arguments = {"roomName": "a", "agentName": "b", "message": "c", "requestId": 7}

    assert (plain.tools[SEND].idempotency, plain.tools[SEND].max_bytes) == (None, None)
    assert (validate(whole, SEND, arguments).valid, validate(plain, SEND, arguments).valid) == (False, True)
    assert {each.feature for each in plain.scenarios} == {None, "before"}


@pytest.mark.parametrize("schema", [None, 7, {"properties": {"before": {}}}, {"properties": []}, {"oneOf": 7}])
def test_a_feature_that_is_not_wholly_advertised_is_lacking(schema):
    listed = {SEND: {"inputSchema": {"properties": {"requestId": {}}}}, GET: {"inputSchema": schema}}

    assert unadvertised(load("rooms"), listed) == ["before"]


@pytest.mark.parametrize(
    ("location", "value", "verdicts"),
    [
        (("setup", "fresh"), ["room", "agent", "listener", "more"], set()),
        (("tools", GET, "paging", "before"), GONE, {"breaking"}),
        (("features", "resend", "covers", SEND), ["idempotency", "$.requestId", "maxBytes"], {"unknown"}),
    ],
)
def test_diff_judges_the_words_of_logs_and_features(tmp_path, location, value, verdicts):
    changes = contract_changes(load("rooms"), load(rooms_with(tmp_path, location, value)))

    assert {each.verdict for each in changes} == verdicts
