"""Tools that do one thing each: create, patch or delete, and what they do about an id that does not fit."""

from troth.conformance.cases.case import Case
from troth.conformance.cases.changes import Update, one_per_top_field
from troth.conformance.cases.roles import value_schema
from troth.conformance.cases.subject import Subject
from troth.conformance.expect import assert_code, assert_succeeded, difference
from troth.conformance.findings import Breach
from troth.conformance.registry import check
from troth.conformance.store import Request, Store
from troth.contract.documents.values import JsonObject, removed, same

DELETE = "state/delete"
_CREATE = "state/create"


def in_mode(subject: Subject, mode: str) -> object:
    return subject.tool.writes and subject.tool.writes.mode == mode and subject.writer_or_none


def patches(subject: Subject) -> list[Case[Update]]:
    """Changes to the fullest item, which has the most for a patch to lose."""
    fullest = subject.kinds[0]
    changed = (case.value for case in one_per_top_field(subject))
    return [
        Case(f"only {name}", Update(fullest, after))
        for each in changed
        for name in each.after
        if name in fullest and not same(each.before.get(name), each.after[name])
        if not same(after := fullest | {name: each.after[name]}, fullest) and subject.accepts_item(after)
    ]


@check("state/patch", lambda subject: in_mode(subject, "patch"), cases=patches, builds_on="state/update", gentle=True)
async def patch(store: Store, change: Update) -> None:
    """A patch changes the fields that it gives, and leaves the others as they were."""
    assert store.tool.writes
    name, writes = store.run.fresh(), store.tool.writes
    before, after = (store.subject.with_id(each, name) for each in (change.before, change.after))
    await store.write(before)
    whole, place = store.request(after), writes.items.location(0) + writes.value.location
    needed = value_schema(store.tool).get("required", ())
    same_fields = [n for n in store.subject.fields_of(store.tool) if n in after and same(before.get(n), after[n])]

    def only_the_change(revision: object) -> JsonObject:
        arguments = whole(revision)
        for field in same_fields:
            if field not in needed and (*writes.value.location, field) != writes.id.location:
                arguments = removed(arguments, (*place, field))
        return arguments

    assert_succeeded(store.contract, await store.send(Request(store.tool, only_the_change)))
    await store.assert_holds(after)


@check(DELETE, lambda subject: in_mode(subject, "delete"), builds_on=_CREATE, gentle=True)
async def delete(store: Store) -> None:
    """A deleted item is gone from every read, and the others stay."""
    await store.write(bystander := store.new_item())
    await store.write(item := store.new_item(item_id=f"{store.subject.id_of(bystander)}x"))
    await store.write(longer := store.new_item(item_id=f"{store.subject.id_of(item)}x"))
    await store.write(item, by=store.tool)

    name = store.subject.id_of(item)
    if await store.read([name]) or (store.subject.lister and await store.search([name])):
        raise Breach("A deleted item is still there.", "no such item", "it reads back")
    await store.assert_holds(bystander, longer)


def meets_known_ids(subject: Subject) -> object:
    writes = subject.tool.writes
    return writes and writes.mode == "create" and (writes.if_exists or writes.skips) and not writes.collection.marker


@check("state/if-exists", meets_known_ids, builds_on=_CREATE, gentle=True)
async def if_exists(store: Store) -> None:
    """Creating an id that exists is refused, or passed over, as declared. The stored item stays as it is."""
    await store.write(item := store.new_item())
    request, error = store.request(store.changed(item), by=store.tool), store.subject.writes.if_exists

    if error:
        await store.assert_refuses(request, error)
    else:
        async with store.unchanged(store.ids([item]), "skip"):
            assert_succeeded(store.contract, await store.send(request))


@check("state/id-twice-in-a-batch", lambda s: meets_known_ids(s) and s.batch_size > 1, builds_on=_CREATE)
async def id_twice_in_a_batch(store: Store) -> None:
    """A batch that names one new id twice never stores it twice."""
    item = store.new_item()
    await store.send(store.request(item, store.changed(item), by=store.tool))

    try:
        await store.read(store.ids([item]))
    except Breach as breach:
        if breach.cause != "filter":
            raise
        raise Breach("One id is stored twice.", "at most one item", breach.actual) from None


def meets_missing_ids(subject: Subject) -> object:
    writes = subject.tool.writes
    declared = writes and not writes.creates and (writes.if_missing or writes.skips)
    reads = subject.tool.reads and subject.reads.by_id and subject.reads.if_missing
    # An id that the server makes is known to be nobody's only once the run has deleted its item.
    return (declared or reads) and (subject.deleter or not subject.writes.collection.marker)


@check("state/if-missing", meets_missing_ids, builds_on=DELETE, gentle=True, items=0)
async def if_missing(store: Store) -> None:
    """A call about an item that does not exist is refused, or passed over, as declared. It creates nothing."""
    item, writes = store.new_item(), store.tool.writes
    name = store.subject.id_of(item)
    if store.subject.deleter:
        await store.write(item)
        await store.read([name])
        await store.write(item, by=store.subject.deleter)
    if not writes:
        assert_code(
            store.contract, await store.call(store.tool, store.query([name])), store.subject.reads.if_missing or ""
        )
        return
    revision = store.tool.revision
    # For an item that never was, any revision of the right type will do.
    stand_in = revision.expected.get(store.subject.plainest(store.tool)) if revision else None
    per_item = writes.collection.revision_per == "item"
    seen = store.ledger.item_revisions.get(name, stand_in) if per_item else None
    request = store.request(item, revision=seen, by=store.tool)

    if writes.if_missing:
        await store.assert_refuses(request, writes.if_missing, *([revision.error] if revision and per_item else []))
    else:
        async with store.unchanged([name], "skip"):
            assert_succeeded(store.contract, await store.send(request))


def is_another_view(subject: Subject) -> object:
    reads = subject.tool.reads and subject.reads
    can_find = reads and (reads.by_id or reads.by_ids or subject.tool is subject.lister)
    return can_find and subject.writer_or_none and subject.tool is not subject.finder


@check("state/reads-agree", is_another_view, builds_on=_CREATE, gentle=True)
async def reads_agree(store: Store) -> None:
    """Every tool that reads an item shows it, and its revision, as it is now. It may show fewer fields."""
    await store.write(item := store.new_item(store.subject.kinds[0]))
    if store.subject.updater:
        await store.write(item := store.changed(item))
    name = store.subject.id_of(item)
    await store.assert_holds(item)
    revision = store.ledger.item_revisions.get(name)
    if store.tool is store.subject.lister:
        shown = (await store.search([name])).get(name)
    else:
        shown = dict(store.own_items_in(await store.fetch(store.query([name])))).get(name)

    if shown is None:
        raise Breach("A stored item is not shown.", name, "no such item", owners=["cursor"], suspect=True)
    expected = {field: each for field, each in item.items() if field in shown}
    if not same(store.comparable(shown, expected), expected):
        where, wanted, actual = difference(expected, store.comparable(shown, expected))
        raise Breach(f"The item is shown otherwise than it is stored{where}.", wanted, actual)
    if not same(now := store.ledger.item_revisions.get(name), revision):
        raise Breach("Two reads give the item different revisions.", revision, now)
