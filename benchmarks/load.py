"""What one caller can cost the others: idle waits, the largest bodies, and clearing a large room."""

import json
import statistics
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from threading import Event

from benchmarks import rooms
from benchmarks.servers import MODERN, Server, cpu_seconds, peak_megabytes, troth_server
from benchmarks.tables import print_table
from tests.rooms.agents import FLAGS, PREFIX
from tests.support.activities import PUBLISH, READ
from tests.support.apps import with_data
from tests.support.owner import sql
from tests.support.processes import PATIENCE, until
from tests.support.wire import JSON_HEADERS, LEGACY, tool_call
from troth.server.surfaces.bodies import MAX_BODY_BYTES, MAX_VALUES

WAITS, SENDS, IDLE_SECONDS = 100, 100, 9

_ROOM = MAX_BODY_BYTES - 1000
BODIES = {
    "4 MiB of `[]`": lambda: b"[" + b"[]," * (_ROOM // 3) + b"0]",
    "4 MiB of `1.5`": lambda: b"[" + b"1.5," * (_ROOM // 4) + b"0]",
    "4 MiB of short texts": lambda: b"[" + b'"a",' * (_ROOM // 4) + b"0]",
    "One text of 4 MiB": lambda: b'"' + b"a,\\n" * (_ROOM // 4) + b'"',
    "The most values that are parsed": lambda: b"[" + b"1.5," * (MAX_VALUES - 100) + b"0]",
}


def _call(server: Server, tool: str, **arguments: object) -> float:
    return server.call(MODERN, PREFIX + tool, arguments)[1]


def _room(server: Server, name: str) -> str:
    _call(server, "create_room", roomName=name)
    _call(server, "enter_room", roomName=name, agentName="ann")
    return name


def _send(server: Server) -> float:
    return _call(server, "send_message", roomName="busy", agentName="ann", message=rooms.TEXT)


def _posted(server: Server, path: str, body: bytes, headers: dict[str, str]) -> HTTPConnection:
    connection = HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)
    connection.request("POST", path, body, JSON_HEADERS | headers)
    return connection


@contextmanager
def _meanwhile(call: Callable[[], float]) -> Iterator[list[float]]:
    """The seconds that each call of another caller took."""
    latencies: list[float] = []
    done = Event()

    def keep_calling() -> None:
        while not done.wait(0.005) or not latencies:
            latencies.append(call())

    with ThreadPoolExecutor(1) as pool:
        calling = pool.submit(keep_calling)
        try:
            yield latencies
        finally:
            done.set()
            calling.result()


def idle_waits(scratch: Path, rounds: int) -> None:
    """Each wait has a room of its own. A server without waits takes turns with it at sending."""
    with troth_server(scratch / "calm.db", *FLAGS) as calm, troth_server(db := scratch / "waits.db", *FLAGS) as server:
        waits = []
        for name in [_room(server, f"quiet-{number}") for number in range(WAITS)]:
            body = json.dumps({"roomName": name, "agentName": "ann", "timeout": 120}).encode()
            waits.append(_posted(server, f"/api/actions/{PREFIX}wait_for_messages", body, {}))

        def are_waiting() -> bool:
            return len(sql(db, "SELECT id FROM items WHERE collection LIKE 'waiters/%'")) == WAITS

        until(are_waiting)
        before = cpu_seconds(server.pid)
        time.sleep(IDLE_SECONDS)
        share = (cpu_seconds(server.pid) - before) / IDLE_SECONDS

        def cost(each: Server) -> float:
            before = cpu_seconds(each.pid)
            for _ in range(SENDS):
                _send(each)
            return cpu_seconds(each.pid) - before

        for each in (calm, server):
            _room(each, "busy")
        ratio = statistics.median(cost(server) / cost(calm) for _ in range(rounds))
        assert are_waiting()
        for connection in waits:
            connection.close()
    print(f"\n{WAITS} idle waits took {share:.1%} of a core. A send beside them cost {ratio:.2f} of one without them.")


def large_bodies(scratch: Path) -> None:
    rows = []
    with troth_server(scratch / "bodies.db") as server:
        usual = peak_megabytes(server.pid)
        for name, make in BODIES.items():
            seconds = []
            arguments = b'{"activities": ' + make() + b"}"
            requests = [(f"/api/actions/{tool}", arguments, {}) for tool in (PUBLISH, READ)]
            for era, tool in ((era, tool) for era in (LEGACY, MODERN) for tool in (PUBLISH, READ)):
                headers = {"MCP-Protocol-Version": era, "Mcp-Method": "tools/call", "Mcp-Name": tool}
                requests.append(("/mcp", tool_call(tool, arguments, era), headers))
            with _meanwhile(lambda: server.call(MODERN, READ, {})[1]) as others:
                for request in requests:
                    before = cpu_seconds(server.pid)
                    with closing(_posted(server, *request)) as connection:
                        assert b'"ok":false' in connection.getresponse().read()
                    seconds.append(cpu_seconds(server.pid) - before)
                    time.sleep(0.05)
            grown = peak_megabytes(server.pid) - usual
            rows.append((name, f"{max(seconds) * 1e3:.0f}", f"{max(others) * 1e3:.0f}", f"{grown:.0f}"))
    print_table(("Body", "CPU ms, at worst", "Another's longest call, ms", "Peak so far, MB over idle"), rows)


def clearing(scratch: Path, size: int) -> None:
    with troth_server(db := scratch / "clear.db", *FLAGS) as server, troth_server(db, *FLAGS) as other:
        for name in ("large", "busy"):
            _room(server, name)
        with_data(db, "rooms", partial(rooms.fill, "large", size))
        started = time.perf_counter()
        with _meanwhile(lambda: _send(other)) as sends:
            answered = _call(server, "clear_room_messages", roomName="large", confirm=True)
            while sql(db, "SELECT position FROM cleared_logs"):
                time.sleep(0.2)
    print(
        f"\nA clear of {size:,} messages was answered in {answered:.2f} s, and its rows were gone after "
        f"{time.perf_counter() - started:.0f} s. Another process's longest send meanwhile took {max(sends):.2f} s."
    )


def run(scratch: Path, options: Namespace) -> None:
    idle_waits(scratch, options.rounds)
    large_bodies(scratch)
    clearing(scratch, max(options.stored, rooms.SMALL))
