"""Calls that wait for the owner's confirmation, and the owner's decisions on them."""

from datetime import timedelta

from troth.contract.documents.values import JsonObject
from troth.server.clock import timestamp
from troth.server.handlers.callers import Caller
from troth.server.handlers.catalog import SERVER_STATE
from troth.server.handlers.leases import is_live, lease
from troth.server.handlers.transaction import Transaction

_APPROVAL_LIFE = timedelta(minutes=10)
_REQUEST_LIFE = timedelta(days=1)
# Where the process that takes a call is its caller, or ends with it: how long it may go on waiting, at most.
_ASKER_LIFE = {"assistant": timedelta(minutes=11), "stdio": _REQUEST_LIFE + _APPROVAL_LIFE}


class Approvals:
    def __init__(self, transaction: Transaction) -> None:
        self._effects = transaction.effects
        self._stored = transaction.collection(SERVER_STATE, "approvals")

    def waiting(self) -> list[JsonObject]:
        """The oldest first."""
        pending = (each for each in self._stored.all() if each.value["status"] == "pending" and _is_live(each.value))
        return [_with_its_asker(record.value) for record in sorted(pending, key=lambda record: record.revision)]

    def unused(self) -> list[JsonObject]:
        """The approved calls that have not been repeated, and so have not run."""
        # A decision that an earlier release stored names no tool.
        approved = (each.value for each in self._stored.all() if each.value["status"] == "approved")
        kept = (each for each in approved if "tool" in each and _is_kept(each))
        return [_with_its_asker(each) | {"hasLapsed": not _is_live(each)} for each in kept]

    def dismiss(self, approval_id: str) -> None:
        """Take back an approval that has not been used."""
        if (record := self._stored.get(approval_id)) and record.value["status"] == "approved":
            self._stored.delete(approval_id)

    def decide(self, approval_id: str, *, approve: bool) -> bool:
        """False if no such call is waiting."""
        if self.status(approval_id) != "pending" or not (record := self._stored.get(approval_id)):
            return False
        # The arguments were there only to be shown.
        status, life = ("approved", _APPROVAL_LIFE) if approve else ("denied", _REQUEST_LIFE)
        kept = {name: value for name, value in record.value.items() if name != "arguments"}
        self._stored.put(kept | {"status": status, "expiresAt": timestamp(life)})
        self._effects.subjects += [{f"call {status}": kept["tool"]}, {"caller": kept["caller"]}]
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
            if not _is_kept(record.value):
                self._stored.delete(record.id)
        who = {"caller": caller.role, "token": caller.token, "process": _process_of(caller)}
        what = {"tool": tool, "arguments": arguments, "requestedAt": timestamp()}
        self._stored.put({"id": approval_id, "status": "pending", "expiresAt": timestamp(_REQUEST_LIFE), **who, **what})

    def ask_again(self, approval_id: str, caller: Caller) -> None:
        """Whoever repeats a call that waits is its asker from then on."""
        if (record := self._stored.get(approval_id)) and _with_its_asker(record.value)["askerHasEnded"]:
            self._stored.put(record.value | {"process": _process_of(caller)})

    def use_up(self, approval_id: str) -> None:
        self._stored.delete(approval_id)


def _is_live(approval: JsonObject) -> bool:
    return bool(approval["expiresAt"] > timestamp())


def _is_kept(approval: JsonObject) -> bool:
    """An approval that was never used stays for a while, to tell the owner so."""
    return _is_live(approval) or (
        approval["status"] == "approved" and approval["expiresAt"] > timestamp(-_REQUEST_LIFE)
    )


def _process_of(caller: Caller) -> JsonObject | None:
    return lease(_ASKER_LIFE[caller.surface]) if caller.surface in _ASKER_LIFE else None


def _with_its_asker(approval: JsonObject) -> JsonObject:
    return approval | {"askerHasEnded": bool(approval.get("process")) and not is_live(approval["process"])}
