"""Calls that wait for the owner's confirmation."""

import hashlib
from datetime import timedelta

from troth.contract.documents.values import JsonObject, compact, same
from troth.contract.format.manifest import CONFIRMATION_REQUIRED, Contract
from troth.server.call import Call
from troth.server.callers import Caller
from troth.server.clock import timestamp
from troth.server.collection import Collection
from troth.server.failures import Denial, Refusal

APPROVALS = "approvals"
APPROVAL_LIFE = timedelta(minutes=10)
REQUEST_LIFE = timedelta(days=1)
MOST_WAITING = 50


def use_or_request(workspace: Contract, call: Call, fingerprint: bytes) -> Refusal | None:
    """None if the call may go on, in which case an approval is used up in its transaction."""
    caller, keyed = call.caller, call.tool.idempotency
    if not call.tool.requires_confirmation or caller.is_owner or not keyed:
        return None
    if keyed.key.get(call.arguments) is None:
        raise Refusal(call.contract.errors.invalid, f"{keyed.key}: is required, since the owner must approve; add it")
    identity = compact([caller.role, caller.token_id, call.contract.name, fingerprint.hex()])
    approval_id = hashlib.sha256(identity.encode()).hexdigest()[:32]
    approvals = Collection(call.connection, workspace, APPROVALS)
    known = approvals.get(approval_id)
    status = known.value["status"] if known and is_live(known.value) else None

    if status == "denied":
        raise Denial("the owner said no", "The owner denied this call. Do not send it again.")
    if status == "approved":
        approvals.delete(approval_id)
    elif status is None:
        _request(approvals, approval_id, call)
    approvals.save()
    message = "Nothing was done. The owner has been asked; once they approve, send exactly this request again."
    return None if status == "approved" else Refusal(CONFIRMATION_REQUIRED, message)


def is_live(approval: JsonObject) -> bool:
    return bool(approval["expiresAt"] > timestamp())


def waiting(approvals: Collection) -> list[JsonObject]:
    pending = (record for record in approvals.all() if record.value["status"] == "pending" and is_live(record.value))
    return [record.value for record in sorted(pending, key=lambda record: record.revision)]


def is_waiting(approvals: Collection, caller: Caller, tool: str, arguments: JsonObject) -> bool:
    asked = (each for each in waiting(approvals) if _is_for(each, caller))
    return any(each["tool"] == tool and same(each["arguments"], arguments) for each in asked)


def withdraw_all(approvals: Collection, caller: Caller) -> None:
    """Its requests, and the approvals that it has not used. A denial stands."""
    for record in approvals.all():
        if record.value["status"] != "denied" and _is_for(record.value, caller):
            approvals.delete(record.id)
    approvals.save()


def _is_for(approval: JsonObject, caller: Caller) -> bool:
    # A decision that an earlier release stored names nobody.
    return (approval.get("caller"), approval.get("token")) == (caller.role, caller.token)


def decided(approval: JsonObject, *, approve: bool) -> JsonObject:
    # The arguments were there only to be shown.
    status, life = ("approved", APPROVAL_LIFE) if approve else ("denied", REQUEST_LIFE)
    who = {"caller": approval["caller"], "token": approval["token"]}
    return {"id": approval["id"], "status": status, "expiresAt": timestamp(life), **who}


def _request(approvals: Collection, approval_id: str, call: Call) -> None:
    for record in approvals.all():
        if not is_live(record.value):
            approvals.delete(record.id)
    if len(waiting(approvals)) >= MOST_WAITING:
        raise Denial("too many calls wait", f"{MOST_WAITING} calls already wait for the owner. Try again later.")
    who = {"caller": call.caller.role, "token": call.caller.token}
    what = {"tool": call.tool.name, "arguments": call.arguments, "requestedAt": call.now}
    approvals.put({"id": approval_id, "status": "pending", "expiresAt": timestamp(REQUEST_LIFE), **who, **what})
