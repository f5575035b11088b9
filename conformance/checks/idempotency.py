"""A request that is sent twice happens once."""

import asyncio
import json
import time
from collections.abc import Iterator
from itertools import islice

from troth.conformance.calls import Call
from troth.conformance.cases import changes, invalid, sizes
from troth.conformance.cases.case import Case, named
from troth.conformance.cases.subject import Subject
from troth.conformance.checks.state import similar_names
from troth.conformance.client.messages import Spelling
from troth.conformance.expect import assert_code, assert_same_result, assert_succeeded
from troth.conformance.findings import Breach, Caution, Interference, Undecided
from troth.conformance.registry import check, creator, writer
from troth.conformance.store import Store
from troth.contract.documents.values import Json, JsonObject, compact, replaced, value_at

REPLAY = "idempotency/replay"
REUSE = "idempotency/key-reuse"

# Caches are sized in hundreds or at about a thousand. The second is reached if the server is quick enough.
_LATER_WRITES, _MORE_IF_QUICK, _QUICK_SECONDS = 300, 1100, 1.0
_TIMED_WRITES = 10
_ARRIVAL_SECONDS = 0.3


def keyed(subject: Subject) -> object:
    return subject.tool.idempotency and writer(subject)


def keyed_upsert(subject: Subject) -> object:
    return keyed(subject) and subject.upserts and (subject.is_counted or not subject.tool.revision)


def keyed_and_updatable(subject: Subject) -> object:
    return keyed(subject) and subject.updater


def key_of(call: Call) -> str:
    assert call.tool.idempotency
    return str(call.tool.idempotency.key.get(call.arguments))


async def assert_replays(store: Store, first: Call, *, lane: int = 0, spelling: Spelling = compact) -> None:
    async with store.unchanged(store.names_in(first.tool, first.arguments), "resend"):
        assert_same_result(await store.resend(first, lane=lane, spelling=spelling), first)


def batch_sizes(subject: Subject) -> list[Case[int]]:
    return named(one_item=1, a_batch_that_is_not_in_id_order=3)[
        : 1 + bool(creator(subject) and subject.batch_size >= 3)
    ]


@check(
    REPLAY, lambda s: s.tool.idempotency and s.tool.writes and s.writer_or_none, cases=batch_sizes, gentle=True, items=2
)
async def replay(store: Store, size: int) -> None:
    """A resent request gets its first result again, and changes nothing."""
    items = [await store.next_item() for _ in range(size)]
    first = await store.write(*items[1:], items[0], by=store.tool)
    # Long enough for a receipt that is made afresh to show another time.
    await asyncio.sleep(0.005)

    await assert_replays(store, first)
    await assert_replays(store, first)


@check("idempotency/replay-after-later-writes", keyed, builds_on=REPLAY, gentle=True)
async def replay_after_later_writes(store: Store) -> None:
    """A resent request gets its first result whatever the revision is now, and does not undo a later write."""
    first = await store.write(item := await store.next_item())
    await store.write(store.changed(item) if store.subject.updater else store.new_item())

    await assert_replays(store, first)


@check("idempotency/replay-on-new-connection", keyed, builds_on=REPLAY, stage=2)
async def replay_on_new_connection(store: Store) -> None:
    """Receipts belong to the store, not to a connection. Over stdio, a new connection is a new process."""
    link = store.run.link
    if link.over_stdio and not store.contract.durable:
        raise Undecided("over stdio this needs a restart, and the contract is not durable")
    first = await store.write(item := await store.next_item())
    if link.over_stdio:
        await store.restart(link.replicas[0])
        if not await store.read(store.ids([item])):
            raise Undecided("the item did not outlive the process, which the durability checks judge")

    first.note = "then a new connection"
    await assert_replays(store, first, lane=link.unused_lane())


def reordered(value: Json) -> Json:
    if isinstance(value, dict):
        return {name: reordered(value[name]) for name in reversed(value)}
    return [reordered(each) for each in value] if isinstance(value, list) else value


def spellings(_: Subject) -> list[Case[Spelling]]:
    return named(
        keys_in_reverse_at_every_depth=lambda message: json.dumps(reordered(message)),
        other_spacing=lambda message: json.dumps(message, separators=(" ,  ", " : ")),
    )


@check("idempotency/replay-respelled", keyed, cases=spellings, builds_on=REPLAY, gentle=True)
async def replay_respelled(store: Store, spelling: Spelling) -> None:
    """The order of keys and the spacing do not make a resend another request."""
    first = await store.write(await store.next_item(store.subject.templates[-1]))

    first.note = "then the same, spelled differently"
    await assert_replays(store, first, spelling=spelling)


