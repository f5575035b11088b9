"""A tracker of tickets: its tools, its page, its first project and its command."""

import json
import os
import urllib.error
import urllib.request
import uuid
from typing import Any

import click

from troth.server import App, Call, Data, Outside, Page, Refusal, View, db_option, open_store, require_store

Json = dict[str, Any]

STATUSES = ("open", "doing", "done")


def create_project(request: Json, call: Call) -> None:
    call.collection().put(call.items[0])


def delete_project(request: Json, call: Call) -> None:
    # Its tickets and notes go with it, as the contract declares.
    call.collection().delete(request["name"])


def open_ticket(request: Json, call: Call) -> Json:
    return {"id": call.collection().put(call.items[0] | {"id": uuid.uuid4().hex}).id}


def update_ticket(request: Json, call: Call) -> None:
    call.collection().put(call.items[0])


def post_note(request: Json, call: Call) -> Json:
    note = call.items[0] | {"id": uuid.uuid4().hex}
    call.log().append(note["id"], note)
    return {"id": note["id"]}


def _as_declared(request: Json, call: Call) -> Json:
    return call.page()


# The contract says all that there is to know of these: the parent, the filters, the search, the pages and the wait.
list_projects = get_ticket = list_tickets = list_notes = wait_for_notes = _as_declared


def announce_ticket(request: Json, call: Call) -> Outside:
    if not (ticket := call.collection("tickets").get(request["id"])):
        raise Refusal("no-ticket", "$.id: names no ticket; list them, and use one")
    if not (url := os.environ.get("TRACKER_WEBHOOK")):
        raise Refusal("no-webhook", "Ask the owner to start the server with TRACKER_WEBHOOK set.")
    message = urllib.request.Request(url, json.dumps(ticket.value).encode(), {"Content-Type": "application/json"})

    def post() -> Json:
        try:
            urllib.request.urlopen(message, timeout=10).close()
        except urllib.error.HTTPError:
            return {"outcome": "rejected"}
        return {"outcome": "posted"}

    # After any other failure, or a crash, nobody knows whether it arrived.
    return Outside(post, unknown={"outcome": "unknown"})


def board(view: View) -> Json:
    projects = [each.id for each in view.collection("projects").all()]
    project = view.query.get("project") or next(iter(projects), "")
    where, words = {"$.status": view.query.get("status") or None}, view.query.get("words", "")
    found = view.collection("tickets").find(where, words, parent=project, offset=view.start, limit=view.size + 1)
    shown = {"tickets": found[: view.size], "has_more": len(found) > view.size}
    return shown | {"projects": projects, "project": project, "statuses": STATUSES}


def first_project(data: Data) -> None:
    data.collection("projects").put({"name": "inbox"})


app = App(
    "tracker",
    __file__,
    first_items=first_project,
    pages=[Page("/tickets", "Tickets", "tickets.html", board)],
    variables=["TRACKER_WEBHOOK"],
)


@click.group()
def commands() -> None:
    """Look into the tracker's store."""


@commands.command()
@click.argument("project")
@db_option
def count(project: str, db: str | None) -> None:
    """Count a project's tickets by status."""

    def by_status(data: Data) -> Json:
        return {each: data.collection("tickets").count({"$.status": each}, parent=project) for each in STATUSES}

    require_store(db)
    with open_store(db, app) as store:
        click.echo(json.dumps(store.read(by_status)))
