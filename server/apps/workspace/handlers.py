"""The tools of the workspace contract."""

from datetime import datetime

from troth.generated.workspace import (
    Decision,
    Done,
    Grant,
    Navigation,
    Nothing,
    Revocation,
    Screen,
    ScreenReport,
    ScreenReported,
    Settings,
)
from troth.server import Call, Refusal
from troth.server.apps.assistant.asking import asked_from, note_led
from troth.server.apps.workspace.destinations import require_served
from troth.server.apps.workspace.screen import NAVIGATION, ONLY, SCREEN, SETTINGS, Windows, pending_navigation


def view_screen(_request: Nothing, call: Call) -> Screen:
    seen = asked_from(call) or Windows(call.collection(SCREEN)).foremost() or {}
    pending = pending_navigation(call.collection(NAVIGATION))
    age = datetime.fromisoformat(call.now) - datetime.fromisoformat(seen["at"]) if seen else None
    return Screen(
        ok=True,
        route=seen.get("route"),
        selection=seen.get("selection", []),
        reportedAt=seen.get("at"),
        ageSeconds=None if age is None else max(0, int(age.total_seconds())),
        pendingRoute=pending["route"] if pending else None,
    )


def navigate(request: Navigation, call: Call) -> Done:
    require_served(call, request.route)
    turn = asking["turn"] if (asking := asked_from(call)) else None
    call.collection(NAVIGATION).put({"id": ONLY, "route": request.route, "at": call.now, "turn": turn})
    return Done(ok=True)


def ui_state_update(request: ScreenReport, call: Call) -> ScreenReported:
    Windows(call.collection(SCREEN)).note(call.arguments, call.now, call.page_paths)
    pending = pending_navigation(navigation := call.collection(NAVIGATION))
    if pending is None or pending["id"] != request.follow:
        return ScreenReported(ok=True, follow=False)
    navigation.delete(ONLY)
    if pending["turn"] and request.stay is not True:
        note_led(call, pending["turn"], pending["route"])
    return ScreenReported(ok=True, follow=True)


def workspace_settings_update(_request: Settings, call: Call) -> Done:
    known = call.collection(SETTINGS).get(ONLY)
    call.collection(SETTINGS).put((known.value if known else {"id": ONLY}) | call.arguments)
    return Done(ok=True)


def approval_decide(request: Decision, call: Call) -> Done:
    if not call.controls.approvals.decide(request.id, approve=request.approve):
        raise Refusal("not-found", "$.id: this call was decided already, or has lapsed [ifMissing]")
    return Done(ok=True)


def scope_update(request: Grant, call: Call) -> Done:
    call.controls.grant(request.caller, request.scope, granted=request.granted)
    return Done(ok=True)


def grant_revoke(request: Revocation, call: Call) -> Done:
    call.controls.grants.revoke(request.id)
    return Done(ok=True)
