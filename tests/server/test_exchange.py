"""The transport of the handshake-era versions answers as the SDK's own does, and a result arrives as it was made."""

import json

import pytest
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from mcp_types import ListToolsResult
from starlette.applications import Starlette
from starlette.routing import Route
from starlette.testclient import TestClient

from tests.support.activities import READ, task
from tests.support.stores import only_on
from tests.support.wire import JSON_HEADERS, LEGACY, MODERN, McpHttp, encoded, tool_call
from troth.server.surfaces.bodies import MAX_BODY_BYTES

# No store is asked.
pytestmark = only_on("sqlite")


def message(method="ping", **more):
    return encoded({"jsonrpc": "2.0", "method": method, **more})


def hello(version):
    params = {"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    return message("initialize", id=0, params=params)


BODIES = {
    **{f"initialize {each}": hello(each) for each in ("2024-11-05", "2025-03-26", LEGACY, "2025-11-25", "1999")},
    **{f"id {each!a}": message(id=each) for each in (0, -1, 2**70, "", "é😀", "\ud83d", None, 1.5, True, [1])},
    "initialize without params": message("initialize", id=1),
    "unknown method": message("nothing", id=1),
    "method that is not served": message("resources/list", id=1),
    "params that are a list": message(id=1, params=[]),
    "bad params": message("tools/list", id=1, params={"cursor": 7}),
    "notification": message("notifications/initialized"),
    "notification with a null id": message("notifications/initialized", id=None),
    "cancellation of nothing": message("notifications/cancelled", params={"requestId": []}),
    "response": b'{"jsonrpc": "2.0", "id": 1, "result": {}}',
    "broken response": b'{"jsonrpc": "2.0", "id": 1, "result": 7}',
    "another JSON-RPC": b'{"jsonrpc": "1.0", "id": 1, "method": "ping"}',
    "method that is a number": message(7, id=1),
    "half of a pair": message(id=3, params={"text": "\ud83d"}),
    "empty batch": b"[]",
    "text that names a method": b'"method"',
    "empty": b"",
    "cut off": message(id=1)[:-1],
    "not UTF-8": message(id=1).replace(b"ping", b"\xff"),
    "deep": message(id=1, params={"a": "here"}).replace(b'"here"', b"[" * 5000 + b"]" * 5000),
    "long number": message(id=1, params={"a": "here"}).replace(b'"here"', b"9" * 5000),
}
HEADERS = [
    {"Accept": "*/*"},
    {"Accept": "text/event-stream"},
    {"Content-Type": "application/json; charset=utf-8"},
    {"Content-Type": "text/plain"},
    {"MCP-Protocol-Version": "2025-03-26"},
    {"MCP-Protocol-Version": "1999"},
    {"Mcp-Session-Id": "unknown"},
]


@pytest.fixture(scope="module")
def sdk():
    async def no_tools(*_):
        return ListToolsResult(tools=[])

    manager = StreamableHTTPSessionManager(Server("sdk", on_list_tools=no_tools), json_response=True, stateless=True)
    app = Starlette(routes=[Route("/mcp", StreamableHTTPASGIApp(manager))], lifespan=lambda _: manager.run())
    with TestClient(app) as client:
        yield client


def gist(client, body, headers=()):
    """All but the wording, and the server's description of itself."""
    response = client.post("/mcp", content=body, headers=JSON_HEADERS | dict(headers))
    if not response.content or (response.status_code != 200 and "Content-Type" in dict(headers)):
        return response.status_code
    answer = response.json()
    outcome = answer["error"]["code"] if "error" in answer else answer["result"].get("protocolVersion")
    return response.status_code, response.headers["content-type"], answer["jsonrpc"], answer["id"], outcome


@pytest.mark.parametrize("name", BODIES)
def test_a_body_gets_the_sdk_s_answer(client, sdk, name):
    assert gist(client, BODIES[name]) == gist(sdk, BODIES[name])


@pytest.mark.parametrize("headers", HEADERS, ids=str)
def test_a_header_gets_the_sdk_s_answer(client, sdk, headers):
    assert gist(client, message(id=1), headers) == gist(sdk, message(id=1), headers)


@pytest.mark.parametrize("version", ["2024-11-05", LEGACY, MODERN])
def test_a_batch_gets_the_sdk_s_answer_under_a_version_that_has_none(client, sdk, version):
    batch, headers = b"[" + message(id=1) + b"]", {"MCP-Protocol-Version": version}
    assert gist(client, batch, headers) == gist(sdk, batch, headers)


def test_a_body_of_unstated_length_is_refused_at_the_limit(client):
    chunks = iter([b" " * MAX_BODY_BYTES, message(id=1)])
    assert client.post("/mcp", content=chunks, headers=JSON_HEADERS).status_code == 413


@pytest.mark.parametrize("era", [LEGACY, MODERN])
def test_a_result_is_in_the_response_twice_and_unchanged(client, era):
    item = task(title='"quotes" \\ \\u0000 \0 \x7f \u2028 é 😀 </script>')
    McpHttp(client, era).publish(item)
    headers = JSON_HEADERS | {"MCP-Protocol-Version": era, "Mcp-Method": "tools/call", "Mcp-Name": READ}
    call = tool_call(READ, {"activityIds": [item["id"]]}, era, number=item["title"])
    answer = client.post("/mcp", content=call, headers=headers).json()
    [text], result = answer["result"]["content"], answer["result"]["structuredContent"]
    assert (answer["id"], result["activities"][0]["proposal"]) == (item["title"], item)
    assert json.loads(text["text"]) == result
