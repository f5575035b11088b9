"""Follow a read's cursors."""

from dataclasses import dataclass

from troth.conformance.calls import Call
from troth.conformance.expect import assert_succeeded
from troth.conformance.findings import Breach, Interference, Undecided
from troth.conformance.reading import next_position
from troth.conformance.store import Store
from troth.contract.documents.values import Json


@dataclass(frozen=True)
class Page:
    call: Call
    ids: list[Json]
    next: Json


async def page(
    store: Store, ids: list[str] | None, limit: int | None, after: Page | None = None, start: int | None = None
) -> Page:
    """One page. A cursor may be called stale only if the revision has moved."""
    paging = store.tool.paging
    assert paging
    call = await store.call(store.tool, store.query(ids, limit=limit, cursor=after.next if after else start))
    if after and not call.ok:
        stale = paging.stale is not None and call.has(paging.stale)
        if stale and (not store.subject.reads.revision or await store.revision() != store.revision_in(after.call)):
            raise Interference
        message = "A cursor was refused although nothing had changed."
        raise Breach(message, "the next page", call.outcome, cause=message)
    assert_succeeded(store.contract, call)
    return Page(call, store.ids_in(call), next_position(call))


async def walk(
    store: Store, ids: list[str] | None, limit: int | None, most_pages: int, start: int | None = None
) -> list[Page]:
    pages = [await page(store, ids, limit, start=start)]
    while pages[-1].next is not None and len(pages) < most_pages:
        pages.append(await page(store, ids, limit, pages[-1]))
    return pages


async def unfinished(store: Store, ids: list[str] | None) -> Page:
    """A first page that has a cursor."""
    first = await page(store, ids, 1)
    if first.next is None:
        raise Undecided("the read gave no cursor")
    return first


def all_ids(pages: list[Page]) -> list[Json]:
    return [item_id for each in pages for item_id in each.ids]
