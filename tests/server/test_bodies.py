"""Bodies with too many values, and JSON-RPC batches."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.activities import PUBLISH, READ, code
from tests.support.stores import only_on
from tests.support.wire import JSON_HEADERS, encoded, serving_stdio, tool_call
from troth.contract.documents.values import walk
from troth.server.surfaces import bodies

pytestmark = only_on("sqlite")

TEXT = st.text('a,[]{}"\\ :', max_size=5)
VALUES = st.recursive(
    st.integers(0, 9) | TEXT, lambda e: st.lists(e, max_size=4) | st.dictionaries(TEXT, e, max_size=4)
)
MANY = b"[" + b"[]," * 1_300_000 + b"[]]"


@given(VALUES, st.sampled_from([None, 1]), st.sampled_from([-1, 0]))
def test_values_are_counted_exactly_whatever_the_strings_hold(value, indent, slack):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bodies, "MAX_VALUES", limit := max(len(list(walk(value))) + slack, 1))
        patch.setattr(bodies, "SURELY_FEW_BYTES", 2 * limit)
        assert bodies.has_too_many_values(json.dumps(value, indent=indent).encode()) is (len(list(walk(value))) > limit)


@pytest.mark.parametrize(("tool", "expected"), [(PUBLISH, "payload-too-large"), (READ, "invalid-input")])
def test_a_million_values_get_the_tools_own_refusal_unparsed(surface, tool, expected):
    refusal = surface.call(tool, b'{"activities": ' + MANY + b"}")
    assert (code(refusal), "more than 100,000 JSON values" in refusal["error"]["message"]) == (expected, True)


def test_so_many_outside_the_arguments_refuse_the_message(client, stdio):
    message = b'{"jsonrpc": "2.0", "id": 7, "method": "ping", "params": {"_meta": {"a": ' + MANY + b"}}}"
    assert client.post("/mcp", content=message, headers=JSON_HEADERS).status_code == 413
    stdio.send(message)
    assert ((answer := stdio.receive())["id"], answer["error"]["code"]) == (7, -32600)


def test_a_repeated_key_hides_no_values():
    message = b'{"params": {"arguments": ' + MANY + b', "arguments": {}}}'
    assert json.loads(bodies.screened(message)) == {"params": {"arguments": {}}}


def batch():
    members = [tool_call(READ, {"activityIds": [name]}, number=name) for name in "ab"]
    members += [encoded({"jsonrpc": "2.0", "method": "notifications/initialized"}), b"7"]
    return b"[" + b",".join([*members, encoded({"jsonrpc": "2.0", "id": 3, "method": "nothing"})]) + b"]"


def assert_answered(replies):
    by_id = {each["id"]: each for each in replies}
    assert [by_id[name]["result"]["structuredContent"]["missingActivityIds"] for name in "ab"] == [["a"], ["b"]]
    assert ([by_id[each]["error"]["code"] for each in (3, None)], len(replies)) == ([-32601, -32600], 4)


def test_a_batch_is_answered_over_http(client):
    headers = JSON_HEADERS | {"MCP-Protocol-Version": "2025-03-26"}
    assert_answered(client.post("/mcp", content=batch(), headers=headers).json())
    notification = b'[{"jsonrpc": "2.0", "method": "notifications/initialized"}]'
    assert client.post("/mcp", content=notification, headers=headers).status_code == 202


def test_a_batch_is_answered_on_stdio(served):
    hello = {"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    with serving_stdio(served.db) as stdio:
        stdio.send(encoded({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}))
        assert stdio.receive()["result"]["protocolVersion"] == "2025-03-26"
        stdio.send(batch())
        assert_answered(stdio.receive())
