"""A contract with every word for prose, partial changes and operations, for a test to change and load."""

import json
from copy import deepcopy

from troth.contract import load
from troth.contract.documents.values import removed, replaced

GONE = object()
TEXT = {"type": "string"}
TASKS, NOTES, LINKS = (("collections", name) for name in ("tasks", "notes", "links"))
SIGNS = ("errors", "inSuccess")


def takes(**fields):
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def gives(**fields):
    return {"type": "object", "properties": fields}


def array(of):
    return {"type": "array", "items": of}


def _writer(collection, mode, schema, beside=None, **words):
    writes = {"collection": collection, "items": "$", "mode": mode, **words}
    return {"input": schema, "effect": "write", "writes": writes, **(beside or {})}


def _reader(collection, schema, beside=None, **words):
    return {"input": schema, "effect": "read", "reads": [{"collection": collection, **words}], **(beside or {})}


def _of_todo(action, **beside):
    return {"operation": {"of": "todo", "when": {"action": action}}, **beside}


_SAVED = {"pattern": r"Saved as number (?<id>\d+)", "groups": {"id": {"type": "integer"}}}
_LINES = {
    "each": r"^(?<id>\d+)\. \[(?<done>.)\] (?<title>.*?)(?: \((?<tags>.*)\))?$",
    "groups": {"id": {"type": "integer"}, "done": {"values": {"x": True, " ": False}}, "tags": {"each": r"#(\w+)"}},
}
_ID = {"type": "integer"}
_LINK = {"from": TEXT, "to": TEXT}
_NOTE = gives(name=TEXT, body=TEXT, pinned={"type": "boolean"}, remarks=array(gives(text=TEXT)))

MANIFEST = {
    "troth": 1,
    "name": "desk",
    "version": "1",
    "singleProcess": True,
    "lenient": ["types", "nulls"],
    "errors": {
        "inSuccess": [{"pattern": "No such"}, {"path": "$.success", "equals": False}],
        "codes": {"invalid-input": {}, "taken": {"pattern": "exists"}},
    },
    "collections": {
        "tasks": {"id": "$.id", "marker": "$.title", "trimmed": ["$.title"], "unique": ["$.tags[*]"]},
        "notes": {"id": "$.path", "readId": r"^(.*)\.md$", "keepsLatest": 50},
        "links": {"id": ["$.from", "$.to"]},
    },
    "tools": {
        "add_task": _writer("tasks", "create", takes(title=TEXT), _of_todo("add", text=_SAVED), ids="$.id"),
        "complete": _writer("tasks", "set", takes(id=_ID), _of_todo("complete"), sets={"$.done": True}),
        "list_tasks": _reader("tasks", takes(), _of_todo("list", text=_LINES), items="$[*]"),
        "tag": _writer("tasks", "add", takes(id=_ID, tags=array(TEXT)), field="$.tags", added="$.tags[*]", to="set"),
        "find": _reader("tasks", takes(word=TEXT), occurs=["$.tags"], search={"query": "$.word", "in": ["$.title"]}),
        "write": _writer("notes", "replace", takes(path=TEXT, body=TEXT)),
        "append": _writer(
            "notes", "add", takes(path=TEXT, line=TEXT), field="$.body", added="$.line", to="text", separator="\n"
        ),
        "remark": _writer("notes", "add", takes(path=TEXT, text=TEXT), field="$.comments", added="$.text", to="list"),
        "pin": _writer("notes", "set", takes(path=TEXT), sets={"$.pinned": True}),
        "edit": _writer(
            "notes",
            "edit",
            takes(path=TEXT, edits=array(takes(old=TEXT, new=TEXT))),
            field="$.body",
            edits="$.edits[*]",
            old="$.old",
            new="$.new",
        ),
        "move": _writer(
            "notes", "rename", takes(path=TEXT, target=TEXT), newId="$.target", ifExists={"error": "taken"}
        ),
        "list_notes": _reader(
            "notes",
            takes(),
            {"output": array(_NOTE)},
            items="$[*]",
            id="$.name",
            fields={"$.comments": "$.remarks[*].text"},
        ),
        "link": _writer("links", "create", takes(**_LINK)),
        "graph": _reader("links", takes(), {"output": gives(links=array(gives(**_LINK)))}, items="$.links[*]"),
    },
    "scenarios": {
        "together": {
            "guarantee": "concurrency",
            "requirement": "Two tasks that are added at once are both listed.",
            "fresh": ["one", "two"],
            "steps": [
                {"call": "add_task", "arguments": {"title": "${one}"}, "capture": {"id": "$.id"}},
                {"call": "add_task", "arguments": {"title": "${two}"}, "withPrevious": True},
                {"call": "list_tasks", "matches": ["^${id}. "], "lacks": ["No such"]},
            ],
        }
    },
}
STEPS = ("scenarios", "together", "steps")


def tool(name, *at):
    return ("tools", name, *at)


def desk(folder, *changes):
    """Each change is a location and a value, or GONE. Schemas, scenarios and examples stand in the manifest."""
    manifest = MANIFEST
    for location, value in changes:
        manifest = removed(manifest, location) if value is GONE else replaced(manifest, location, value)
    manifest = deepcopy(manifest)
    files = {f"scenarios/{name}.json": each for name, each in manifest.pop("scenarios").items()}
    files["examples/all.json"] = manifest.pop("examples", None)
    for name, entry in manifest["tools"].items():
        for part in entry.keys() & {"input", "output"}:
            file = f"schemas/{name}-{part}.json"
            files[file], entry[part] = entry[part], file
    for name, document in (files | {"contract.json": manifest}).items():
        if document is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(json.dumps(document, indent=1))
    return load(folder)
