"""Whether the process that stored something is still at work, as any other process can tell."""

import os
import secrets
import socket
from datetime import timedelta

from troth.contract.documents.values import JsonObject
from troth.server.clock import timestamp

RENEW_SECONDS = 3
_HOST = socket.gethostname()
# A container that starts again has the same host name and process id.
_RUN = secrets.token_hex(4)


def lease(life: timedelta = timedelta(seconds=3 * RENEW_SECONDS)) -> JsonObject:
    return {"until": timestamp(life), "host": _HOST, "pid": os.getpid(), "run": _RUN}


def is_live(held: JsonObject) -> bool:
    """A death shows at once on the same host, and elsewhere when the lease runs out."""
    if held["until"] <= timestamp():
        return False
    if held["host"] != _HOST or os.name != "posix":
        return True
    if held["pid"] == os.getpid():
        return bool(held.get("run") == _RUN)
    try:
        os.kill(held["pid"], 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
