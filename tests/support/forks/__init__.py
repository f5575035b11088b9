"""Start Python processes without paying for their imports each time.

One server for the whole test run imports Troth and its libraries. A command that begins with FORKED_PYTHON runs a
stub, which has the server fork a process with the stub's arguments, environment, folder and standard streams. The stub
passes signals on and ends as that process does. If the stub is killed, the kernel kills that process too.

What differs from a cold start: the pid is the stub's, SIGSTOP is not passed on, all forked processes share one hash
seed, modules are imported already, and the interpreter is not torn down at exit. `sys.executable` names a script
that runs the stub, so the server that `troth check` starts is forked too.
"""

import os
import secrets
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

_HERE = Path(__file__).parent
# In the environment, so that pytest's workers find the server that their parent started.
_ADDRESS = Path(
    os.environ.setdefault("TESTS_FORK_SERVER", f"{tempfile.gettempdir()}/troth-forks-{secrets.token_hex(6)}/socket")
)
# Stands for `python -P`, before `-m MODULE`, `-c CODE` or a script. With no server running, it becomes just that.
FORKED_PYTHON = (sys.executable, "-IS", str(_HERE / "stub.py"), str(_ADDRESS))


def wait_for_killed_processes():
    """A forked process outlives its killed stub by a moment. The server reaps it before answering anyone else."""
    with socket.socket(socket.AF_UNIX) as server:
        if server.connect_ex(str(_ADDRESS)) == 0:
            server.shutdown(socket.SHUT_WR)
            server.recv(1)


class Process(subprocess.Popen):
    """For a command that may be forked: once `wait` returns, the forked process has gone too."""

    def wait(self, timeout=None):
        if (exit_code := super().wait(timeout)) < 0:
            wait_for_killed_processes()
        return exit_code


def _write_python_script():
    """A program to be `sys.executable` in forked processes."""
    script = _ADDRESS.with_name("python")
    script.write_text(f'#!/bin/sh\n[ "$1" = -P ] && shift\nexec {shlex.join(FORKED_PYTHON)} "$@"\n')
    script.chmod(0o700)
    return script


@contextmanager
def running_fork_server():
    """Does nothing if one is running already, or off Linux, where a process cannot be tied to its stub's life."""
    if sys.platform != "linux" or _ADDRESS.exists():
        yield
        return
    with ExitStack() as stack:
        _ADDRESS.parent.mkdir(mode=0o700)
        stack.callback(shutil.rmtree, _ADDRESS.parent)
        with socket.create_server(str(_ADDRESS), family=socket.AF_UNIX) as listener:
            command = [sys.executable, "-P", _HERE / "server.py", str(listener.fileno()), _write_python_script()]
            # It ends when its input does, so it cannot outlive this process.
            server = subprocess.Popen(
                command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()], start_new_session=True
            )
        with server:
            yield
