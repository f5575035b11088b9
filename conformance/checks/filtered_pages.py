"""The pages of a narrowed read give each suiting item once, and a cursor belongs to the read that gave it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import permutations

from troth.conformance.cases.case import Case
from troth.conformance.cases.criteria import Way
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.cursor import cursored
from troth.conformance.checks.filters import FILTER, each_criterion, narrows
from troth.conformance.checks.log import assert_tells_of_more
from troth.conformance.checks.parents import OWN_PARENT
from troth.conformance.checks.registry import check
from troth.conformance.driver.assortment import Assortment, Selection, Values, wrong_answer
from troth.conformance.driver.expect import answered
from troth.conformance.driver.paging import listed, page_after, pager_of, request_page, walk, walk_on
from troth.conformance.driver.steps import in_new_parent
from troth.conformance.driver.store import Store
from troth.conformance.findings import Crowded, Interference, Sign, Symptom, Undecided, Violation
from troth.conformance.operations.calls import Call
from troth.contract.documents.values import canonical

FILTERED_WALK = "cursor/filtered-walk"

_PLAINER = ("cursor/walk-everything", "cursor/log-order")
_MOST_PAGES, _USUAL_PAGES = 200, 25
# Where the caller cannot choose a page's size, items are added in these steps until there is a second page.
_FURTHER_ITEMS = (0, 20, 40, 150)
# From either end, the first page of the unfiltered list has none that suits, and a later one has only such.
_MIXED = (1, 1, 0, 1, 1, 0, 0, 1, 0, 1, 1)


@dataclass(frozen=True)
class PagedRead:
    items: Assortment
    wanted: Values

    @property
    def selection(self) -> Selection:
        return self.items.asking(self.wanted)

    async def small_pages(self, limit: int | None) -> tuple[list[Call], int | None]:
        """At least two pages, which give just what large ones do, and their limit: larger in a crowded store."""
        items, store, selection = self.items, self.items.store, self.selection
        pager = pager_of(store)
        for further in _FURTHER_ITEMS:
            with store.recording.bookkeeping():
                await items.add(*[self.wanted or items.first] * further)
                large = await items.read(selection)
            if limit := limit if pager.has_limit else None:
                limit = max(limit, min(len(listed(large)) // _USUAL_PAGES, pager.largest_limit or _MOST_PAGES))
            pages = await walk(store, None, limit, _MOST_PAGES, narrowed_by=selection.arguments)
            self.assert_whole(pages, large)
            if len([each for each in pages if each.outcome.listed]) > 1:
                return pages, limit
            if limit and len(listed(pages)) > limit:
                raise Violation("A page is over its limit.", f"at most {limit} items", len(listed(pages)))
        raise Undecided("the read gave no second page", remedy="declare the `limit` of its paging")

    def assert_whole(self, pages: list[Call], large: list[Call]) -> None:
        with unless_others_write(self.items.store):
            self.items.assert_exactly(self.selection, pages, also=self.items.own_in(large))
        if pages[-1].outcome.next is not None:
            raise Crowded("the read has too many pages to follow", remedy="check a smaller store")


@contextmanager
def unless_others_write(store: Store) -> Iterator[None]:
    """Outside a parent of the run's own, someone else's write can shift the pages."""
    try:
        yield
    except Violation as violation:
        raise replace(violation, may_be_interference=not store.is_in_own_parent) from None


def pages_narrowed(subject: ToolUnderTest) -> bool:
    return narrows(subject) and subject.tool.pager is not None


def criteria_and_sizes(subject: ToolUnderTest) -> Iterator[Case[tuple[Way, int | None]]]:
    pager, ways = subject.tool.pager, list(each_criterion(subject))
    assert pager
    for limit in (2, 1) if pager.has_limit else (None,):
        yield from (Case(f"{e.label} in pages of {limit or 'its own size'}", (e.value, limit)) for e in ways)
    # Where the read can also list everything, `cursor/limit` tries the default.
    if pager.default_limit and subject.reader and not subject.reader.lists:
        yield Case(f"{ways[0].label} in pages of the default size", (ways[0].value, None))


@check(FILTERED_WALK, pages_narrowed, cases=criteria_and_sizes, builds_on=(FILTER, *_PLAINER), gentle=True, items=11)
async def filtered_walk(store: Store, case: tuple[Way, int | None]) -> None:
    """The pages of a filtered read or a search give each suiting item once and no other, within limit and order."""
    items, pager = await Assortment.of(store, case[0]), pager_of(store)
    await items.add(*map(items.nth, _MIXED))
    pages, limit = await (read := PagedRead(items, items.first)).small_pages(case[1])

    most, longest = limit or pager.default_limit, max(len(each.outcome.listed) for each in pages)
    if most and longest > most:
        raise Violation("A page is over its limit.", f"at most {most} items", longest)
    wanted = items.suiting(read.selection)
    orders = {"oldest": wanted, "newest": wanted[::-1], "id": sorted(wanted)}
    is_ordered = pager.order and not (pager.order == "id" and store.roles.collection.has_server_ids)
    if is_ordered and pager.order and (seen := [e for e in listed(pages) if e in wanted]) != orders[pager.order]:
        message = "The pages are not in the declared order."
        raise Violation(message, orders[pager.order], seen, symptom=Symptom(Sign.WRONG_ORDER))
    if pager.tells_of_more:
        assert_tells_of_more(store, pages)


async def assert_cursors_stay_with(reads: list[PagedRead], others: str) -> None:
    """Each is sent the others' cursors. Whichever has the item that comes first of all would then skip it."""
    for source, target in permutations(reads, 2):
        store, selection = target.items.store, target.selection
        with store.recording.bookkeeping():
            pages, limit = await source.small_pages(1)
            large = await target.items.read(selection)
        # With the page before it, so that a short walk is shown from its start.
        store.recording.show_only([*store.recording.shown, *pages[-3:-1]])
        store.recording.notes[giver := pages[-2]] = "this gave the cursor that the next call sends"

        resumed = answered(await request_page(store, None, limit, giver.outcome.next, selection.arguments))
        if resumed.ok:
            _assert_none_of(source.items, target.items, resumed)
            await _assert_starts_again(target, resumed, limit, large, others)
        else:
            # The refusal counts only if the cursor is still good where it belongs.
            await page_after(source.items.store, None, limit, giver, source.selection.arguments)
        store.recording.show_only(each for each in store.recording.shown if each.tool is not store.tool)


