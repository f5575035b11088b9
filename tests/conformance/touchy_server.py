"""The second implementation with a weakness that shows when cases travel together: touchy_server.py WEAKNESS FLAGS…"""

import itertools
import json
import os
import runpy
import sys
import threading
import time
from pathlib import Path

sys.path.insert(0, FOLDER := str(Path(__file__).parents[1] / "second"))

from publishing import Publisher, Refusal
from tools import Tools

WEAKNESS = sys.argv.pop(1)
POISON = json.dumps("a/b")
# More than any race sends, so that only a convoy meets it.
CROWD = 6

plain_call, under_way, is_poisoned = Tools.call, set(), threading.Event()


def failure():
    body = {"ok": False, "error": {"code": "internal-error", "message": "It failed."}}
    return {"content": [{"type": "text", "text": json.dumps(body)}], "isError": True}


def call(self, name, arguments, caller):
    under_way.add(me := threading.get_ident())
    try:
        time.sleep(0.003)
        if len(under_way) >= CROWD:
            if WEAKNESS == "exits-in-a-crowd":
                os._exit(1)
            if WEAKNESS == "fails-in-a-crowd":
                return failure()
            if WEAKNESS == "stalls-in-a-crowd":
                under_way.discard(me)
                threading.Event().wait()
        if is_poisoned.is_set() and name == "get_activity_context":
            return failure()
        result = plain_call(self, name, arguments, caller)
        if WEAKNESS == "poisoned-by-a-slash" and not result.get("isError") and POISON in json.dumps(arguments):
            is_poisoned.set()
        return result
    finally:
        under_way.discard(me)


def check_revision(self, request, snapshot):
    is_mixed = len({each["id"] in snapshot.activities for each in request.proposals}) == 2
    if not (is_mixed and request.expected_revision == snapshot.revision - 1):
        plain_revision(self, request, snapshot)


def check_immutable(self, request, snapshot):
    try:
        plain_immutable(self, request, snapshot)
    except Refusal:
        if next(refusals) != 3:
            raise


Tools.call, refusals = call, itertools.count(1)
if WEAKNESS == "mixed-batch-one-behind":
    plain_revision, Publisher._check_revision = Publisher._check_revision, check_revision
if WEAKNESS == "one-change-gets-through":
    plain_immutable, Publisher._check_immutable = Publisher._check_immutable, check_immutable
runpy.run_path(FOLDER, run_name="__main__")
