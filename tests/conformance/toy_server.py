"""A small server for any contract that `toy.py` writes, with a switch for each way to misbehave.

    python toy_server.py CONTRACT FILE [SWITCH...]

It speaks MCP on stdio or, with the switch `port=N`, over HTTP. Refusals are in prose.
"""

import fcntl
import itertools
import json
import os
import resource
import sys
import threading
import time
from contextlib import nullcontext
from pathlib import Path

import jsonschema_rs

CONTRACT, FILE, ON = Path(sys.argv[1]), Path(sys.argv[2]), dict(each.partition("=")[::2] for each in sys.argv[3:])
if "keyed-by-path" in ON:
    FILE.write_text(str(time.time()))
    FILE = Path(ON["keyed-by-path"]) / FILE.parent.name
if "keyed-by-profile" in ON:
    if not FILE.exists():
        FILE.write_text(FILE.parent.name)
    FILE.with_suffix(".log").write_text(str(time.time()))
    FILE = Path(ON["keyed-by-profile"]) / FILE.read_text()
MANIFEST = json.loads((CONTRACT / "contract.json").read_text())
SCHEMAS = {name: json.loads((CONTRACT / tool["input"]).read_text()) for name, tool in MANIFEST["tools"].items()}

state = json.loads(FILE.read_text()) if FILE.exists() else {"notes": {}, "tasks": {}, "last": 0}
forgotten = set(state["notes"] if "saves-only-new-notes" in ON else ())
lock, printing, creates = threading.Lock(), threading.Lock(), itertools.count(1)
adds_as_second, admitted = itertools.count(1), threading.Lock()
refused_names, deleted_ids = set(), set()


