"""Tools that do one thing each: create, patch or delete, and what they do about an id that does not fit."""

from troth.conformance.cases.case import Case
from troth.conformance.cases.changes import Update, one_per_top_field
from troth.conformance.cases.examples import example_revision
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.registry import check, creates, deletes, takes_patches
from troth.conformance.checks.state import CREATE, UPDATE
from troth.conformance.driver.assertions import assert_holds, assert_refuses, unchanged
from troth.conformance.driver.changes import least_patch, require_that_it_shows
from troth.conformance.driver.expect import answered, assert_code, assert_succeeded
from troth.conformance.driver.linearizability import assert_sequential, checkpoint
from troth.conformance.driver.store import Request, Store
from troth.conformance.driver.workload import FULLEST, PLAINEST, Move, Workload
from troth.conformance.findings import NotApplicable, Sign, Symptom, Violation
from troth.conformance.model.events import Kind
from troth.contract.documents.values import same

PATCH = "state/patch"
DELETE = "state/delete"


def patches(subject: ToolUnderTest) -> list[Case[Update]]:
    """Changes to the fullest item, which has the most for a patch to lose."""
    fullest = subject.items.kinds[0]
    changed = (case.value for case in one_per_top_field(subject))
    return [
        Case(f"only {name}", Update(fullest, after))
        for each in changed
        for name in each.after
        if name in fullest and not same(each.before.get(name), each.after[name])
        if not same(after := fullest | {name: each.after[name]}, fullest) and subject.items.accepts(after)
    ]


def patches_and_new_marker(subject: ToolUnderTest) -> list[Case[Update]]:
    """An item may have no other text than its marker and one more, and only a change of the first loses the second."""
    fullest, collection = subject.items.kinds[0], subject.roles.collection
    renamed = subject.items.remarked(fullest, "changed")
    return patches(subject) + [Case(f"only {collection.name_field}", Update(fullest, renamed))] * (renamed != fullest)


@check(PATCH, takes_patches, cases=patches_and_new_marker, builds_on=UPDATE, gentle=True)
async def patch(store: Store, change: Update) -> None:
    """A patch changes the fields that it gives, and leaves the others as they were."""
    before, after = store.new_pair(change)
    require_that_it_shows(store, before, after)
    await store.write(before)
    await store.write(least_patch(store, before, after))

    await assert_holds(store, after)


def other_updaters(subject: ToolUnderTest) -> list[Case[str]]:
    return [Case(f"after {t.name}", t.name) for t in subject.roles.writers if t.updates and t is not subject.tool]


@check("state/patch-after-update", takes_patches, cases=other_updaters, builds_on=PATCH)
async def patch_after_update(store: Store, other: str) -> None:
    """A patch starts from what another tool last wrote to the item."""
    workload, start, this = Workload(store), await checkpoint(store, []), store.tool.name
    for tool, shape in ((store.roles.creator.name, PLAINEST), (this, PLAINEST), (other, FULLEST), (this, PLAINEST)):
        await workload.play(Move(tool, ((0, shape),)))
    await workload.look_at_everything()

    assert_sequential(store, start, "Two tools that update one item do not build on each other.")


@check(DELETE, deletes, builds_on=CREATE, vouches_for_tool=True, gentle=True)
async def delete(store: Store) -> None:
    """A deleted item is gone from every read, and the others stay."""
    stem = store.fresh.name()
    items = [store.new_item(name=stem + ending) for ending in ("", "x", "xx", "y", "z")]
    for each in items:
        await store.write(each)
    # A server that takes an id for a position goes wrong only once there is a gap.
    for item in items[1::2]:
        await store.write(item, by=store.tool)
        items.remove(item)

        names = store.names([item])
        if await store.reads.get(names) or (store.roles.lister and await store.reads.search(names)):
            raise Violation("A deleted item is still there.", "no such item", "it reads back")
        await assert_holds(store, *items)


def deletes_server_ids(subject: ToolUnderTest) -> bool:
    return deletes(subject) and subject.roles.collection.has_server_ids


@check("state/id-not-reused", deletes_server_ids, builds_on=DELETE, gentle=True)
async def id_not_reused(store: Store) -> None:
    """A deleted item's id is not given to a new one, which a late or resent call would then change or delete."""
    await store.write(item := store.new_item())
    freed = store.owned.id_of(store.items.name_of(item))
    await store.write(item, by=store.tool)
    await store.write(later := store.new_item())

    if same(freed, store.owned.id_of(store.items.name_of(later))):
        message, symptom = "A new item got the id of a deleted one.", Symptom(Sign.ID_REUSED)
        raise Violation(message, "a new id", freed, symptom=symptom)


def recreates(subject: ToolUnderTest) -> bool:
    return creates(subject) and bool(subject.roles.deleter) and not subject.roles.collection.has_server_ids


