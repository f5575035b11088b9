"""Paging gives each item once, and says so when the data moved under it."""

import base64
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import pairwise

from troth.conformance.cases.case import Case, named
from troth.conformance.cases.changes import plain_refusals
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.immutability import stored_pair
from troth.conformance.checks.registry import Travel, check
from troth.conformance.driver.convoy import alone, at_once, quiet
from troth.conformance.driver.expect import assert_code
from troth.conformance.driver.lookup import revision_in
from troth.conformance.driver.paging import (
    gives_revision,
    listed,
    page_after,
    page_with_cursor,
    pager_of,
    readable,
    request_page,
    require_whole_list,
    walk,
    walk_on,
)
from troth.conformance.driver.store import Store
from troth.conformance.findings import (
    Crowded,
    Interference,
    NotApplicable,
    Sign,
    Symptom,
    Undecided,
    Violation,
)
from troth.conformance.operations.calls import Call
from troth.contract.documents.values import Json, JsonObject, canonical

WALK = "cursor/walk"
STALE = "cursor/stale-after-write"

_FILL_IT = "put some items in it, or pass --allow-writes"
_FEW = 6
_MOST_PAGES, _MOST_PAGES_WITHOUT_ORDER = 12, 200
# Collations agree on these characters, and on no others.
_PLAIN_ID = re.compile("[a-z0-9]+")


def paged(subject: ToolUnderTest) -> bool:
    """A read that something always narrows has its pages checked in `filtered_pages.py`."""
    return subject.tool.pager is not None and not (subject.reader and subject.reader.narrowing.is_always)


def filtered(subject: ToolUnderTest) -> bool:
    takes_ids = subject.reader is not None and subject.reader.takes_ids
    return paged(subject) and takes_ids and not subject.roles.collection.has_server_ids


def cursored(subject: ToolUnderTest) -> bool:
    return subject.tool.pager is not None and subject.tool.pager.by_cursor


def bound_to_filter(subject: ToolUnderTest) -> bool:
    return filtered(subject) and cursored(subject) and subject.roles.updater is not None


def goes_stale(subject: ToolUnderTest) -> bool:
    return subject.tool.pager is not None and subject.tool.pager.stale_error is not None


def ordered_by_id(subject: ToolUnderTest) -> bool:
    is_ordered = subject.tool.pager is not None and subject.tool.pager.order == "id"
    return is_ordered and filtered(subject) and subject.roles.updater is not None


def has_limit(subject: ToolUnderTest) -> bool:
    return paged(subject) and subject.tool.pager is not None and subject.tool.pager.has_limit


def assert_each_once(store: Store, pages: list[Call], wanted: list[str]) -> None:
    seen = listed(pages)
    with may_be_others_writes(store):
        _assert_each_once(seen, wanted, ended=pages[-1].outcome.next is None)


@contextmanager
def may_be_others_writes(store: Store) -> Iterator[None]:
    """Where nothing tells of a change between pages, someone else's write can shift them."""
    try:
        yield
    except Violation as violation:
        tells = pager_of(store).stale_error is not None and gives_revision(store)
        raise replace(violation, may_be_interference=not tells) from None


def _assert_each_once(seen: list[Json], wanted: list[str], *, ended: bool) -> None:
    if repeats := len(seen) - len(set(map(canonical, seen))):
        raise Violation("Paging gave an item twice.", "each item once", f"{repeats} repeats")
    if ended and (lost := [each for each in wanted if each not in seen]):
        raise Violation("Paging ended without some of the items.", f"also {lost[:3]}", f"{len(lost)} never came")


def limits(_: ToolUnderTest) -> list[Case[int]]:
    return named(pages_of_two=2, pages_of_one=1, a_last_page_that_is_short=4, exactly_one_page=_FEW)


@check(WALK, filtered, cases=limits, gentle=True, items=1.5, travels=Travel.WITH_OTHERS)
async def walk_filtered(store: Store, limit: int) -> None:
    """Following the cursors gives each item that was asked for exactly once, and then ends."""
    ids = await readable(store, await store.population(_FEW, to_read=True))
    pages = await walk(store, ids, limit, 3 * _FEW)

    assert_each_once(store, pages, ids)
    if strangers := [each for each in listed(pages) if each not in ids]:
        raise Violation("A page left its filter behind.", "only the items asked for", f"{len(strangers)} others")
    if pages[-1].outcome.next is not None:
        raise Violation("Paging does not end.", "no cursor after the last item", f"one on page {len(pages)}")


