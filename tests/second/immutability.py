"""What an update may not change: the kind, and the message that a reply answers (its anchor)."""

from calls import Json
from storage import Activity, Snapshot
from switches import dialect, fault


def forbidden_positions(snapshot: Snapshot, proposals: list[Json]) -> list[int]:
    """The positions in a batch of the proposals that change an immutable field."""
    if fault("immutable-first-item-only"):
        proposals = proposals[:1]
    return [
        position
        for position, proposal in enumerate(proposals)
        if (stored := snapshot.activities.get(proposal["id"])) and not _may_replace(stored, proposal)
    ]


def _may_replace(stored: Activity, new: Json) -> bool:
    old = stored.proposal
    if old["kind"] != new["kind"]:
        return fault("task-may-become-reply") if old["kind"] == "task" else fault("reply-may-become-task")
    if old["kind"] == "task" or (fault("anchor-lost-on-update") and stored.updated):
        return True
    old_id, new_id = old["reply"]["sourceId"], new["reply"]["sourceId"]
    if dialect("recipient-immutable") and old["reply"]["recipientName"] != new["reply"]["recipientName"]:
        return False
    if dialect("anchor-id-immutable") and old_id != new_id:
        return False
    if fault("reply-sources-fixed") and len(old["sources"]) != len(new["sources"]):
        return False
    old_id_listed = any(source["id"] == old_id for source in new["sources"])
    if fault("renamed-anchor-unchecked") and not old_id_listed:
        return True
    if fault("anchor-may-be-repointed") and old_id_listed:
        new_id = old_id
    return _identity(_anchor(old, old_id)) == _identity(_anchor(new, new_id))


def _anchor(proposal: Json, source_id: str) -> Json:
    if fault("anchor-is-first-source"):
        return next(source for source in proposal["sources"] if source["kind"] == "message")
    return next((source for source in proposal["sources"] if source["id"] == source_id), {})


def _identity(anchor: Json) -> list[str]:
    fields = ["provider", "targetId", "accountId", "chatId", "messageId"]
    if fault("account-id-mutable"):
        fields.remove("accountId")
    if fault("message-id-mutable"):
        fields.remove("messageId")
    if fault("excerpt-immutable"):
        fields.append("excerpt")
    values = [anchor.get(field, "") for field in fields]  # an input fault can let a life source be the anchor
    return [value.lower() for value in values] if fault("anchor-ignores-case") else values