def is_first_process():
    try:
        fcntl.flock(os.open(FILE.with_suffix(".lock"), os.O_CREAT), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


IS_SECOND = "second-process" in ON and not is_first_process()
if IS_SECOND and ON["second-process"] == "exits":
    sys.exit("Another process has the store")
if "second-start-fails-once" in ON and not is_first_process() and not FILE.with_suffix(".failed").exists():
    FILE.with_suffix(".failed").touch()
    sys.exit("Out of memory")
if "log" in ON:
    print(f"The key is {os.environ.get('TOY_API_KEY')}", file=sys.stderr, flush=True)


class Refused(Exception):
    pass


def save():
    if "log" in ON:
        with Path(ON["log"]).open("a") as log:
            print(json.dumps(state), resource.getrlimit(resource.RLIMIT_FSIZE)[0], file=log)
    notes = {name: each for name, each in state["notes"].items() if name not in forgotten}
    if "keeps" in ON:
        state["notes"] = notes = dict(list(notes.items())[-int(ON["keeps"]) :])
    if "logs-a-failed-save" in ON:
        try:
            FILE.with_suffix(".new").write_text(json.dumps(state))
        except OSError as error:
            print(f"Could not save: {error}", file=sys.stderr, flush=True)
            return
    if "saves-in-place" in ON:
        FILE.write_text(json.dumps(state))
        return
    FILE.with_suffix(".new").write_text(json.dumps(state | {"notes": notes}))
    FILE.with_suffix(".new").replace(FILE)


def new_id(items):
    state["last"] = max(map(int, items), default=0) + 1 if "max-plus-one" in ON else state["last"] + 1
    return state["last"]


def add(kind, items, given):
    item = given | ({} if "id" in given else {"id": new_id(items)})
    if next(creates) == 7 and "refuses-one-name" in ON:
        refused_names.add(item["id"])
    if item["id"] in refused_names or "refuses-every-id" in ON:
        raise Refused("Error")
    if "ignores-deleted-ids" in ON and item["id"] in deleted_ids:
        return {"id": item["id"]}
    if "wiped-by" in ON and ON["wiped-by"] in item["text"]:
        items.clear()
        raise Refused("Error")
    if "strips-from-notes" in ON and "note" in item:
        item["note"] = item["note"].replace(ON["strips-from-notes"], "")
    if "racy" in ON:
        items = dict(items)
        time.sleep(0.005)
        state[kind] = items
    items[str(item["id"])] = item | ({"text": "?"} if ON.get("garbles") == kind else {})
    if "fills-in-tags" in ON:
        items[str(item["id"])].setdefault("tags", [])
    return {"id": item["id"]}


def update(kind, items, given):
    if "misses-beside-a-write" in ON:
        before = json.dumps(state)
        lock.release()
        time.sleep(0.02)
        lock.acquire()
        if json.dumps(state) != before:
            raise Refused("No such item")
    if "patches-a-stale-copy" in ON:
        given = found(items, given) | given
        lock.release()
        time.sleep(0.02)
        lock.acquire()
    if "keeps-old-text" in ON and "text" in given:
        given["text"] = f"{found(items, given)['text']} {given['text']}"
    found(items, given).update({} if ON.get("ignores-updates") == kind else given)
    return {}


def delete(_kind, items, given):
    del items[str(found(items, given)["id"])]
    deleted_ids.add(given["id"])
    return {}


def get(kind, items, given):
    if "lists-only" not in ON:
        parse(kind, items)
    return {"item": found(items, given)}


def list_all(kind, items, given):
    if "folder" in given and "no-such-folder" in ON:
        raise Refused("Error")
    return {"items": parse(kind, items)}


def parse(kind, items):
    if kind == "notes" and "broken-by" in ON and any(chr(int(ON["broken-by"])) in e["text"] for e in items.values()):
        raise Refused("Error")
    return list(items.values())


def found(items, given):
    if str(given["id"]) not in items:
        raise Refused("No such item")
    return items[str(given["id"])]


def blocks(result):
    form, texts = ON.get("form"), [json.dumps(result)]
    items = result.get("items", [result["item"]] if "item" in result else None)
    if form == "resource":
        return [{"type": "resource", "resource": {"uri": "toy:result", "text": texts[0]}}]
    if form == "blocks" and "items" in result:
        texts = list(map(json.dumps, items))
    if form == "prose" and items is not None:
        values = (value for item in items for value in item.values())
        texts = ["I have: " + "; ".join(", ".join(e) if isinstance(e, list) else str(e) for e in values)]
    return [{"type": "text", "text": each} for each in texts]


def call(name, given):
    verb, kind = name.split("_")
    if "space-in-id-is-invalid-params" in ON and " " in str(given.get("id")):
        return {"error": {"code": -32602, "message": "Invalid params"}}
    try:
        if not jsonschema_rs.is_valid(SCHEMAS[name], given):
            raise Refused("Bad input")
        if IS_SECOND and verb not in ("get", "list") and ON["second-process"] != "crashes-later":
            raise Refused("Another process has the store")
        if IS_SECOND and verb == "add" and next(adds_as_second) > 3:
            os._exit(1)
        if "opens-without-blocking" in ON and FILE.exists():
            try:
                os.close(os.open(FILE, os.O_RDONLY | os.O_NONBLOCK))
            except BlockingIOError:
                os._exit(1)
        if "busy-beside-a-call" in ON and not admitted.acquire(blocking=False):
            raise Refused("Busy")
        if "busy-beside-a-call" in ON:
            time.sleep(0.01)
            admitted.release()
        with nullcontext() if "racy" in ON else lock:
            if FILE.exists() and (ON.get("second-process") == "crashes-later" or (IS_SECOND and "stale" not in ON)):
                state.update(json.loads(FILE.read_text()))
            result = {"add": add, "update": update, "delete": delete, "get": get, "list": list_all}[verb](
                kind, state[kind], given
            )
            if verb not in ("get", "list") and not ON.keys() & {"saves-at-the-end", "racy"}:
                save()
            return {"result": {"content": blocks(result)}}
    except (Refused, UnicodeError, OSError) as refusal:
        code = {"No such item": "missing"}.get(str(refusal), "invalid-input")
        text = json.dumps({"code": code}) if "code" in MANIFEST["errors"] else str(refusal)
        return {"result": {"content": [{"type": "text", "text": text}], "isError": True}}


def answer(message):
    params = message.get("params", {})
    if message["method"] == "tools/call":
        reply = call(params["name"], params.get("arguments", {}))
    elif message["method"] == "tools/list":
        reply = {"result": {"tools": [{"name": name, "inputSchema": each} for name, each in SCHEMAS.items()]}}
    else:
        reply = {"result": {"protocolVersion": "2025-06-18", "capabilities": {}}}
    return json.dumps({"jsonrpc": "2.0", "id": message.get("id"), **reply})


def serve_stdio():
    def reply_to(message):
        line = answer(message)
        with printing:
            if "chatty" in ON:
                print("Answering")
            print(line, flush=True)

    for line in sys.stdin:
        if "id" in (message := json.loads(line)):
            threading.Thread(target=reply_to, args=[message]).start()
    with lock:
        if not IS_SECOND or ON["second-process"] == "saves-as-it-ends":
            save()


def serve_http(port):
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    adds = itertools.count(1)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            body = answer(message).encode()
            is_add = message.get("params", {}).get("name", "").startswith("add")
            if not (is_add and ON.get("drops-reply") in (str(next(adds)), "always")):
                self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

    ThreadingHTTPServer.request_queue_size = 64
    ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()


serve_http(int(ON["port"])) if "port" in ON else serve_stdio()
