"""publish_activities: size, schema, then under one lock the receipt, the revision, immutable fields and the commit."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

from batches import changes_nothing, created_ids, left_by_rollback, next_revision, revision_matches, writes_for
from calls import Caller, Json, Refusal, now
from immutability import forbidden_positions
from receipts import find_receipt, input_hash, receipt_key
from storage import Commit, Snapshot, Store, Writes
from switches import dialect, fault, io_gap
from validation import Invalid, valid_publish

KEY_REUSED = ("idempotency-conflict", "This requestId was used for other input. Use a new one.")
WRONG_REVISION = ("revision-conflict", "expectedRevision is not current. Read again, then use a new requestId.")
IMMUTABLE = ("immutable-field", "An update changes what is fixed about an activity. Publish it under a new id.")


class Request(NamedTuple):
    """A valid publish."""

    id: str
    expected_revision: int
    proposals: list[Json]
    key: str
    hash: str
    caller: Caller


class Publisher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._pending: Writes = {}

    def publish(self, arguments: Any, caller: Caller) -> Json:
        request = self._admit(arguments, caller)
        early_snapshot = early_receipt = None
        if fault("revision-read-before-lock"):
            early_snapshot = self._store.snapshot
            io_gap()
        if fault("receipt-read-before-lock"):
            early_receipt = find_receipt(self._store, request.key)
            io_gap()
        with self._write_lock():
            snapshot = self._store.snapshot
            known = early_receipt if fault("receipt-read-before-lock") else find_receipt(self._store, request.key)
            if not known and fault("equal-input-replays"):
                known = next((each for each in self._store.receipts.values() if each["hash"] == request.hash), None)
            if fault("revision-before-replay"):
                self._check_revision(request, snapshot)
            if known and known["receipt"] and (known["hash"] == request.hash or fault("key-reuse-replays")):
                return self._replay(request, snapshot, known["receipt"])
            if dialect("revision-before-key"):
                self._check_revision(request, snapshot)
            if known and known["hash"] != request.hash:
                raise Refusal(*KEY_REUSED)
            if dialect("immutable-before-revision"):
                self._check_immutable(request, snapshot)
            self._check_revision(request, early_snapshot or snapshot)
            if fault("refused-items-skipped"):
                request = _without_forbidden(request, snapshot)
            self._check_immutable(request, snapshot)
            return self._commit(request, snapshot)

    @contextmanager
    def _write_lock(self) -> Iterator[None]:
        if fault("no-write-lock"):
            yield
            return
        if not self._lock.acquire(blocking=not fault("busy-lock-fails")):
            raise Refusal("internal-error", "The database is locked.")
        try:
            with nullcontext() if fault("lock-per-replica") else self._store.peers.lock("write"):
                self._store.catch_up()
                yield
        finally:
            self._lock.release()

    def _admit(self, arguments: Any, caller: Caller) -> Request:
        try:
            valid = valid_publish(arguments)
        except Invalid as invalid:
            if isinstance(arguments, dict):
                self._raise_winning_conflict(arguments, caller)
            if fault("validated-while-writing"):
                self._write_valid_start(arguments, invalid)
            raise
        key = receipt_key(valid["requestId"], caller)
        hash_ = input_hash(valid, arguments, caller)
        return Request(valid["requestId"], valid["expectedRevision"], valid["activities"], key, hash_, caller)

    def _raise_winning_conflict(self, invalid_arguments: Json, caller: Caller) -> None:
        """Dialects in which a conflict wins over invalid input. Such input is never a replay: it has no receipt."""
        request_id, expected = invalid_arguments.get("requestId"), invalid_arguments.get("expectedRevision")
        may_be_known = dialect("key-before-schema") and isinstance(request_id, str)
        if may_be_known and find_receipt(self._store, receipt_key(request_id, caller)):
            raise Refusal(*KEY_REUSED)
        may_be_stale = dialect("revision-before-schema") and type(expected) is int and 0 <= expected < 2**53
        if may_be_stale and expected != self._store.snapshot.revision:
            raise Refusal(*WRONG_REVISION)

    def _write_valid_start(self, arguments: Json, invalid: Invalid) -> None:
        match invalid.where:
            case ("activities", int(position), *_) if position > 0:
                start = valid_publish(arguments | {"activities": arguments["activities"][:position]})
            case _:
                return
        with self._write_lock():
            snapshot, proposals = self._store.snapshot, start["activities"]
            if start["expectedRevision"] == snapshot.revision and not forbidden_positions(snapshot, proposals):
                self._store.commit(Commit(snapshot.revision, writes_for(snapshot, proposals, snapshot.revision), {}))

    def _replay(self, request: Request, snapshot: Snapshot, receipt: Json) -> Json:
        if fault("replay-rewrites") and not changes_nothing(snapshot, request.proposals):
            writes = writes_for(snapshot, request.proposals, snapshot.revision)
            self._store.commit(Commit(snapshot.revision, writes, {}))
        return receipt | {"revision": snapshot.revision} if fault("replay-current-revision") else receipt

    def _check_revision(self, request: Request, snapshot: Snapshot) -> None:
        if revision_matches(request.expected_revision, snapshot, request.proposals):
            return
        if fault("conflict-raises-revision"):
            self._store.commit(Commit(snapshot.revision + 1, {}, {}))
        if fault("refusal-uses-key"):
            self._store.commit(Commit(snapshot.revision, {}, _saved(request, None)))
        raise Refusal(*WRONG_REVISION)

    def _check_immutable(self, request: Request, snapshot: Snapshot) -> None:
        if forbidden := forbidden_positions(snapshot, request.proposals):
            if earlier := request.proposals[: forbidden[0]]:
                self._roll_back(request, snapshot, writes_for(snapshot, earlier, snapshot.revision))
            raise Refusal(*IMMUTABLE)

    def _roll_back(self, request: Request, snapshot: Snapshot, written: Writes) -> None:
        """Faults act as if the start of a refused batch had been written. Without one, there is nothing to undo."""
        if fault("refused-batch-visible"):
            self._store.expose(written)
        if fault("rollback-left-pending"):
            self._pending |= written
        if fault("rollback-keeps-revision"):
            self._store.commit(Commit(snapshot.revision + 1, {}, {}))
        if fault("rollback-keeps-receipt"):
            receipt = _receipt(request, snapshot, snapshot.revision + 1)
            self._store.commit(Commit(snapshot.revision, {}, _saved(request, receipt)))
        if left := left_by_rollback(snapshot, written):
            self._store.commit(Commit(snapshot.revision, left, {}))

    def _commit(self, request: Request, snapshot: Snapshot) -> Json:
        if dialect("no-change-keeps-revision") and changes_nothing(snapshot, request.proposals):
            revision, writes = snapshot.revision, {}
        else:
            revision = next_revision(snapshot, request.proposals)
            writes = writes_for(snapshot, request.proposals, revision)
        if fault("rollback-left-pending"):
            writes, self._pending = self._pending | writes, {}
        if fault("no-write-lock") or fault("busy-lock-fails") or fault("lock-per-replica"):
            io_gap()
        receipt = _receipt(request, snapshot, revision)
        undelivered = fault("receipt-after-reply") and request.caller.hung_up()
        if fault("writes-need-every-replica") and self._store.peers.dead():
            raise Refusal("internal-error", "A replica could not be told of the write.")
        saved = {} if undelivered else _saved(request, receipt)
        if fault("receipts-held-by-their-writer"):
            saved[request.key]["holder"] = self._store.peers.name
        self._store.commit(Commit(revision, writes, saved))
        return receipt


def _without_forbidden(request: Request, snapshot: Snapshot) -> Request:
    """The request without its refused proposals, unless that leaves none."""
    forbidden = forbidden_positions(snapshot, request.proposals)
    allowed = [proposal for position, proposal in enumerate(request.proposals) if position not in forbidden]
    return request._replace(proposals=allowed or request.proposals)


def _receipt(request: Request, before: Snapshot, revision: int) -> Json:
    ids = [proposal["id"] for proposal in request.proposals]
    return {
        "ok": True,
        "requestId": f"r{revision}" if fault("receipt-has-own-id") else request.id,
        "revision": before.revision if fault("receipt-has-old-revision") else revision,
        "activityIds": created_ids(before, request.proposals) if fault("receipt-lists-creates-only") else ids,
        "receivedAt": now(),
    }


def _saved(request: Request, receipt: Json | None) -> dict[str, Json]:
    return {request.key: {"hash": request.hash, "receipt": receipt}}
