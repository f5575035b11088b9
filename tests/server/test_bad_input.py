"""Bad input is refused as the caller's fault. It is never repeated, logged or stored."""

import json
import re
import socket
from urllib.parse import urlsplit

import pytest

from tests.support.activities import PUBLISH, READ, code, message, reply, request, task
from tests.support.processes import PATIENCE
from tests.support.stores import usually_on
from tests.support.wire import JSON_HEADERS, LEGACY, MODERN, Api, encoded, tool_call
from troth.contract.documents.values import replaced, walk

# All of this is refused before it reaches the store.
pytestmark = usually_on("sqlite")

SECRET = "the gate code is 4471"
PROTOCOL_REFUSALS = {-32700, -32600, -32601, -32602}
MAX_BODY = 4 * 2**20


def with_raw(text, **fields):
    return encoded(request(task(title=SECRET)) | fields).replace(b'"RAW"', text)


BAD_ARGUMENTS = {
    "array": encoded([SECRET]),
    "string": encoded(SECRET),
    "nan": with_raw(b"NaN", expectedRevision="RAW"),
    "overflowing-float": with_raw(b"1e999", expectedRevision="RAW"),
    "huge-float": with_raw(b"1e300", expectedRevision="RAW"),
    "huge-integer": with_raw(b"9" * 400, expectedRevision="RAW"),
    "huge-negative-integer": with_raw(b"-" + b"9" * 4000, expectedRevision="RAW"),
    "endless-integer": with_raw(b"9" * 5000, expectedRevision="RAW"),
    "not-utf8": with_raw(b'"caf\xe9"', requestId="RAW"),
    "surrogate-in-utf8": with_raw(b'"\xed\xa0\x80"', requestId="RAW"),
    "surrogate-in-a-key": encoded(request(task(**{"\ud800": SECRET}))),
    "nested-100": with_raw(b"[" * 100 + b"]" * 100, activities="RAW"),
    "nested-100000": with_raw(b"[" * 100_000 + b"]" * 100_000, activities="RAW"),
    "text-as-a-key": encoded(request(task(**{SECRET: 1, "": 2, "007": 3, "9" * 5000: 4}))),
    "text-as-a-kind": encoded(request(task(kind=SECRET), task(kind=[SECRET]), task(kind={SECRET: 1}))),
    "repeated-ids": encoded(request(task(SECRET), task(SECRET))),
    "dangling-reference": encoded(request(reply(sources=[message(id=SECRET)]))),
    "many-bad-items": encoded(request(*[0] * 50_000)),
    "many-bad-sources": encoded(request(task(sources=[{}] * 50_000))),
}


@pytest.fixture(autouse=True)
def _nothing_is_stored_or_logged(served, stdio, api):
    before = api.read(activityIds=[])
    yield
    assert stdio.read(activityIds=[]) == before
    assert not re.search(f"{SECRET}|Traceback|ERROR", served.log + stdio.log)


@pytest.mark.parametrize("name", BAD_ARGUMENTS)
def test_bad_arguments_are_the_callers_fault(surface, name):
    if isinstance(surface, Api):
        response = surface.post(PUBLISH, BAD_ARGUMENTS[name])
        assert response.status_code == 400
        answer = {"result": {"structuredContent": response.json()}}
    else:
        answer = surface.answer(PUBLISH, BAD_ARGUMENTS[name])
    if "error" in answer:
        assert answer["error"]["code"] in PROTOCOL_REFUSALS
    else:
        assert code(answer["result"]["structuredContent"]) == "invalid-input"
    assert SECRET not in json.dumps(answer)
    assert len(json.dumps(answer)) < 5000


