"""Serve a declared read: its filter, its cursor and the size of its page."""

import base64
import hashlib
import json
import sys
from collections.abc import Callable
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from troth.contract.documents.values import Json, JsonObject, byte_size, compact
from troth.contract.format.manifest import Contract, Paging, Tool
from troth.server.codec import encoded
from troth.server.collection import Collection, key_of
from troth.server.failures import Refusal
from troth.server.storage.collections import Record
from troth.server.storage.logs import Log

_CHECK_BYTES = 8
# Left free in a byte budget for what a handler adds around the page.
_ENVELOPE_BYTES = 64


class Cursor(NamedTuple):
    revision: int
    after: str

    def encode(self, selection: bytes) -> str:
        """The checksum covers the selection, so a damaged cursor and another read's are caught alike."""
        body = compact(list(self)).encode()
        return base64.urlsafe_b64encode(_checksum(selection, body) + body).decode().rstrip("=")

    @classmethod
    def decode(cls, text: str, selection: bytes) -> "Cursor | None":
        try:
            match json.loads(base64.urlsafe_b64decode(text + "==")[_CHECK_BYTES:]):
                case [int(revision), str(after)] if cls(revision, after).encode(selection) == text:
                    return cls(revision, after)
        except (ValueError, RecursionError):
            pass
        return None


def _checksum(selection: bytes, body: bytes) -> bytes:
    return hashlib.blake2b(selection + body, digest_size=_CHECK_BYTES).digest()


def read_page(
    contract: Contract,
    tool: Tool,
    arguments: JsonObject,
    collection: Collection,
    view: Callable[[Record], JsonObject],
    budget: int,
) -> JsonObject:
    """The declared fields of a read's result. With a byte budget, the page stops short of it, after one item."""
    reads, paging, stored = tool.reads[0], tool.paging, collection.stored
    wanted = reads.by_ids.get(arguments) if reads.by_ids else None
    if reads.by_id and ((one := reads.by_id.get(arguments)) is not None or not reads.items.many):
        wanted = [] if (key := key_of(one)) is None else [key]
    ids = None if wanted is None else list(dict.fromkeys(wanted))
    revision = collection.revision

    result = reads.revision.put({}, revision) if reads.revision else {}
    if reads.missing:
        existing = stored.existing(ids) if ids else set()
        result = reads.missing.put(result, [each for each in ids or () if each not in existing])
    if not paging:
        found = [view(record) for record in stored.scan(ids)]
        if reads.items.many or reads.items.field.location:
            return reads.items.put(result, found) if found or reads.items.many else result
        return (found[0] if found else {}) | result

    limit = (paging.limit and paging.limit.get(arguments)) or tool.default_limit
    if not paging.next:
        # No byte budget here: with no cursor to say otherwise, a short page would be taken for the last.
        start = _count(paging.cursor.get(arguments)) or 0
        with closing(stored.scan(ids)) as records:
            rest = islice(records, start, None)
            result = reads.items.put(result, [view(each) for each in islice(rest, _count(limit))])
            return paging.more.put(result, next(rest, None) is not None) if paging.more else result

    selection = compact([tool.name, ids and sorted(ids)]).encode()
    after = _position(contract, paging, arguments, selection, revision)
    used = _ENVELOPE_BYTES + byte_size(reads.items.put(paging.next.put(result, None), []))
    page: list[JsonObject] = []
    next_cursor = None
    with closing(stored.scan(ids, after)) as records:
        for record in records:
            shown = view(record)
            used += len(encoded(shown)) + 1 if budget else 0
            full = len(page) == limit or (budget and used + _cursor_bytes(record) > budget)
            if page and full:
                next_cursor = Cursor(revision, after or "").encode(selection)
                break
            page.append(shown)
            after = record.id
    result = paging.more.put(result, next_cursor is not None) if paging.more else result
    return paging.next.put(reads.items.put(result, page), next_cursor)


def read_log_page(
    contract: Contract,
    tool: Tool,
    arguments: JsonObject,
    log: Log,
    view: Callable[[Record], JsonObject],
    tag: str | None,
) -> JsonObject:
    """The same for a log, of all its entries or those with a tag."""
    reads, paging = tool.reads[0], tool.paging
    limit = _count((paging and paging.limit and paging.limit.get(arguments)) or tool.default_limit) or sys.maxsize
    offset, before = _count(paging and paging.cursor.get(arguments)) or 0, None
    if paging and paging.before and (boundary := key_of(paging.before.get(arguments))) is not None:
        before = log.position_of(boundary)
        if before is None:
            message = f"{paging.before}: is not an id in this log; use one from a page, or leave it out [before]"
            raise Refusal(contract.errors.invalid, message)
    if paging and paging.order == "newest":
        found = log.newest(limit + 1, offset=offset, before=before, tag=tag)
    else:
        found = log.oldest(limit + 1, offset=offset, tag=tag)
    records = (Record(key_of(reads.collection.id.get(each.value)) or "", each.value) for each in found[:limit])
    result = reads.items.put({}, list(map(view, records)))
    return paging.more.put(result, len(found) > limit) if paging and paging.more else result


def _count(given: Json) -> int | None:
    return min(max(int(given), 0), sys.maxsize) if isinstance(given, int | float) else None


def _cursor_bytes(record: Record) -> int:
    """An upper bound, without the cost of making the cursor: base64 of a checksum, a revision and the id."""
    return (_CHECK_BYTES + 24 + byte_size(record.id)) * 4 // 3


def _position(contract: Contract, paging: Paging, arguments: JsonObject, selection: bytes, revision: int) -> str | None:
    text = paging.cursor.get(arguments)
    if not text:
        return None
    cursor = Cursor.decode(text, selection)
    if cursor is None:
        raise Refusal(
            contract.errors.invalid,
            f"{paging.cursor}: is not a cursor of this read; pass {paging.next} unchanged and with the same filter, "
            "or leave it out to start again [cursor]",
        )
    if paging.stale and cursor.revision != revision:
        raise Refusal(
            paging.stale,
            f"{paging.cursor}: the data changed after this cursor was given; leave it out to start again [cursor]",
        )
    return cursor.after