@check("idempotency/replay-whole-number", lambda subject: keyed(subject) and subject.is_counted, builds_on=REPLAY)
async def replay_whole_number(store: Store) -> None:
    """`1.0` is the number `1`, in a resend too."""
    assert store.tool.revision
    first, expected = await store.write(store.new_item()), store.tool.revision.expected
    again = await store.call(store.tool, expected.put(first.arguments, float(expected.get(first.arguments))))

    if again.has(store.contract.errors.invalid):
        raise Caution("A whole number with a fraction of zero was refused.", "the first result again", again.outcome)
    assert_same_result(again, first)


@check(
    "idempotency/replay-long-after",
    keyed_and_updatable,
    builds_on="idempotency/replay-after-later-writes",
    stage=1,
    items=0,
)
async def replay_long_after(store: Store) -> None:
    """Receipts are kept: the run's first write still replays after hundreds of others."""
    [item] = await store.population(1)
    first, earlier = store.ledger.first_write, 0
    if not first or first.tool is not store.tool:
        first, earlier = await store.write(await store.next_item()), store.ledger.acknowledged
    started = time.monotonic()
    for _ in range(_TIMED_WRITES):
        await store.write(store.changed(item))
    affordable = _QUICK_SECONDS / (time.monotonic() - started) * _TIMED_WRITES
    wanted = _MORE_IF_QUICK if store.ledger.acknowledged - earlier + affordable >= _MORE_IF_QUICK else _LATER_WRITES
    for _ in range(wanted + earlier - store.ledger.acknowledged):
        await store.write(store.changed(item))
    first.note = f"then {store.ledger.acknowledged - earlier - 1} more writes"
    store.trail = [first]

    await assert_replays(store, first)


def reuse_codes(store: Store) -> list[str]:
    """With the first request's revision, other conflicts apply beside the key's, and any of them may win."""
    declared = (store.tool.idempotency, store.tool.revision, store.subject.writes.collection.immutable)
    return [each.error for each in declared if each]


async def assert_reuse_refused(store: Store, first: Call, *items: JsonObject, exotic: bool = False) -> None:
    seen = store.tool.revision.expected.get(first.arguments) if store.tool.revision else None
    request = store.request(*items, key=key_of(first), revision=seen)
    await store.assert_refuses(request, *reuse_codes(store), *[store.contract.errors.invalid] * exotic)


@check(REUSE, keyed, gentle=True)
async def key_reuse(store: Store) -> None:
    """A known key with other input is refused, changes nothing, and leaves the first receipt as it was."""
    assert store.tool.idempotency
    first = await store.write(item := await store.next_item())
    others = filter(None, [store.subject.writes.if_exists] if store.tool is store.subject.writer else [])
    replayed_before = (await store.resend(first)).ok
    store.trail.pop()
    # An item may have no text but its marker.
    other = store.changed(item) if store.subject.updater or any(store.subject.plain_texts(item)) else store.new_item()
    request = store.request(other, key=key_of(first), by=store.tool)

    await store.assert_refuses(request, store.tool.idempotency.error, *others)
    if replayed_before:
        assert_same_result(await store.resend(first), first)


@check("idempotency/key-reuse-one-field", keyed_upsert, cases=changes.one_field_changed, builds_on=REUSE)
async def key_reuse_one_field(store: Store, change: changes.Update) -> None:
    """Every field counts: a known key with just one of them changed is not a resend."""
    item_id = store.run.fresh()
    before, after = (store.subject.with_id(each, item_id) for each in (change.before, change.after))
    first = await store.write(before)

    await assert_reuse_refused(store, first, after)


@check("idempotency/key-reuse-look-alike", keyed_upsert, cases=changes.look_alikes, builds_on=REUSE)
async def key_reuse_look_alike(store: Store, change: changes.Update) -> None:
    """Input is compared exactly: case, spaces, and an empty field against none all make another request."""
    item_id = store.run.fresh()
    before, after = (store.subject.with_id(each, item_id) for each in (change.before, change.after))
    first = await store.write(before)

    await assert_reuse_refused(store, first, after, exotic=True)


@check(
    "idempotency/key-reuse-large",
    lambda s: keyed_upsert(s) and s.tool.max_bytes and s.writes.items.many,
    builds_on=REUSE,
    batches=0.2,
)
async def key_reuse_large(store: Store) -> None:
    """All of a large request counts, from its first text to its last."""
    assert store.tool.max_bytes
    subject, size = store.subject, store.tool.max_bytes.limit * 3 // 5
    small = [store.new_item(subject.kinds[-1]) for _ in range(sizes.items_needed(subject, subject.kinds[-1], size))]
    large = subject.writes.items.get(sizes.padded(subject, store.request(*small)(0), size, "x"))
    first = await store.write(*large)
    for index in (0, len(large) - 1):
        # Of the same length, so that nothing around it shifts.
        location, _ = next(subject.plain_texts(large[index]))
        other = replaced(large, (index, *location), "y" + value_at(large[index], location)[1:])
        call = await store.call(store.tool, subject.writes.items.put(first.arguments, other))
        assert_code(store.contract, call, *reuse_codes(store))
    await store.write(*small)


