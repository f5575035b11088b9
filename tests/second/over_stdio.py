"""The stdio transport: a line per message, and a thread per request so that requests overlap."""

import sys
import threading
import time

from calls import Caller, encode
from protocol import Endpoint, failure, member, parse
from switches import fault
from tools import RpcError

GRACE_SECONDS = 1

_output_lock = threading.Lock()


def serve_stdio(endpoint: Endpoint) -> None:
    """Serve until the input ends, then give the requests under way a moment to finish."""
    workers: list[threading.Thread] = []
    for line in sys.stdin.buffer:
        if line.strip():
            workers = [worker for worker in workers if worker.is_alive()]
            workers.append(threading.Thread(target=_answer, args=(endpoint, line), daemon=True))
            workers[-1].start()
    deadline = time.monotonic() + GRACE_SECONDS
    for worker in workers:
        worker.join(deadline - time.monotonic())


def _answer(endpoint: Endpoint, line: bytes) -> None:
    try:
        message = parse(line)
    except RpcError as error:
        reply = failure(None, error)
    else:
        if fault("log-on-stdout") and member(message, "method") == "tools/call":
            _write_line(b"INFO handling a tool call")
        reply = endpoint.answer(message, Caller())
    if reply.body is not None:
        _write_line(encode(reply.body))


def _write_line(line: bytes) -> None:
    with _output_lock:
        sys.stdout.buffer.write(line + b"\n")
        sys.stdout.buffer.flush()
