"""The audit log and the settings, and what every page shows of approvals and of an agent's navigation."""

import hashlib
from typing import Any

from troth.contract.documents.values import compact
from troth.server import Page, Panel, View
from troth.server.apps.assistant import usage
from troth.server.apps.assistant.preferences import DEFAULT_PROMPT, preferences
from troth.server.apps.assistant.provider import setup_advice
from troth.server.apps.workspace.screen import NAVIGATION, ONLY, SETTINGS, pending_navigation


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


def _settings(view: View) -> dict[str, Any]:
    record, controls = view.collection(SETTINGS).get(ONLY), view.controls
    declared = dict.fromkeys(tool.scope for tool in view.tools.values())
    settings = record.value if record else {}
    return {
        "settings": settings,
        "preferences": preferences(view),
        "default_prompt": DEFAULT_PROMPT,
        "version": hashlib.sha256(compact(settings).encode()).hexdigest()[:16],
        "callers": controls.agents,
        "scopes": {scope: {role: controls.allows(role, scope) for role in controls.agents} for scope in declared},
        "tokens": controls.tokens(),
        "grants": controls.grants.listed(),
    }


def _navigation(view: View) -> dict[str, Any]:
    return {"navigation": pending_navigation(view.collection(NAVIGATION))}


def _approvals(view: View) -> dict[str, Any]:
    return {"approvals": view.controls.approvals.waiting()}


PAGES = (
    Page("/audit", "Audit", "audit.html", _audit, shows_audit=True),
    Page("/settings", "Settings", "settings.html", _settings),
)
PANELS = (
    Panel("top", "navigation.html", _navigation, script="screen.js"),
    Panel("top", "approvals.html", _approvals, script="approvals.js"),
)
