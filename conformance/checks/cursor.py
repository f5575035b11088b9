"""Paging gives each item once, and says so when the data moved under it."""

import base64
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

from troth.conformance.cases.case import Case, named
from troth.conformance.cases.subject import Subject
from troth.conformance.checks.immutability import plain_refusals, stored_pair
from troth.conformance.expect import assert_code
from troth.conformance.findings import Breach, Interference, Undecided
from troth.conformance.pages import Page, all_ids, page, unfinished, walk
from troth.conformance.registry import check
from troth.conformance.store import Store
from troth.contract.documents.values import Json, JsonObject, canonical

WALK = "cursor/walk"
STALE = "cursor/stale-after-write"

_FEW = 6
_MOST_PAGES = 12
# Collations agree on these characters, and on no others.
_PLAIN_ID = re.compile("[a-z0-9]+")


def paged(subject: Subject) -> object:
    return subject.tool.paging


def filtered(subject: Subject) -> object:
    return subject.tool.paging and subject.reads.by_ids and not subject.reads.collection.marker


def cursored(subject: Subject) -> object:
    return subject.tool.paging and subject.tool.paging.next


def bound_to_filter(subject: Subject) -> object:
    return filtered(subject) and cursored(subject) and subject.updater


def goes_stale(subject: Subject) -> object:
    return subject.tool.paging and subject.tool.paging.stale and subject.writer_or_none


def largest_limit(subject: Subject) -> int | None:
    paging = subject.tool.paging
    return subject.tool.argument_schema(paging.limit).get("maximum") if paging and paging.limit else None


async def readable(store: Store, count: int) -> list[str]:
    """Ids of items that do read back, so that what a page lacks is the fault of paging."""
    items = await store.population(count)
    length = len(store.trail)
    if store.subject.can_read_back and len(await store.read(store.ids(items))) != count:
        raise Undecided("the items that were written do not read back")
    del store.trail[length:]
    return store.ids(items)


def assert_each_once(store: Store, pages: list[Page], wanted: list[str]) -> None:
    seen = all_ids(pages)
    with may_be_others_writes(store):
        _assert_each_once(seen, wanted, ended=pages[-1].next is None)


@contextmanager
def may_be_others_writes(store: Store) -> Iterator[None]:
    """Where nothing tells of a change between pages, someone else's write can shift them."""
    try:
        yield
    except Breach as breach:
        breach.suspect = not (store.tool.paging and store.tool.paging.stale and store.subject.reads.revision)
        raise


def _assert_each_once(seen: list[Json], wanted: list[str], *, ended: bool) -> None:
    if len(set(map(canonical, seen))) != len(seen):
        raise Breach(
            "Paging gave an item twice.", "each item once", f"{len(seen) - len(set(map(canonical, seen)))} repeats"
        )
    if ended and (lost := [each for each in wanted if each not in seen]):
        raise Breach("Paging ended without some of the items.", f"also {lost[:3]}", f"{len(lost)} never came")


def limits(_: Subject) -> list[Case[int]]:
    return named(pages_of_two=2, pages_of_one=1, a_last_page_that_is_short=4, exactly_one_page=_FEW)


@check(WALK, filtered, cases=limits, gentle=True, items=1.5)
async def walk_filtered(store: Store, limit: int) -> None:
    """Following the cursors gives each item that was asked for exactly once, and then ends."""
    ids = await readable(store, _FEW)
    pages = await walk(store, ids, limit, 3 * _FEW)

    assert_each_once(store, pages, ids)
    if strangers := [each for each in all_ids(pages) if each not in ids]:
        raise Breach("A page left its filter behind.", "only the items asked for", f"{len(strangers)} others")
    if pages[-1].next is not None:
        raise Breach("Paging does not end.", "no cursor after the last item", f"one on page {len(pages)}")


@check("cursor/walk-any-ids", filtered, builds_on=WALK, items=7)
async def walk_any_ids(store: Store) -> None:
    """A cursor resumes after any id, in whatever order the server keeps mixed case, punctuation and other scripts."""
    stem = store.run.fresh()
    items = [store.new_item(item_id=stem + each) for each in ("B", "a", "c", "a:1|2,3/4", "\u00e9", "\u3042", "\u5ead")]
    for start in range(0, len(items), store.subject.batch_size):
        if not (await store.send(store.request(*items[start : start + store.subject.batch_size]))).ok:
            items = items[:start]  # Whether such ids may be refused is judged with the other unusual text.
            break
    ids = list(await store.read(store.ids(items)))
    if not ids:
        raise Undecided("the server does not take such ids")

    assert_each_once(store, await walk(store, ids, 1, 2 * len(ids)), ids)


