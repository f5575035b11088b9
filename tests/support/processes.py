"""Run the real `troth` command."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.forks import FORKED_PYTHON, Process

ROOT = Path(__file__).parents[2]
# -P keeps the checkout's `server` and `cli` folders from being imported under those names.
TROTH = (sys.executable, "-P", "-m", "troth.cli")
# The same command without the cost of its imports. `tests.support.forks` says what differs.
FORKED_TROTH = (*FORKED_PYTHON, "-m", "troth.cli")
# A bound on hangs, not a claim about speed.
PATIENCE = 60


def troth(*args, stdin=None, env=None, timeout=120, cwd=None, command=FORKED_TROTH):
    """Run it to its end. `stdin` is text or bytes, and `env` is added to this process's environment."""
    done = subprocess.run(
        [*command, *map(str, args)],
        input=stdin.encode() if isinstance(stdin, str) else stdin or b"",
        env=os.environ | (env or {}),
        cwd=cwd,
        timeout=timeout,
        capture_output=True,
        check=False,
    )
    return subprocess.CompletedProcess(done.args, done.returncode, done.stdout.decode(), done.stderr.decode())


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "It never came true."
        time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def await_listening(process, port):
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return socket.create_connection(("127.0.0.1", port)).close()
        except ConnectionRefusedError:
            assert process.poll() is None, f"{process.args[0]} exited."
            assert time.monotonic() < deadline, f"{process.args[0]} did not start."
            time.sleep(0.02)


@dataclass
class Served:
    url: str
    db: Path | str
    process: subprocess.Popen
    log_file: Path

    @property
    def mcp_url(self):
        return f"{self.url}/mcp"

    @property
    def log(self):
        """All that the server has printed so far."""
        return self.log_file.read_text(encoding="utf-8", errors="replace")


@contextmanager
def serving(db, *flags, command=FORKED_TROTH):
    """A `troth serve` process on a free port, ready for calls."""
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "log").open("wb") as log:
        arguments = [*command, "serve", "--port", "0", "--db", db, *map(str, flags)]
        process = Process(arguments, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=scratch)
        try:
            served = Served("", db, process, Path(log.name))
            deadline = time.monotonic() + PATIENCE
            while not (ready := re.search(r'(http://\S+)/mcp["\n]', served.log)):
                assert process.poll() is None, f"The server exited:\n{served.log}"
                assert time.monotonic() < deadline, f"The server did not start:\n{served.log}"
                time.sleep(0.02)
            served.url = ready[1]
            yield served
        finally:
            stop(process)


def stop(process):
    process.terminate()
    try:
        process.wait(PATIENCE)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
        raise