@check("state/create-after-delete", recreates, builds_on=DELETE)
async def create_after_delete(store: Store) -> None:
    """An item that is created under the id of a deleted one is stored, with nothing of the old one."""
    await store.write(old := store.new_item(store.items.kinds[0]))
    await store.write(old, by=store.roles.deleter)
    new = store.new_item(name=store.items.name_of(old))
    if answered(await store.send(store.request(new, by=store.tool))).is_refused:
        raise NotApplicable("the server does not take a deleted item's id again")

    await assert_holds(store, new)


def meets_known_ids(subject: ToolUnderTest) -> bool:
    rules = subject.tool.rules
    is_declared = rules is not None and rules.kind is Kind.CREATE and bool(rules.if_exists or rules.skips)
    return is_declared and not subject.roles.collection.has_server_ids


async def assert_refused_or_skipped(store: Store, request: Request, *codes: str | None) -> None:
    if codes[0]:
        await assert_refuses(store, request, *codes)
    else:
        async with unchanged(store, store.names_written(request), "skip"):
            assert_succeeded(await store.send(request))


@check("state/if-exists", meets_known_ids, builds_on=CREATE, gentle=True)
async def if_exists(store: Store) -> None:
    """Creating an id that exists is refused, or passed over, as declared. The stored item stays as it is."""
    await store.write(item := store.new_item())

    request = store.request(store.competing_version(item), by=store.tool)
    await assert_refused_or_skipped(store, request, store.roles.writer.rules.if_exists)


@check("state/id-twice-in-a-batch", lambda s: meets_known_ids(s) and s.batch_size > 1, builds_on=CREATE)
async def id_twice_in_a_batch(store: Store) -> None:
    """A batch that names one new id twice never stores it twice."""
    item = store.new_item()
    answered(await store.send(store.request(item, store.competing_version(item), by=store.tool)))

    try:
        await store.reads.get(store.names([item]))
    except Violation as violation:
        if violation.symptom != Symptom(Sign.WRONG_ITEMS):
            raise
        raise Violation("One id is stored twice.", "at most one item", violation.actual) from None


def meets_missing_ids(subject: ToolUnderTest) -> bool:
    rules, reader = subject.tool.rules, subject.reader
    in_writes = rules is not None and not rules.kind.creates and bool(rules.if_missing or rules.skips)
    in_reads = reader is not None and reader.takes_one_id and bool(reader.if_missing)
    # An id that the server makes is known to be nobody's only once the run has deleted its item.
    return (in_writes or in_reads) and (bool(subject.roles.deleter) or not subject.roles.collection.has_server_ids)


@check("state/if-missing", meets_missing_ids, builds_on=DELETE, gentle=True, items=0)
async def if_missing(store: Store) -> None:
    """A call about an item that does not exist is refused, or passed over, as declared. It creates nothing."""
    item, tool = store.new_item(), store.tool
    [name] = store.names([item])
    if store.roles.deleter:
        await store.write(item)
        if store.roles.collection.has_server_ids:
            # So that a server which counts on from its highest id does not give this one to someone else.
            await store.write(store.new_item())
        await store.reads.get([name])
        await store.write(item, by=store.roles.deleter)

    if not tool.rules:
        assert_code(await store.call(tool, store.reads.query(tool, [name])), store.roles.reader(tool).if_missing)
    elif store.roles.collection.revision_per == "item":
        seen = store.remembered.item_revisions.get(name, example_revision(tool))
        request = store.request(item, revision=seen, by=tool)
        await assert_refused_or_skipped(store, request, tool.rules.if_missing, tool.revision_error)
    else:
        await assert_refused_or_skipped(store, store.request(item, by=tool), tool.rules.if_missing)


def is_another_read(subject: ToolUnderTest) -> bool:
    reader = subject.reader
    if reader is None or not (reader.gets or reader.lists) or subject.tool.effect != "read":
        return False
    return subject.tool is not subject.roles.any_finder and subject.roles.any_creator is not None


@check("state/reads-agree", is_another_read, builds_on=CREATE, gentle=True)
async def reads_agree(store: Store) -> None:
    """Every tool that reads an item shows it, and its revision, as it is now. It may show fewer fields."""
    await store.write(item := store.new_item(store.items.kinds[0]))
    if store.roles.updater:
        await store.write(item := store.changed(item))
    [name] = store.names([item])
    await assert_holds(store, item)
    if store.roles.reader(store.tool).lists:
        views = list((await store.reads.search([name], store.tool)).values())
    else:
        views = [each for each in (await store.reads.fetch(store.tool, [name])).outcome.views if each.name == name]

    if not views:
        message = "A stored item is not shown."
        raise Violation(message, name, "no such item", explained_by=["cursor"], may_be_interference=True)
    if mismatch := store.roles.model.items.mismatch(item, views[0]):
        raise Violation(f"The item is shown otherwise than it is stored{mismatch.where}.", *mismatch[1:])
    revision = store.remembered.item_revisions.get(name)
    if store.roles.reader(store.tool).gives_item_revisions and not same(views[0].revision, revision):
        raise Violation("Two reads give the item different revisions.", revision, views[0].revision)
