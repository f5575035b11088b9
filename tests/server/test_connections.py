"""Clients that connect and then take their time, against a server whose patience and files are few."""

import socket
import threading
import time
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import pytest

from tests.support.activities import READ
from tests.support.forks import FORKED_PYTHON
from tests.support.processes import PATIENCE, serving, until
from tests.support.wire import Api, encoded, http

FILES = 120
HEAD = f"POST /api/actions/{READ} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n".encode()
HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
UNFINISHED = {
    "silent": b"",
    "blank lines": b"\r\n\r\n",
    "half a head": HEAD,
    "half a body": HEAD + b'Content-Length: 12\r\n\r\n{"limit"',
    "half a chunk": HEAD + b"Transfer-Encoding: chunked\r\n\r\n8\r\n{",
    "half of a refused body": b"POST /mcp HTTP/1.1\r\nHost: example.org\r\nContent-Length: 9\r\n\r\n{",
    "half of a second head": HEALTH + HEAD,
    "idle": HEALTH,
}


def limited(request_seconds, idle_seconds):
    code = f"""
import resource
from troth.cli.main import main
from troth.server.surfaces import protocol
resource.setrlimit(resource.RLIMIT_NOFILE, ({FILES}, {FILES}))
protocol.REQUEST_SECONDS, protocol.IDLE_SECONDS = {request_seconds}, {idle_seconds}
main()
"""
    return (*FORKED_PYTHON, "-c", code)


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    db = tmp_path_factory.mktemp("impatient") / "troth.db"
    with serving(db, "--contract", "activities", "--contract", "rooms", command=limited(1, 1.5)) as running:
        yield running


def connected(served, first_bytes=b""):
    connection = socket.create_connection(("127.0.0.1", urlsplit(served.url).port), PATIENCE)
    connection.sendall(first_bytes)
    return connection


def until_closed(connection):
    received = b""
    with connection, suppress(ConnectionResetError):
        while chunk := connection.recv(2**16):
            received += chunk
    return received


def trickle(connection):
    with suppress(OSError):
        while True:
            connection.sendall(b"a")
            time.sleep(0.1)


def test_a_connection_that_stops_or_trickles_at_any_point_is_closed_and_a_long_wait_is_not(impatient):
    stopped = [connected(impatient, each) for each in [*UNFINISHED.values(), *[b""] * 20]]
    trickling = [connected(impatient, HEAD + rest) for rest in (b"Padding: ", b"Content-Length: 99999\r\n\r\n")]
    for each in trickling:
        threading.Thread(target=trickle, args=(each,), daemon=True).start()
    with http(impatient.url) as client:
        who = {"roomName": "shed", "agentName": "ann"}
        Api(client).call("agent_communication_create_room", {"roomName": "shed"})
        Api(client).call("agent_communication_enter_room", who)
        assert Api(client).call("agent_communication_wait_for_messages", who | {"timeout": 3})["timedOut"]
    for each in stopped + trickling:
        until_closed(each)
    assert "event=connections-closed reason=stalled" in impatient.log
    assert "Exception" not in impatient.log


def test_a_slow_body_that_keeps_coming_is_served(impatient):
    parts = [encoded({"limit": 1}), *[b" " * 8192] * 10]
    connection = connected(impatient, HEAD + b"Connection: close\r\nContent-Length: %d\r\n\r\n" % len(b"".join(parts)))
    for each in parts:
        connection.sendall(each)
        time.sleep(0.2)
    assert until_closed(connection).startswith(b"HTTP/1.1 200")


def test_an_endless_head_is_refused_by_its_size(served):
    with connected(served, HEAD + b"Padding: ") as connection, pytest.raises(ConnectionError):  # noqa: PT012
        for _ in range(512):
            connection.sendall(b"a" * 2**16)


@pytest.mark.parametrize("kind", ["silent", "half a body", "idle"])
def test_more_connections_than_files_stop_nobody_else_and_are_logged(tmp_path, kind):
    with serving(tmp_path / "troth.db", command=limited(600, 600)) as served, ExitStack() as crowd:
        for _ in range(FILES * 3 // 2):
            crowd.enter_context(connected(served, UNFINISHED[kind]))
        with http(served.url) as client:
            assert Api(client).read()["ok"]
            assert client.get("/static/style.css").status_code == 200
        until(lambda: "event=connections-closed reason=full" in served.log)
