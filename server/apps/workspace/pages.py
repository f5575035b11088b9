"""The audit log and the settings."""

import hashlib
import json
from typing import Any, get_args

from sqlalchemy import select, tuple_

from troth.contract.documents.values import compact
from troth.server.apps.assistant import usage
from troth.server.apps.assistant.preferences import DEFAULT_PROMPT, preferences
from troth.server.apps.workspace import scopes
from troth.server.apps.workspace.screen import ONLY, SETTINGS
from troth.server.audit import RETENTION, Result
from troth.server.callers import AGENTS, Role
from troth.server.storage import tokens
from troth.server.storage.tables import audit
from troth.server.surfaces.pages.page import PAGE_SIZE, Page, View


def _as_text(given: str) -> str:
    """PostgreSQL refuses NUL even in a comparison."""
    return given.replace("\0", "\N{REPLACEMENT CHARACTER}")


def _audit(view: View) -> dict[str, Any]:
    choices = {"action": sorted(view.pipeline.actions), "caller": get_args(Role), "outcome": get_args(Result)}
    chosen = {name: _as_text(view.query[name]) for name in choices if view.query.get(name)}
    query = select(audit).filter_by(**chosen).order_by(audit.c.at.desc(), audit.c.id.desc()).limit(PAGE_SIZE + 1)
    if item_id := view.query.get("id"):
        query = query.where(audit.c.ids.contains(compact(item_id), autoescape=True))
    at, _, row_id = _as_text(view.query.get("before", "")).partition("_")
    if row_id.isdecimal() and len(row_id) < 19:
        query = query.where(tuple_(audit.c.at, audit.c.id) < (at, int(row_id)))
    rows = [{**row, "ids": json.loads(row["ids"])} for row in view.connection.execute(query).mappings()]
    last = rows[PAGE_SIZE - 1] if len(rows) > PAGE_SIZE else None
    older = last and view.link(before=f"{last['at']}_{last['id']}")
    options = {name: {"": "Any"} | {each: each for each in values} for name, values in choices.items()}
    spent = usage.last_day(view.connection)
    return {"rows": rows[:PAGE_SIZE], "choices": options, "older": older, "days": RETENTION.days, "usage": spent}


def _settings(view: View) -> dict[str, Any]:
    record, withheld = view.workspace(SETTINGS).get(ONLY), scopes.withheld(view.connection)
    declared = dict.fromkeys(action.tool.scope for action in view.pipeline.actions.values())
    settings = record.value if record else {}
    return {
        "settings": settings,
        "preferences": preferences(view.connection),
        "default_prompt": DEFAULT_PROMPT,
        "version": hashlib.sha256(compact(settings).encode()).hexdigest()[:16],
        "callers": AGENTS,
        "scopes": {scope: {role: scopes.allows(role, scope, withheld) for role in AGENTS} for scope in declared},
        "tokens": tokens.listed(view.connection),
    }


PAGES = (
    Page("/audit", "Audit", "audit.html", _audit, shows_audit=True),
    Page("/settings", "Settings", "settings.html", _settings),
)