@pytest.mark.parametrize(
    "wrong", [None, True, -1.5, [[SECRET]], {SECRET: SECRET}], ids=lambda each: type(each).__name__
)
def test_a_value_of_the_wrong_type_is_refused_at_every_place(api, wrong):
    sent = request(reply(detail="", recommendation={"section": "focus", "reason": ""}))
    for location, _ in walk(sent):
        refusal = api.call(PUBLISH, encoded(replaced(sent, location, wrong)))
        assert code(refusal) == "invalid-input", location
        assert SECRET not in refusal["error"]["message"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"limit": 1,}', "trailing comma"),
        (b'{"limit": 1, "limit": 2}', "duplicate key"),
        (b'{"limit": 1', "cut off"),
        (b"{} {}", "a second value"),
        (b" ", "no JSON"),
        (b"\x1f\x8b\x08\x00", "not UTF-8"),
    ],
)
def test_a_body_that_is_not_json_is_told_why(api, body, cause):
    response = api.post(READ, body)
    assert response.status_code == 400
    assert cause in response.json()["error"]["message"]


def test_a_form_is_not_taken_for_json(client):
    assert client.post(f"/api/actions/{READ}", content=b"{}", headers={"Content-Type": "text/plain"}).status_code == 415


@pytest.mark.parametrize("path", ["/mcp", f"/api/actions/{PUBLISH}"])
def test_a_body_over_the_limit_is_refused_even_without_a_stated_length(client, path):
    chunks = iter([b" " * MAX_BODY, b"{}"])
    assert client.post(path, content=chunks, headers=JSON_HEADERS).status_code == 413


@pytest.mark.parametrize("id_first", [True, False])
def test_a_line_over_the_limit_is_refused_by_its_id(stdio, id_first):
    call = json.loads(tool_call(READ, {"activityIds": [{"id": 5}], "cursor": "x" * 2 * MAX_BODY}, MODERN, "mine"))
    stdio.send(encoded(call if id_first else dict(reversed(call.items()))))
    answer = stdio.receive()
    assert (answer["id"], answer["error"]["code"]) == ("mine", -32600)
    assert f"over {MAX_BODY} bytes" in answer["error"]["message"]


@pytest.mark.parametrize("era", [LEGACY, MODERN, SECRET])
@pytest.mark.parametrize(
    "body",
    [
        SECRET.encode(),
        b"",
        [],
        {"jsonrpc": "2.0", "id": {"a": SECRET}, "method": "tools/call"},
        {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": [SECRET]}},
        {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": READ, "_meta": SECRET}},
        {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"clientInfo": SECRET}},
        {"jsonrpc": "2.0", "id": 1, "method": SECRET},
    ],
    ids=["text", "empty", "batch", "id", "name", "meta", "initialize", "method"],
)
def test_a_broken_envelope_is_the_callers_fault(client, era, body):
    response = client.post("/mcp", content=encoded(body), headers=JSON_HEADERS | {"MCP-Protocol-Version": era})
    assert response.status_code < 500
    assert response.json()["error"]["code"] != -32603


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [("GET", "/mcp", 405), ("PUT", "/mcp", 405), ("GET", f"/api/actions/{READ}", 405), ("POST", "/api/%00%ff", 404)],
)
def test_a_wrong_method_or_path_gets_a_refusal_in_json(client, method, path, status):
    with client.stream(method, path, headers=JSON_HEADERS) as response:
        assert response.status_code == status
        assert json.loads(response.read())["error"]["message"]


@pytest.mark.parametrize("path", ["/mcp", f"/api/actions/{PUBLISH}"])
@pytest.mark.parametrize(
    "rest",
    [
        f"Content-Length: 999\r\n\r\n{SECRET}",
        f"Transfer-Encoding: chunked\r\n\r\n{SECRET}\r\n",
        f"{SECRET}\r\n\r\n",
        "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n",
    ],
    ids=["cut-off", "bad-chunk", "bad-header", "upgrade"],
)
def test_broken_http_is_no_failure_of_the_server(served, path, rest):
    head = "".join(f"{name}: {value}\r\n" for name, value in (JSON_HEADERS | {"Host": "localhost"}).items())
    with socket.create_connection(("127.0.0.1", urlsplit(served.url).port), PATIENCE) as connection:
        connection.sendall(f"POST {path} HTTP/1.1\r\n{head}{rest}".encode())
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(10) in (b"", b"HTTP/1.1 4")
