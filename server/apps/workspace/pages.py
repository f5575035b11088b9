"""The workspace's pages and panels."""

import hashlib
from typing import Any

from troth.contract.documents.values import compact
from troth.server import Page, Panel, View
from troth.server.apps.assistant.preferences import DEFAULT_PROMPT, preferences
from troth.server.apps.workspace.approvals import APPROVALS
from troth.server.apps.workspace.audit import AUDIT
from troth.server.apps.workspace.callers import CALLER_LABELS
from troth.server.apps.workspace.destinations import is_among
from troth.server.apps.workspace.screen import NAVIGATION, ONLY, SETTINGS, pending_navigation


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
        "labels": CALLER_LABELS,
        "scopes": {scope: {role: controls.allows(role, scope) for role in controls.agents} for scope in declared},
        "tokens": controls.tokens(),
        "grants": controls.grants.listed(),
    }


def _navigation(view: View) -> dict[str, Any]:
    pending = pending_navigation(view.collection(NAVIGATION))
    # Another process may have accepted a route that this one does not serve.
    return {"navigation": pending if pending and is_among(pending["route"], view.page_paths) else None}


PAGES = (
    AUDIT,
    Page("/settings", "Settings", "settings.html", _settings),
)
PANELS = (
    Panel("top", "navigation.html", _navigation, script="screen.js"),
    APPROVALS,
)
