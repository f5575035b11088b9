"""A call about one item reaches it only in the parent that the call names."""

from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.amendments import BY_KIND
from troth.conformance.checks.parents import OWN_PARENT
from troth.conformance.checks.registry import check
from troth.conformance.driver.assortment import wrong_answer
from troth.conformance.driver.changes import (
    Change,
    apply,
    assert_items,
    change_of,
    contradiction,
    creation,
    fit_for,
    next_change,
    require_that_it_reads_back,
)
from troth.conformance.driver.expect import answered
from troth.conformance.driver.namesakes import has_ids_per_parent, namesake_in
from troth.conformance.driver.steps import in_new_parent
from troth.conformance.driver.store import Store
from troth.conformance.findings import Violation

WRONG_PARENT = "state/wrong-parent"


def names_item_and_parent(subject: ToolUnderTest) -> bool:
    """Where the server is not held to its schemas, as in a learned contract, a parent beside an id may be idle."""
    tool = subject.tool
    if not (tool.has_parent and subject.is_held_to_its_schema):
        return False
    if tool.effect == "read":
        return subject.reader is not None and subject.reader.gets
    return bool(tool.writer and tool.writer.rules.if_missing) and not tool.creates


@check(WRONG_PARENT, names_item_and_parent, builds_on=(*BY_KIND, "state/if-missing", OWN_PARENT))
async def wrong_parent(store: Store) -> None:
    """A call that names an item by its id, and a parent that is not its own, neither gives nor changes the item."""
    elsewhere, tool = await in_new_parent(store, alike=True), store.tool
    if tool.writer:
        await _assert_not_written(store, elsewhere, await next_change(store, is_new=False))
        return
    change = creation(store, store.new_item())
    await apply(store, change)
    await require_that_it_reads_back(store, change)

    # Any refusal will do: a server may tell such an item from one that does not exist.
    call = answered(await elsewhere.call(tool, elsewhere.reads.query(tool, change.after)))
    if not contradiction(store, change.after, {each.name: each for each in store.reads.outcome(call).views}):
        raise wrong_answer(f"{tool.name} gives an item of another parent.", "no such item", "it reads back")


async def _assert_not_written(store: Store, elsewhere: Store, change: Change) -> None:
    call = answered(await elsewhere.call(store.tool, await store.ready(change.request)))
    if call.ok:
        # It is not known where the item is now, or what it holds.
        store.run.ledgers[store.roles.collection.name].forget(change.after)
        raise Violation(f"{store.tool.name} took an item of another parent.", "a refusal", call.summary)
    await assert_items(store, change.before, "A write that named another parent was refused, but changed {}")


def writes_chosen_ids(subject: ToolUnderTest) -> bool:
    is_write = subject.tool.has_parent and subject.tool.kind is not None
    return is_write and subject.is_held_to_its_schema and has_ids_per_parent(subject.roles)


@check("state/same-id", writes_chosen_ids, builds_on=(*BY_KIND, "state/clear", OWN_PARENT, WRONG_PARENT), items=2)
async def same_id(store: Store) -> None:
    """Items of two parents that have the same id are two items, and a write of one spares the other."""
    elsewhere = await in_new_parent(store)
    await apply(store, first := creation(store, item := fit_for(store, store.tool, store.new_item())))
    await require_that_it_reads_back(store, first)

    async with namesake_in(elsewhere, name := store.items.name_of(item)) as namesake:
        if store.tool.creates:
            await assert_items(store, first.after, "A create in another parent changed the item {}")
        else:
            await require_that_it_reads_back(store, first)
        if store.tool.updates or not store.tool.creates:
            await apply(store, change_of(store, item))
            await assert_items(elsewhere, {name: namesake}, "The write changed another parent's item, {}")
