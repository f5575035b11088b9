"""The page at which the owner reads rooms."""

from typing import Any

from troth.contract.documents.values import JsonObject
from troth.server.apps.rooms import room
from troth.server.collection import Collection
from troth.server.storage.collections import Record
from troth.server.surfaces.pages.page import PAGE_SIZE, Page, View
from troth.server.waiters import WAITERS, waiting


def _summary(view: View, record: Record) -> JsonObject:
    log = room.log_of(view.connection, record.id)
    return {
        "name": record.id,
        "description": record.value.get("description"),
        "total": log.total().entries,
        "online": len(room.online_in(view.connection, record.id)),
        "last": next((each.value for each in log.newest(1)), None),
    }


def _inside(view: View, name: str) -> dict[str, Any]:
    contract = next(each for each in view.pipeline.contracts if each.name == room.CONTRACT)
    waiters, log = waiting(Collection(view.connection, contract, WAITERS, name)), room.log_of(view.connection, name)
    members = [
        {"name": each.id, "role": each.value.get("profile", {}).get("role")}
        | {"status": "waiting" if each.id in waiters else each.extra["status"]}
        for each in room.members_of(view.connection, name)
    ]
    # A boundary that has been cleared away leads back to the newest messages.
    before = log.position_of(view.query.get("before", ""))
    found = log.newest(PAGE_SIZE + 1, before=before)
    older = found[PAGE_SIZE - 1].value["id"] if len(found) > PAGE_SIZE else None
    return {"members": members, "entries": found[:PAGE_SIZE], "older": older, "is_newest": before is None}


def _rooms(view: View) -> dict[str, Any]:
    records, wanted = room.all_rooms(view.connection), view.query.get("room")
    if selected := next((each for each in records if each.id == wanted), None):
        return {"room": _summary(view, selected), **_inside(view, selected.id)}
    listed = [_summary(view, each) for each in records[view.start : view.end]]
    return {"room": None, "rooms": listed, "lost": bool(wanted), "has_more": len(records) > view.end}


PAGES = (Page("/rooms", "Rooms", "rooms.html", _rooms),)
