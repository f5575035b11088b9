"""The tools of the activities contract."""

from troth.contract.documents.values import JsonObject
from troth.generated.activities import Create, Query, Update
from troth.server import Call, Refusal
from troth.server.apps.activities import inbox


def publish_activities(request: JsonObject, call: Call) -> JsonObject:
    """It stores the proposals without looking into them, so a model of each would be wasted."""
    activities = call.collection()
    for proposal in call.items:
        activities.put(proposal)
    return _receipt(call, request["requestId"], [proposal["id"] for proposal in request["activities"]])


def get_activity_context(_request: Query, call: Call) -> JsonObject:
    return {"ok": True, **call.page(inbox.activity)}


def update_activity(request: Update, call: Call) -> JsonObject:
    known = call.collection().get(request.id)
    assert known
    edits, reset = call.arguments.get("overrides", {}), call.arguments.get("resetOverrides", ())
    if known.value["kind"] != "reply" and "draft" in edits:
        raise Refusal("invalid-input", "$.overrides.draft: only a reply has a draft; leave it out [kind]")
    if known.value["kind"] == "reply" and request.state == "completed":
        message = "a reply completes only when it has been sent, and nothing sends yet; dismiss it instead"
        raise Refusal("reply-not-sent", f"$.state: {message} [kind]")

    extra = known.extra | {"overrides": inbox.overrides_after(known, edits, reset)}
    before = known.extra.get("state", "available")
    if call.arguments.get("state", before) != before:
        extra |= {"state": request.state, "previous": before}
    call.collection().put(known.value, extra=extra)
    return _receipt(call, request.requestId, [request.id])


def create_activity(request: Create, call: Call) -> JsonObject:
    text = {"title": request.title, "nextAction": request.nextAction}
    proposal = {"kind": "task", "id": request.id, **text, "sources": []}
    call.collection().put(proposal, extra={"overrides": text | {"section": request.section}})
    return _receipt(call, request.requestId, [request.id])


def _receipt(call: Call, request_id: str, ids: list[str]) -> JsonObject:
    return {"ok": True, "requestId": request_id, "revision": call.revision, "activityIds": ids, "receivedAt": call.now}
