"""Whenever a run is interrupted, it ends, and no process that it started lives on."""

import asyncio
import json
import os
import shlex
import signal
import subprocess
import time
from functools import partial
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory

import pytest
import uvloop

from tests.conformance.second import COMMAND, over_stdio
from tests.support.lengths import slow
from tests.support.processes import PATIENCE, TROTH, free_port, until
from troth.conformance import Target
from troth.conformance.client.deployment_client import DeploymentClient

# More than a start, with its first look at the port, or a stop takes.
TURNS_OF_THE_LOOP = range(20)
STOP_SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


class WrappedServer:
    """One behind a wrapper, as with npx, that never listens. Each of its processes holds a pipe open."""

    def __init__(self, pipe):
        self._pipe, self.starts = pipe, 0

    def target(self, first=""):
        script = f"{first}\nexec 3> {shlex.quote(self._pipe.name)}; sleep {2 * PATIENCE} & printf . >&3; wait"
        return Target(url=f"http://127.0.0.1:{free_port()}/mcp", command=["sh", "-c", script])

    def is_gone(self):
        while written := self._pipe.read():
            self.starts += len(written)
        return written == b""


@pytest.fixture
def server(tmp_path):
    os.mkfifo(path := str(tmp_path / "pipe"))
    with open(path, "rb", buffering=0, opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as pipe:
        yield WrappedServer(pipe)


async def connect(target):
    async with DeploymentClient(target):
        pytest.fail("The server was not meant to listen.")


async def cancel_after(turns, task, times=1):
    for _ in range(turns):
        await asyncio.sleep(0)
    # The loop stands still, as on a busy machine, while a wrapper starts its server.
    time.sleep(0.02)  # noqa: ASYNC251
    for _ in range(times):
        task.cancel()
        await asyncio.sleep(0)
    with pytest.raises(asyncio.CancelledError):
        await task


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])
@pytest.mark.parametrize("times", [1, slow(2)])
def test_a_start_that_is_cancelled_at_any_moment_leaves_no_process(server, run, times):
    async def cancel_the_start(turns):
        await cancel_after(turns, asyncio.create_task(connect(server.target())), times)

    for turns in TURNS_OF_THE_LOOP:
        run(cancel_the_start(turns))
        until(server.is_gone)
    assert server.starts


def test_a_second_interruption_kills_a_server_that_ignores_the_request_to_stop(server):
    async def cancel_the_stop(turns):
        starts = server.starts
        connecting = asyncio.create_task(connect(server.target(first="trap '' TERM")))
        await asyncio.to_thread(until, lambda: not server.is_gone() and server.starts > starts)
        connecting.cancel()
        await cancel_after(turns, connecting)

    for turns in TURNS_OF_THE_LOOP[1:]:
        uvloop.run(cancel_the_stop(turns))
        until(server.is_gone)


def started(command, stop):
    # Under nohup or in a background job, the signal would be inherited as ignored.
    heed = partial(signal.signal, stop, signal.SIG_DFL)
    return subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True, preexec_fn=heed, start_new_session=True)


def assert_ends_as_interrupted(run):
    _, errors = run.communicate(timeout=PATIENCE)
    assert (run.returncode, errors.strip()) == (2, "Error: Interrupted.")


@pytest.mark.parametrize("stop", STOP_SIGNALS)
def test_an_interrupted_run_stops_the_server_that_it_started(tmp_path, stop):
    port, pid_file = free_port(), tmp_path / "pids"
    server = shlex.join([*COMMAND, "--port", str(port), "--data", "{tmp}", "--hang-after", "5"])
    launch = shlex.join(["sh", "-c", f"echo $$ >> {pid_file}; exec {server}"])
    command = [*TROTH, "check", f"http://127.0.0.1:{port}/mcp", "--launch", launch, "--allow-writes"]
    with started(command, stop) as run:
        assert run.stdout.readline().startswith("Checking")
        time.sleep(0.2)
        run.send_signal(stop)
        assert_ends_as_interrupted(run)

    pids = pid_file.read_text().split()
    assert pids
    for pid in pids:
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)


@pytest.mark.slow
def test_a_run_whose_terminal_is_closed_writes_its_report_and_claims_no_violation(tmp_path):
    window, terminal = os.openpty()
    command = [*TROTH, "check", *over_stdio("--hang-after", "5"), "--json", tmp_path / "report.json"]

    def log_in():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        os.login_tty(terminal)

    with subprocess.Popen(command, preexec_fn=log_in) as run:
        os.close(terminal)
        with os.fdopen(window, "rb") as screen:
            assert b"Checking" in screen.readline()
        assert run.wait(PATIENCE) == 2

    assert json.loads((tmp_path / "report.json").read_text())["stopped"] == "Interrupted."


@pytest.mark.slow
@pytest.mark.parametrize("stop", STOP_SIGNALS)
def test_a_signal_to_the_whole_job_as_the_throw_away_server_starts_costs_one_line(stop):
    # The path of a socket goes there, and `tmp_path` is too long for one.
    with TemporaryDirectory() as folder, started(["env", f"TMPDIR={folder}", *TROTH, "check"], stop) as run:
        until(lambda: any(Path(folder).glob("troth-*")))
        os.killpg(run.pid, stop)
        assert_ends_as_interrupted(run)


@pytest.mark.slow
def test_drafting_a_contract_stops_its_server_too(tmp_path, server):
    command = [*TROTH, "init", tmp_path / "draft", "--from-stdio", shlex.join(server.target().argv)]
    with started(command, signal.SIGTERM) as run:
        until(lambda: not server.is_gone() and server.starts)
        run.terminate()
        assert_ends_as_interrupted(run)

    until(server.is_gone)
