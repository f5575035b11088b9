"""Valid payloads of the activities contract, for a test to change."""

from uuid import uuid4

PUBLISH, READ = "publish_activities", "get_activity_context"


def fresh():
    return uuid4().hex


def task(item_id=None, **changes):
    required = {"title": "Mend the hose", "nextAction": "Buy a connector", "sources": []}
    return {"kind": "task", "id": item_id or fresh()} | required | changes


def message(**changes):
    chat = {"provider": "beeper", "targetId": "desktop", "accountId": "home", "chatId": "plot", "messageId": "m41"}
    return {
        "kind": "message",
        "id": "ask",
        **chat,
        "observedAt": "2026-03-14T09:30:00Z",
        "excerpt": "Sunday?",
    } | changes


def reply(item_id=None, **changes):
    body = {"recipientName": "The neighbour", "sourceId": "ask", "context": "They are away."}
    return task(item_id, kind="reply", sources=[message()], reply=body) | changes


def request(*activities, revision=0, key=None):
    return {"requestId": key or fresh(), "expectedRevision": revision, "activities": list(activities)}


def code(body):
    """A contract whose refusals are JSON-RPC errors has no `ok` in its results."""
    if "ok" not in body:
        return body["data"]["errorCode"] if "data" in body else None
    return None if body["ok"] else body["error"]["code"]
