"""The tools of the activities contract."""

from troth.contract.values import JsonObject
from troth.generated.activities import Publish, Query, Receipt
from troth.server.handlers import Read, Write
from troth.server.storage.collections import Record


def publish_activities(request: Publish, call: Write) -> Receipt:
    for proposal in call.items:
        call.put(proposal)
    return Receipt(
        ok=True,
        requestId=request.requestId,
        revision=call.revision,
        activityIds=[proposal.id for proposal in request.activities],
        receivedAt=call.now,
    )


def get_activity_context(_request: Query, call: Read) -> JsonObject:
    return {"ok": True, **call.page(_activity)}


def _activity(record: Record) -> JsonObject:
    proposal = record.value
    section = proposal.get("recommendation", {}).get("section", "optional")
    return {
        "id": record.id,
        "proposal": proposal,
        "userState": "available",
        "userOverrides": {},
        "effective": proposal | {"section": section},
    }
