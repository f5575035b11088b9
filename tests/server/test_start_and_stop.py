import re
import signal
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from tests.support.activities import PUBLISH, READ, code, request, task
from tests.support.processes import FORKED_TROTH, PATIENCE, TROTH, serving, troth, until
from tests.support.wire import MODERN, McpHttp, http, serving_stdio, tool_call

# Run by the server. A write waits for the lock however long the test holds it, and leaves a file when it begins.
ANNOUNCE_WRITES = f"""
from pathlib import Path
from troth.server.pipeline.dispatch import Pipeline
from troth.server.storage import database

async def _announced(pipeline, action, *arguments, _call=Pipeline.call, **keywords):
    if action.tool.name == {PUBLISH!r}:
        Path(__file__).with_name("begun").touch()
    return await _call(pipeline, action, *arguments, **keywords)

Pipeline.call, database.LOCK_WAIT_SECONDS = _announced, {PATIENCE}
"""
# One of each pair starts cold, since the interpreter's own exit is part of the subject.
with_each_signal = pytest.mark.parametrize(
    ("stop", "command"), [(signal.SIGTERM, TROTH), (signal.SIGINT, FORKED_TROTH)], ids=["SIGTERM", "SIGINT"]
)


@pytest.fixture
def announcer(tmp_path_factory):
    (file := tmp_path_factory.mktemp("announcer") / "announce_writes.py").write_text(ANNOUNCE_WRITES)
    return file


def publish_across(stop, caller, process, db, announcer):
    """Send the signal while the write waits for the lock."""
    with closing(sqlite3.connect(db, isolation_level=None)) as holder, ThreadPoolExecutor(1) as pool:
        holder.execute("BEGIN IMMEDIATE")
        writing = pool.submit(caller.call, PUBLISH, request(task()))
        until(announcer.with_name("begun").exists)
        process.send_signal(stop)
        assert not wait([writing], 0.3).done
        holder.execute("ROLLBACK")
        return writing.result()


@with_each_signal
def test_a_signal_ends_http_with_0_after_the_call_in_hand(tmp_path, announcer, stop, command):
    with serving(tmp_path / "troth.db", "--handlers", announcer, command=command) as served, http(served.url) as client:
        assert client.get("/health").json() == {"ok": True, "contracts": {"activities": "1.0.0"}}
        assert code(publish_across(stop, McpHttp(client), served.process, served.db, announcer)) is None
        assert served.process.wait(PATIENCE) == 0
        assert re.sub(r"code=[\w-]+", "code=CODE", served.log).splitlines() == [
            f"Serving activities at {served.mcp_url}",
            f"Store: {served.db}",
            f"Your pages: {served.url}/sign-in?code=CODE (works once; `troth open` gives another)",
        ]
    assert list(tmp_path.iterdir()) == [served.db]


@with_each_signal
def test_a_signal_ends_stdio_with_0_after_the_call_in_hand(tmp_path, announcer, stop, command):
    with serving_stdio(tmp_path / "troth.db", "--handlers", announcer, command=command) as stdio:
        assert stdio.read()["revision"] == 0
        assert code(publish_across(stop, stdio, stdio.process, tmp_path / "troth.db", announcer)) is None
        assert (stdio.process.wait(PATIENCE), stdio.log) == (0, "")


def test_stdio_ends_quietly_when_its_client_stops_reading(tmp_path):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*TROTH, "serve", "--stdio", "--db", tmp_path / "troth.db"], **pipes) as process:
        process.stdout.close()
        process.stdin.write(tool_call(READ, {}, MODERN) + b"\n")
        process.stdin.flush()
        assert (process.wait(PATIENCE), process.stderr.read()) == (0, b"")


def test_an_idle_connection_outlasts_the_five_seconds_for_which_the_sdks_client_keeps_it(tmp_path):
    with (
        serving(tmp_path / "troth.db") as served,
        closing(HTTPConnection(urlsplit(served.url).netloc, timeout=PATIENCE)) as connection,
    ):
        for pause in (0, 6):
            time.sleep(pause)
            connection.request("GET", "/health")
            assert b'"ok":true' in connection.getresponse().read()


def test_a_busy_port_is_one_line_and_makes_no_store(served, tmp_path):
    port = urlsplit(served.url).port
    done = troth("serve", "--port", port, "--db", tmp_path / "troth.db")
    assert done.stderr == f"Error: Port {port} on 127.0.0.1 is already in use. Choose another with --port.\n"
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
