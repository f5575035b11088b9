"""Recognises a resend: the key under which a receipt is kept, and the hash of the input that it answers."""

import hashlib
import json
import os
from itertools import islice

from calls import Caller, Json
from storage import Store
from switches import fault

CACHE_SIZE = 128

_PROCESS_SALT = os.urandom(8).hex()


def receipt_key(request_id: str, caller: Caller) -> str:
    if fault("key-truncated"):
        request_id = request_id[:64]
    return f"{caller.session}/{request_id}" if fault("receipts-per-session") else request_id


def find_receipt(store: Store, key: str) -> Json | None:
    """The `{hash, receipt}` saved under a key."""
    if fault("no-receipts"):
        return None
    if fault("receipt-cache-evicts") and key not in islice(reversed(store.receipts), CACHE_SIZE):
        return None
    if fault("receipts-held-by-their-writer") and store.receipts.get(key, {}).get("holder") in store.peers.dead():
        return None
    return store.receipts.get(key)


def input_hash(request: Json, as_sent: Json, caller: Caller) -> str:
    covered = dict(request)
    if fault("hash-number-spelling"):
        covered["expectedRevision"] = as_sent["expectedRevision"]
    if fault("hash-ignores-revision"):
        del covered["expectedRevision"]
    if fault("equal-input-replays"):
        del covered["requestId"]
    if fault("hash-ignores-sources"):
        covered["activities"] = [proposal | {"sources": []} for proposal in covered["activities"]]
    if fault("hash-first-item-only"):
        covered["activities"] = covered["activities"][:1]
    if fault("hash-includes-meta"):
        covered["_meta"] = caller.meta
    if fault("hash-salted-per-process"):
        covered["salt"] = _PROCESS_SALT
    text = json.dumps(sorted(covered.items()), sort_keys=not fault("hash-key-order"))
    if fault("hash-ignores-case"):
        text = text.lower()
    if fault("hash-of-a-prefix") and len(text) > 65536:
        text = text[:65536]
    return hashlib.sha256(text.encode()).hexdigest()
