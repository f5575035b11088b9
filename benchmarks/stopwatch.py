"""Given to `troth serve --handlers`, it charges each thread's CPU time to the innermost stage that it is in.

A read with the cursor "stopwatch" answers with the seconds so far, and starts them again.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from troth.server.apps.activities import handlers as activities
from troth.server.handlers.call import Call
from troth.server.pipeline import dispatch, guarantees, scopes
from troth.server.pipeline.handler import Handler
from troth.server.storage import audit_rows
from troth.server.storage.database import Database
from troth.server.storage.sqlite import SqliteFile

STAGES: dict[str, list[tuple[object, str]]] = {
    "Size, schema and rules": [(dispatch, "judge")],
    "Scope, receipt, revision, immutable fields": [
        (scopes, "require"),
        (guarantees.ReceiptSlot, "earlier_result"),
        (guarantees, "require_current_revision"),
        (guarantees, "require_writable_items"),
    ],
    "The handler, with its reads": [(Handler, "__call__")],
    "Checking and encoding the result": [(Handler, "checked")],
    "Saving items, receipt and audit row": [
        (dispatch, "save"),
        (guarantees.ReceiptSlot, "save"),
        (audit_rows, "save"),
    ],
    "Commit and sync": [(SqliteFile, "_commit")],
    "The rest of the transaction": [(Database, "run")],
}

_spent: Counter[str] = Counter()
_thread = threading.local()


def _timed(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def timed(*arguments: object, **options: object) -> Any:
        outer, started = getattr(_thread, "inner", 0), time.thread_time_ns()
        _thread.inner = 0
        try:
            return function(*arguments, **options)
        finally:
            taken = time.thread_time_ns() - started
            _spent[stage] += taken - _thread.inner
            _thread.inner = outer + taken

    return timed


def get_activity_context(request: dict[str, Any], call: Call) -> dict[str, Any]:
    if request.get("cursor") != "stopwatch":
        return activities.get_activity_context(request, call)
    seconds = {stage: _spent.pop(stage, 0) / 1e9 for stage in STAGES}
    return {"ok": True, "activities": [], "missingActivityIds": [], "nextCursor": None, "seconds": seconds}


for _stage, _places in STAGES.items():
    for _owner, _name in _places:
        setattr(_owner, _name, _timed(_stage, getattr(_owner, _name)))