@check("cursor/walk-any-ids", filtered, builds_on=WALK, items=7, travels=Travel.WITH_OTHERS)
async def walk_any_ids(store: Store) -> None:
    """A cursor resumes after any id, in whatever order the server keeps mixed case, punctuation and other scripts."""
    stem = store.fresh.name()
    items = [store.new_item(name=stem + each) for each in ("B", "a", "c", "a:1|2,3/4", "\u00e9", "\u3042", "\u5ead")]
    for start in range(0, len(items), store.roles.writer.batch_size):
        if not (await store.send(store.request(*items[start : start + store.roles.writer.batch_size]))).ok:
            items = items[:start]  # Whether such ids may be refused is judged with the other unusual text.
            break
    ids = list(await store.reads.get(store.names(items)))
    if not ids:
        raise NotApplicable("the server takes no such ids")

    assert_each_once(store, await walk(store, ids, 1, 2 * len(ids)), ids)


@check("cursor/walk-everything", paged, builds_on=WALK, batches=2, travels=Travel.WITH_OTHERS)
async def walk_everything(store: Store) -> None:
    """Without a filter, paging reaches every item past the largest page. A huge store is compared by its start."""
    limit = pager_of(store).largest_limit or pager_of(store).default_limit or _FEW
    ids = await _many_items(store, min(limit, 200) + 2)
    # Pages of another size end at other items, so a loss at a boundary shows even among items that are not ours.
    smaller = limit * 2 // 5 + 1
    async with quiet():
        pages, others = await at_once(
            partial(walk, store, None, *each) for each in ((limit, _MOST_PAGES), (smaller, 4))
        )
        assert_each_once(store, pages, ids)
        with may_be_others_writes(store):
            await assert_agree(store, others, pages, (smaller, limit))


async def _many_items(store: Store, count: int) -> list[str]:
    """The names of items that read back. Those that earlier checks have left will do, so that fewer stay behind."""
    left = [name for name, parent in store.owned.stored.items() if parent is None and store.fresh.is_plain(name)]
    if len(left) >= count and store.roles.any_finder and store.roles.reader(store.roles.finder).takes_ids:
        with store.recording.bookkeeping():
            if len(await store.reads.get(left[-count:])) == count:
                return left[-count:]
    return await readable(store, await store.population(count, to_read=True))


async def assert_agree(store: Store, small: list[Call], large: list[Call], limits: tuple[int, int]) -> None:
    if gives_revision(store) and revision_in(small[0]) != revision_in(large[0]):
        raise Interference
    joined, whole = listed(small), listed(large)
    for position, (one, other) in enumerate(zip(joined, whole, strict=False), 1):
        if one != other and not pager_of(store).order:
            return await _assert_same_items(store, small, large, limits)
        if one != other:
            raise Violation("Small pages and large ones disagree.", "the same items", f"another at position {position}")
    if small[-1].outcome.next is None and len(joined) < len(whole):
        raise Violation("Small pages end early.", f"at least {len(whole)} items", len(joined))
    return None


async def _assert_same_items(store: Store, small: list[Call], large: list[Call], limits: tuple[int, int]) -> None:
    """Where no order is declared, two walks may take different ones, and only their ends tell."""
    found = []
    for pages, limit in zip((small, large), limits, strict=True):
        pages = await walk_on(store, pages, None, limit, _MOST_PAGES_WITHOUT_ORDER)
        _assert_each_once(listed(pages), [], ended=False)
        if pages[-1].outcome.next is not None:
            message = "pages of two sizes come in different orders, and are too many to compare as a whole"
            raise Crowded(message, remedy="check a smaller store, or declare the `order` of its paging")
        found.append(set(map(canonical, listed(pages))))
    if differing := found[0] ^ found[1]:
        raise Violation("Small pages and large ones disagree.", "the same items", f"{len(differing)} in only one")


