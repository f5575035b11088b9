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
from troth.server.apps.workspace.screen import NAVIGATION, ONLY, SCREEN, SETTINGS, pending_navigation


def view_screen(_request: Nothing, call: Call) -> Screen:
    record, pending = call.collection(SCREEN).get(ONLY), pending_navigation(call.collection(NAVIGATION))
    seen = record.value if record else {}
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
    call.collection(NAVIGATION).put({"id": ONLY, "route": request.route, "at": call.now})
    return Done(ok=True)


def ui_state_update(request: ScreenReport, call: Call) -> ScreenReported:
    call.collection(SCREEN).put({"id": ONLY, "route": request.route, "selection": request.selection, "at": call.now})
    pending = pending_navigation(navigation := call.collection(NAVIGATION))
    taken = pending is not None and pending["id"] == request.follow
    if taken:
        navigation.delete(ONLY)
    return ScreenReported(ok=True, follow=taken)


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
