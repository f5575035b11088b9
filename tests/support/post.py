"""A small contract with what the bundled ones lack: confirmation, and each mix of scope and visibility."""

import json
import shutil

from tests.support.activities import fresh
from troth.contract import load
from troth.contract.format.loader import bundled_names

SEND = "send_letter"

HANDLERS = """
from pathlib import Path

def send_letter(request, call):
    call.collection("sent").put({"id": request["to"], "text": request["text"]})
    if Path(__file__).with_name(f"fail-{request['to']}").exists():
        raise RuntimeError(request["text"])
    return {"ok": True, "sentAt": call.now}

def count_letters(request, call):
    return {"ok": True, "sentTo": [each.id for each in call.collection("sent").all()]}

weigh_letters = inspect_letters = count_letters
"""
_TEXT = {"type": "string", "minLength": 1, "maxLength": 200}
_LETTER = {
    "type": "object",
    "properties": {"requestId": _TEXT, "to": _TEXT, "text": _TEXT},
    "required": ["to", "text"],
    "additionalProperties": False,
}
_READ = {"input": "schemas/nothing.json", "output": "schemas/done.json", "effect": "read", "scope": "post.read"}
_MANIFEST = {
    "troth": 1,
    "name": "post",
    "version": "1.0.0",
    "errors": {
        "as": "result",
        "schema": "schemas/error.json",
        "code": "$.error.code",
        "message": "$.error.message",
        "invalid": "invalid-input",
    },
    "scopes": {"post.inspect": {"ownerOnly": True}},
    "collections": {"sent": {"id": "$.id"}},
    "tools": {
        SEND: {
            "input": "schemas/letter.json",
            "output": "schemas/done.json",
            "effect": "write",
            "scope": "post.send",
            "requiresConfirmation": True,
            "idempotency": {"key": "$.requestId", "error": "idempotency-conflict"},
        },
        "count_letters": _READ,
        "weigh_letters": _READ | {"agentVisible": False},
        "inspect_letters": _READ | {"scope": "post.inspect"},
    },
}
# The same arguments as SEND, so that only the tool tells their approvals apart.
_MANIFEST["tools"]["send_copy"] = _MANIFEST["tools"][SEND]
HANDLERS += "send_copy = send_letter\n"


def letter():
    return {"requestId": fresh(), "to": fresh(), "text": "The gate is oiled."}


def write_post(folder):
    (folder / "schemas").mkdir(parents=True)
    for name in ("nothing", "done", "error"):
        shutil.copy(load("workspace").folder / f"schemas/{name}.json", folder / "schemas")
    (folder / "schemas/letter.json").write_text(json.dumps(_LETTER))
    (folder / "contract.json").write_text(json.dumps(_MANIFEST))
    (folder / "handlers.py").write_text(HANDLERS)
    return folder


def all_contracts(folder):
    """The flags that serve every bundled contract and this one. The last names the handlers' file."""
    names = [*bundled_names(), write_post(folder)]
    return [*(word for name in names for word in ("--contract", name)), "--handlers", folder / "handlers.py"]


def contracts_of(flags):
    return [load(str(name)) for name in flags[1:-2:2]]
