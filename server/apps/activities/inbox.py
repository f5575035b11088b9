"""An activity: a proposal, with the owner's state and edits beside it."""

import hashlib

from troth.contract.documents.values import JsonObject
from troth.server.codec import encoded
from troth.server.collection import Collection
from troth.server.storage.collections import Record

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


def answered(proposal: JsonObject) -> JsonObject:
    """The message source that a reply answers."""
    sources: list[JsonObject] = proposal["sources"]
    return next(each for each in sources if each["id"] == proposal["reply"]["sourceId"])


def conversation_of(proposal: JsonObject) -> str:
    message = answered(proposal)
    identity = [message[name] for name in ("provider", "targetId", "accountId", "chatId")]
    return hashlib.sha256(encoded(identity)).hexdigest()[:32]


def home_tag(section: str, group: str) -> str:
    return f"home/{section}/{group}"


def conversations_tag(*, only_open: bool) -> str:
    """Followed by a conversation."""
    return "open-conversation/" if only_open else "conversation/"


def keep(activities: Collection, proposal: JsonObject, extra: JsonObject) -> None:
    """Store it, in the lists that the pages read."""
    group = GROUPS[extra.get("state", "available")]
    tags = [home_tag(effective(proposal, extra.get("overrides", {}))["section"], group)]
    if proposal["kind"] == "reply":
        lists, conversation = (False, True) if group == "open" else (False,), conversation_of(proposal)
        tags += [conversations_tag(only_open=each) + conversation for each in lists]
    activities.put(proposal, extra=extra, tags=tags)
