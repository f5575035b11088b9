"""Who is waiting, in any process. A waiter holds a lease, so that one that is killed drops out."""

import secrets

from troth.server.handlers.collection import Collection
from troth.server.handlers.leases import is_live, lease


def waiting(waiters: Collection) -> list[str]:
    return sorted({record.value["waiter"] for record in waiters.all() if is_live(record.value)})


class Lease:
    def __init__(self, waiter: str) -> None:
        self._id, self._waiter = secrets.token_hex(8), waiter

    def begin(self, waiters: Collection) -> None:
        for record in waiters.all():
            if not is_live(record.value):
                waiters.delete(record.id)
        self.renew(waiters)

    def renew(self, waiters: Collection) -> None:
        waiters.put({"id": self._id, "waiter": self._waiter, **lease()})

    def end(self, waiters: Collection) -> None:
        waiters.delete(self._id)
