"""Clients that connect and then take their time, against a server whose patience and files are few."""

import select
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import pytest

from tests.rooms.agents import PREFIX, texts
from tests.support.activities import READ, fresh
from tests.support.forks import FORKED_PYTHON
from tests.support.owner import sql
from tests.support.processes import PATIENCE, serving, until
from tests.support.wire import Api, encoded, http

FILES = 120
FLAGS = ("--contract", "activities", "--contract", "rooms")
WAIT = PREFIX + "wait_for_messages"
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
    with serving(db, *FLAGS, command=limited(1, 1.5)) as running:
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


def in_a_room(served):
    with http(served.url) as client:
        Api(client).call(PREFIX + "create_room", room := {"roomName": fresh()})
        for name in ("ann", "bob"):
            Api(client).call(PREFIX + "enter_room", room | {"agentName": name})
    return room | {"agentName": "ann"}


def waited(served, who, seconds):
    with http(served.url) as client:
        return Api(client).call(WAIT, who | {"timeout": seconds})


def raw_wait(who, seconds):
    arguments = encoded(who | {"timeout": seconds})
    return HEAD.replace(READ.encode(), WAIT.encode()) + b"Content-Length: %d\r\n\r\n%b" % (len(arguments), arguments)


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
    assert waited(impatient, in_a_room(impatient), 3)["timedOut"]
    for each in stopped + trickling:
        until_closed(each)
    assert "event=connections-closed reason=stalled" in impatient.log
    assert "Exception" not in impatient.log


def test_a_slow_body_that_keeps_coming_is_served(impatient):
    parts = [encoded({"limit": 1}), *[b" " * 1024] * 40]
    connection = connected(impatient, HEAD + b"Connection: close\r\nContent-Length: %d\r\n\r\n" % len(b"".join(parts)))
    for each in parts:
        connection.sendall(each)
        time.sleep(0.05)
    assert until_closed(connection).startswith(b"HTTP/1.1 200")


def test_an_endless_head_is_refused_by_its_size(served):
    connection = connected(served, HEAD + b"Padding: ")
    with suppress(ConnectionError):
        for _ in range(16):
            time.sleep(0.01)
            connection.sendall(b"a" * 2**14)
    assert until_closed(connection).startswith(b"HTTP/1.1 400")


@pytest.mark.slow
def test_a_client_that_reads_nothing_is_cut_off_and_one_that_catches_up_is_not(impatient):
    many = b"GET /openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n" * 400
    wait = raw_wait(in_a_room(impatient), 4)
    deaf, slow = connected(impatient, many), connected(impatient, many + wait)
    time.sleep(1)
    assert b'"timedOut":true' in until_closed(slow)
    assert until_closed(deaf).count(b"HTTP/1.1 200") < 400


@pytest.mark.parametrize("kind", ["silent", "half a body", "idle"])
def test_more_connections_than_files_stop_nobody_else_and_are_logged(tmp_path, kind):
    with serving(tmp_path / "troth.db", *FLAGS, command=limited(600, 600)) as served, ExitStack() as crowd:
        waiting = crowd.enter_context(ThreadPoolExecutor(1)).submit(waited, served, who := in_a_room(served), PATIENCE)
        until(lambda: sql(served.db, "SELECT id FROM items WHERE collection LIKE 'waiters/%'"))
        for _ in range(FILES * 3 // 2):
            crowd.enter_context(connected(served, UNFINISHED[kind]))
        with http(served.url) as client:
            assert Api(client).read()["ok"]
            assert client.get("/static/style.css").status_code == 200
            Api(client).call(PREFIX + "send_message", who | {"agentName": "bob", "message": "still there?"})
        assert texts(waiting.result()) == ["still there?"]
        until(lambda: "event=connections-closed reason=full" in served.log)


@pytest.mark.slow
def test_when_every_connection_has_a_call_in_hand_it_is_the_newcomer_that_goes(tmp_path):
    with serving(tmp_path / "troth.db", *FLAGS, command=limited(600, 600)) as served, ExitStack() as crowd:
        who, waiting = in_a_room(served), []
        for _ in range(FILES // 2):
            waiting.append(crowd.enter_context(connected(served, raw_wait(who, PATIENCE))))
            until(lambda: len(sql(served.db, "SELECT id FROM items WHERE collection LIKE 'waiters/%'")) == len(waiting))
        assert until_closed(connected(served, HEALTH)) == b""
        assert select.select(waiting, [], [], 0.1)[0] == []
