"""The page of the audit log."""

from typing import Any

from troth.server import Page, View
from troth.server.apps.assistant import usage
from troth.server.apps.assistant.provider import setup_advice


def _audit(view: View) -> dict[str, Any]:
    controls = view.controls
    choices = {"action": sorted(view.tools), "caller": controls.callers, "outcome": controls.outcomes}
    chosen = {name: view.query[name] for name in choices if view.query.get(name)}
    rows = controls.audit(view.size + 1, chosen, item_id=view.query.get("id", ""), before=view.query.get("before", ""))
    return {
        "rows": rows[: view.size],
        "choices": {name: {"": "Any"} | {each: each for each in values} for name, values in choices.items()},
        "older": view.link(before=rows[view.size - 1]["place"]) if len(rows) > view.size else None,
        "days": controls.audit_days,
        "usage": usage.last_day(view),
        "has_model": not setup_advice(),
    }


AUDIT = Page("/audit", "Audit", "audit.html", _audit, shows_audit=True)
