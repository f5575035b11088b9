"""Who is waiting, in any process. A waiter holds a lease, so that one that is killed drops out."""

import os
import secrets
import socket
from datetime import timedelta

from troth.contract.documents.values import JsonObject
from troth.server.clock import timestamp
from troth.server.handlers.collection import Collection

RENEW_SECONDS = 3
_LEASE = timedelta(seconds=3 * RENEW_SECONDS)
_HOST = socket.gethostname()


def waiting(waiters: Collection) -> list[str]:
    return sorted({record.value["waiter"] for record in waiters.all() if _is_live(record.value)})


class Lease:
    def __init__(self, waiter: str) -> None:
        self._id, self._waiter = secrets.token_hex(8), waiter

    def begin(self, waiters: Collection) -> None:
        for record in waiters.all():
            if not _is_live(record.value):
                waiters.delete(record.id)
        self.renew(waiters)

    def renew(self, waiters: Collection) -> None:
        waiters.put(
            {"id": self._id, "waiter": self._waiter, "until": timestamp(_LEASE), "host": _HOST, "pid": os.getpid()}
        )

    def end(self, waiters: Collection) -> None:
        waiters.delete(self._id)


def _is_live(lease: JsonObject) -> bool:
    if lease["until"] <= timestamp():
        return False
    if lease["host"] == _HOST and os.name == "posix":
        try:
            os.kill(lease["pid"], 0)
        except OSError as error:
            return isinstance(error, PermissionError)
    return True
