"""A request that is sent twice happens once."""

import asyncio
import json
from collections.abc import Iterator
from itertools import islice

from troth.conformance.cases import changes, invalid, sizes
from troth.conformance.cases.case import Case, named
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.registry import Phase, Travel, check, creates, stores
from troth.conformance.checks.state import similar_names
from troth.conformance.client.messages import Spelling
from troth.conformance.driver.assertions import assert_holds, assert_refuses, unchanged
from troth.conformance.driver.changes import apply, next_change
from troth.conformance.driver.convoy import quiet
from troth.conformance.driver.expect import answered, assert_code, assert_same_result, assert_succeeded
from troth.conformance.driver.store import Store
from troth.conformance.findings import Caution, Interference, NotApplicable, Violation, judged_elsewhere
from troth.conformance.operations.calls import Call
from troth.contract.documents.values import Json, JsonObject, compact, replaced, value_at

REPLAY = "idempotency/replay"
REUSE = "idempotency/key-reuse"

# Just past the usual sizes of a cache. The larger is for a server that the suite started, where calls are cheap.
_LATER_WRITES, _LATER_WRITES_NEARBY = 300, 1030
_LOOKS_FOR_ARRIVAL = 15


def keyed(subject: ToolUnderTest) -> bool:
    return bool(subject.tool.key_error) and stores(subject)


def keyed_upsert(subject: ToolUnderTest) -> bool:
    return keyed(subject) and subject.upserts and (subject.has_collection_revision or not subject.tool.revision_error)


def keyed_and_updatable(subject: ToolUnderTest) -> bool:
    return keyed(subject) and subject.roles.updater is not None


async def assert_replays(
    store: Store, first: Call, *, lane: int = 0, spelling: Spelling = compact, times: int = 1
) -> None:
    async with unchanged(store, first.write.names, "resend"):
        for _ in range(times):
            assert_same_result(await store.resend(first, lane, spelling), first)


def batch_sizes(subject: ToolUnderTest) -> list[Case[int]]:
    if subject.tool.creates and subject.batch_size >= 3:
        return named(one_item=1, a_batch_that_is_not_in_id_order=3)
    return named(one_item=1)


@check(REPLAY, lambda s: bool(s.tool.key_error and s.tool.writer), cases=batch_sizes, gentle=True, items=2)
async def replay(store: Store, size: int) -> None:
    """A resent request gets its first result again, and changes nothing."""
    if store.tool.amends:
        first = await apply(store, await next_change(store, is_new=False))
    else:
        items = [await store.next_item() for _ in range(size)]
        first = await store.write(*items[1:], items[0], by=store.tool)
    # Long enough for a receipt that is made afresh to show another time.
    await asyncio.sleep(0.005)

    await assert_replays(store, first, times=2)


@check("idempotency/replay-after-later-writes", keyed, builds_on=REPLAY, gentle=True, travels=Travel.WITH_OTHERS)
async def replay_after_later_writes(store: Store) -> None:
    """A resent request gets its first result whatever the revision is now, and does not undo a later write."""
    first = await store.write(item := await store.next_item())
    await store.put(store.changed(item) if store.roles.updater else store.new_item())

    await assert_replays(store, first)


@check("idempotency/replay-on-new-connection", keyed, builds_on=REPLAY, phase=Phase.RESTARTS)
async def replay_on_new_connection(store: Store) -> None:
    """Receipts belong to the store, not to a connection. Over stdio, a new connection is a new process."""
    client = store.run.client
    if client.over_stdio and not store.run.contract.durable:
        raise NotApplicable("over stdio this needs a restart, and the contract is not durable")
    first = await store.write(item := await store.next_item())
    if client.over_stdio:
        await store.run.restart(client.replicas[0])
        if not await store.reads.get(store.names([item])):
            raise judged_elsewhere("the item did not outlive the process")

    store.recording.notes[first] = "then a new connection"
    await assert_replays(store, first, lane=client.unused_lane())


def reordered(value: Json) -> Json:
    if isinstance(value, dict):
        return {name: reordered(value[name]) for name in reversed(value)}
    return [reordered(each) for each in value] if isinstance(value, list) else value


def spellings(_: ToolUnderTest) -> list[Case[Spelling]]:
    return named(
        keys_in_reverse_at_every_depth=lambda message: json.dumps(reordered(message)),
        other_spacing=lambda message: json.dumps(message, separators=(" ,  ", " : ")),
    )


@check(
    "idempotency/replay-respelled", keyed, cases=spellings, builds_on=REPLAY, gentle=True, travels=Travel.WITH_OTHERS
)
async def replay_respelled(store: Store, spelling: Spelling) -> None:
    """The order of keys and the spacing do not make a resend another request."""
    first = await store.write(await store.next_item(store.items.all[-1]))

    store.recording.notes[first] = "then the same, spelled differently"
    await assert_replays(store, first, spelling=spelling)


