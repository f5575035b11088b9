"""The page at which the owner reads rooms."""

from functools import partial
from itertools import islice
from typing import Any

from troth.contract.documents.values import JsonObject
from troth.server import Entry, Page, Record, View
from troth.server.apps.rooms import room


def _summary(view: View, record: Record) -> JsonObject:
    log, members = view.log(room.MESSAGES, record.id), room.members_of(view, record.id)
    return {
        "name": record.id,
        "description": record.value.get("description"),
        "total": log.total().entries,
        "members": members,
        "online": sum(map(room.is_online, members)),
        "split": partial(room.split_at_mentions, members={each.id for each in members}),
        "last": next((each.value for each in log.newest(1)), None),
    }


def _members(view: View, name: str, members: list[Record]) -> list[JsonObject]:
    waiters = view.waiters(name)
    return [
        {"name": each.id, "role": each.value.get("profile", {}).get("role")}
        | {"status": "waiting" if each.id in waiters else each.extra["status"]}
        for each in members
    ]


def _messages(view: View, name: str) -> dict[str, Any]:
    """A page lies below the message `before`, or begins at the message `top`, so that arrivals do not shift it."""
    log = view.log(room.MESSAGES, name)
    # A boundary that has been cleared away leads back to the newest messages.
    before, top = (log.position_of(view.query.get(each, "")) for each in ("before", "top"))
    bound = before or (top and top + 1)
    found = log.newest(view.size + 1, before=bound)
    newer = list(islice(log.after(bound - 1), view.size + 1)) if bound else []

    def below(entries: list[Entry], index: int) -> str:
        return view.link(view.path, room=name, before=entries[index].value["id"] if len(entries) > view.size else None)

    return {
        "entries": found[: view.size],
        "is_older": before is not None,
        "newer_count": len(newer),
        "newer": below(newer, view.size) if newer else None,
        "older": below(found, view.size - 1) if len(found) > view.size else None,
    }


def _rooms(view: View) -> dict[str, Any]:
    records, wanted = room.all_rooms(view), view.query.get("room")
    if chosen := next((each for each in records if each.id == wanted), None):
        summary = _summary(view, chosen)
        return {"room": summary, "members": _members(view, chosen.id, summary["members"]), **_messages(view, chosen.id)}
    listed = [_summary(view, each) for each in records[view.start : view.end]]
    return {"room": None, "rooms": listed, "lost": bool(wanted), "has_more": len(records) > view.end}


PAGES = (Page("/rooms", "Rooms", "rooms.html", _rooms),)
