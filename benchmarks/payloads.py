"""The activities that every server gets: tasks and replies in turn, of about 900 bytes each."""

from troth.contract.documents.values import JsonObject

BLOCK = 1000
"""Activities are numbered. Those a block apart differ only in their ids, so a large store can be made by copying."""


def id_prefix(block: int) -> str:
    return f"item-{block:04}-"


def activity(number: int, edition: int = 0) -> JsonObject:
    block, place = divmod(number, BLOCK)
    message = {
        "kind": "message",
        "id": "ask",
        "provider": "beeper",
        "targetId": "desktop",
        "accountId": "home",
        "chatId": f"chat-{place}",
        "messageId": f"message-{place}",
        "observedAt": "2026-03-14T09:30:00Z",
        "excerpt": "Could you water the plot on Sunday? We are away until the 21st \u2014 the key is in the shed.",
    }
    task = {
        "kind": "task",
        "id": f"{id_prefix(block)}{place:03}",
        "title": f"Water the plot while the neighbours are away ({edition})",
        "nextAction": "Fetch the key from the shed, and see that the hose reaches the far bed.",
        "detail": "The seedlings under glass need water twice a week, and the beans only if it stays dry. " * 2,
        "recommendation": {"section": "focus", "reason": "They leave on Friday."},
        "sources": [message],
    }
    reply = {
        "recipientName": "The neighbour",
        "sourceId": "ask",
        "context": "They are away for a week, and ask about Sunday.",
        "draft": "Yes, gladly. I will come by in the morning, and again on Wednesday.",
    }
    return task | {"kind": "reply", "reply": reply} if number % 2 else task


def publication(numbers: list[int], revision: int) -> JsonObject:
    activities = [activity(each, revision) for each in numbers]
    return {"requestId": f"request-{revision}", "expectedRevision": revision, "activities": activities}