@check(
    "idempotency/replay-whole-number",
    lambda subject: keyed(subject) and subject.has_collection_revision,
    builds_on=REPLAY,
    travels=Travel.WITH_OTHERS,
)
async def replay_whole_number(store: Store) -> None:
    """`1.0` is the number `1`, in a resend too."""
    first = await store.write(store.new_item())
    again = await store.call(store.tool, store.tool.with_revision(first.arguments, float(first.write.expected)))

    if again.rejects_input:
        raise Caution("A whole number with a fraction of zero was refused.", "the first result again", again.summary)
    assert_same_result(again, first)


@check(
    "idempotency/replay-long-after",
    keyed_and_updatable,
    builds_on="idempotency/replay-after-later-writes",
    phase=Phase.AFTER_MANY_WRITES,
    items=0,
)
async def replay_long_after(store: Store) -> None:
    """Receipts are kept: the run's first write still replays after hundreds of others."""
    [item], remembered = await store.population(1), store.remembered
    if store.tool not in remembered.first_writes:
        await store.write(await store.next_item())
    first, earlier = remembered.first_writes[store.tool]
    wanted = _LATER_WRITES_NEARBY if store.run.client.replicas[0].process else _LATER_WRITES
    for _ in range(wanted + earlier - remembered.acknowledged):
        await store.write(store.changed(item))
    store.recording.show_only([first])
    store.recording.notes[first] = f"then {remembered.acknowledged - earlier} more writes"

    await assert_replays(store, first)


def reuse_codes(store: Store) -> list[str | None]:
    """With the first request's revision, other conflicts apply beside the key's, and any of them may win."""
    return [store.tool.key_error, store.tool.revision_error, store.roles.collection.immutable_error]


async def assert_reuse_refused(store: Store, first: Call, *items: JsonObject, exotic: bool = False) -> None:
    request = store.request(*items, key=first.write.key, revision=first.write.expected)
    await assert_refuses(store, request, *reuse_codes(store), store.invalid_error if exotic else None)


@check(REUSE, keyed, gentle=True, travels=Travel.WITH_OTHERS)
async def key_reuse(store: Store) -> None:
    """A known key with other input is refused, changes nothing, and leaves the first receipt as it was."""
    first = await store.write(item := await store.next_item())
    with store.recording.bookkeeping():
        replayed_before = (await store.resend(first)).ok
    # An item may have no text but its marker.
    other = store.changed(item) if store.roles.updater or any(store.items.plain_texts(item)) else store.new_item()
    request = store.request(other, key=first.write.key, by=store.tool)

    await assert_refuses(store, request, store.tool.key_error, first.write.rules.if_exists)
    if replayed_before:
        assert_same_result(await store.resend(first), first)


@check(
    "idempotency/key-reuse-one-field",
    keyed_upsert,
    cases=changes.one_field_changed,
    builds_on=REUSE,
    travels=Travel.WITH_OTHERS,
)
async def key_reuse_one_field(store: Store, change: changes.Update) -> None:
    """Every field counts: a known key with just one of them changed is not a resend."""
    before, after = store.new_pair(change)
    first = await store.write(before)

    await assert_reuse_refused(store, first, after)


@check(
    "idempotency/key-reuse-look-alike",
    keyed_upsert,
    cases=changes.look_alikes,
    builds_on=REUSE,
    travels=Travel.WITH_OTHERS,
)
async def key_reuse_look_alike(store: Store, change: changes.Update) -> None:
    """Input is compared exactly: case, spaces, and an empty field against none all make another request."""
    before, after = store.new_pair(change)
    first = await store.write(before)

    await assert_reuse_refused(store, first, after, exotic=True)


@check(
    "idempotency/key-reuse-large",
    lambda s: keyed_upsert(s) and bool(s.tool.max_bytes) and s.roles.writer.is_batched,
    builds_on=REUSE,
    batches=0.2,
    travels=Travel.WITH_OTHERS,
)
async def key_reuse_large(store: Store) -> None:
    """All of a large request counts, from its first text to its last."""
    assert store.tool.max_bytes
    subject, size = store.subject, store.tool.max_bytes.limit * 3 // 5
    small = [
        store.new_item(subject.items.kinds[-1])
        for _ in range(sizes.items_needed(subject, subject.items.kinds[-1], size))
    ]
    large = store.roles.writer.items_in(sizes.padded(subject, store.request(*small).at(0), size, "x"))
    first = await store.write(*large)
    for index in (0, len(large) - 1):
        # Of the same length, so that nothing around it shifts.
        location, _ = next(subject.items.plain_texts(large[index]))
        other = replaced(large, (index, *location), "y" + value_at(large[index], location)[1:])
        request = store.request(*other, key=first.write.key, revision=first.write.expected)
        async with quiet():
            assert_code(await store.send(request), *reuse_codes(store))
    await store.put(*small)


