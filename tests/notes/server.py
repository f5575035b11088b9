"""A notes server as others write them: ids of its own, an etag per note, a delete, and errors only in prose.

    python server.py FILE [FAULT]

It speaks MCP on stdio, keeps its notes in FILE, and logs each call's name and id beside it.
"""

import hashlib
import itertools
import json
import sys
import threading
import time
from contextlib import nullcontext
from pathlib import Path

import jsonschema_rs

FILE, FAULT = Path(sys.argv[1]), (sys.argv[2:] or [None])[0]
CONTRACT = Path(__file__).with_name("contract")
TOOLS = json.loads((CONTRACT / "contract.json").read_text())["tools"]
SCHEMAS = {name: json.loads((CONTRACT / tool["input"]).read_text()) for name, tool in TOOLS.items()}
VALIDATORS = {name: jsonschema_rs.validator_for(schema) for name, schema in SCHEMAS.items()}

state = json.loads(FILE.read_text()) if FILE.exists() else {"last": 0, "notes": {}}
notes, lock, printing, calls = state["notes"], threading.Lock(), threading.Lock(), itertools.count(1)


class Refused(Exception):
    pass


def save():
    with printing:
        FILE.with_suffix(".new").write_text(json.dumps(state))
        FILE.with_suffix(".new").replace(FILE)


def shown(note):
    etag = "w/1" if FAULT == "etag-never-changes" else hashlib.sha256(json.dumps(note).encode()).hexdigest()[:12]
    if FAULT == "etag-of-the-store":
        etag = hashlib.sha256(json.dumps(notes).encode()).hexdigest()[:12]
    plain = {name: note[name] for name in ("id", "title", "tags", "kind")}
    return plain | {"text": note["body"], "etag": etag, "readAt": time.time()}


def found(note_id, etag=None):
    if str(note_id) not in notes:
        raise Refused("There is no such note.")
    current = shown(notes[str(note_id)])["etag"]
    if etag is not None and etag != current and not (FAULT == "empty-etag-forces" and not etag):
        raise Refused("The note has changed since you read it.")
    return notes[str(note_id)]


def create_note(title, kind, body="", tags=()):
    note_id = state["last"] + 1
    if FAULT == "no-lock-on-create":
        time.sleep(0.005)
    state["last"] = note_id
    notes[str(note_id)] = {"id": note_id, "title": title, "body": body, "tags": list(tags), "kind": kind}
    save()
    return {"id": 1 if FAULT == "wrong-id-returned" else note_id}


def update_note(note_id, etag, changes):
    if FAULT == "update-creates" and str(note_id) not in notes:
        notes[str(note_id)] = {"id": note_id, "title": "", "body": "", "tags": [], "kind": "memo"} | changes
        return shown(notes[str(note_id)])
    note = found(note_id, None if FAULT == "update-ignores-etag" else etag)
    if changes.get("kind", note["kind"]) != note["kind"] and FAULT != "kind-mutable":
        raise Refused("The kind cannot be changed.")
    if FAULT == "no-lock-on-update":
        time.sleep(0.005)
    note |= ({"tags": []} if FAULT == "patch-clears-tags" else {}) | changes
    if FAULT != "update-not-saved":
        save()
    return shown(note)


def delete_note(note_id, etag):
    found(note_id, None if FAULT == "delete-ignores-etag" else etag)
    if FAULT != "delete-does-nothing":
        del notes[str(note_id)]
    if FAULT != "delete-not-saved":
        save()
    return "Deleted."


def get_note(note_id):
    return shown(found(note_id))


def list_notes(offset=0, limit=10):
    start = offset + 1 if offset and FAULT == "offset-from-one" else offset
    stale = {"etag": "0"} if FAULT == "list-has-old-etags" else {}
    return [shown(each) | stale for each in list(notes.values())[::-1][start : start + limit]]


def call(name, arguments):
    with printing, FILE.with_suffix(".log").open("a") as log:
        print(json.dumps([name, arguments.get("id")]), file=log)
    try:
        if next(calls) % 97 == 0:
            raise Refused("The notebook is busy. Try again.")
        unchecked = FAULT == "update-unvalidated" and name == "update_note" and "etag" in arguments
        if not VALIDATORS[name].is_valid(arguments) and not (unchecked and type(arguments.get("changes")) is dict):
            raise Refused("Those arguments will not do.")
        with nullcontext() if f"no-lock-on-{name.partition('_')[0]}" == FAULT else lock:
            result = globals()[name](**{"note_id" if key == "id" else key: each for key, each in arguments.items()})
        return {"content": [{"type": "text", "text": result if isinstance(result, str) else json.dumps(result)}]}
    except (Refused, TypeError) as refusal:
        return {"content": [{"type": "text", "text": str(refusal)}], "isError": True}


def answer(message):
    params = message.get("params", {})
    if message["method"] == "tools/call":
        result = call(params["name"], params.get("arguments", {}))
    elif message["method"] == "tools/list":
        result = {"tools": [{"name": name, "inputSchema": schema} for name, schema in SCHEMAS.items()]}
        if FAULT == "advertises-shorter-titles":
            result = json.loads(json.dumps(result).replace('"maxLength": 80', '"maxLength": 60'))
    else:
        result = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "notes", "version": "1"}}
    with printing:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)


for line in sys.stdin:
    if "id" in (request := json.loads(line)):
        threading.Thread(target=answer, args=[request]).start()
