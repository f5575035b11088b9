"""Calls that wait for the owner's confirmation, and the owner's decisions on them."""

from datetime import timedelta

from troth.contract.documents.values import JsonObject
from troth.server.clock import timestamp
from troth.server.handlers.callers import Caller
from troth.server.handlers.catalog import SERVER_STATE
from troth.server.handlers.transaction import Transaction

_APPROVAL_LIFE = timedelta(minutes=10)
_REQUEST_LIFE = timedelta(days=1)


class Approvals:
    def __init__(self, transaction: Transaction) -> None:
        self._stored = transaction.collection(SERVER_STATE, "approvals")

    def waiting(self) -> list[JsonObject]:
        """The oldest first."""
        pending = (each for each in self._stored.all() if each.value["status"] == "pending" and _is_live(each.value))
        return [record.value for record in sorted(pending, key=lambda record: record.revision)]

    def decide(self, approval_id: str, *, approve: bool) -> bool:
        """False if no such call is waiting."""
        if self.status(approval_id) != "pending" or not (record := self._stored.get(approval_id)):
            return False
        # The arguments were there only to be shown.
        status, life = ("approved", _APPROVAL_LIFE) if approve else ("denied", _REQUEST_LIFE)
        who = {"caller": record.value["caller"], "token": record.value["token"]}
        self._stored.put({"id": approval_id, "status": status, "expiresAt": timestamp(life), **who})
        return True

    def withdraw(self, caller: str, token: str | None = None) -> None:
        """A caller's requests, and the approvals that it has not used. A denial stands."""
        for record in self._stored.all():
            # A decision that an earlier release stored names nobody.
            is_theirs = (record.value.get("caller"), record.value.get("token")) == (caller, token)
            if is_theirs and record.value["status"] != "denied":
                self._stored.delete(record.id)

    def status(self, approval_id: str) -> str | None:
        record = self._stored.get(approval_id)
        return record.value["status"] if record and _is_live(record.value) else None

    def request(self, approval_id: str, caller: Caller, tool: str, arguments: JsonObject) -> None:
        for record in self._stored.all():
            if not _is_live(record.value):
                self._stored.delete(record.id)
        who = {"caller": caller.role, "token": caller.token}
        what = {"tool": tool, "arguments": arguments, "requestedAt": timestamp()}
        self._stored.put({"id": approval_id, "status": "pending", "expiresAt": timestamp(_REQUEST_LIFE), **who, **what})

    def use_up(self, approval_id: str) -> None:
        self._stored.delete(approval_id)


def _is_live(approval: JsonObject) -> bool:
    return bool(approval["expiresAt"] > timestamp())
