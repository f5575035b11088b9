"""A collection that is appended to keeps every entry, in the order of their acknowledgements."""

from troth.conformance.cases.case import Case, named
from troth.conformance.cases.subject import Subject
from troth.conformance.checks.cursor import may_be_others_writes, readable
from troth.conformance.expect import assert_succeeded
from troth.conformance.findings import Breach, Undecided
from troth.conformance.pages import Page, all_ids, page, walk
from troth.conformance.registry import check, creator
from troth.conformance.store import Store
from troth.contract.documents.values import Json, same

LOG_ORDER = "cursor/log-order"

_ENTRIES = 6


def appends(subject: Subject) -> object:
    return creator(subject) and subject.writes.collection.is_log and subject.lister


def pages_a_log(subject: Subject) -> object:
    return subject.tool.paging and subject.tool.paging.order in ("newest", "oldest") and subject.writer_or_none


def newest_first(subject: Subject) -> object:
    return pages_a_log(subject) and subject.tool.paging and subject.tool.paging.order == "newest"


def among(names: list[str], seen: list[Json]) -> list[Json]:
    return [each for each in seen if each in names]


async def appended(store: Store, count: int) -> list[str]:
    for item in (items := store.new_items(count)):
        await store.write(item)
    if len(await store.quietly_read(store.ids(items))) != count:
        raise Undecided("the items that were written do not read back")
    return store.ids(items)


async def pages_over(store: Store, limit: int) -> tuple[list[str], list[Page]]:
    """Some entries, and the pages that they are on. In a log that is read oldest first, those are its last."""
    assert store.tool.paging
    if store.tool.paging.order != "oldest" or store.tool.paging.next:
        return await readable(store, _ENTRIES), await walk(store, None, limit, 2 * _ENTRIES)
    names = await appended(store, _ENTRIES)
    listed = [each for call in await Store(store.run, store.subject).listing() for each in store.ids_in(call)]
    start = min((listed.index(each) for each in names if each in listed), default=0)
    return names, await walk(store, None, limit, 2 * _ENTRIES, start)


@check("state/append-twice", appends, builds_on="state/create", gentle=True, items=2)
async def append_twice(store: Store) -> None:
    """Two requests with equal content are two entries."""
    ids, item = store.subject.writes.ids, store.new_item()
    assert ids
    first, second = [ids.values((await store.write(item, by=store.tool)).body) for _ in range(2)]
    if same(first, second):
        raise Breach("Two entries were given one id.", "two ids", first)

    names = [name for each in (*first, *second) if (name := store.ledger.name_of(each))]
    if len(found := await store.search(names)) != 2:
        raise Breach("An entry that repeats the last one is lost.", "2 entries", len(found))


def page_sizes(_: Subject) -> list[Case[int]]:
    return named(pages_of_two=2, pages_of_one=1, a_last_page_that_is_short=4, exactly_one_page=_ENTRIES)


@check(LOG_ORDER, pages_a_log, cases=page_sizes, gentle=True, items=1.5)
async def log_order(store: Store, limit: int) -> None:
    """The pages of a log, joined, give each entry once, in the declared order."""
    names, pages = await pages_over(store, limit)
    seen, wanted = among(names, all_ids(pages)), names[::-1] if newest_first(store.subject) else names
    if pages[-1].next is not None and seen == wanted[: len(seen)] != wanted:
        raise Undecided("the log is too long to reach these entries")

    with may_be_others_writes(store):
        if seen != wanted:
            raise Breach("The pages do not give the entries as they were appended.", wanted, seen, cause="order")


def tells_of_more(subject: Subject) -> object:
    return subject.tool.paging and subject.tool.paging.more and subject.writer_or_none


@check("cursor/more", tells_of_more, cases=page_sizes, builds_on=LOG_ORDER, items=1.5)
async def more(store: Store, limit: int) -> None:
    """A page says that there is more if, and only if, another item follows it."""
    assert store.tool.paging
    assert store.tool.paging.more
    _, pages = await pages_over(store, limit)

    for number, each in enumerate(pages if pages[-1].next is None else pages[:-1]):
        said, follows = store.tool.paging.more.get(each.call.body), bool(all_ids(pages[number + 1 :]))
        with may_be_others_writes(store):
            if said is not follows:
                raise Breach(f"Page {number + 1} is wrong at {store.tool.paging.more}.", follows, said)


@check("cursor/fresh-page", newest_first, cases=lambda _: named(the_default_size=None, a_small_page=2), items=3)
async def fresh_page(store: Store, limit: int | None) -> None:
    """The same request, sent again after an append on any connection, shows the new entry."""
    await readable(store, 1)
    for lane in (0, 1):
        await page(store, None, limit)
        assert_succeeded(store.contract, await store.send(store.request(item := store.new_item()), lane=lane))

        if (name := store.subject.id_of(item)) not in (await page(store, None, limit)).ids:
            if not await store.quietly_read([name]):
                await store.assert_holds(item)
            with may_be_others_writes(store):
                raise Breach("A page is stale.", f"{name} first", "the page from before it", cause="stale page")


def has_boundary(subject: Subject) -> object:
    return newest_first(subject) and subject.tool.paging and subject.tool.paging.before


@check("cursor/before", has_boundary, builds_on=LOG_ORDER, gentle=True, items=7)
async def before(store: Store) -> None:
    """A page that starts behind an entry holds the ones just older than it, however many have come since."""
    assert store.tool.paging
    assert store.tool.paging.before
    names = await readable(store, _ENTRIES)
    query = store.tool.paging.before.put(store.query(limit=2), store.ledger.id_of(names[3]))

    for _ in range(2):
        if (seen := store.ids_in(await store.fetch(query))) != [names[2], names[1]]:
            shown = [each if store.run.owns(each) else "(another entry)" for each in seen]
            with may_be_others_writes(store):
                raise Breach("The page does not start behind the entry.", [names[2], names[1]], shown)
        await store.write(store.new_item())