def _assert_none_of(source: Assortment, target: Assortment, page: Call) -> None:
    parent_of = target.store.owned.stored.get
    elsewhere = {*map(parent_of, source.held)} - {*map(parent_of, target.held)}
    if foreign := [each for each in target.own_in([page]) if parent_of(each) in elsewhere]:
        message = f"With a cursor of another parent, {page.tool.name} gives an item of that parent."
        raise wrong_answer(message, "a refusal, or the first page of the parent that the call names", foreign)


async def _assert_starts_again(read: PagedRead, first: Call, limit: int | None, large: list[Call], others: str) -> None:
    pages = await walk_on(read.items.store, [first], None, limit, _MOST_PAGES, read.selection.arguments)
    try:
        read.assert_whole(pages, large)
    except Violation as violation:
        message = f"A cursor of {others} is accepted, and the read does not start again. {violation.message}"
        raise replace(violation, message=message) from None
    # What was skipped is not the run's, so someone may have deleted it.
    if {*map(canonical, listed(large))} - {*map(canonical, listed(pages))}:
        raise Interference


@check(
    "cursor/other-query", lambda s: narrows(s) and cursored(s), cases=each_criterion, builds_on=FILTERED_WALK, items=6
)
async def other_query(store: Store, way: Way) -> None:
    """With another filter or query, or without its own, a cursor is refused or starts the read from its beginning."""
    items = await Assortment.of(store, way)
    await items.add(*map(items.nth, (0, 1) * 3))
    [criterion] = items.varied
    reads = [PagedRead(items, items.nth(0)), PagedRead(items, items.nth(1))]
    if criterion.default is None and store.roles.reader(store.tool).narrowing.can_do_without(criterion):
        reads.append(PagedRead(items, {}))

    await assert_cursors_stay_with(reads, "another filter or query")


def pages_one_parent(subject: ToolUnderTest) -> bool:
    is_readable = subject.reader is not None and (subject.reader.lists or narrows(subject))
    return cursored(subject) and is_readable and subject.tool.effect == "read" and subject.tool.has_parent


@check("cursor/other-parent", pages_one_parent, builds_on=(OWN_PARENT, FILTERED_WALK, *_PLAINER), items=6)
async def other_parent(store: Store) -> None:
    """In another parent, a cursor is refused or starts the read from its beginning."""
    elsewhere = await in_new_parent(store)
    here = await Assortment.of(store, Way(store.tool))
    there = here.inside(elsewhere)
    for items in (here, there) * 3:
        await items.add({})

    await assert_cursors_stay_with([PagedRead(here, {}), PagedRead(there, {})], "another parent")
