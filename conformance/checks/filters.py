"""A read that is narrowed by filters or a query gives the items that suit them, and no others."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, product

from troth.conformance.cases.case import Case
from troth.conformance.cases.criteria import Way
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.registry import check
from troth.conformance.checks.state import CREATE
from troth.conformance.driver.assortment import Assortment, Selection, Values
from troth.conformance.driver.store import Store
from troth.conformance.findings import NotApplicable, Undecided, Violation
from troth.conformance.operations.narrowing import Criterion

FILTER = "state/filter"


def criteria(subject: ToolUnderTest) -> list[Criterion]:
    """A search that has neither filters nor paging is left to `state/every-read`."""
    reader = subject.reader if subject.tool.effect == "read" else None
    return reader.narrowing.criteria if reader and (reader.narrowing.filters or reader.pager) else []


def narrows(subject: ToolUnderTest) -> bool:
    return bool(criteria(subject))


def each_criterion(subject: ToolUnderTest) -> Iterator[Case[Way]]:
    return (Case(each.name, Way(subject.tool, (each.name,))) for each in criteria(subject))


def every_filter(subject: ToolUnderTest) -> Iterator[Case[Way | None]]:
    yield from each_criterion(subject)
    for name, reader in subject.tool.readers.items():
        if reader is not subject.reader and reader.narrowing.filters:
            yield Case(f"the filters of {name}", None)


async def assert_gives_exactly(items: Assortment, selection: Selection) -> None:
    with items.store.recording.bookkeeping():
        pages = await items.read(selection)
        try:
            items.assert_exactly(selection, pages)
        except Violation as violation:
            is_paged = len([each for each in pages if each.outcome.listed]) > 1
            is_shared = is_paged and not items.store.is_in_own_parent
            raise replace(violation, explained_by=["cursor"] * is_paged, may_be_interference=is_shared) from None


@check(
    FILTER,
    lambda subject: subject.tool.effect == "read",
    cases=every_filter,
    builds_on=(CREATE, "state/every-read"),
    gentle=True,
    items=5,
)
async def one_filter(store: Store, way: Way | None) -> None:
    """A filter gives just the items whose field equals it. An array on either side stands for any of its members."""
    if way is None:
        remedy = "put that collection first in `reads`, or cover it in a scenario"
        raise Undecided("only the filters of a tool's first collection are derived", remedy=remedy)
    items = await Assortment.of(store, way)
    [criterion] = items.varied
    field, values = criterion.field, items.values[criterion.field]
    singles: list[Values] = [{field: [each]} for each in values]
    several: list[Values] = [] if criterion.is_query else [{field: [values[-1], values[0]]}, {field: []}]
    await items.add(*singles, singles[0], *several, {})

    for wanted in (*singles, *(each for each in several if criterion.spelled(each[field]) is not None)):
        await assert_gives_exactly(items, items.asking(wanted))
    if not store.roles.reader(store.tool).narrowing.can_do_without(criterion):
        return
    await assert_gives_exactly(items, left_out := items.asking({}))
    if criterion.accepts(None):
        await assert_gives_exactly(items, replace(left_out, arguments=(*left_out.arguments, (criterion.name, None))))


def pairs(subject: ToolUnderTest) -> Iterator[Case[Way]]:
    for one, other in combinations(criteria(subject), 2):
        if one.field != other.field:
            yield Case(f"{one.name} and {other.name}", Way(subject.tool, (one.name, other.name)))


@check("state/filters-together", narrows, cases=pairs, builds_on=FILTER, items=4)
async def filters_together(store: Store, way: Way) -> None:
    """Two filters, or a filter and a query, give only the items that suit both, in whichever field the word is."""
    items = await Assortment.of(store, way)
    await items.add(*(items.nth(*numbers) for numbers in product((0, 1), repeat=2)))
    # In `filter AND title OR body`, only a match in a later field escapes the filter.
    for field in items.searchable[1:]:
        await items.add(items.nth(0, 0), items.nth(1, 0), words_in=field)

    for numbers in ((0, 0), (1, 0)):
        await assert_gives_exactly(items, items.asking(items.nth(*numbers)))


def follows_writes(subject: ToolUnderTest) -> bool:
    return narrows(subject) and any(e.writer and (e.updates or not e.creates) for e in subject.roles.writers)


@check("state/filter-follows-writes", follows_writes, cases=each_criterion, builds_on=FILTER, items=3)
async def filter_follows_writes(store: Store, way: Way) -> None:
    """A filter shows an update and a delete at once, though it gave the state before just now."""
    items = await Assortment.of(store, way)
    [field] = items.first

    async def assert_both_values() -> None:
        for number in (0, 1):
            await assert_gives_exactly(items, items.asking(items.nth(number)))

    changed, deleted, _ = await items.add(items.first, items.first, items.nth(1))
    others = [name for each in items.searchable[1:] for name in await items.add(items.first, words_in=each)]
    await assert_both_values()
    is_changed = False
    for name in (changed, *others):
        if await items.change(name, field, items.nth(1)[field]):
            is_changed = True
            await assert_both_values()
    if store.roles.deleter:
        await items.delete(deleted)
        await assert_both_values()
    elif not is_changed:
        raise NotApplicable("no tool changes the field, or deletes an item")
