"""Home and Messages."""

import hashlib
from typing import Any

from troth.contract.documents.values import JsonObject, compact
from troth.server import Collection, Page, Record, View
from troth.server.apps.activities import inbox

_GROUPS = tuple(dict.fromkeys(inbox.GROUPS.values()))
_PER_CONVERSATION = 5


def _card(record: Record) -> JsonObject:
    card, previous = inbox.activity(record), record.extra.get("previous", "available")
    closed, was_open = inbox.GROUPS[card["userState"]] != "open", inbox.GROUPS[previous] == "open"
    return card | {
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
    return context | {"show": view.query.get("show", "")}, activities, selected


def _home(view: View) -> dict[str, Any]:
    context, activities, selected = _common(view)
    group, words = context["show"] if context["show"] in _GROUPS else None, view.query.get("q", "").strip()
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
    return context | {"sections": sections, "words": words, "groups": _GROUPS}


def _messages(view: View) -> dict[str, Any]:
    context, activities, selected = _common(view)
    replies = {"$.kind": "reply", "$.group": "open" if context["show"] == "open" else None}
    selected = selected if selected and selected.value["kind"] == "reply" else None
    one = inbox.conversation_of(selected.value) if selected else view.query.get("conversation")
    if one:
        keys, start, most = [one], view.start, view.size
        has_more = activities.count({"$.conversation": one, **replies}) > view.end
    else:
        newest = activities.find(replies, one_per="$.conversation", offset=view.start, limit=view.size + 1)
        keys, start, most = [inbox.conversation_of(each.value) for each in newest[: view.size]], 0, _PER_CONVERSATION
        has_more = len(newest) > view.size
    conversations = []
    for key in keys:
        where = {"$.conversation": key, **replies}
        records = [] if "alone" in view.query else activities.find(where, offset=start, limit=most)
        total = activities.count(where) if one or len(records) == most else len(records)
        if selected and selected not in records:
            records.insert(0, selected)
        if records:
            source, cards = inbox.answered(records[0].value), [_card(each) for each in records]
            names = dict.fromkeys(each.value["reply"]["recipientName"] for each in records)
            about = {"key": key, "names": list(names), "source": source}
            conversations.append(about | {"cards": cards, "unshown": max(total - len(cards), 0)})
    return context | {"conversations": conversations, "one": one, "has_more": has_more}


PAGES = (Page("/", "Home", "home.html", _home), Page("/messages", "Messages", "messages.html", _messages))
