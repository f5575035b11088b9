"""Write small contracts of notes and tasks, and start the toy server for them."""

import json
import shlex
import sys
from pathlib import Path

from tests.support.processes import free_port
from troth.conformance import Target, run_suite

TEXT = {"type": "string", "minLength": 1, "maxLength": 200}
TAGS = {"type": "array", "items": TEXT, "maxItems": 3}
MISSING = {"error": "missing"}


def closed(required, **properties):
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def tools_of(kind, item_id, fields, add_mode):
    def tool(effect, schema, **words):
        return {"effect": effect, "input": schema, **words}

    def writes(mode, **words):
        return {"collection": kind, "items": "$", "mode": mode, **words}

    named, known = ({"id": item_id}, item_id) if item_id else ({}, {"type": "integer"})
    texts = {"text": TEXT, "note": TEXT, "tags": TAGS}
    adding = closed([*named, "text", *fields], **named, **texts, **fields)
    getting = {"collection": kind, "items": "$.item", "byId": "$.id", "ifMissing": MISSING}
    return {
        f"add_{kind}": tool("write", adding, writes=writes(add_mode, ids="$.id")),
        f"update_{kind}": tool("write", closed(["id"], id=known, **texts), writes=writes("patch", ifMissing=MISSING)),
        f"delete_{kind}": tool("write", closed(["id"], id=known), writes=writes("delete", ifMissing=MISSING)),
        f"get_{kind}": tool("read", closed(["id"], id=known), reads=[getting]),
        f"list_{kind}": tool("read", closed([], folder=TEXT), reads=[{"collection": kind, "items": "$.items[*]"}]),
    }


class Toy:
    """`item_id` is the schema of an id, or None for ids that the server makes. `words` go to the tools so named."""

    def __init__(self, folder, kinds=("notes",), item_id=TEXT, fields=None, add_mode="create", codes=False, **words):
        self.folder, self.store = folder / "toy", "{tmp}/toy.json"
        self.folder.mkdir()
        tools = {name: each for kind in kinds for name, each in tools_of(kind, item_id, fields or {}, add_mode).items()}
        for name, tool in tools.items():
            (self.folder / f"{name}.json").write_text(json.dumps(tool["input"]))
            tool |= {"input": f"{name}.json", **words.get(name, {})}
        manifest = {"troth": 1, "name": "toy", "version": "1", "durable": True, "concurrent": True, "tools": tools}
        manifest["singleProcess"] = True
        manifest["errors"] = {"code": "$.code"} if codes else {"codes": {"missing": {"pattern": "No such item"}}}
        manifest["collections"] = {kind: {"id": "$.id"} | ({} if item_id else {"marker": "$.text"}) for kind in kinds}
        (self.folder / "contract.json").write_text(json.dumps(manifest))

    def declare(self, **words):
        """Change the top of the manifest."""
        path = self.folder / "contract.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | words))
        return self

    def command(self, *switches):
        script = Path(__file__).with_name("toy_server.py")
        return [sys.executable, str(script), str(self.folder), str(self.store), *switches]

    def flags(self, *switches):
        return "--contract", self.folder, "--stdio", shlex.join(self.command(*switches)), "--allow-writes"

    def run(self, *switches, before=(), over_http=False, **options):
        url = f"http://127.0.0.1:{(port := free_port())}/mcp" if over_http else None
        command = [*before, *self.command(*switches, *([f"port={port}"] if over_http else []))]
        return run_suite(Target(url=url, command=command), self.folder, allow_writes=True, seed=1, **options)
