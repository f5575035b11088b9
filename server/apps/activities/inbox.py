"""An activity: a proposal, with the owner's state and edits beside it."""

import hashlib
from collections.abc import Sequence

from troth.contract.documents.values import JsonObject, compact
from troth.server import Index, Record

SECTIONS = ("focus", "optional")
GROUPS = {
    "available": "open",
    "inProgress": "open",
    "waiting": "open",
    "deferred": "deferred",
    "completed": "finished",
    "dismissed": "finished",
}


def activity(record: Record) -> JsonObject:
    overrides = record.extra.get("overrides", {})
    return {
        "id": record.id,
        "proposal": record.value,
        "userState": record.extra.get("state", "available"),
        "userOverrides": overrides,
        "effective": effective(record.value, overrides),
    }


def effective(proposal: JsonObject, overrides: JsonObject) -> JsonObject:
    shown = proposal | {"section": proposal.get("recommendation", {}).get("section", "optional")} | overrides
    if "draft" in shown:
        shown["reply"] = shown["reply"] | {"draft": shown.pop("draft")}
    return shown


def overrides_after(record: Record, edits: JsonObject, reset: Sequence[str]) -> JsonObject:
    """A next action of the owner's that only repeats the title stands for having none, so it follows the title."""
    before: JsonObject = record.extra.get("overrides", {})
    kept = {name: text for name, text in before.items() if name not in reset}
    if kept.get("nextAction") == (record.value | before)["title"]:
        kept["nextAction"] = (record.value | kept | edits)["title"]
    return kept | edits


def answered(proposal: JsonObject) -> JsonObject:
    """The message source that a reply answers."""
    sources: list[JsonObject] = proposal["sources"]
    return next(each for each in sources if each["id"] == proposal["reply"]["sourceId"])


def conversation_of(proposal: JsonObject) -> str:
    message = answered(proposal)
    identity = [message[name] for name in ("provider", "targetId", "accountId", "chatId")]
    return hashlib.sha256(compact(identity).encode()).hexdigest()[:32]


def _listed_as(record: Record) -> JsonObject:
    proposal = record.value
    return effective(proposal, record.extra.get("overrides", {})) | {
        "group": GROUPS[record.extra.get("state", "available")],
        "conversation": [conversation_of(proposal)] if proposal["kind"] == "reply" else [],
    }


INDEX = Index(
    fields=_listed_as,
    filters=["$.kind", "$.section", "$.group", "$.conversation"],
    search=["$['title','nextAction','detail']", "$.reply['recipientName','context','draft']", "$.sources[*].excerpt"],
)
"""Of what the owner sees, with their edits. The tools' contract has no part in it."""