@check("cursor/order", ordered_by_id, gentle=True, items=5, travels=Travel.WITH_OTHERS)
async def order(store: Store) -> None:
    """Items come in the order of their ids, not of their creation, their last change or the request."""
    stem = store.fresh.name()
    items = [store.new_item(name=stem + ending) for ending in ("b", "a9", "c", "a10", "0")]
    for start in range(0, len(items), size := min(3, store.roles.writer.batch_size)):
        await store.write(*items[start : start + size])
    await store.put(store.changed(items[1]))

    for limit in (None, 2):
        seen = list(dict.fromkeys(filter(store.fresh.is_own, listed(await walk(store, store.names(items), limit, 8)))))
        if seen != sorted(seen):
            raise Violation("The items are not in id order.", sorted(seen), seen, symptom=Symptom(Sign.WRONG_ORDER))


async def first_page(store: Store, limit: int | None, wanted: int) -> Call:
    """Of a store that holds at least the wanted items, if the run may write them."""
    parent, first = store.roles.collection.parent, await store.reads.fetch(store.tool, limit=limit)
    is_new_parent = parent is not None and parent.variable not in store.run.given
    may_be_too_few = len(first.outcome.listed) < wanted and not (pager_of(store).by_cursor and first.outcome.next)
    if not (may_be_too_few and (store.run.may_fill or is_new_parent) and store.roles.any_creator):
        return first
    store.recording.show_only()
    await store.population(min(wanted, 200), to_read=True)
    return await store.reads.fetch(store.tool, limit=limit)


def page_limits(subject: ToolUnderTest) -> Iterator[Case[int | None]]:
    if has_limit(subject):
        yield from named(one=1, three=3)
    if subject.tool.pager and subject.tool.pager.default_limit:
        yield Case("the default", None)


@check("cursor/limit", paged, cases=page_limits, writes=False, travels=Travel.WITH_OTHERS)
async def limit_kept(store: Store, limit: int | None) -> None:
    """A page holds no more items than its limit, or than the default. It may hold fewer."""
    most = limit or pager_of(store).default_limit or 0
    count = len((await first_page(store, limit, most + 1)).outcome.listed)
    if count > most:
        raise Violation("A page is over its limit.", f"at most {most} items", count)
    if not count:
        raise Undecided("the store is empty", remedy=_FILL_IT)


@check("cursor/pages-agree", has_limit, builds_on=WALK, writes=False, travels=Travel.WITH_OTHERS)
async def pages_agree(store: Store) -> None:
    """Small pages, joined, are the start of the same list that a large page gives, in the declared order."""
    large, small = await first_page(store, _FEW, _FEW), await walk(store, None, 2, 3)
    with may_be_others_writes(store):
        await assert_agree(store, small, [large], (2, _FEW))
    if len(large.outcome.listed) < 3 and (large.outcome.next is None or not pager_of(store).by_cursor):
        raise Undecided("the store has too few items to page through", remedy=_FILL_IT)

    plain = [each for each in listed(small) if isinstance(each, str) and _PLAIN_ID.fullmatch(each)]
    if pager_of(store).order == "id" and any(one >= other for one, other in pairwise(plain)):
        message, symptom = "The items are not in id order.", Symptom(Sign.WRONG_ORDER)
        raise Violation(message, "ascending ids", "a smaller after a larger", symptom=symptom)


def writes_between(subject: ToolUnderTest) -> list[Case[tuple[bool, int | None]]]:
    cases: list[Case[tuple[bool, int | None]]] = named(
        an_update_of_an_item_still_to_come=(True, 2),
        a_create_in_an_unfiltered_read=(False, None),
        an_update_in_an_unfiltered_read=(False, 0),
        an_update_of_an_item_already_seen=(True, 0),
        an_update_outside_the_filter=(True, 3),
        a_create_outside_the_filter=(True, None),
    )
    return [e for e in cases if (filtered(subject) or not e.value[0]) and (subject.roles.updater or e.value[1] is None)]


@check(STALE, goes_stale, cases=writes_between, gentle=True, items=0.3, travels=Travel.WITH_OTHERS)
async def stale_after_write(store: Store, case: tuple[bool, int | None]) -> None:
    """After any change, an earlier cursor is refused as stale, whichever page gave it."""
    require_whole_list(store)
    items = await store.population(4)
    async with alone():
        await _assert_goes_stale(store, items, *case)


