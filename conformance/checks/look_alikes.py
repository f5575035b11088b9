"""Where the server makes the ids, a write finds its item by the whole id and by nothing else."""

from collections.abc import Awaitable, Callable

from troth.conformance.cases.case import Case, named
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.amendments import BY_KIND
from troth.conformance.checks.registry import check
from troth.conformance.checks.side_effects import NOTHING_ELSE
from troth.conformance.driver.changes import assert_items, change_of, fit_for
from troth.conformance.driver.expect import answered
from troth.conformance.driver.furnishing import as_seen
from troth.conformance.driver.store import Store
from troth.conformance.findings import NotApplicable
from troth.contract.documents.values import JsonObject

# Enough for a counter to get from 1 to 10, or from 2 to 20.
_MOST_CREATES = 60

Items = dict[str, JsonObject]
Pair = Callable[[Store], Awaitable[tuple[JsonObject, Items]]]
"""Gives a stored item, and others that a careless match takes for it."""


def changes_by_server_id(subject: ToolUnderTest) -> bool:
    return subject.tool.writer is not None and not subject.tool.creates and subject.roles.collection.has_server_ids


async def _with_equal_content(store: Store) -> tuple[JsonObject, Items]:
    item = fit_for(store, store.tool, store.new_item())
    first, second = [answered(await store.send(store.request(item, by=store.roles.creator))) for _ in range(2)]
    twins = {store.owned.name_of(each) or "" for each in second.outcome.ids} - set(store.names([item]))
    if not (first.ok and twins and await store.reads.get(twins)):
        raise NotApplicable("the server keeps no two items with equal content")
    return item, dict.fromkeys(twins, item)


async def _with_a_longer_id(store: Store) -> tuple[JsonObject, Items]:
    """Earlier items serve, since only a young counter gives an id and one that begins with it in a short time."""
    ledger = store.run.ledgers[store.roles.collection.name]
    for _ in range(1 if store.roles.collection.parent else _MOST_CREATES):
        stored = {name: each.fields for name, each in ledger.confirmed().items() if each.fields and each.parent is None}
        # The delete of a parent with children would be refused, or take them along, or leave them out of reach.
        usable = (name for name in stored if name in store.owned.stored and not _has_children(store, name))
        ids = {str(store.owned.id_of(name)): name for name in usable}
        for longer, short in ((each, each[:-1]) for each in ids if each[:-1] in ids):
            if store.items.name_of(item := stored[ids[short]]) == ids[short]:
                return store.roles.model.items.declared(ids[short], item), {ids[longer]: stored[ids[longer]]}
        with store.recording.bookkeeping():
            await store.write(item := fit_for(store, store.tool, store.new_item()))
            await store.reads.get(store.names([item]))
        new_id = store.owned.id_of(store.items.name_of(item))
        if int(digits := "".join(filter(str.isdecimal, str(new_id))) or "0") > _MOST_CREATES or not int(digits):
            break
    raise NotApplicable("no id of the run's begins with another")


def _has_children(store: Store, name: str) -> bool:
    return any(store.run.items_inside(store.roles.collection.name, [name]).values())


def pairs(_: ToolUnderTest) -> list[Case[Pair]]:
    return named(equal_content=_with_equal_content, an_id_that_begins_with_its_own=_with_a_longer_id)


@check("state/look-alikes", changes_by_server_id, cases=pairs, builds_on=(*BY_KIND, NOTHING_ELSE), items=2)
async def look_alikes(store: Store, pair: Pair) -> None:
    """A change or a delete spares an item with equal content, and one whose id only begins with the given one."""
    item, others = await pair(store)
    with store.recording.bookkeeping():
        await assert_items(store, others := await as_seen(store, others), "The item {} does not read back")
    answered(await store.send(change_of(store, item).request))

    await assert_items(store, others, "The write changed another item, {}")
