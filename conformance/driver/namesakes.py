"""Two items that have one id, in two parents. The run knows an item by its name, so it cannot keep both for long."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from troth.conformance.driver.changes import contradiction
from troth.conformance.driver.expect import answered
from troth.conformance.driver.store import Store
from troth.conformance.driver.tidy import remove_item
from troth.conformance.findings import Finding, Undecided
from troth.conformance.operations.roles import Roles
from troth.contract.documents.values import JsonObject


def has_ids_per_parent(roles: Roles) -> bool:
    """Whether callers choose the ids, and no call names an item without its parent."""
    gets = (each for each in roles.readers if roles.reader(each).gets or each is roles.any_finder)
    return not roles.collection.has_server_ids and all(map(roles.names_parent, (*roles.writers, *gets)))


@asynccontextmanager
async def namesake_in(elsewhere: Store, name: str) -> AsyncIterator[JsonObject]:
    """An item in this store's parent, with the name of one that is stored in another. Afterwards one is left."""
    owned, recording = elsewhere.owned, elsewhere.recording
    home, item = owned.stored.pop(name), elsewhere.new_item(name=name)
    # The revision is the first item's.
    elsewhere.remembered.item_revisions.pop(name, None)
    try:
        is_taken = answered(await elsewhere.send(elsewhere.request(item, by=elsewhere.roles.creator))).ok
    finally:
        parent, owned.stored[name] = owned.stored.get(name), home
        _forget(elsewhere, name)

    async def keep_one() -> None:
        has_both, owned.stored[name] = name in owned.stored, parent
        if has_both:
            with recording.bookkeeping():
                await remove_item(elsewhere, name)
            owned.stored[name] = home
        _forget(elsewhere, name)

    with recording.bookkeeping():
        is_stored = is_taken and not contradiction(elsewhere, {name: item}, await elsewhere.reads.get([name]))
    if not is_stored:
        message = "the server does not store an id that another parent has"
        raise Undecided(message, remedy="make its ids unique only within a parent, or skip this check")
    try:
        yield item
    except Finding:
        await keep_one()
        raise
    await keep_one()


def _forget(store: Store, name: str) -> None:
    """What the run has seen under this name may be about either item."""
    store.run.ledgers[store.roles.collection.name].forget([name])
    store.run.good_reads.pop(store.roles.finder, None)
