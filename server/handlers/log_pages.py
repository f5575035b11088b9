"""Serve a declared read of a log, or a wait for its new entries."""

import sys
from collections.abc import Callable

from troth.contract.documents.values import JsonObject
from troth.contract.format.manifest import Contract, Reads, Tool
from troth.server.codec import encoded
from troth.server.failures import NotYet, Refusal
from troth.server.handlers.catalog import key_of
from troth.server.handlers.collection import Collection
from troth.server.handlers.log import Log
from troth.server.handlers.paging import as_count
from troth.server.storage.collections import Record
from troth.server.storage.logs import Entry

# A client may cut a longer result short, and what a wait has given is not given again.
_DELIVERY_BYTES = 32_000


def read_log_page(
    contract: Contract,
    tool: Tool,
    arguments: JsonObject,
    log: Log,
    view: Callable[[Record], JsonObject],
    tag: str | None,
) -> JsonObject:
    """The declared fields of the result, of all the entries or those with a tag."""
    reads, paging = tool.reads[0], tool.paging
    limit = as_count((paging and paging.limit and paging.limit.get(arguments)) or tool.default_limit) or sys.maxsize
    offset, before = as_count(paging and paging.cursor.get(arguments)) or 0, None
    if paging and paging.before and (boundary := key_of(paging.before.get(arguments))) is not None:
        before = log.position_of(boundary)
        if before is None:
            message = f"{paging.before}: is not an id in this log; use one from a page, or leave it out [before]"
            raise Refusal(contract.errors.invalid, message)
    if paging and paging.order == "newest":
        found = log.newest(limit + 1, offset=offset, before=before, tag=tag)
    else:
        found = log.oldest(limit + 1, offset=offset, tag=tag)
    result = reads.items.put({}, [view(_record(reads, each)) for each in found[:limit]])
    return paging.more.put(result, len(found) > limit) if paging and paging.more else result


def read_unseen(
    tool: Tool,
    arguments: JsonObject,
    log: Log,
    marks: Collection,
    view: Callable[[Record], JsonObject],
    tag: str | None,
    *,
    is_over: bool,
) -> JsonObject:
    """The entries that no wait has given this waiter, oldest first. `marks` has how far each waiter has got."""
    assert tool.waits
    reads, waiter = tool.reads[0], str(tool.waits.waiter.get(arguments))
    mark = marks.get(waiter)
    page: list[JsonObject] = []
    used = 0
    for entry in log.after(mark.value["position"] if mark else 0, tag=tag):
        used += len(encoded(shown := view(_record(reads, entry)))) + 1
        if page and used > _DELIVERY_BYTES:
            break
        page.append(shown)
        marks.put({"id": waiter, "position": entry.position})
    if not (page or is_over):
        raise NotYet
    return reads.items.put({}, page)


def _record(reads: Reads, entry: Entry) -> Record:
    return Record(key_of(reads.collection.id.get(entry.value)) or "", entry.value, {})
