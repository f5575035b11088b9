"""A notes server on stdio whose tools change parts of an item, each under a revision and a key.

python guarded_server.py CONTRACT FOLDER [SWITCH...]
"""

import fcntl
import json
import sys
from pathlib import Path

import jsonschema_rs

CONTRACT, FOLDER, ON = Path(sys.argv[1]), Path(sys.argv[2]), set(sys.argv[3:])
MANIFEST = json.loads((CONTRACT / "contract.json").read_text())
SCHEMAS = {name: json.loads((CONTRACT / f"{name}.json").read_text()) for name in MANIFEST["tools"]}
VALIDATORS = {name: jsonschema_rs.validator_for(each) for name, each in SCHEMAS.items()}
IS_PER_ITEM = MANIFEST["collections"]["notes"]["revision"]["per"] == "item"
MOST_TAGS = SCHEMAS["create"]["properties"]["tags"]["maxItems"]
FILE = FOLDER / "notes.json"


class Refused(Exception):
    pass


def is_first_process():
    try:
        fcntl.flock(OWNER, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


OWNER = (FOLDER / "owner").open("a")
IS_FIRST = is_first_process()


def change(notes, tool, given):
    note = notes[given["id"]]
    match tool:
        case "update":
            note["body"] = given["body"]
        case "tag" if given["tag"] not in note["tags"]:
            if len(note["tags"]) == MOST_TAGS:
                raise Refused("too-many")
            note["tags"].append(given["tag"])
        case "edit":
            if note["body"].count(given["old"]) != 1:
                raise Refused("no-match")
            note["body"] = note["body"].replace(given["old"], given["new"])
        case "rename":
            if given["to"] in notes:
                raise Refused("exists")
            notes[given["to"]] = notes.pop(given["id"])
        case "finish":
            note["done"] = True
        case "reopen" if "reopen-does-nothing" not in ON:
            note["done"] = False
    return note


def write(state, tool, given):
    notes = state["notes"]
    if receipt := state["receipts"].get(given["key"]):
        if receipt["request"] != [tool, given]:
            raise Refused("key-reused")
        return receipt["result"]
    if (given["id"] in notes) == (tool == "create"):
        raise Refused("exists" if tool == "create" else "missing")
    if "rev" in given and given["rev"] != (notes[given["id"]] if IS_PER_ITEM else state)["rev"]:
        raise Refused("conflict")
    if tool == "create":
        notes[given["id"]] = {"body": given["body"], "tags": given.get("tags", []), "done": False}
    state["rev"] += 1
    change(notes, tool, given)["rev"] = state["rev"]
    result = {"rev": state["rev"]}
    state["receipts"][given["key"]] = {"request": [tool, given], "result": result}
    FILE.with_suffix(".new").write_text(json.dumps(state))
    FILE.with_suffix(".new").replace(FILE)
    return result


def call(tool, given):
    if not VALIDATORS[tool].is_valid(given):
        raise Refused("invalid-input")
    if "key" in given and "second-stays-busy" in ON and not IS_FIRST:
        raise Refused("busy")
    with (FOLDER / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        state = json.loads(FILE.read_text()) if FILE.exists() else {"notes": {}, "receipts": {}, "rev": 0}
        if tool == "list":
            return {"notes": [each | {"id": name} for name, each in state["notes"].items()], "rev": state["rev"]}
        if tool != "get":
            return write(state, tool, given)
    if given["id"] not in state["notes"]:
        raise Refused("missing")
    return {"note": state["notes"][given["id"]] | given}


def answer(method, params):
    if method == "initialize":
        about = {"name": "guarded", "version": "1"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}}
    if method == "tools/list":
        return {"result": {"tools": [{"name": name, "inputSchema": each} for name, each in SCHEMAS.items()]}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": "No such method"}}
    try:
        body = call(params["name"], params["arguments"])
    except Refused as refusal:
        body = {"code": str(refusal)}
    return {"result": {"content": [{"type": "text", "text": json.dumps(body)}], "isError": "code" in body}}


for message in map(json.loads, sys.stdin):
    if "id" in message:
        reply = {"jsonrpc": "2.0", "id": message["id"], **answer(message["method"], message.get("params"))}
        print(json.dumps(reply), flush=True)
