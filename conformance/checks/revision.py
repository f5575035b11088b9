"""A write goes through only at the revision that its caller saw."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import pairwise

from troth.conformance.cases.case import Case, named
from troth.conformance.cases.changes import Update, one_per_top_field
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.registry import Phase, Travel, check
from troth.conformance.driver.assertions import assert_refuses
from troth.conformance.driver.convoy import alone, at_once, quiet, traveller
from troth.conformance.driver.expect import assert_succeeded
from troth.conformance.driver.lookup import revision_in
from troth.conformance.driver.store import Store
from troth.conformance.findings import (
    Interference,
    Sign,
    Symptom,
    Violation,
    judged_elsewhere,
)
from troth.contract.documents.values import JsonObject

PAST = "revision/past"
RISES = "revision/rises"

_STANDS_STILL = Symptom(Sign.REVISION_STUCK)


def guarded(subject: ToolUnderTest) -> bool:
    return subject.has_collection_revision


def gives_revision(subject: ToolUnderTest) -> bool:
    return subject.reader is not None and subject.reader.lists and subject.reader.gives_revision


async def assert_conflicts(store: Store, revision: int, *items: JsonObject) -> None:
    await assert_refuses(store, store.request(*items, revision=revision), store.tool.revision_error)


@check("revision/unmoved-by-reads", gives_revision, writes=False)
async def unmoved_by_reads(store: Store) -> None:
    """A read does not move the revision."""
    revisions = []
    # Someone else's writes follow the clock, so they cannot give the same step across such different pauses.
    for pause in (0, 0, 0.01, 0, 0.1, 0, 0.3, 0):
        await asyncio.sleep(pause)
        revisions.append(revision_in(await store.reads.fetch(store.tool, limit=1)))
        if revisions[-2:-1] == revisions[-1:]:
            return
    if len({later - earlier for earlier, later in pairwise(revisions)}) > 1:
        raise Interference
    store.recording.show_only(store.recording.calls[:2])
    raise Violation("Each read moves the revision.", revisions[0], revisions[1])


def changes_to_count(subject: ToolUnderTest) -> list[Case[Update | None]]:
    return [Case("a create", None), *one_per_top_field(subject)]


@check(RISES, guarded, cases=changes_to_count, gentle=True, travels=Travel.WITH_OTHERS)
async def rises(store: Store, change: Update | None) -> None:
    """Any change raises the revision, and its result gives the revision that the next read shows."""
    item = store.new_item()
    if change:
        earlier, item = store.new_pair(change)
        await store.put(earlier)
    async with alone():
        call = await store.write(item)
        before, result = call.write.expected, revision_in(call)
        if result <= before:
            message = "A change did not raise the revision."
            raise Violation(message, f"more than {before}", result, symptom=_STANDS_STILL)
        read = await store.reads.revision()

    if read != result:
        store.recording.show_only([*store.recording.shown, store.recording.calls[-1]])
        message = "The next read shows another revision than the write gave."
        raise Violation(message, result, read, may_be_interference=read > result)


def filters_with_revision(subject: ToolUnderTest) -> bool:
    if not (gives_revision(subject) and subject.reader and subject.reader.takes_ids):
        return False
    return subject.roles.updater is not None and subject.roles.updater.gives_revision


@check("revision/one-counter", filters_with_revision, builds_on=RISES, travels=Travel.WITH_OTHERS)
async def one_counter(store: Store) -> None:
    """A filtered read gives the revision of the whole collection, whichever items it finds."""
    older, other = await store.population(2)
    async with alone():
        current = revision_in(await store.write(store.changed(other)))
        calls = await at_once(
            partial(store.reads.fetch, store.tool, [e]) for e in store.names([older, store.new_item()])
        )
    for read in map(revision_in, calls):
        if read != current:
            raise Violation(
                "A filtered read gives another revision.", current, read, may_be_interference=read > current
            )


def past_cases(_: ToolUnderTest) -> list[Case[tuple[str, int]]]:
    return named(
        an_update_of_the_item_that_changed=("same", 1),
        a_create=("new", 1),
        an_update_of_another_item=("other", 1),
        a_write_that_would_change_nothing=("equal", 1),
        several_writes_behind=("same", 3),
    )


@check(PAST, guarded, cases=past_cases, gentle=True, items=0.2, travels=Travel.APART)
async def past(store: Store, case: tuple[str, int]) -> None:
    """A write at a past revision is refused and changes nothing, whatever changed in between."""
    what, behind = case
    item, other = await store.population(2)
    # The write that changes nothing has to be the very request that went through, but for its key.
    async with alone() if what == "equal" else nullcontext():
        calls = [await store.write(item := store.changed(item)) for _ in range(behind - 1)]
        calls.append(assert_succeeded(await store.offer(store.request(item := store.changed(item)))))
        late = {"same": store.changed(item), "new": store.new_item(), "other": store.changed(other), "equal": item}
        await _assert_too_late(store, calls[0].write.expected, revision_in(calls[-1]), late[what])
    await store.put(late[what])


async def _assert_too_late(store: Store, stale: int, latest: int, *items: JsonObject) -> None:
    async with quiet():
        # To be just one behind is the point, so no other case may have written since.
        if traveller() and latest != store.remembered.revision:
            raise Interference
        if latest <= stale and stale == await store.reads.revision():
            raise Violation("A change did not raise the revision.", f"more than {stale}", stale, symptom=_STANDS_STILL)
        await assert_conflicts(store, stale, *items)


def other_writes(subject: ToolUnderTest) -> list[Case[tuple[list[JsonObject], int]]]:
    """Templates for new items, and a number of updates."""
    plain = subject.items.plain
    cases = [Case(f"kind {number} of item", ([item], 0)) for number, item in enumerate(subject.items.kinds, 1)]
    return cases + (
        named(two_creates=([plain, plain], 0), a_mixed_batch=([plain], 1)) if subject.batch_size > 1 else []
    )


@check("revision/past-for-any-write", guarded, cases=other_writes, builds_on=PAST, items=1.5, travels=Travel.APART)
async def past_for_any_write(store: Store, case: tuple[list[JsonObject], int]) -> None:
    """Every kind of item, and every kind of batch, is held to the revision."""
    templates, known = case
    batch = [*map(store.new_item, templates), *map(store.changed, await store.population(known))]
    latest = assert_succeeded(await store.offer(store.request(store.new_item())))

    await _assert_too_late(store, latest.write.expected, revision_in(latest), *batch)
    await store.write(*batch)


def ahead(subject: ToolUnderTest) -> list[Case[Callable[[int], int]]]:
    cases: list[Case[Callable[[int], int]]] = [
        Case("far ahead", lambda current: current + 100_000),
        Case("one ahead", lambda current: current + 1),
    ]
    if (largest := subject.tool.revision_schema.get("maximum", 0)) > 2**33:
        cases.append(Case("equal in its low 32 bits", lambda current: current + 2**32))
        cases.append(Case("the largest", lambda _: largest))
    return cases


# It runs before all others, so that it meets a new store while that is still at revision 0. A convoy would use that up.
@check("revision/future", guarded, cases=ahead, gentle=True, phase=Phase.UNTOUCHED_STORE)
async def future(store: Store, revision_from: Callable[[int], int]) -> None:
    """A write at a revision that has not been reached is refused and changes nothing."""
    item = store.new_item()
    revision = revision_from(current := await store.reads.known_revision())
    try:
        await assert_conflicts(store, revision, item)
    except Violation as violation:
        # Someone else's write may have made it the current one just in time.
        raise replace(violation, may_be_interference=violation.may_be_interference or revision == current + 1) from None
    await store.write(item)


@check("revision/zero", guarded, builds_on=PAST, gentle=True, items=0, travels=Travel.WITH_OTHERS)
async def zero(store: Store) -> None:
    """Revision 0 is a revision like any other, not a way to force a write."""
    [item] = await store.population(1)
    if await store.reads.revision() == 0:
        raise judged_elsewhere("the revision is still 0 after a write")

    await assert_conflicts(store, 0, store.changed(item))
    await store.put(store.changed(item))