@check("cursor/walk-everything", paged, builds_on=WALK, batches=2)
async def walk_everything(store: Store) -> None:
    """Without a filter, paging reaches every item past the largest page. A huge store is compared by its start."""
    limit = largest_limit(store.subject) or store.tool.default_limit or _FEW
    ids = await readable(store, min(limit, 200) + 2)
    pages = await walk(store, None, limit, _MOST_PAGES)
    assert_each_once(store, pages, ids)
    # Pages of another size end at other items, so a loss at a boundary shows even among items that are not ours.
    others = await walk(store, None, limit * 2 // 5 + 1, 4)
    with may_be_others_writes(store):
        assert_agree(store, others, pages)


def assert_agree(store: Store, small: list[Page], large: list[Page]) -> None:
    if store.subject.reads.revision and store.revision_in(small[0].call) != store.revision_in(large[0].call):
        raise Interference
    joined, whole = all_ids(small), all_ids(large)
    for position, (one, other) in enumerate(zip(joined, whole, strict=False), 1):
        if one != other:
            raise Breach("Small pages and large ones disagree.", "the same items", f"another at position {position}")
    if small[-1].next is None and len(joined) < len(whole):
        raise Breach("Small pages end early.", f"at least {len(whole)} items", len(joined))


@check(
    "cursor/order",
    lambda s: filtered(s) and s.updater and s.tool.paging and s.tool.paging.order == "id",
    gentle=True,
    items=5,
)
async def order(store: Store) -> None:
    """Items come in the order of their ids, not of their creation, their last change or the request."""
    stem = store.run.fresh()
    items = [store.new_item(item_id=stem + ending) for ending in ("b", "a9", "c", "a10", "0")]
    for start in range(0, len(items), size := min(3, store.subject.batch_size)):
        await store.write(*items[start : start + size])
    await store.write(store.changed(items[1]))

    for limit in (None, 2):
        seen = list(dict.fromkeys(filter(store.run.owns, all_ids(await walk(store, store.ids(items), limit, 8)))))
        if seen != sorted(seen):
            raise Breach("The items are not in id order.", sorted(seen), seen, cause="order")


async def fill_new_parent(store: Store, count: int) -> None:
    """A check that only reads has nothing to read in a parent that was just made for it."""
    parent = store.ledger.collection.parent
    if parent and parent.variable not in store.run.given:
        await store.population(min(count, 200))


def page_limits(subject: Subject) -> Iterator[Case[int | None]]:
    if subject.tool.paging and subject.tool.paging.limit:
        yield from named(one=1, three=3)
    if subject.tool.default_limit:
        yield Case("the default", None)


@check("cursor/limit", paged, cases=page_limits, writes=False)
async def limit_kept(store: Store, limit: int | None) -> None:
    """A page holds no more items than its limit, or than the default. It may hold fewer."""
    await fill_new_parent(store, (limit or store.tool.default_limit or 0) + 1)
    most, first = limit or store.tool.default_limit, await page(store, None, limit)
    if most and len(first.ids) > most:
        raise Breach("A page is over its limit.", f"at most {most} items", len(first.ids))
    if not first.ids:
        raise Undecided("the store is empty")


@check("cursor/pages-agree", lambda s: s.tool.paging and s.tool.paging.limit, builds_on=WALK, writes=False)
async def pages_agree(store: Store) -> None:
    """Small pages, joined, are the start of the same list that a large page gives, in the declared order."""
    assert store.tool.paging
    await fill_new_parent(store, _FEW)
    small, large = await walk(store, None, 2, 3), await page(store, None, _FEW)
    with may_be_others_writes(store):
        assert_agree(store, small, [large])
    if len(large.ids) < 3 and (large.next is None or not store.tool.paging.next):
        raise Undecided("the store has too few items to page through")

    joined = all_ids(small)
    plain = [each for each in joined if isinstance(each, str) and _PLAIN_ID.fullmatch(each)]
    if store.tool.paging.order == "id" and any(one >= other for one, other in pairwise(plain)):
        raise Breach("The items are not in id order.", "ascending ids", "a smaller after a larger", cause="order")


def writes_between(subject: Subject) -> list[Case[tuple[bool, int | None]]]:
    cases: list[Case[tuple[bool, int | None]]] = named(
        an_update_of_an_item_still_to_come=(True, 2),
        a_create_in_an_unfiltered_read=(False, None),
        an_update_in_an_unfiltered_read=(False, 0),
        an_update_of_an_item_already_seen=(True, 0),
        an_update_outside_the_filter=(True, 3),
        a_create_outside_the_filter=(True, None),
    )
    return [e for e in cases if (filtered(subject) or not e.value[0]) and (subject.updater or e.value[1] is None)]


@check(STALE, goes_stale, cases=writes_between, gentle=True, items=0.3)
async def stale_after_write(store: Store, case: tuple[bool, int | None]) -> None:
    """After any change, an earlier cursor is refused as stale, whichever page gave it."""
    assert store.tool.paging
    assert store.tool.paging.stale
    with_filter, updated = case
    items = await store.population(4)
    ids = store.ids(items[:3]) if with_filter else None
    first = await unfinished(store, ids)
    second = await page(store, ids, 1, first)
    written = await store.write(store.new_item() if updated is None else store.changed(items[updated]))

    call = await store.call(store.tool, store.query(ids, limit=1, cursor=first.next))
    if call.has(store.tool.paging.stale) and second.next is not None:
        call = await store.call(store.tool, store.query(ids, limit=1, cursor=second.next))
    if store.subject.reads.revision and written.tool.revision and written.tool.revision.result:
        before, now = written.tool.revision.expected.get(written.arguments), await store.revision()
        if call.ok and now == before:
            raise Breach("A change did not raise the revision.", f"more than {before}", now, owners=["revision"])
        if not call.ok and store.run.saw_others and now != store.revision_in(written):
            raise Interference
    assert_code(store.contract, call, store.tool.paging.stale)


def non_changes(subject: Subject) -> Iterator[Case[str]]:
    yield Case("using it", "use")
    if subject.writer.revision and subject.reads.revision:
        yield Case("a refused write", "refusal")
    if plain_refusals(subject):
        yield Case("a write that is refused late", "late refusal")
    if subject.writer.idempotency:
        yield Case("a resent write", "resend")


@check("cursor/survives-no-change", bound_to_filter, cases=non_changes, builds_on=WALK, items=0)
async def survives_no_change(store: Store, between: str) -> None:
    """While nothing changes, a cursor keeps giving the same page."""
    items = await store.population(3)
    late = [
        (await stored_pair(store, each.value))[1] for each in plain_refusals(store.subject)[: between == "late refusal"]
    ]
    written = await store.write(store.changed(items[0]))
    first = await unfinished(store, ids := store.ids(items))
    second = await page(store, ids, 1, first)
    if between == "resend":
        await store.resend(written)
    elif late:
        await store.send(store.request(*late))
    elif between == "refusal":
        await store.send(store.request(store.changed(items[0]), revision=await store.known_revision() + 1000))

    if (again := await page(store, ids, 1, first)).ids != second.ids:
        raise Breach("The same cursor gave another page.", second.ids, [e for e in again.ids if store.run.owns(e)])


def other_filters(_: Subject) -> list[Case[tuple[slice | None, slice | None]]]:
    return named(
        other_ids=(slice(3), slice(1, 4)),
        no_filter=(slice(3), None),
        a_filter_added=(None, slice(3)),
        one_id_more=(slice(3), slice(4)),
    )


@check("cursor/other-filter", bound_to_filter, cases=other_filters, gentle=True, items=0)
async def other_filter(store: Store, filters: tuple[slice | None, slice | None]) -> None:
    """A cursor belongs to its filter, and is refused with another."""
    ids = store.ids(await store.population(4))
    own, other = (ids[part] if part else None for part in filters)
    first = await unfinished(store, own)

    await assert_cursor_refused(store, store.query(other, limit=1, cursor=first.next))
    await page(store, own, 1, first)


def garbled_cursors(_: Subject) -> list[Case[str]]:
    encoded = {name: base64.b64encode(text).decode() for name, text in {"object": b"{ }", "array": b"[ ]"}.items()}
    return named(words="troth, not a cursor!", an_empty_object=encoded["object"], an_empty_array=encoded["array"])


@check("cursor/garbled", cursored, cases=garbled_cursors, writes=False)
async def garbled(store: Store, cursor: str) -> None:
    """A cursor that the server never gave is refused, as invalid or as stale."""
    await assert_cursor_refused(store, store.query(limit=1, cursor=cursor))


async def assert_cursor_refused(store: Store, arguments: JsonObject) -> None:
    assert store.tool.paging
    codes = filter(None, (store.tool.paging.stale, store.contract.errors.invalid))
    assert_code(store.contract, await store.call(store.tool, arguments), *codes)
