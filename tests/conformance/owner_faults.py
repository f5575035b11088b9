"""A --handlers file that plants a fault in the reference server: the one named in the file at $OWNER_FAULT."""

import os
from pathlib import Path

from troth.generated.activities import Create, Update
from troth.server import Refusal
from troth.server.apps.activities import handlers
from troth.server.handlers import controls
from troth.server.pipeline import guarantees
from troth.server.pipeline.dispatch import Pipeline

_listed_for, _allows, _require_current = Pipeline.listed_for, controls.is_granted, guarantees.require_current_revision


def planted(name):
    return Path(os.environ["OWNER_FAULT"]).read_text() == name


def forget(call, item_id, part):
    record = call.collection().get(item_id)
    call.collection().put(record.value, extra={name: each for name, each in record.extra.items() if name != part})


def publish_activities(request, call):
    receipt = handlers.publish_activities(request, call)
    for item in call.items:
        if planted("publish-drops-edits"):
            forget(call, item["id"], "overrides")
        if planted("publish-reopens"):
            forget(call, item["id"], "state")
    return receipt


def create_activity(request: Create, call):
    receipt = handlers.create_activity(request, call)
    if planted("own-text-is-a-proposal"):
        forget(call, request.id, "overrides")
    return receipt


def update_activity(request: Update, call):
    activities, edits = call.collection(), call.arguments.get("overrides", {})
    if planted("empty-draft-resets") and edits.get("draft") == "":
        call.arguments |= {"overrides": {}, "resetOverrides": ["draft"]}
    try:
        receipt = handlers.update_activity(request, call)
    except Refusal as refusal:
        if not planted({"reply-not-sent": "reply-completes", "invalid-input": "task-takes-draft"}[refusal.code]):
            raise
        known = activities.get(request.id)
        activities.put(known.value, extra=known.extra | {"state": call.arguments.get("state", "available")})
        return handlers._receipt(call, request.requestId, [request.id])
    changed = activities.get(request.id)
    if planted("decision-spreads") and changed.value["kind"] == "reply":
        for other in activities.all():
            if other.value["kind"] == "reply" and other.created == changed.created:
                activities.put(other.value, extra=changed.extra)
    if planted("decision-keeps-revision"):
        activities.revision -= 1
    return receipt


async def listed_for(self, caller):
    return list(self.actions.values()) if planted("lists-everything") else await _listed_for(self, caller)


def allows(role, scope):
    return planted("anyone-decides") or _allows(role, scope)


def require_current_revision(call):
    if not (planted("decision-ignores-revision") and call.caller.is_owner):
        _require_current(call)


def require_writable_items(call, honest=guarantees.require_writable_items):
    if not (planted("create-overwrites") and call.tool.writes and call.tool.writes.mode == "create"):
        honest(call)


Pipeline.listed_for, controls.is_granted = listed_for, allows
guarantees.require_current_revision = require_current_revision
guarantees.require_writable_items = require_writable_items
