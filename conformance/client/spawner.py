"""The first process in a sandbox. It starts commands on request, and its end takes everything inside with it.

Every process of a server is started in the one sandbox, so that they share process ids, loopback and `/dev/shm` as
they do on a user's machine. With a sandbox each, two would have the same id, and a lock file would mislead them.
This file is run by its path, and imports only the standard library.
"""

import json
import os
import signal
import socket
import subprocess
import sys

READY = b"ready"
LONGEST_MESSAGE = 2**20


def serve(requests: socket.socket) -> None:
    """Until the other end is closed, which the system does for a suite that is killed."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    requests.send(READY)
    while (request := socket.recv_fds(requests, LONGEST_MESSAGE, 4))[0]:
        message, descriptors, _, _ = request
        if os.fork() == 0:
            try:
                requests.close()
                _run(json.loads(message), *descriptors)
            finally:
                os._exit(0)
        for each in descriptors:
            os.close(each)


def _run(command: dict[str, object], stdin: int, stdout: int, stderr: int, reporting: int) -> None:
    """The reports are: one from the new process, then the reason if it could not start, and last its exit code."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    reports = socket.socket(fileno=reporting)
    try:
        child = subprocess.Popen(  # type: ignore[call-overload]
            **command,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
            # The kernel adds the sender's id as it is known outside.
            preexec_fn=lambda: reports.send(READY),
        )
    except OSError as error:
        reports.send(str(error.errno).encode())
        return
    reports.send(READY)
    for each in (stdin, stdout, stderr):
        os.close(each)
    reports.send(str(child.wait()).encode())


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
