"""A write goes through only at the revision that its caller saw."""

import asyncio
from collections.abc import Callable
from itertools import pairwise

from troth.conformance.cases.case import Case, named
from troth.conformance.cases.changes import Update, one_per_top_field
from troth.conformance.cases.subject import Subject
from troth.conformance.findings import Breach, Undecided
from troth.conformance.registry import check
from troth.conformance.store import Store
from troth.contract.documents.values import JsonObject

PAST = "revision/past"
RISES = "revision/rises"

_STANDS_STILL = "revision stands still"


def guarded(subject: Subject) -> object:
    return subject.is_counted


def gives_revision(subject: Subject) -> object:
    return subject.tool is subject.lister and subject.reads.revision


async def assert_conflicts(store: Store, revision: int, *items: JsonObject) -> None:
    assert store.tool.revision
    await store.assert_refuses(store.request(*items, revision=revision), store.tool.revision.error)


@check("revision/unmoved-by-reads", gives_revision, writes=False)
async def unmoved_by_reads(store: Store) -> None:
    """A read does not move the revision."""
    revisions = []
    # Someone else's writes follow the clock, so they cannot give the same step across such different pauses.
    for pause in (0, 0, 0.01, 0, 0.1, 0, 0.3, 0):
        await asyncio.sleep(pause)
        revisions.append(store.revision_in(await store.fetch(store.query(limit=1))))
        if revisions[-2:-1] == revisions[-1:]:
            return
    if len({later - earlier for earlier, later in pairwise(revisions)}) > 1:
        raise Undecided("someone else kept writing meanwhile")
    del store.trail[2:]
    raise Breach("Each read moves the revision.", revisions[0], revisions[1])


def changes_to_count(subject: Subject) -> list[Case[Update | None]]:
    return [Case("a create", None), *one_per_top_field(subject)]


@check(RISES, guarded, cases=changes_to_count, gentle=True)
async def rises(store: Store, change: Update | None) -> None:
    """Any change raises the revision, and its result gives the revision that the next read shows."""
    assert store.tool.revision
    item_id = store.run.fresh()
    if change:
        await store.write(store.subject.with_id(change.before, item_id))
    await store.revision()
    call = await store.write(store.subject.with_id(change.after, item_id) if change else store.new_item())
    before, result = store.tool.revision.expected.get(call.arguments), store.revision_in(call)
    if result <= before:
        raise Breach("A change did not raise the revision.", f"more than {before}", result, cause=_STANDS_STILL)

    read = store.revision_in(await store.fetch(store.query(limit=1)))
    if read != result:
        raise Breach("The next read shows another revision than the write gave.", result, read, suspect=read > result)


@check(
    "revision/one-counter",
    lambda subject: gives_revision(subject) and subject.reads.by_ids and subject.writer.revision and subject.updater,
    builds_on=RISES,
)
async def one_counter(store: Store) -> None:
    """A filtered read gives the revision of the whole collection, whichever items it finds."""
    older, other = await store.population(2)
    current = store.revision_in(await store.write(store.changed(other)))
    for item_id in (store.subject.id_of(older), store.run.fresh()):
        read = store.revision_in(await store.fetch(store.query([item_id])))
        if read != current:
            raise Breach("A filtered read gives another revision.", current, read, suspect=read > current)


def past_cases(_: Subject) -> list[Case[tuple[str, int]]]:
    return named(
        an_update_of_the_item_that_changed=("same", 1),
        a_create=("new", 1),
        an_update_of_another_item=("other", 1),
        a_write_that_would_change_nothing=("equal", 1),
        several_writes_behind=("same", 3),
    )


@check(PAST, guarded, cases=past_cases, gentle=True, items=0.2)
async def past(store: Store, case: tuple[str, int]) -> None:
    """A write at a past revision is refused and changes nothing, whatever changed in between."""
    assert store.tool.revision
    what, behind = case
    item, other = await store.population(2)
    calls = [await store.write(item := store.changed(item)) for _ in range(behind)]
    stale = store.tool.revision.expected.get(calls[0].arguments)
    if stale == await store.revision():
        raise Breach("A change did not raise the revision.", f"more than {stale}", stale, cause=_STANDS_STILL)
    late = {"same": store.changed(item), "new": store.new_item(), "other": store.changed(other), "equal": item}[what]

    await assert_conflicts(store, stale, late)
    await store.write(late)


def other_writes(subject: Subject) -> list[Case[tuple[list[JsonObject], int]]]:
    """Templates for new items, and a number of updates."""
    plain = subject.plain_item
    cases = [Case(f"kind {number} of item", ([item], 0)) for number, item in enumerate(subject.kinds, 1)]
    return cases + (
        named(two_creates=([plain, plain], 0), a_mixed_batch=([plain], 1)) if subject.batch_size > 1 else []
    )


@check("revision/past-for-any-write", guarded, cases=other_writes, builds_on=PAST, items=1.5)
async def past_for_any_write(store: Store, case: tuple[list[JsonObject], int]) -> None:
    """Every kind of item, and every kind of batch, is held to the revision."""
    assert store.tool.revision
    templates, updates = case
    batch = [*map(store.new_item, templates), *map(store.changed, await store.population(updates))]
    stale = store.tool.revision.expected.get((await store.write(store.new_item())).arguments)

    await assert_conflicts(store, stale, *batch)
    await store.write(*batch)


def ahead(subject: Subject) -> list[Case[Callable[[int], int]]]:
    assert subject.tool.revision
    cases: list[Case[Callable[[int], int]]] = [
        Case("far ahead", lambda current: current + 100_000),
        Case("one ahead", lambda current: current + 1),
    ]
    if (largest := subject.tool.argument_schema(subject.tool.revision.expected).get("maximum", 0)) > 2**33:
        cases.append(Case("equal in its low 32 bits", lambda current: current + 2**32))
        cases.append(Case("the largest", lambda _: largest))
    return cases


# It runs before all others, so that it meets a new store while that is still at revision 0.
@check("revision/future", guarded, cases=ahead, gentle=True, stage=-2)
async def future(store: Store, revision_from: Callable[[int], int]) -> None:
    """A write at a revision that has not been reached is refused and changes nothing."""
    item = store.new_item()
    revision = revision_from(current := await store.revision())
    try:
        await assert_conflicts(store, revision, item)
    except Breach as breach:
        # Someone else's write may have made it the current one just in time.
        breach.suspect |= revision == current + 1
        raise
    await store.write(item)


@check("revision/zero", guarded, builds_on=PAST, gentle=True, items=0)
async def zero(store: Store) -> None:
    """Revision 0 is a revision like any other, not a way to force a write."""
    [item] = await store.population(1)
    if await store.revision() == 0:
        raise Undecided("the revision is still 0 after a write")

    await assert_conflicts(store, 0, store.changed(item))
    await store.write(store.changed(item))
