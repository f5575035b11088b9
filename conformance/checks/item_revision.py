"""Revisions where a tool changes or deletes one known item, as with an etag."""

from troth.conformance.cases.subject import Subject
from troth.conformance.findings import Breach
from troth.conformance.registry import check
from troth.conformance.store import Store
from troth.contract.documents.values import Json, JsonObject, same

STALE = "revision/stale-view"
RENEWED = "revision/renewed"


def guarded(subject: Subject) -> object:
    writes = subject.tool.writes
    return subject.tool.revision and writes and writes.mode != "create" and not subject.is_counted and subject.updater


def per_item(subject: Subject) -> object:
    return guarded(subject) and subject.writes.collection.revision_per == "item"


async def stored_and_seen(store: Store) -> tuple[JsonObject, Json]:
    await store.write(item := store.new_item())
    store.ledger.revision = None
    return item, await store.current(store.request(item, by=store.tool))


@check(RENEWED, lambda subject: per_item(subject) and subject.tool is subject.updater, gentle=True)
async def renewed(store: Store) -> None:
    """Each change gives the item a revision that it has not had, and the result gives the one that a read shows."""
    assert store.tool.revision
    item, first = await stored_and_seen(store)
    seen, result = [first], store.tool.revision.result
    for _ in range(2):
        call = await store.write(store.changed(item))
        now = await store.item_revision(store.subject.id_of(item))
        if any(same(now, each) for each in seen) or (store.ledger.collection.counts_revisions and now < seen[-1]):
            raise Breach("A change did not renew the item's revision.", f"one after {seen[-1]}", now, cause=RENEWED)
        if result and not same(result.get(call.body), now):
            raise Breach("The next read shows another revision than the write gave.", result.get(call.body), now)
        seen.append(now)


@check(STALE, guarded, builds_on=RENEWED, gentle=True)
async def stale_view(store: Store) -> None:
    """A call that expects the item as it was before a change is refused, and changes nothing."""
    assert store.tool.revision
    item, seen = await stored_and_seen(store)
    await store.write(store.changed(item))

    await store.assert_refuses(
        store.request(store.changed(item), revision=seen, by=store.tool), store.tool.revision.error
    )
    await store.write(store.changed(item), by=store.tool)


@check("revision/made-up", per_item, builds_on=STALE)
async def made_up(store: Store) -> None:
    """A call that expects a revision that the item never had is refused, and changes nothing."""
    assert store.tool.revision
    item, seen = await stored_and_seen(store)
    others = [seen + 1, 0] if type(seen) is int else [f"{seen}0", str(seen)[:-1] or "x", ""]
    for revision in (each for each in others if not same(each, seen)):
        request = store.request(store.changed(item), revision=revision, by=store.tool)
        await store.assert_refuses(request, store.tool.revision.error, store.contract.errors.invalid)


@check("revision/per-item", per_item, builds_on=STALE, items=2)
async def own_revision(store: Store) -> None:
    """A change to one item leaves the revision of another valid."""
    item, seen = await stored_and_seen(store)
    await store.write(other := store.new_item())
    await store.write(store.changed(other))

    call = await store.send(store.request(store.changed(item), revision=seen, by=store.tool))
    if not call.ok:
        await store.write(store.changed(item), by=store.tool)
        raise Breach("A change to another item made this one's revision stale.", "success", call.outcome)
