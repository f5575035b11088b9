"""What became of each reply. Its text is kept for as long as the mail server may have no copy."""

import hashlib
import re
from datetime import timedelta
from typing import NamedTuple

from troth.contract.documents.values import Json, JsonObject, compact
from troth.server import Call, Data, Refusal, timestamp
from troth.server.apps.mail.addresses import parse_addresses
from troth.server.apps.mail.marks import ThreadMarks

REPLIES = "replies"

_JUST_SENT = timedelta(hours=1)
_KEPT_ARGUMENTS = ("to", "cc", "subject", "body", "thread_id", "in_reply_to", "draft_id")
_REPEATS = {
    "under_way": "An earlier reply to this thread is still being sent.",
    "unknown": "An earlier reply to this thread may have gone out.",
    "sent": "This very reply was sent within the last hour.",
}


class Progress(NamedTuple):
    mark: str
    """It changes whenever a reply does."""
    is_under_way: bool


def begin(call: Call, message_id: str) -> None:
    stored, given = call.collection(REPLIES), call.arguments
    for record in stored.all():
        if _has_lapsed(record.value):
            stored.delete(record.id)
    stored.put(
        {
            "id": call.id,
            "state": "under_way",
            "at": call.now,
            "caller": call.caller.role,
            "action": given["action"],
            "request_id": given["requestId"],
            "message_id": message_id,
            "thread_names": _thread_names(given),
            "topics": _topics(given),
            "digest": _digest_of(given),
            "arguments": {name: given[name] for name in _KEPT_ARGUMENTS if name in given},
        }
    )


def settle(reply_id: str, data: Data, result: JsonObject) -> None:
    stored = data.collection(REPLIES)
    if result["status"] == "drafted":
        stored.delete(reply_id)
    elif record := stored.get(reply_id):
        outcome = {"state": result["status"], "settled_at": data.now, "reason": failure(result)}
        stored.put(record.value | outcome | ({"arguments": None} if result.get("copy_saved") else {}))


def failure(result: JsonObject) -> str | None:
    """Why it was not sent or saved, without the advice that only an agent can follow."""
    if result["status"] != "not_sent":
        return None
    return re.sub(r"^\$\.thread_id: ([^;]*).*", r"The thread \1.", result["reason"])


def dismiss(reply_id: str, data: Data) -> None:
    if data.controls.external_calls.is_under_way(reply_id):
        raise Refusal("under-way", "This is still under way, so it stays.")
    data.collection(REPLIES).delete(reply_id)


def why_a_repeat(data: Data, arguments: JsonObject) -> str | None:
    """A thread's id changes as mail arrives, so one subject to one person counts as one thread too."""
    if arguments["action"] != "send":
        return None
    names, digest = {*_thread_names(arguments), *_topics(arguments)}, _digest_of(arguments)
    for earlier in reversed(_current(data)):
        if earlier["state"] == "sent":
            is_repeat = earlier["digest"] == digest and earlier["settled_at"] > timestamp(-_JUST_SENT)
        else:
            is_repeat = not names.isdisjoint([*earlier["thread_names"], *earlier["topics"]])
        if is_repeat and earlier["action"] == "send" and earlier["state"] in _REPEATS:
            return _REPEATS[earlier["state"]]
    return None


def progress(data: Data) -> Progress:
    revision = data.collection(REPLIES).revision
    under_way = sum(each["state"] == "under_way" for each in _current(data))
    # A process that dies commits nothing, so the revision alone would miss that.
    return Progress(f"{revision} {under_way}", bool(under_way))


def of_thread(data: Data, marks: ThreadMarks) -> list[JsonObject]:
    """Oldest first. One that the page shows as mail is left out, unless it was in doubt: then it is `found`."""
    own = (each for each in _current(data) if marks.is_named_by(each["thread_names"]))
    return [
        each | {"state": "found"} if is_shown else each
        for each in own
        if not (is_shown := marks.shows(each["message_id"])) or each["state"] == "unknown"
    ]


def unresolved(data: Data) -> list[JsonObject]:
    """Oldest first, those of which the store has the only certain copy."""
    return [each for each in _current(data) if each["arguments"]]


def _current(data: Data) -> list[JsonObject]:
    def as_it_is(reply: JsonObject) -> JsonObject:
        has_died = reply["state"] == "under_way" and not data.controls.external_calls.is_under_way(reply["id"])
        return reply | {"state": "unknown"} if has_died else reply

    records = sorted(data.collection(REPLIES).all(), key=lambda each: each.value["at"])
    return [as_it_is(each.value) for each in records if not _has_lapsed(each.value)]


def _has_lapsed(reply: JsonObject) -> bool:
    return not reply["arguments"] and reply["settled_at"] <= timestamp(-_JUST_SENT)


def _thread_names(arguments: JsonObject) -> list[str]:
    return [arguments[name] for name in ("thread_id", "in_reply_to") if name in arguments]


def _topics(arguments: JsonObject) -> list[str]:
    recipients = (each for name in ("to", "cc") for each in parse_addresses(arguments.get(name, "")))
    mailboxes = dict.fromkeys(each.as_sent.mailbox.lower() for each in recipients)
    return [_digest([each, arguments["subject"].casefold().split()]) for each in mailboxes]


def _digest_of(arguments: JsonObject) -> str:
    return _digest([sorted(_topics(arguments)), arguments["body"].split()])


def _digest(value: Json) -> str:
    return hashlib.sha256(compact(value).encode()).hexdigest()[:32]
