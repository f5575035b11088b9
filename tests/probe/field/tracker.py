"""Tickets with comments inside projects: a file for each project, versions, structured results."""

import json
import re
import sys
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

sys.dont_write_bytecode = True

from _support import NUMBER, TEXT, App, RefusalError, choice, fault, locked, replace, text  # noqa: E402

ROOT = Path("tracker-data")
LOCK = ROOT / ".lock"
PROJECT = {"project": text("The project's key")}
TICKET = {"ticket": text("A reference such as P1-3")}
FIELDS = {"summary": TEXT, "details": TEXT, "priority": choice("low", "normal", "high")}
STATUS = {"status": choice("open", "in_progress", "closed")}
app = App("tracker", workers=8)


class DeclinedError(RefusalError):
    """It is answered as an ordinary result with success: false."""


def tool(*details, **hints):
    def register(handler):
        def enveloped(**arguments):
            try:
                return {"success": True, "data": handler(**arguments)}
            except DeclinedError as error:
                return {"success": False, "error": dict(zip(("code", "message"), error.args, strict=True))}

        app.tool(*details, **hints)(enveloped)
        return handler

    return register


def load(key):
    path = ROOT / f"{key.upper()}.json"
    if not re.fullmatch(r"[Pp][0-9]{1,9}", key) or not path.exists():
        raise DeclinedError("NOT_FOUND", "Unknown project")
    return json.loads(path.read_bytes())


def store(project):
    replace(ROOT / f"{project['key']}.json", json.dumps(project))


def find(reference):
    project = load(reference.partition("-")[0])
    if reference.upper() not in project["tickets"]:
        raise DeclinedError("NOT_FOUND", "Unknown ticket")
    return project, project["tickets"][reference.upper()]


@contextmanager
def changing(reference):
    with locked(LOCK):
        project, ticket = find(reference)
        yield project, ticket
        store(project)


@tool("project_create", "Start a project.", {"name": TEXT}, destructiveHint=False)
def project_create(name):
    with locked(LOCK):
        key = f"P{len(list(ROOT.glob('P*.json'))) + 1}"
        store({"key": key, "name": name, "last": 0, "tickets": {}})
    return {"key": key, "name": name}


@tool("project_list", "List the projects.", readOnlyHint=True)
def project_list():
    projects = [load(path.stem) for path in sorted(ROOT.glob("P*.json"))]
    return [{"key": each["key"], "name": each["name"], "ticket_count": len(each["tickets"])} for each in projects]


@tool(
    "ticket_create",
    "Open a ticket in a project.",
    PROJECT | {"data": {"type": "object", "properties": FIELDS, "required": ["summary"]}},
    destructiveHint=False,
)
def ticket_create(project, data):
    with locked(LOCK):
        owner = load(project)
        owner["last"] = (len(owner["tickets"]) if fault("tracker-number-from-count") else owner["last"]) + 1
        ticket = {"ref": f"{owner['key']}-{owner['last']}", "version": 1, "status": "open", "priority": "normal"}
        owner["tickets"][ticket["ref"]] = ticket | {"details": "", "comments": []} | data
        store(owner)
    return {"ref": ticket["ref"], "version": 1}


@tool("ticket_get", "Read a ticket with its comments and version.", TICKET, readOnlyHint=True)
def ticket_get(ticket):
    return find(ticket)[1]


@tool("ticket_list", "List a project's tickets in brief.", PROJECT, STATUS, readOnlyHint=True)
def ticket_list(project, status=None):
    tickets = [each for each in load(project)["tickets"].values() if status in (None, each["status"])]
    return [{key: each[key] for key in ("ref", "summary", "status", "version")} for each in tickets]


@tool(
    "ticket_update",
    "Patch a ticket. It is refused unless expected_version is the ticket's current version.",
    TICKET | {"expected_version": NUMBER, "data": {"type": "object", "properties": FIELDS | STATUS}},
    idempotentHint=True,
)
def ticket_update(ticket, expected_version, data):
    with changing(ticket) as (_, found):
        if found["version"] != expected_version:
            raise DeclinedError("VERSION_CONFLICT", f"The current version is {found['version']}")
        if fault("tracker-details-ignored"):
            data.pop("details", None)
        found.update(data, version=expected_version + 1)
    return {"ref": found["ref"], "version": found["version"]}


@tool("ticket_delete", "Delete a ticket and its comments.", TICKET, destructiveHint=True, idempotentHint=True)
def ticket_delete(ticket):
    with changing(ticket) as (project, found):
        del project["tickets"][found["ref"]]
    return {"deleted": found["ref"]}


@tool("comment_add", "Comment on a ticket. Its version stays.", TICKET | {"body": TEXT}, destructiveHint=False)
def comment_add(ticket, body):
    seen = find(ticket)[1] if fault("tracker-comments-race") else None
    with changing(ticket) as (_, found):
        earlier = (seen or found)["comments"]
        comment = {"number": len(earlier) + 1, "body": body, "at": datetime.now(UTC).isoformat(timespec="seconds")}
        found["comments"] = [*earlier, comment]
    return comment


if __name__ == "__main__":
    app.run()