def batch_edits(subject: Subject) -> list[Case[str]]:
    many = named(another_order="reverse", an_item_less="drop", the_last_of_a_full_batch="last")
    return [Case("another id", "id"), *(many if subject.batch_size > 1 else [])]


@check("idempotency/key-reuse-other-items", keyed_upsert, cases=batch_edits, builds_on=REUSE, items=0)
async def key_reuse_other_items(store: Store, edit: str) -> None:
    """A known key with other items, or the same ones in another order, is not a resend."""
    count = {"id": 1, "last": store.subject.batch_size}.get(edit, 2)
    first = await store.write(*(items := [store.changed(each) for each in await store.population(count)]))
    others = {
        "id": [store.subject.with_id(items[0], store.run.fresh())],
        "reverse": items[::-1],
        "drop": items[:-1],
        "last": [*items[:-1], store.changed(items[-1])],
    }

    await assert_reuse_refused(store, first, *others[edit])


@check("idempotency/key-reuse-new-revision", lambda subject: keyed(subject) and subject.is_counted, builds_on=REUSE)
async def key_reuse_new_revision(store: Store) -> None:
    """The expected revision is part of the input: a known key with a newer one is not a resend."""
    assert store.tool.idempotency
    first = await store.write(item := await store.next_item())
    request = store.request(item, key=key_of(first))
    if request(await store.revision()) == first.arguments:
        raise Undecided("the write did not raise the revision")

    await store.assert_refuses(request, store.tool.idempotency.error)


def similar_keys(subject: Subject) -> list[Case[tuple[str, str]]]:
    assert subject.tool.idempotency
    return similar_names(subject.tool.argument_schema(subject.tool.idempotency.key).get("maxLength"))


@check("idempotency/similar-keys", keyed_upsert, cases=similar_keys, items=0)
async def distinct_keys(store: Store, endings: tuple[str, str]) -> None:
    """Keys are compared exactly: two that differ in any way are two requests."""
    stem, [item] = store.run.fresh(), await store.population(1)
    for ending in endings:
        call = await store.send(store.request(item := store.changed(item), key=stem + ending))
        if call.has(store.contract.errors.invalid):
            return  # Whether such a key may be refused is judged with the other unusual text.
        assert_succeeded(store.contract, call)

    await store.assert_holds(item)


def refusals(subject: Subject) -> Iterator[Case[changes.Update | None]]:
    if subject.tool.revision:
        yield Case("after a revision conflict", None)
    for bad in invalid.bad_items(subject)[:1]:
        yield Case("after invalid input", changes.Update({}, bad.value))
    for change in islice(changes.refused(subject), 1):
        yield Case("after an immutable field", change.value)


@check("idempotency/refusal-leaves-key-unused", keyed_upsert, cases=refusals, gentle=True)
async def refusal_leaves_key_unused(store: Store, refused: changes.Update | None) -> None:
    """A refused request leaves no receipt, so its key still works for a corrected one."""
    key, item = store.run.fresh(), store.new_item()
    if refused is None:
        request = store.request(item, key=key, revision=await store.known_revision() + 1000)
    else:
        if refused.before:
            await store.write(item := store.new_item(refused.before))
        request = store.request(store.subject.with_id(refused.after, store.subject.id_of(item)), key=key)
    if (await store.send(request)).ok:
        raise Undecided("the request was not refused, which another check judges")

    again = await store.send(store.request(corrected := store.changed(item), key=key))
    if not again.ok:
        await store.write(store.changed(item))
        raise Breach("The key of a refused request cannot be used again.", "success", again.outcome)
    await store.assert_holds(corrected)


@check(
    "idempotency/resend-after-lost-reply",
    lambda s: keyed(s) and creator(s) and (s.lister or not s.writes.collection.marker),
    builds_on=REPLAY,
)
async def resend_after_lost_reply(store: Store) -> None:
    """When the caller goes away before the reply, a resend succeeds, and the write has happened once."""
    request, store.ledger.revision = store.request(item := store.new_item()), None
    sent = await store.abandon(request(await store.current(request)))
    deadline = time.monotonic() + _ARRIVAL_SECONDS
    while not await store.read(store.ids([item])) and time.monotonic() < deadline:
        del store.trail[1:]
        await asyncio.sleep(0.02)
    # An overlap with the first request would be a race, which has its own checks.
    await asyncio.sleep(0.05)

    again = await store.resend(sent)
    if not again.ok:
        if store.tool.revision and again.has(store.tool.revision.error) and not await store.read(store.ids([item])):
            raise Interference
        raise Breach("The resend of a request whose reply was lost is refused.", "success", again.outcome)
    await store.assert_holds(item)
    await assert_replays(store, again)
