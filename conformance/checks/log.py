"""A collection that is appended to keeps every entry, in the order of their acknowledgements."""

from troth.conformance.cases.case import Case, named
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.cursor import may_be_others_writes, paged
from troth.conformance.checks.registry import check
from troth.conformance.driver.assertions import assert_holds
from troth.conformance.driver.expect import assert_succeeded
from troth.conformance.driver.paging import (
    listed,
    pager_of,
    readable,
    require_whole_list,
    walk,
)
from troth.conformance.driver.store import Store
from troth.conformance.findings import Sign, Symptom, Undecided, Violation
from troth.conformance.model.events import Kind
from troth.conformance.operations.calls import Call
from troth.contract.documents.values import Json, same

LOG_ORDER = "cursor/log-order"

_ENTRIES = 6


def appends(subject: ToolUnderTest) -> bool:
    return subject.tool.kind is Kind.APPEND and subject.roles.lister is not None


def pages_a_log(subject: ToolUnderTest) -> bool:
    return paged(subject) and subject.tool.pager is not None and subject.tool.pager.order in ("newest", "oldest")


def newest_first(subject: ToolUnderTest) -> bool:
    return subject.tool.pager is not None and subject.tool.pager.order == "newest"


def among(names: list[str], seen: list[Json]) -> list[Json]:
    return [each for each in seen if each in names]


async def appended(store: Store, count: int) -> list[str]:
    for item in (items := store.new_items(count)):
        await store.write(item)
    return await readable(store, items)


async def pages_over(store: Store, limit: int) -> tuple[list[str], list[Call]]:
    """Some entries, and the pages that they are on. In a log that is read oldest first, those are its last."""
    if pager_of(store).order != "oldest" or pager_of(store).by_cursor:
        return await readable(store, await store.population(_ENTRIES)), await walk(store, None, limit, 2 * _ENTRIES)
    names = await appended(store, _ENTRIES)
    with store.recording.bookkeeping():
        everything = listed(await store.reads.listing())
    start = min((everything.index(each) for each in names if each in everything), default=0)
    return names, await walk(store, None, limit, 2 * _ENTRIES, start)


@check("state/append-twice", appends, builds_on="state/create", gentle=True, items=2)
async def append_twice(store: Store) -> None:
    """Two requests with equal content are two entries."""
    item = store.new_item()
    first, second = [list((await store.write(item, by=store.tool)).outcome.ids) for _ in range(2)]
    if same(first, second):
        raise Violation("Two entries were given one id.", "two ids", first)

    names = [name for each in (*first, *second) if (name := store.owned.name_of(each))]
    if len(found := await store.reads.search(names)) != 2:
        raise Violation("An entry that repeats the last one is lost.", "2 entries", len(found))


def page_sizes(_: ToolUnderTest) -> list[Case[int]]:
    return named(pages_of_two=2, pages_of_one=1, a_last_page_that_is_short=4, exactly_one_page=_ENTRIES)


@check(LOG_ORDER, pages_a_log, cases=page_sizes, gentle=True, items=1.5)
async def log_order(store: Store, limit: int) -> None:
    """The pages of a log, joined, give each entry once, in the declared order."""
    names, pages = await pages_over(store, limit)
    seen, wanted = among(names, listed(pages)), names[::-1] if newest_first(store.subject) else names
    if pages[-1].outcome.next is not None and seen == wanted[: len(seen)] != wanted:
        raise Undecided("the log is too long to reach these entries", remedy="check a shorter log")

    with may_be_others_writes(store):
        if seen != wanted:
            message = "The pages do not give the entries as they were appended."
            raise Violation(message, wanted, seen, symptom=Symptom(Sign.WRONG_ORDER))


def tells_of_more(subject: ToolUnderTest) -> bool:
    return paged(subject) and subject.tool.pager is not None and subject.tool.pager.tells_of_more


@check("cursor/more", tells_of_more, cases=page_sizes, builds_on=LOG_ORDER, items=1.5)
async def more(store: Store, limit: int) -> None:
    """A page says that there is more if, and only if, another item follows it."""
    _, pages = await pages_over(store, limit)

    assert_tells_of_more(store, pages)


def assert_tells_of_more(store: Store, pages: list[Call]) -> None:
    for number, each in enumerate(pages if pages[-1].outcome.next is None else pages[:-1]):
        said, follows = pager_of(store).says_more(each.body), bool(listed(pages[number + 1 :]))
        with may_be_others_writes(store):
            if said is not follows:
                raise Violation(f"Page {number + 1} is wrong about whether more follow.", follows, said)


@check("cursor/fresh-page", newest_first, cases=lambda _: named(the_default_size=None, a_small_page=2), items=3)
async def fresh_page(store: Store, limit: int | None) -> None:
    """The same request, sent again after an append on any connection, shows the new entry."""
    require_whole_list(store)
    await readable(store, await store.population(1))
    for lane in (0, 1):
        await store.reads.fetch(store.tool, limit=limit)
        assert_succeeded(await store.send(store.request(item := store.new_item()), lane=lane))

        if (name := store.items.name_of(item)) not in listed([await store.reads.fetch(store.tool, limit=limit)]):
            with store.recording.bookkeeping():
                if not await store.reads.get([name]):
                    await assert_holds(store, item)
            with may_be_others_writes(store):
                actual = "the page from before it"
                raise Violation("A page is stale.", f"{name} first", actual, symptom=Symptom(Sign.STALE_PAGE))


def has_boundary(subject: ToolUnderTest) -> bool:
    return subject.tool.pager is not None and subject.tool.pager.starts_behind


@check("cursor/before", has_boundary, builds_on=LOG_ORDER, gentle=True, items=7)
async def before(store: Store) -> None:
    """A page that starts behind an entry holds the ones just older than it, however many have come since."""
    require_whole_list(store)
    names = await readable(store, await store.population(_ENTRIES))
    query = store.reads.query(store.tool, limit=2, before=store.owned.id_of(names[3]))

    for _ in range(2):
        if (seen := listed([assert_succeeded(await store.call(store.tool, query))])) != [names[2], names[1]]:
            shown = [each if store.fresh.is_own(each) else "(another entry)" for each in seen]
            with may_be_others_writes(store):
                raise Violation("The page does not start behind the entry.", [names[2], names[1]], shown)
        await store.write(store.new_item())
