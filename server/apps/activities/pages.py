"""Home and Messages."""

import hashlib
from contextlib import closing
from itertools import islice
from typing import Any

from troth.contract.documents.values import JsonObject, compact
from troth.server.apps.activities import inbox
from troth.server.storage.collections import Record, StoredCollection
from troth.server.storage.lists import Lists
from troth.server.surfaces.pages.page import Page, View

_WHICH = ("activities", "activities")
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


def _mentions(record: Record, words: str) -> bool:
    shown = inbox.activity(record)["effective"]
    texts = [shown["title"], shown["nextAction"], shown.get("detail", "")]
    texts += [shown.get("reply", {}).get(name, "") for name in ("recipientName", "context", "draft")]
    texts += [source.get("excerpt", "") for source in shown["sources"]]
    return any(words.casefold() in text.casefold() for text in texts)


def _common(view: View) -> tuple[dict[str, Any], Lists, Record | None]:
    """What both pages show, their lists, and the activity that the address names."""
    stored, named = StoredCollection(view.connection, *_WHICH), view.query.get("activity")
    selected = next(iter(list(stored.scan([named]))), None) if named else None
    context = {"revision": stored.revision(), "selected": selected and selected.id, "lost": named and not selected}
    return context | {"show": view.query.get("show", "")}, Lists(view.connection, *_WHICH), selected


def _newest(lists: Lists, tags: list[str], start: int, end: int) -> list[Record]:
    return list(islice(lists.newest(tags, end), start, None))


def _home(view: View) -> dict[str, Any]:
    context, lists, selected = _common(view)
    groups, words = [context["show"]] if context["show"] in _GROUPS else _GROUPS, view.query.get("q", "").strip()
    only, sections = view.query.get("section", ""), {}
    for section in [only] if only in inbox.SECTIONS else inbox.SECTIONS:
        tags = [inbox.home_tag(section, group) for group in groups]
        if "alone" in view.query:
            records, total = [], 0
        elif words:
            # The store's sieve folds ASCII case only, so it is used where that is all there is to fold.
            sieve = words if all(each.isascii() or each.lower() == each.upper() for each in words) else ""
            with closing(lists.newest(tags, containing=sieve)) as found:
                matches = list(islice((each for each in found if _mentions(each, words)), view.end + 1))
            records, total = matches[view.start : view.end], len(matches)
        else:
            records, total = _newest(lists, tags, view.start, view.end), lists.count(tags)
        cards, has_more = [_card(each) for each in records], total > view.end
        if selected and selected not in records and _card(selected)["effective"]["section"] == section:
            cards.insert(0, _card(selected))
        sections[section] = {"cards": cards, "total": None if words and has_more else total, "has_more": has_more}
    return context | {"sections": sections, "words": words, "groups": _GROUPS}


def _messages(view: View) -> dict[str, Any]:
    context, lists, selected = _common(view)
    prefix = inbox.conversations_tag(only_open=context["show"] == "open")
    selected = selected if selected and selected.value["kind"] == "reply" else None
    one = inbox.conversation_of(selected.value) if selected else view.query.get("conversation")
    if one:
        listed, shown = [(prefix + one, lists.count([prefix + one]))], (view.start, view.end)
        has_more = listed[0][1] > view.end
    else:
        found = lists.tags_under(prefix, view.end + 1)
        listed, shown, has_more = found[view.start : view.end], (0, _PER_CONVERSATION), len(found) > view.end
    conversations = []
    for tag, total in listed:
        records = [] if "alone" in view.query else _newest(lists, [tag], *shown)
        if selected and selected not in records:
            records.insert(0, selected)
        if records:
            source, cards = inbox.answered(records[0].value), [_card(each) for each in records]
            names = dict.fromkeys(each.value["reply"]["recipientName"] for each in records)
            about = {"key": tag.removeprefix(prefix), "names": list(names), "source": source}
            conversations.append(about | {"cards": cards, "unshown": max(total - len(cards), 0)})
    return context | {"conversations": conversations, "one": one, "has_more": has_more}


PAGES = (Page("/", "Home", "home.html", _home), Page("/messages", "Messages", "messages.html", _messages))
