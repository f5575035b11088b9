"""A log in a contract of one's own, which is served and checked with no code that knows of it."""

import json

HANDLERS = """
import uuid

def record(request, call):
    entry = call.items[0] | {"id": uuid.uuid4().hex}
    call.log().append(entry["id"], entry)
    return {"id": entry["id"]}

def history(request, call):
    return call.page()
"""
COUNT = {"type": "integer", "minimum": 0, "maximum": 1000}
SCHEMAS = {
    "event": {"properties": {"what": {"type": "string", "maxLength": 80}}, "required": ["what"]},
    "query": {"properties": {"skip": COUNT, "take": COUNT | {"minimum": 1}}},
}
MANIFEST = {
    "troth": 1,
    "name": "journal",
    "version": "1",
    "collections": {"events": {"id": "$.id", "marker": "$.what"}},
    "tools": {
        "record": {
            "input": "event.json",
            "effect": "write",
            "writes": {"collection": "events", "items": "$", "mode": "append", "ids": "$.id"},
        },
        "history": {
            "input": "query.json",
            "effect": "read",
            "reads": [{"collection": "events", "items": "$.events[*]"}],
            "paging": {"offset": "$.skip", "limit": "$.take", "order": "oldest", "more": "$.more"},
        },
    },
}


def test_a_log_without_parents_that_is_read_oldest_first_passes(tmp_path, check):
    (folder := tmp_path / "journal").mkdir()
    for name, schema in SCHEMAS.items():
        (folder / f"{name}.json").write_text(json.dumps({"type": "object", "additionalProperties": False} | schema))
    (folder / "contract.json").write_text(json.dumps(MANIFEST))
    (folder / "handlers.py").write_text(HANDLERS)
    done = check("--contract", "journal", "--handlers", "journal/handlers.py", "--only", "state", "--only", "cursor")

    assert set(done.statuses.values()) == {"pass"}, done.stdout
    assert {"state/append-twice", "cursor/log-order", "cursor/more"} <= done.statuses.keys()
