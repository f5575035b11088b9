"""A stdio MCP server for the boards contract: `python server.py --data DIR [--fault NAME]`.

Without a fault it keeps the contract. `faults.json` describes the mistakes that `--fault` plants.
"""

import argparse
import fcntl
import json
import os
import sys
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
CONTRACT = json.loads((HERE / "contract/contract.json").read_bytes())
FAULTS = json.loads((HERE / "faults.json").read_bytes())
PROTOCOLS = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"]
TYPES = {"object": dict, "array": list, "string": str, "integer": int, "boolean": bool, "null": type(None)}


class Refusal(Exception):
    """A call that is refused. Its arguments are one of the contract's codes and an explanation."""


@cache
def load_schema(reference):
    """Return the schema at a file name with an optional JSON pointer, with its references inlined."""
    name, _, pointer = reference.partition("#")
    schema = json.loads((HERE / "contract/schemas" / Path(name).name).read_bytes())
    schema.pop("$schema")
    for step in pointer.split("/")[1:]:
        schema = schema[step]
    return inline(schema)


def inline(node):
    if not isinstance(node, dict):
        return node
    return load_schema(node["$ref"]) if "$ref" in node else {key: inline(value) for key, value in node.items()}


def validated(value, schema, path="$"):
    """Return the value with 1.0 read as 1, or refuse it. It knows only the keywords of the input schemas."""

    def require(condition, complaint):
        if not condition:
            raise Refusal("invalid-input", f"{path} {complaint}.")

    if isinstance(value, float) and value.is_integer():
        value = int(value)
    types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    require(type(value) in map(TYPES.get, types), f"must be of type {' or '.join(types)}")
    require(value in schema.get("enum", [value]), "is not an allowed value")
    if isinstance(value, dict):
        fields = schema["properties"]
        require(value.keys() <= fields.keys(), "has an unknown field")
        for name in schema.get("required", []):
            require(name in value, f"lacks {name}")
        return {name: validated(field, fields[name], f"{path}.{name}") for name, field in value.items()}
    if isinstance(value, list):
        require(len(value) <= schema["maxItems"], "has too many items")
        return [validated(item, schema["items"], f"{path}[{index}]") for index, item in enumerate(value)]
    if isinstance(value, str):
        require(schema.get("minLength", 0) <= len(value) <= schema.get("maxLength", len(value)), "has a bad length")
    elif type(value) is int:
        require(schema["minimum"] <= value <= schema.get("maximum", value), "is out of range")
    return value


