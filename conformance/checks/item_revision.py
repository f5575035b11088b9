"""Revisions where a tool changes or deletes one known item, as with an etag."""

from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.registry import check
from troth.conformance.driver.assertions import assert_refuses
from troth.conformance.driver.changes import amendment_of, fit_for
from troth.conformance.driver.expect import answered, assert_succeeded
from troth.conformance.driver.store import Request, Store
from troth.conformance.findings import Sign, Symptom, Violation
from troth.conformance.model.events import Kind
from troth.contract.documents.values import Json, JsonObject, same

STALE = "revision/stale-view"
RENEWED = "revision/renewed"


def guarded(subject: ToolUnderTest) -> bool:
    tool = subject.tool
    return (
        bool(tool.revision_error)
        and tool.kind not in (Kind.CREATE, Kind.APPEND)
        and not subject.has_collection_revision
    )


def per_item(subject: ToolUnderTest) -> bool:
    return guarded(subject) and subject.roles.collection.revision_per == "item"


async def stored_and_seen(store: Store) -> tuple[JsonObject, Json]:
    await store.write(item := fit_for(store, store.tool, store.new_item()))
    store.remembered.revision = None
    return item, await store.current_revision(store.request(item, by=store.tool))


def changing(store: Store, item: JsonObject, revision: Json = None) -> Request:
    """A use of the tool under test that is valid for the item as it is."""
    given = amendment_of(store, item) if store.tool.amends else store.changed(item)
    return store.request(given, revision=revision, by=store.tool)


@check(RENEWED, lambda subject: per_item(subject) and subject.tool.updates, gentle=True)
async def renewed(store: Store) -> None:
    """Each change gives the item a revision that it has not had, and the result gives the one that a read shows."""
    item, first = await stored_and_seen(store)
    seen = [first]
    for _ in range(2):
        call = await store.write(store.changed(item))
        now = await store.reads.item_revision(store.items.name_of(item))
        rose = type(now) is int and type(seen[-1]) is int and now > seen[-1]
        if any(same(now, each) for each in seen) or (store.roles.collection.counts_revisions and not rose):
            message, symptom = "A change did not renew the item's revision.", Symptom(Sign.REVISION_STUCK)
            raise Violation(message, f"one after {seen[-1]}", now, symptom=symptom)
        if store.tool.gives_revision and not same(call.outcome.revision, now):
            raise Violation("The next read shows another revision than the write gave.", call.outcome.revision, now)
        seen.append(now)


@check(STALE, guarded, builds_on=RENEWED, gentle=True)
async def stale_view(store: Store) -> None:
    """A call that expects the item as it was before a change is refused, and changes nothing."""
    item, seen = await stored_and_seen(store)
    await store.write(item := fit_for(store, store.tool, store.changed(item)))

    await assert_refuses(store, changing(store, item, seen), store.tool.revision_error)
    assert_succeeded(await store.send(changing(store, item)))


@check("revision/made-up", per_item, builds_on=STALE)
async def made_up(store: Store) -> None:
    """A call that expects a revision that the item never had is refused, and changes nothing."""
    item, seen = await stored_and_seen(store)
    others = [seen + 1, 0] if type(seen) is int else [f"{seen}0", str(seen)[:-1] or "x", ""]
    for revision in (each for each in others if not same(each, seen)):
        await assert_refuses(store, changing(store, item, revision), store.tool.revision_error, store.invalid_error)


@check("revision/per-item", per_item, builds_on=STALE, items=2)
async def own_revision(store: Store) -> None:
    """A change to one item leaves the revision of another valid."""
    item, seen = await stored_and_seen(store)
    await store.write(other := store.new_item())
    await store.write(store.changed(other))

    call = answered(await store.send(changing(store, item, seen)))
    if not call.ok:
        assert_succeeded(await store.send(changing(store, item)))
        raise Violation("A change to another item made this one's revision stale.", "success", call.summary)
