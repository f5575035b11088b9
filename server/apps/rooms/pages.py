"""The page at which the owner reads rooms."""

from typing import Any

from troth.contract.documents.values import JsonObject
from troth.server import Page, Record, View
from troth.server.apps.rooms import room


def _summary(view: View, record: Record) -> JsonObject:
    log = view.log(room.MESSAGES, record.id)
    return {
        "name": record.id,
        "description": record.value.get("description"),
        "total": log.total().entries,
        "online": len(room.online_in(view, record.id)),
        "last": next((each.value for each in log.newest(1)), None),
    }


def _inside(view: View, name: str) -> dict[str, Any]:
    waiters, log = view.waiters(name), view.log(room.MESSAGES, name)
    members = [
        {"name": each.id, "role": each.value.get("profile", {}).get("role")}
        | {"status": "waiting" if each.id in waiters else each.extra["status"]}
        for each in room.members_of(view, name)
    ]
    # A boundary that has been cleared away leads back to the newest messages.
    before = log.position_of(view.query.get("before", ""))
    found = log.newest(view.size + 1, before=before)
    older = found[view.size - 1].value["id"] if len(found) > view.size else None
    return {"members": members, "entries": found[: view.size], "older": older, "is_newest": before is None}


def _rooms(view: View) -> dict[str, Any]:
    records, wanted = room.all_rooms(view), view.query.get("room")
    if selected := next((each for each in records if each.id == wanted), None):
        return {"room": _summary(view, selected), **_inside(view, selected.id)}
    listed = [_summary(view, each) for each in records[view.start : view.end]]
    return {"room": None, "rooms": listed, "lost": bool(wanted), "has_more": len(records) > view.end}


PAGES = (Page("/rooms", "Rooms", "rooms.html", _rooms),)
