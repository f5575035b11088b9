"""Home and Messages."""

import hashlib
from typing import Any

from troth.contract.documents.values import JsonObject, compact
from troth.server import Collection, Page, Record, View
from troth.server.apps.activities import connecting, inbox
from troth.server.apps.activities.blank import visible

_GROUPS = tuple(dict.fromkeys(inbox.GROUPS.values()))
# A reply with its excerpt and its draft fills a phone's screen, so Messages shows few at a time.
_CONVERSATIONS_PER_PAGE = 20
_REPLIES_PER_PAGE = 10
_REPLIES_PER_CONVERSATION = 3
_UNFOLDED_REPLIES = 3


def _card(record: Record) -> JsonObject:
    card, previous = inbox.activity(record), record.extra.get("previous", "available")
    closed, was_open = inbox.GROUPS[card["userState"]] != "open", inbox.GROUPS[previous] == "open"
    shown = card["effective"]
    return card | {
        "title": visible(shown["title"]) or f"Untitled {shown['kind']}",
        "next": visible(shown["nextAction"]) if shown["nextAction"] != shown["title"] else "",
        "recipient": "reply" in shown and (visible(shown["reply"]["recipientName"]) or "(no name)"),
        "key": hashlib.sha256(record.id.encode()).hexdigest()[:16],
        # By content, so that publishing the same proposal again is no change to an owner who is typing.
        "version": hashlib.sha256(compact(card).encode()).hexdigest()[:16],
        "changed": record.revision,
        "proposed": inbox.effective(record.value, {}),
        "undo": previous if closed and was_open else "available",
    }


def _common(view: View) -> tuple[dict[str, Any], Collection, Record | None]:
    """What both pages show, the activities, and the one that the address names."""
    activities, named = view.collection("activities"), view.query.get("activity")
    selected = activities.get(named) if named else None
    context = {"revision": activities.revision, "selected": selected and selected.id, "lost": named and not selected}
    return (
        context | {"show": view.query.get("show", ""), "words": view.query.get("q", "").strip()},
        activities,
        selected,
    )


def _home(view: View) -> dict[str, Any]:
    context, activities, selected = _common(view)
    group, words = context["show"] if context["show"] in _GROUPS else None, context["words"]
    only, sections = view.query.get("section", ""), {}
    for section in [only] if only in inbox.SECTIONS else inbox.SECTIONS:
        where = {"$.section": section, "$.group": group}
        found = [] if "alone" in view.query else activities.find(where, words, offset=view.start, limit=view.size + 1)
        records, has_more = found[: view.size], len(found) > view.size
        if not has_more and (records or not view.start):
            total = view.start + len(records)
        else:
            # Counting a search would mean testing every match.
            total = 0 if words or "alone" in view.query else activities.count(where)
        cards = [_card(each) for each in records]
        if selected and selected not in records and _card(selected)["effective"]["section"] == section:
            cards.insert(0, _card(selected))
        sections[section] = {"cards": cards, "total": total, "has_more": has_more}
    return context | {"sections": sections, "groups": _GROUPS, "connection": connecting.instructions(view.origin)}


def _messages(view: View) -> dict[str, Any]:
    context, activities, selected = _common(view)
    replies = {"$.kind": "reply", "$.group": "open" if context["show"] == "open" else None}
    selected = selected if selected and selected.value["kind"] == "reply" else None
    one = inbox.conversation_of(selected.value) if selected else view.query.get("conversation")
    size = _REPLIES_PER_PAGE if one else _CONVERSATIONS_PER_PAGE
    words, start = context["words"], (view.number - 1) * size
    if one:
        keys, offset, most = [one], start, size
    else:
        newest = activities.find(replies, words, one_per="$.conversation", offset=start, limit=size + 1)
        keys, offset, most = [inbox.conversation_of(each.value) for each in newest], 0, _REPLIES_PER_CONVERSATION
    conversations, above = [], 0
    for key in keys[:size]:
        where = {"$.conversation": key, **replies}
        found = [] if "alone" in view.query else activities.find(where, words, offset=offset, limit=most + 1)
        records, has_more = found[:most], len(found) > most
        # Counting a search would mean testing every match.
        total = offset + len(found) if not has_more else None if words else activities.count(where)
        if selected and selected not in records:
            records.insert(0, selected)
        if records:
            about = {"key": key, "total": total, "has_more": has_more, "is_folded": above >= _UNFOLDED_REPLIES}
            conversations.append(about | _conversation(records))
            above += len(records)
    has_more = any(each["has_more"] for each in conversations) if one else len(keys) > size
    return context | {"conversations": conversations, "one": one, "has_more": has_more}


def _conversation(records: list[Record]) -> JsonObject:
    cards = [_card(each) for each in records]
    names = dict.fromkeys(each["recipient"] for each in cards)
    return {"names": list(names), "source": inbox.answered(records[0].value), "cards": cards}


PAGES = (Page("/", "Home", "home.html", _home), Page("/messages", "Messages", "messages.html", _messages))
