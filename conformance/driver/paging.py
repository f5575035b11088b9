"""Follow the cursors of the tool under test."""

from troth.conformance.driver.convoy import quiet
from troth.conformance.driver.expect import answered, assert_succeeded
from troth.conformance.driver.lookup import revision_in
from troth.conformance.driver.store import Store
from troth.conformance.findings import Interference, Sign, Symptom, Undecided, Violation, judged_elsewhere
from troth.conformance.operations.calls import Call
from troth.conformance.operations.reading import Pager
from troth.contract.documents.values import Json

Narrowed = tuple[tuple[str, Json], ...]
"""The filters or the query of a read, each with the path of its argument."""


def pager_of(store: Store) -> Pager:
    assert store.tool.pager
    return store.tool.pager


def gives_revision(store: Store) -> bool:
    return store.roles.reader(store.tool).gives_revision


def require_whole_list(store: Store) -> None:
    if store.roles.reader(store.tool).narrowing.is_always:
        message = f"it needs the whole list, and a filter or a query always narrows {store.tool.name}"
        raise Undecided(message, remedy="cover it in a scenario")


async def request_page(
    store: Store, names: list[str] | None, limit: int | None, position: Json = None, narrowed_by: Narrowed = ()
) -> Call:
    query = store.reads.query(store.tool, names, limit, position=position, narrowed_by=narrowed_by)
    return await store.call(store.tool, query)


async def page_after(
    store: Store, names: list[str] | None, limit: int | None, earlier: Call, narrowed_by: Narrowed = ()
) -> Call:
    """A cursor may be called stale only if the revision has moved."""
    if (call := answered(await request_page(store, names, limit, earlier.outcome.next, narrowed_by))).ok:
        return call
    is_stale = call.has(pager_of(store).stale_error)
    can_tell = gives_revision(store) and store.roles.revision_source
    if is_stale and (not can_tell or await store.reads.revision() != revision_in(earlier)):
        raise Interference
    message = "A cursor was refused although nothing had changed."
    raise Violation(message, "the next page", call.summary, symptom=Symptom(Sign.CURSOR_REFUSED))


async def walk(
    store: Store,
    names: list[str] | None,
    limit: int | None,
    most_pages: int,
    offset: int | None = None,
    narrowed_by: Narrowed = (),
) -> list[Call]:
    async with quiet():
        first = assert_succeeded(await request_page(store, names, limit, offset, narrowed_by))
        return await walk_on(store, [first], names, limit, most_pages, narrowed_by)


async def walk_on(
    store: Store,
    pages: list[Call],
    names: list[str] | None,
    limit: int | None,
    most_pages: int,
    narrowed_by: Narrowed = (),
) -> list[Call]:
    """These pages, and those that follow them."""
    pages = list(pages)
    while pages[-1].outcome.next is not None and len(pages) < most_pages:
        pages.append(await page_after(store, names, limit, pages[-1], narrowed_by))
    return pages


async def page_with_cursor(store: Store, names: list[str] | None) -> Call:
    first = await store.reads.fetch(store.tool, names, 1)
    if first.outcome.next is None:
        raise judged_elsewhere("the read gave no cursor")
    return first


def listed(pages: list[Call]) -> list[Json]:
    return [each for page in pages for each in page.outcome.listed]


async def readable(store: Store, items: list[Json]) -> list[str]:
    """The names of stored items, which do read back, so that what a page lacks is the fault of paging."""
    with store.recording.bookkeeping():
        if store.roles.any_finder and len(await store.reads.get(store.names(items))) != len(items):
            raise judged_elsewhere("the items that were written do not read back")
    return store.names(items)
