"""The page of the audit log."""

from typing import Any

from troth.server import Page, View
from troth.server.apps.assistant import usage
from troth.server.apps.assistant.provider import setup_advice
from troth.server.apps.workspace.callers import CALLER_LABELS


def _audit(view: View) -> dict[str, Any]:
    controls = view.controls
    choices = {
        "action": {each: each for each in sorted(view.tools)},
        "caller": CALLER_LABELS,
        "outcome": {each: each for each in controls.outcomes},
    }
    chosen = {name: view.query[name] for name in choices if view.query.get(name)}
    rows = controls.audit(
        view.size + 1,
        chosen,
        item_id=view.query.get("id", ""),
        before=view.query.get("before", ""),
        kind=view.query.get("kind", ""),
    )
    return {
        "rows": rows[: view.size],
        "choices": {name: {"": "Any"} | values for name, values in choices.items()},
        "callers": CALLER_LABELS,
        "under_way": {each["auditRow"] for each in controls.external_calls.under_way()},
        "older": view.link(before=rows[view.size - 1]["place"]) if len(rows) > view.size else None,
        "days": controls.audit_days,
        "usage": usage.last_day(view),
        "has_model": not setup_advice(),
    }


AUDIT = Page("/audit", "Audit", "audit.html", _audit, shows_audit=True)
