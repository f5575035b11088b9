"""The step of a call that needs the owner's confirmation."""

import hashlib
from collections.abc import Callable

from troth.contract.documents.values import compact
from troth.contract.format.manifest import CONFIRMATION_REQUIRED
from troth.server.failures import Denial, Refusal
from troth.server.handlers.call import Call

MOST_WAITING = 50


def use_or_request(call: Call, fingerprint: bytes, precheck: Callable[[Call], None]) -> Refusal | None:
    """None if the call may go on, in which case an approval is used up in its transaction."""
    caller, keyed = call.caller, call.tool.idempotency
    if caller.is_owner or not keyed:
        return None
    if keyed.key.get(call.arguments) is None:
        raise Refusal(call.contract.errors.invalid, f"{keyed.key}: is required, since the owner must approve; add it")
    identity = compact([caller.role, caller.token_id, call.contract.name, fingerprint.hex()])
    approval_id, approvals = hashlib.sha256(identity.encode()).hexdigest()[:32], call.controls.approvals
    match approvals.status(approval_id):
        case "denied":
            raise Denial("the owner said no", "The owner denied this call. Do not send it again.")
        case "approved":
            approvals.use_up(approval_id)
            return None
        case None if len(approvals.waiting()) >= MOST_WAITING:
            raise Denial("too many calls wait", f"{MOST_WAITING} calls already wait for the owner. Try again later.")
        case None:
            precheck(call)
            approvals.request(approval_id, caller, call.tool.name, call.arguments)
        case _:
            approvals.ask_again(approval_id, caller)
    message = "Nothing was done. The owner has been asked; once they approve, send exactly this request again."
    return Refusal(CONFIRMATION_REQUIRED, message)