def batch_edits(subject: ToolUnderTest) -> list[Case[str]]:
    many = named(another_order="reverse", an_item_less="drop", the_last_of_a_full_batch="last")
    return [Case("another id", "id"), *(many if subject.batch_size > 1 else [])]


@check(
    "idempotency/key-reuse-other-items", keyed_upsert, cases=batch_edits, builds_on=REUSE, items=0, travels=Travel.APART
)
async def key_reuse_other_items(store: Store, edit: str) -> None:
    """A known key with other items, or the same ones in another order, is not a resend."""
    count = {"id": 1, "last": store.subject.batch_size}.get(edit, 2)
    first = await store.write(*(items := [store.changed(each) for each in await store.population(count)]))
    others = {
        "id": [store.items.named(items[0], store.fresh.name())],
        "reverse": items[::-1],
        "drop": items[:-1],
        "last": [*items[:-1], store.changed(items[-1])],
    }

    await assert_reuse_refused(store, first, *others[edit])


@check(
    "idempotency/key-reuse-new-revision",
    lambda subject: keyed(subject) and subject.has_collection_revision,
    builds_on=REUSE,
    travels=Travel.WITH_OTHERS,
)
async def key_reuse_new_revision(store: Store) -> None:
    """The expected revision is part of the input: a known key with a newer one is not a resend."""
    first = await store.write(item := await store.next_item())
    request = store.request(item, key=first.write.key)
    if request.at(await store.reads.revision()) == first.arguments:
        raise judged_elsewhere("the write did not raise the revision")

    await assert_refuses(store, request, store.tool.key_error)


def similar_keys(subject: ToolUnderTest) -> list[Case[tuple[str, str]]]:
    return similar_names(subject.tool.key_schema.get("maxLength"))


@check("idempotency/similar-keys", keyed_upsert, cases=similar_keys, items=0, travels=Travel.WITH_OTHERS)
async def distinct_keys(store: Store, endings: tuple[str, str]) -> None:
    """Keys are compared exactly: two that differ in any way are two requests."""
    stem, [item] = store.fresh.name(), await store.population(1)
    for ending in endings:
        call = await store.send(store.request(item := store.changed(item), key=stem + ending))
        if call.rejects_input:
            raise NotApplicable("the server takes no such keys")  # Whether it may is judged with other unusual text.
        assert_succeeded(call)

    await assert_holds(store, item)


def refusals(subject: ToolUnderTest) -> Iterator[Case[changes.Update | None]]:
    if subject.tool.revision_error:
        yield Case("after a revision conflict", None)
    for bad in invalid.bad_items(subject)[:1]:
        yield Case("after invalid input", changes.Update({}, bad.value))
    for change in islice(changes.refused(subject), 1):
        yield Case("after an immutable field", change.value)


@check("idempotency/refusal-leaves-key-unused", keyed_upsert, cases=refusals, gentle=True, travels=Travel.WITH_OTHERS)
async def refusal_leaves_key_unused(store: Store, refused: changes.Update | None) -> None:
    """A refused request leaves no receipt, so its key still works for a corrected one."""
    key, item = store.fresh.name(), store.new_item()
    if refused is None:
        request = store.request(item, key=key, revision=await store.reads.known_revision() + 1000)
    else:
        if refused.before:
            await store.put(item := store.new_item(refused.before))
        request = store.request(store.items.named(refused.after, store.items.name_of(item)), key=key)
    async with quiet():
        if answered(await store.send(request)).ok:
            raise judged_elsewhere("the request was not refused")

    again = answered(await store.send(store.request(corrected := store.changed(item), key=key)))
    if not again.ok:
        await store.write(store.changed(item))
        raise Violation("The key of a refused request cannot be used again.", "success", again.summary)
    await assert_holds(store, corrected)


@check(
    "idempotency/resend-after-lost-reply",
    lambda s: keyed(s) and creates(s) and (bool(s.roles.lister) or not s.roles.collection.has_server_ids),
    builds_on=REPLAY,
)
async def resend_after_lost_reply(store: Store) -> None:
    """When the caller goes away before the reply, a resend succeeds, and the write has happened once."""
    request, store.remembered.revision = store.request(item := store.new_item()), None
    sent = await store.abandon(store.tool, await store.ready(request))
    for _ in range(_LOOKS_FOR_ARRIVAL):
        with store.recording.bookkeeping():
            if await store.reads.get(store.names([item])):
                break
        await asyncio.sleep(0.02)
    # An overlap with the first request would be a race, which has its own checks.
    await asyncio.sleep(0.05)

    again = answered(await store.resend(sent))
    if not again.ok:
        if again.has(store.tool.revision_error) and not await store.reads.get(store.names([item])):
            raise Interference
        raise Violation("The resend of a request whose reply was lost is refused.", "success", again.summary)
    await assert_holds(store, item)
    await assert_replays(store, again)
