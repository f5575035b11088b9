"""A calendar: one JSON file, short random ids, Markdown tables, lenient dates, cancelled events kept."""

import json
import os
import secrets
import sys
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

sys.dont_write_bytecode = True

from _support import FLAG, TEXT, App, RefusalError, fault, locked, replace, text  # noqa: E402

FILE = Path("agenda.json")
EVENT = {"event_id": TEXT}
WHEN = text("A local date, with or without a time: 2030-05-17 or 2030-05-17 14:30. Kept to the minute.")
UNKNOWN = "Error: that event is not in the calendar."
app = App("agenda")


def load():
    return json.loads(FILE.read_bytes()) if FILE.exists() else {}


@contextmanager
def editing():
    with locked(Path(f"agenda.{os.getpid()}.lock" if fault("agenda-lock-per-process") else "agenda.lock")):
        events = load()
        before = json.dumps(events)
        yield events
        if (after := json.dumps(events)) != before:
            replace(FILE, after)


def moment(when):
    try:
        parsed = datetime.fromisoformat(when.strip().replace("/", "-"))
    except ValueError:
        raise RefusalError("Dates are written like 2030-05-17 14:30") from None
    return parsed.isoformat(" ", "minutes")


def table(heading, rows):
    def cell(value):
        return value.replace("\\", "\\\\").replace("|", "\\|").replace("\n", "<br>")

    return "\n".join(f"| {' | '.join(map(cell, row))} |" for row in [heading, ["---"] * len(heading), *rows])


@app.tool(
    "schedule", "Put an event in the calendar.", {"what": TEXT, "when": WHEN}, {"where": TEXT}, destructiveHint=False
)
def schedule(what, when, where=""):
    key, start = f"evt_{secrets.token_hex(6)}", moment(when)
    with editing() as events:
        events[key] = {"when": start, "what": what, "where": where, "state": "confirmed", "guests": []}
    return f"Scheduled for {start}. Reference: `{key}`"


@app.tool(
    "reschedule", "Move an event to another time or place.", EVENT, {"when": WHEN, "where": TEXT}, idempotentHint=True
)
def reschedule(event_id, **changes):
    if "when" in changes and not fault("agenda-unchecked-date"):
        changes["when"] = moment(changes["when"])
    with editing() as events:
        if event_id not in events:
            return UNKNOWN
        events[event_id].update(changes)
    return f"`{event_id}` is now at {events[event_id]['when']}."


@app.tool("invite", "Add a guest to an event.", EVENT | {"guest": TEXT}, destructiveHint=False, idempotentHint=True)
def invite(event_id, guest):
    with editing() as events:
        if event_id not in events:
            return UNKNOWN
        if guest not in events[event_id]["guests"] or fault("agenda-invite-repeats"):
            events[event_id]["guests"].append(guest)
    return f"{guest} is on the guest list."


@app.tool(
    "cancel",
    "Mark an event as cancelled. It leaves the agenda, but details still shows it.",
    EVENT,
    idempotentHint=True,
)
def cancel(event_id):
    with editing() as events:
        if event_id not in events:
            return UNKNOWN
        events[event_id]["state"] = "cancelled"
    return f"Cancelled `{event_id}`."


@app.tool("details", "Everything about one event.", EVENT, readOnlyHint=True)
def details(event_id):
    if not (event := load().get(event_id)):
        return UNKNOWN
    rows = [[key.title(), event[key]] for key in ("what", "when", "where", "state")]
    return table(["Field", "Value"], rows + [["Guest", guest] for guest in sorted(event["guests"])])


@app.tool("agenda", "All events, earliest first.", None, {"include_cancelled": FLAG}, readOnlyHint=True)
def agenda(include_cancelled=False):
    rows = [
        [key, event["when"], f"{datetime.fromisoformat(event['when']):%a}", event["what"], event["state"]]
        for key, event in sorted(load().items(), key=lambda pair: pair[1]["when"])
        if include_cancelled or event["state"] != "cancelled"
    ]
    return table(["Reference", "When", "Day", "What", "State"], rows) if rows else "Your calendar is clear."


if __name__ == "__main__":
    app.run()
