"""A settings store: a JSONL log under HOME, the caller's keys, one tool with an action, Python repr."""

import functools
import json
import os
import sys
import time
from pathlib import Path

sys.dont_write_bytecode = True

from _support import TEXT, App, choice, fault, locked, text  # noqa: E402

LOG = Path.home() / ".config" / "settings-store" / "log.jsonl"
app = App("settings-store")


def whole_lines():
    """A last line with no end is a write that was cut short, and was never acknowledged."""
    data = LOG.read_bytes() if LOG.exists() else b""
    return data[: data.rfind(b"\n") + 1]


def apply(state, entry):
    if entry["value"] is None:
        state.pop((entry["profile"], entry["key"]), None)
    else:
        state[entry["profile"], entry["key"]] = entry


def replay():
    state = {}
    for line in whole_lines().splitlines():
        apply(state, json.loads(line))
    return state


if fault("settings-replayed-once"):
    replay = functools.cache(replay)


def record(state, profile, key, value):
    entry = {"profile": profile, "key": key, "value": value, "modified": int(time.time())}
    line = json.dumps(entry)
    if fault("settings-unescaped-value") and value is not None:
        line = json.dumps(entry | {"value": None}).replace('"value": null', f'"value": "{value}"')
    data, end = f"{line}\n".encode(), len(whole_lines())
    with LOG.open("ab", buffering=0) as log:
        try:
            log.truncate(end)
            while data:
                data = data[log.write(data) :]
            os.fsync(log.fileno())
        except OSError:
            log.truncate(end)
            if not fault("settings-failed-write-hidden"):
                raise
    apply(state, entry)


def perform(action, key=None, value=None, profile="default"):
    state = replay()
    if action == "list":
        return {"success": True, "keys": sorted(name for owner, name in state if owner == profile)}
    if not key:
        return {"success": False, "reason": f"'key' is required for {action}"}
    old = state.get((profile, key))
    if action in ("set", "append"):
        if value is None:
            return {"success": False, "reason": f"'value' is required for {action}"}
        record(state, profile, key, f"{old['value']}\n{value}" if old and action == "append" else value)
        return {"success": True, "key": key, "created": old is None}
    if old is None:
        return {"success": False, "reason": f"{key} is not set"}
    if action == "unset":
        record(state, profile, key, None)
        return {"success": True, "removed": old["value"]}
    return {"success": True, "value": old["value"], "modified": old["modified"]}


@app.tool(
    "settings",
    "Manage settings. set: store a value, overwriting any earlier one. append: add a line to a value, creating it if "
    "needed. get: read a value. unset: remove a key. list: the keys of a profile.",
    {"action": choice("get", "set", "append", "unset", "list")},
    {"key": text("Such as editor.theme"), "value": TEXT, "profile": TEXT | {"default": "default"}},
    destructiveHint=True,
)
def settings(**arguments):
    try:
        with locked(LOG.with_suffix(".lock")):
            return repr(perform(**arguments))
    except OSError as error:
        return repr({"success": False, "reason": error.strerror})


if __name__ == "__main__":
    app.run()
