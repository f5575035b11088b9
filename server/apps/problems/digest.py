"""The digest and the listing of wake conditions, as lines for a terminal or a model."""

from collections.abc import Iterator, Sequence

from troth.contract.documents.values import JsonObject
from troth.contract.terminal import printable
from troth.server.apps.problems.notebook import Notebook
from troth.server.apps.problems.track_record import TrackRecord
from troth.server.apps.problems.wake import percent

# The digest goes into every session's context, so its size must not follow the store's.
_MOST_LINES = 20
_MOST_CHARACTERS = 160
_MOST_RIPENING = 3

# Not in brackets: Codex takes a hook's output that starts with one for JSON.
_PREFIX = "troth:"
_NEXT_ACTION = {"problem": "reopen it with update_problem", "spark": "try it, and record that with update_spark"}


def digest(notebook: Notebook, parked: Sequence[JsonObject]) -> Iterator[str]:
    """No lines at all when there is nothing to say."""
    unvalued = [each for each in notebook.sparks if each["status"] != "pending" and each["value"] is None]
    ripening = [each for each in parked if each["state"] == "ripening"]
    blocks = {
        "open problems. When you meet a new technique, try it on them with evoke.": [
            f"#{each['id']} {_brief(each['title'])}" for each in notebook.open_problems
        ],
        "sparks that lack a value. Give one with update_spark.": [
            f"#{each['id']} ({each['status']}) {_brief(each['idea'])}" for each in unvalued
        ],
        "due another look. Tell the owner; nothing reopens by itself.": [
            _due(each) for each in parked if each["state"] in ("ripe", "manual-gate")
        ],
        "unreadable, so these may be due without showing it.": [
            f"{_named(each)}: {_brief(atom['description'])}: {atom['reason']}"
            for each in parked
            for atom in each["atoms"]
            if atom["state"] == "unreadable"
        ],
        "ripening, the furthest first.": [
            f"{_named(each)}: {_brief(each['summary'])} ({_standing(each)})" for each in ripening[:_MOST_RIPENING]
        ],
    }
    for heading, lines in blocks.items():
        if lines:
            yield f"{_PREFIX} {heading}"
            yield from (f"  {each}" for each in lines[:_MOST_LINES])
        if len(lines) > _MOST_LINES:
            yield f"  and {len(lines) - _MOST_LINES} more"
    if record := TrackRecord.of(notebook):
        yield f"{_PREFIX} priors. {record.summary}"


def listing(parked: Sequence[JsonObject]) -> Iterator[str]:
    for each in parked:
        yield f"{_named(each)}: {each['state']}" + (f", {_standing(each)}" if each["state"] == "ripening" else "")
        yield f"  {_one_line(each['summary'])} ({each['mode']} of these)"
        for atom in each["atoms"]:
            found = atom["reason"] if atom["current"] is None else f"now {atom['current']}"
            yield f"    {atom['state']}: {_one_line(atom['description'])}" + (f": {found}" if found else "")


def _due(entry: JsonObject) -> str:
    action = _NEXT_ACTION[entry["kind"]]
    if entry["state"] == "manual-gate":
        notes = "; ".join(atom["description"] for atom in entry["atoms"] if atom["state"] == "manual")
        action = f"have the owner check this: {_brief(notes)}; then {action}"
    return f"{_named(entry)}: {_brief(entry['summary'])} ({entry['state']}). Next: {action}."


def _named(entry: JsonObject) -> str:
    return f"{entry['kind']} #{entry['id']} {_brief(entry['title'])}"


def _standing(entry: JsonObject) -> str:
    return "only a person can tell" if entry["progress"] is None else f"{percent(entry['progress'])}%"


def _brief(text: str) -> str:
    """Cut in the middle, since the end of a path says most."""
    line, half = _one_line(text), _MOST_CHARACTERS // 2
    return line if len(line) <= _MOST_CHARACTERS else f"{line[:half]}…{line[1 - half :]}"


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))