class Store:
    """Items by collection, board and id, kept in a journal that several processes may share."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.journal = (folder / "journal.jsonl").open("a+b")
        self.position = 0
        self.tables = defaultdict(lambda: defaultdict(dict))
        self.inserted = Counter()

    @contextmanager
    def locked(self):
        """Keep other processes out, and catch up with what they wrote."""
        fcntl.flock(self.journal, fcntl.LOCK_EX)
        try:
            self.catch_up()
            yield
        finally:
            fcntl.flock(self.journal, fcntl.LOCK_UN)

    def catch_up(self):
        self.journal.seek(self.position)
        for line in self.journal.readlines():
            if not line.endswith(b"\n"):
                # A kill cut this write short, so it was never acknowledged.
                self.journal.truncate(self.position)
                break
            for collection, board, key, item in json.loads(line):
                items = self.tables[collection][board]
                if item is None:
                    del items[key]
                else:
                    self.inserted[collection] += key not in items
                    items[key] = item
            self.position += len(line)

    def commit(self, changes):
        """Store all of the changes or none. Each is a collection, a board, an id, and the item or None to remove it."""
        self.journal.write(json.dumps(changes).encode() + b"\n")
        self.journal.flush()
        os.fsync(self.journal.fileno())
        # On tmpfs a sync takes no time, and no kill could land before the reply.
        time.sleep(0.0005)
        self.catch_up()


class Boards:
    """The contract's tools, each a method of the same name that takes valid arguments."""

    contract = CONTRACT

    def __init__(self, store, fault):
        self.store = store
        self.fault = fault
        # Only faults read these two.
        self.cached = {}
        self.deleted = {}

    def tools(self):
        return [describe(name, tool) for name, tool in CONTRACT["tools"].items()]

    def call(self, name, arguments):
        if name not in CONTRACT["tools"]:
            raise Refusal("unknown-tool", "No tool has this name.")
        arguments = validated(arguments, load_schema(CONTRACT["tools"][name]["input"]))
        with self.store.locked():
            return getattr(self, name)(arguments)

    @property
    def boards(self):
        return self.store.tables["boards"][None]

    def items(self, collection, arguments):
        if arguments["boardId"] not in self.boards:
            raise Refusal("board-not-found", "No board has this id.")
        return self.store.tables[collection][arguments["boardId"]]

    def find_card(self, arguments):
        """Return the card that the arguments name, provided that it has the revision they expect, if any."""
        card = self.items("cards", arguments).get(arguments["id"])
        if card is None:
            raise Refusal("card-not-found", "The board has no card with this id.")
        if arguments.get("expectedRevision", card["revision"]) != card["revision"]:
            raise Refusal("revision-conflict", f"The card is at revision {card['revision']}.")
        return card

    def save_card(self, board, key, revision, fields):
        card = {"labels": [], **fields, "id": key, "revision": revision}
        self.store.commit([("cards", board, key, card)])
        return card

    def create_board(self, arguments):
        if arguments["boardId"] in self.boards:
            raise Refusal("board-exists", "A board has this id already.")
        self.store.commit([("boards", None, arguments["boardId"], arguments)])
        return arguments

    def list_boards(self, arguments):
        return {"boards": list(self.boards.values())}

    def create_card(self, arguments):
        self.items("cards", arguments)
        fields, count = arguments["card"], self.store.inserted["cards"]
        if self.fault == "create-drops-empty-values":
            fields = {name: value for name, value in fields.items() if value}
        if self.fault == "create-numbers-by-count":
            count = sum(map(len, self.store.tables["cards"].values()))
        card = self.save_card(arguments["boardId"], f"card-{count + 1}", 1, fields)
        self.cached[card["id"]] = card
        return {"card": card}

    def replace_card(self, arguments):
        old = self.find_card(arguments)
        fields, revision = arguments["card"], old["revision"]
        if self.fault == "replace-merges":
            fields = old | fields
        if self.fault == "replace-restarts-revision":
            revision = 1
        return {"card": self.save_card(arguments["boardId"], old["id"], revision + 1, fields)}

    def patch_card(self, arguments):
        old = self.find_card(arguments)
        base, changes = old, arguments["changes"]
        if self.fault == "patch-resets-labels":
            changes = {"labels": []} | changes
        if self.fault == "patch-undoes-replace":
            base = self.cached.get(old["id"], old)
        card = self.save_card(arguments["boardId"], old["id"], old["revision"] + 1, base | changes)
        self.cached[card["id"]] = card
        return {"card": card}

    def delete_card(self, arguments):
        card = self.find_card(arguments)
        board, doomed = arguments["boardId"], [card["id"]]
        if self.fault == "delete-takes-later-cards":
            keys = list(self.items("cards", arguments))
            doomed = keys[keys.index(card["id"]) :]
        self.store.commit([("cards", board, key, None) for key in doomed])
        if self.fault == "delete-only-unlists":
            self.deleted[board, card["id"]] = card
        return {"removed": 1}

    def get_card(self, arguments):
        return {"card": self.deleted.get((arguments["boardId"], arguments["id"])) or self.find_card(arguments)}

    def list_cards(self, arguments):
        return {"cards": list(self.items("cards", arguments).values())}

    def add_comment(self, arguments):
        comments = self.items("comments", arguments)
        comment = arguments["comment"] | {"id": f"comment-{self.store.inserted['comments'] + 1}"}
        if self.fault == "append-cuts-text":
            comment["text"] = comment["text"][:255]
        if self.fault == "append-swallows-repeat" and comments:
            last = next(reversed(comments.values()))
            if (last["text"], last.get("author")) == (comment["text"], comment.get("author")):
                return {"comment": last}
        self.store.commit([("comments", arguments["boardId"], comment["id"], comment)])
        return {"comment": comment}

    def clear_comments(self, arguments):
        doomed = [(arguments["boardId"], key) for key in self.items("comments", arguments)]
        count = len(doomed)
        if self.fault == "clear-every-board":
            doomed = [(board, key) for board, keys in self.store.tables["comments"].items() for key in keys]
        if self.fault == "clear-skips-alternate":
            doomed = doomed[::2]
        self.store.commit([("comments", board, key, None) for board, key in doomed])
        return {"removed": count}

    def list_comments(self, arguments):
        comments = list(self.items("comments", arguments).values())
        start = arguments.get("offset", 0)
        end = start + arguments.get("limit", 50)
        return {"comments": comments[start:end], "hasMore": end < len(comments)}


def describe(name, tool):
    return {
        "name": name,
        "description": tool["description"],
        "inputSchema": load_schema(tool["input"]),
        "outputSchema": load_schema(tool["output"]),
        "annotations": {"readOnlyHint": tool["effect"] == "read"},
    }


def answer(app, method, params):
    """Return the result or the error of one request, as that member of a JSON-RPC response."""
    match method, params:
        case "initialize", {"protocolVersion": wanted}:
            version = wanted if wanted in PROTOCOLS else PROTOCOLS[0]
            info = {"name": app.contract["name"], "version": app.contract["version"]}
            return {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}}
        case "ping", _:
            return {"result": {}}
        case "tools/list", _:
            return {"result": {"tools": app.tools()}}
        case "tools/call", {"name": str(name)}:
            try:
                body = app.call(name, params.get("arguments", {}))
                result = {"structuredContent": body}
            except Refusal as refusal:
                body = {"code": refusal.args[0], "message": refusal.args[1]}
                result = {"isError": True}
            return {"result": {"content": [{"type": "text", "text": json.dumps(body)}], **result}}
        case "initialize" | "tools/call", _:
            return {"error": {"code": -32602, "message": "Invalid params"}}
    return {"error": {"code": -32601, "message": "Method not found"}}


def respond(app, line):
    """Return the response to one line of input, or None for a notification."""
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return {"id": None, "error": {"code": -32700, "message": "Parse error"}}
    match message:
        case {"method": str(method), "id": request}:
            return {"id": request, **answer(app, method, message.get("params"))}
        case {"method": str()}:
            return None
    return {"id": None, "error": {"code": -32600, "message": "Invalid request"}}


def serve(app):
    for line in sys.stdin.buffer:
        if line.strip() and (response := respond(app, line)):
            print(json.dumps({"jsonrpc": "2.0", **response}), flush=True)


def main():
    parser = argparse.ArgumentParser(description=CONTRACT["description"])
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the folder for the journal")
    parser.add_argument("--fault", choices=FAULTS, metavar="NAME", help="a mistake from faults.json")
    options = parser.parse_args()
    serve(Boards(Store(options.data), options.fault))


if __name__ == "__main__":
    main()
