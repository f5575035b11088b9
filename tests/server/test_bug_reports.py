"""Inputs from public bug reports against other servers. The tunnel's Host header is in test_access.py."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest

from tests.support.activities import PUBLISH, READ, code, fresh, message, reply, task
from tests.support.processes import PATIENCE, troth
from tests.support.programs import NODE_MODULES, require, require_node_package
from tests.support.wire import JSON_HEADERS, LEGACY, MODERN, Api, McpHttp, http, tool_call


def complaint(body):
    assert code(body) == "invalid-input"
    return body["error"]["message"]


def test_an_array_sent_as_a_string_is_called_that(surface):
    sent = surface.request() | {"activities": json.dumps([task()])}
    assert complaint(surface.call(PUBLISH, sent)).startswith("$.activities: an array was sent as a string")


def test_null_in_an_optional_field_is_named_with_the_advice_to_leave_it_out(surface):
    advice = "must be a string, not null; leave it out instead [type]"
    assert complaint(surface.publish(task(detail=None))) == f"$.activities[0].detail: {advice}"
    assert complaint(surface.read(cursor=None)) == f"$.cursor: {advice}"


@pytest.mark.parametrize("arguments", [{"cursor": ""}, None])
def test_an_empty_cursor_or_no_arguments_gives_the_first_page(surface, arguments):
    surface.publish(task())
    first_page = surface.read()
    assert first_page["activities"]
    assert surface.call(READ, arguments) == first_page


def test_a_revision_with_a_decimal_point_is_that_integer_in_a_replay_too(surface):
    sent = surface.request(task())
    receipt = surface.call(PUBLISH, sent | {"expectedRevision": float(sent["expectedRevision"])})
    assert code(receipt) is None
    assert surface.call(PUBLISH, sent) == receipt


@pytest.mark.parametrize("revision", ["1", True, 1.5])
def test_nothing_else_is_taken_for_a_revision(surface, revision):
    sent = surface.request(task()) | {"expectedRevision": revision}
    assert complaint(surface.call(PUBLISH, sent)).startswith("$.expectedRevision: must be an integer")


def test_the_same_publish_sent_at_once_commits_once(served, api, stdio):
    with http(served.url) as second, http(served.url) as third, ThreadPoolExecutor(4) as pool:
        callers, start = [api, stdio, Api(second), McpHttp(third)], Barrier(4)

        def send(caller, arguments):
            start.wait(PATIENCE)
            return caller.call(PUBLISH, arguments)

        for _ in range(10):
            sent = api.request(task())
            receipts = list(pool.map(send, callers, [sent] * 4))
            assert receipts == [receipts[0]] * 4
            assert receipts[0]["revision"] == api.read(limit=1)["revision"] == sent["expectedRevision"] + 1


def test_a_title_is_measured_in_code_points(surface):
    item = task(title="😀" * 300)
    assert code(surface.publish(item)) is None
    assert surface.stored(item["id"]) == [item]
    assert "has 301 characters, and the most is 300" in complaint(surface.publish(task(title="😀" * 301)))


def test_ids_with_half_a_surrogate_pair_are_refused_and_nothing_is_stored(surface):
    sent = surface.request(task("s\ud800"), task("s\ud801"))
    if isinstance(surface, Api):
        assert complaint(surface.call(PUBLISH, sent)).startswith("$.activities[0].id: holds half of a UTF-16")
    else:
        assert surface.answer(PUBLISH, sent)["error"]["code"] == -32700
    assert surface.read(limit=1)["revision"] == sent["expectedRevision"]


def test_nul_round_trips_in_every_text(surface):
    prefix = fresh()
    items = [reply(f"{prefix}\0{end}", title="\0", detail="a\0b", sources=[message(chatId="\0")]) for end in "ab"]
    for end, item in zip("ab", items, strict=True):
        assert code(surface.call(PUBLISH, surface.request(item, key=f"{prefix}\0{end}"))) is None
    assert surface.stored(*(item["id"] for item in items)) == items


def test_the_typescript_sdk_takes_a_refusal_as_well_as_a_result(served, api):
    node = require("node", "install Node.js")
    require_node_package("@modelcontextprotocol/sdk", "run `make tools`")
    sent = api.request(reply())
    arguments = [(PUBLISH, sent), (PUBLISH, sent | {"requestId": fresh()}), (READ, {"limit": 1}), (READ, {"limit": 0})]
    calls = json.dumps([{"name": name, "arguments": each} for name, each in arguments])
    done = subprocess.run(
        [node, Path(__file__).with_name("typescript_client.cjs"), served.mcp_url, calls],
        env=os.environ | {"NODE_PATH": str(NODE_MODULES)},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stderr
    printed = json.loads(done.stdout)
    codes = [code(result["structuredContent"]) for result in printed["results"]]
    assert codes == [None, "revision-conflict", None, "invalid-input"]
    assert printed["errors"] == []


def test_advertised_schemas_are_objects_with_nothing_to_resolve(client):
    listing = client.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"}, headers=JSON_HEADERS)
    tools = listing.json()["result"]["tools"]
    assert len(tools) == 2
    assert "$ref" not in listing.text
    for tool in tools:
        assert tool["inputSchema"]["type"] == tool["outputSchema"]["type"] == "object"
        assert not tool["inputSchema"].keys() & {"oneOf", "anyOf", "allOf"}
        assert [each["properties"]["ok"]["const"] for each in tool["outputSchema"]["oneOf"]] == [True, False]


@pytest.mark.parametrize("era", [LEGACY, MODERN])
def test_a_trailing_slash_is_served_without_a_redirect(client, era):
    assert McpHttp(client, era, "/mcp/").read(limit=1) == McpHttp(client, era).read(limit=1)


def test_stdout_carries_nothing_but_protocol_and_every_request_is_answered_before_the_end(tmp_path):
    calls = [(PUBLISH, {"requestId": "r", "expectedRevision": 0, "activities": [task()]}), (READ, {}), ("absent", {})]
    lines = [tool_call(tool, arguments, MODERN, number) for number, (tool, arguments) in enumerate(calls)]
    done = troth("serve", "--stdio", "--db", tmp_path / "new.db", stdin=b"\n".join([b"", b"not json", *lines]))
    messages = [json.loads(line) for line in done.stdout.splitlines()]
    assert sorted((each["jsonrpc"], each["id"]) for each in messages) == [("2.0", 0), ("2.0", 1), ("2.0", 2)]
    assert (done.returncode, done.stderr) == (0, "")
