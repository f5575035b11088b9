"""Store an item with something in every field, so that there is the most to lose."""

from functools import reduce

from troth.conformance.driver.changes import change_of, fit_for
from troth.conformance.driver.expect import answered
from troth.conformance.driver.store import Store
from troth.conformance.model.events import Kind
from troth.contract.documents.values import JsonObject


def fullest_item(store: Store, name: str | None = None) -> JsonObject:
    item = store.new_item(store.items.kinds[0], name)
    return reduce(lambda each, tool: fit_for(store, tool, each), store.roles.amenders, item)


async def as_seen(store: Store, items: dict[str, JsonObject]) -> dict[str, JsonObject]:
    """The stored items, with what the server has put in the fields that only a later write would fill."""
    views, later = await store.reads.get(items), store.roles.model.items.later_fields
    filled = {name: {each: view.fields[each] for each in later & view.fields.keys()} for name, view in views.items()}
    return {name: filled.get(name, {}) | item for name, item in items.items()}


async def furnished(store: Store, item: JsonObject, *, with_constants: bool) -> JsonObject:
    """Store the item, use each tool that adds on it and, if asked, each that sets. Returns what it then holds."""
    kinds = (Kind.ADD, Kind.SET) if with_constants else (Kind.ADD,)
    await store.put(item)
    for tool in (each for kind in kinds for each in store.roles.amenders if each.kind is kind):
        change = change_of(store.using(tool), item)
        # One constant may close the item to the next.
        if answered(await store.send(change.request)).ok:
            item = change.result or item
    return item
