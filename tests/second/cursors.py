"""A cursor is an offset, bound to the state and the filter under which it was issued."""

import base64
import hashlib
import json
import os
from typing import Any, NamedTuple

from calls import Refusal, encode
from storage import Snapshot
from switches import dialect, fault

CHECKSUM_LENGTH = 12

_PROCESS_SECRET = os.urandom(8).hex()


class Binding(NamedTuple):
    state: int
    selection: str
    limit: int


def bind(snapshot: Snapshot, wanted: list[str] | None, limit: int) -> Binding:
    state = snapshot.generation
    if fault("cursor-bound-to-count"):
        state = len(snapshot.activities)
    if fault("cursor-bound-to-matches") and wanted is not None:
        state = sum(snapshot.activities[id_].changed_at for id_ in set(wanted) & snapshot.activities.keys())
    return Binding(state, _checksum(None if wanted is None else sorted(set(wanted))), limit)


def issue_cursor(binding: Binding, offset: int) -> str:
    body = base64.urlsafe_b64encode(encode([offset, *binding])).decode()
    return _signature(body) + body


def offset_of(cursor: str, current: Binding) -> int:
    """Where the page starts, if the cursor is still good for this read."""
    if not cursor:
        return 0
    checksum, body = cursor[:CHECKSUM_LENGTH], cursor[CHECKSUM_LENGTH:]
    if checksum != _signature(body):
        if fault("garbled-cursor-restarts"):
            return 0
        raise _refusal("was not issued here", stale=dialect("garbled-cursor-stale"))
    offset, *fields = json.loads(base64.urlsafe_b64decode(body))
    issued = Binding(*fields)
    if issued.selection != current.selection and not fault("cursor-ignores-filter"):
        raise _refusal("belongs to another filter", stale=dialect("foreign-cursor-stale"))
    if issued.limit != current.limit and dialect("cursor-binds-limit"):
        raise _refusal("belongs to another limit", stale=False)
    if issued.state != current.state and not fault("cursor-never-stale"):
        if fault("stale-cursor-restarts"):
            return 0
        raise _refusal("is from before a change", stale=True)
    return offset


def _signature(body: str) -> str:
    return _checksum(_PROCESS_SECRET + body if fault("cursor-signed-per-replica") else body)


def _checksum(value: Any) -> str:
    return hashlib.sha256(encode(value)).hexdigest()[:CHECKSUM_LENGTH]


def _refusal(reason: str, *, stale: bool) -> Refusal:
    return Refusal("stale-cursor" if stale else "invalid-input", f"The cursor {reason}. Read again without it.")