async def _assert_goes_stale(store: Store, items: list[JsonObject], with_filter: bool, updated: int | None) -> None:
    ids = store.names(items[:3]) if with_filter else None
    first = await page_with_cursor(store, ids)
    second = await page_after(store, ids, 1, first)
    written = await store.write(store.new_item() if updated is None else store.changed(items[updated]))

    stale = pager_of(store).stale_error
    cursors = [each.outcome.next for each in (first, second) if each.outcome.next is not None]
    calls = await at_once(partial(request_page, store, ids, 1, each) for each in cursors)
    call = next((each for each in calls if not each.has(stale)), calls[-1])
    store.recording.show_only(each for each in store.recording.shown if each not in calls[calls.index(call) + 1 :])
    if gives_revision(store) and written.tool.gives_revision and (call.ok or store.run.saw_others):
        before, now = written.write.expected, await store.reads.revision()
        if call.ok and now == before:
            raise Violation(
                "A change did not raise the revision.", f"more than {before}", now, explained_by=["revision"]
            )
        if not call.ok and now != revision_in(written):
            raise Interference
    assert_code(call, stale)


def non_changes(subject: ToolUnderTest) -> Iterator[Case[str]]:
    yield Case("using it", "use")
    if subject.roles.creator.revision_error and subject.roles.revision_source:
        yield Case("a refused write", "refusal")
    if plain_refusals(subject):
        yield Case("a write that is refused late", "late refusal")
    if subject.roles.creator.key_error:
        yield Case("a resent write", "resend")


@check(
    "cursor/survives-no-change", bound_to_filter, cases=non_changes, builds_on=WALK, items=0, travels=Travel.WITH_OTHERS
)
async def survives_no_change(store: Store, between: str) -> None:
    """While nothing changes, a cursor keeps giving the same page."""
    items = await store.population(3)
    late = []
    if between == "late refusal":
        late.append((await stored_pair(store, plain_refusals(store.subject)[0].value))[1])
    written = await store.write(store.changed(items[0]))
    async with quiet():
        first = await page_with_cursor(store, ids := store.names(items))
        second = await page_after(store, ids, 1, first)
        if between == "resend":
            await store.resend(written)
        elif late:
            await store.send(store.request(*late))
        elif between == "refusal":
            await store.send(store.request(store.changed(items[0]), revision=await store.reads.known_revision() + 1000))
        again = listed([await page_after(store, ids, 1, first)])

    if again != listed([second]):
        raise Violation("The same cursor gave another page.", listed([second]), [*filter(store.fresh.is_own, again)])


def other_filters(_: ToolUnderTest) -> list[Case[tuple[slice | None, slice | None]]]:
    return named(
        other_ids=(slice(3), slice(1, 4)),
        no_filter=(slice(3), None),
        a_filter_added=(None, slice(3)),
        one_id_more=(slice(3), slice(4)),
    )


@check("cursor/other-filter", bound_to_filter, cases=other_filters, gentle=True, items=0, travels=Travel.WITH_OTHERS)
async def other_filter(store: Store, filters: tuple[slice | None, slice | None]) -> None:
    """A cursor belongs to its filter, and is refused with another."""
    ids = store.names(await store.population(4, to_read=True))
    own, other = (ids[part] if part else None for part in filters)
    async with quiet():
        first = await page_with_cursor(store, own)

        await assert_cursor_refused(store, other, first.outcome.next)
        await page_after(store, own, 1, first)


def garbled_cursors(_: ToolUnderTest) -> list[Case[str]]:
    encoded = {name: base64.b64encode(text).decode() for name, text in {"object": b"{ }", "array": b"[ ]"}.items()}
    return named(words="troth, not a cursor!", an_empty_object=encoded["object"], an_empty_array=encoded["array"])


@check("cursor/garbled", cursored, cases=garbled_cursors, writes=False, travels=Travel.WITH_OTHERS)
async def garbled(store: Store, cursor: str) -> None:
    """A cursor that the server never gave is refused, as invalid or as stale."""
    await assert_cursor_refused(store, None, cursor)


async def assert_cursor_refused(store: Store, names: list[str] | None, cursor: Json) -> None:
    assert_code(await request_page(store, names, 1, cursor), pager_of(store).stale_error, store.invalid_error)
