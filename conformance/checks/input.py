"""Each limit of the schema and each declared rule, at it and just past it."""

from collections.abc import Iterator

from troth.conformance.cases import invalid, sizes, valid
from troth.conformance.cases.case import Case, named
from troth.conformance.cases.payloads import Payload
from troth.conformance.cases.roles import written_values
from troth.conformance.cases.subject import Subject
from troth.conformance.client.target import TimedOut
from troth.conformance.expect import assert_succeeded
from troth.conformance.findings import Breach, Caution
from troth.conformance.registry import any_tool, check, creator, upserter
from troth.conformance.sending import assert_taken, assert_turned_down
from troth.conformance.store import Request, Store
from troth.contract.documents.values import JsonObject, same

AT_LIMITS = "input/at-limits"


@check("input/valid-examples", any_tool, cases=valid.examples, writes="own")
async def valid_examples(store: Store, payload: Payload) -> None:
    """The contract's valid examples are accepted, and stored as they are."""
    await assert_taken(store, payload)


@check("input/no-arguments", lambda subject: subject.tool.effect == "read" and subject.accepts({}), writes=False)
async def no_arguments(store: Store) -> None:
    """A tool that requires nothing can be called without an `arguments` object."""
    assert_succeeded(store.contract, await store.call(store.tool, None))


@check(AT_LIMITS, any_tool, cases=valid.at_limits, writes="own")
async def at_limits(store: Store, payload: Payload) -> None:
    """A value exactly at its limit, each option, and the absence of an optional field are accepted."""
    await assert_taken(store, payload)


@check("input/wide-characters", any_tool, cases=valid.wide_text, writes="own", builds_on=AT_LIMITS)
async def wide_characters(store: Store, payload: Payload) -> None:
    """Lengths count code points. Counting bytes fails; counting UTF-16 units is a warning."""
    await assert_taken(store, payload)


_DEFECTS = {
    "lengths": (invalid.lengths, "Text one character past its limit is refused, at every depth."),
    "counts": (invalid.counts, "An array one item past its limit is refused, at every depth."),
    "ranges": (invalid.ranges, "A number just outside its range is refused."),
    "types": (invalid.types, "A value of another type is refused rather than converted, at every depth."),
    "nulls": (invalid.nulls, "`null` is refused wherever the schema does not allow it, in optional fields too."),
    "required": (invalid.omissions, "Leaving out a required field is refused, at every depth."),
    "unknown-fields": (invalid.unknown_fields, "An unknown field is refused wherever the schema is closed."),
    "forms": (invalid.forms, "Text outside its options, pattern or format is refused."),
    "unique": (invalid.repeats, "A value that repeats where it must be unique is refused."),
    "references": (invalid.dangling, "A reference to nothing is refused."),
    "invalid-examples": (invalid.examples, "The contract's invalid examples are refused."),
}
for _name, (_cases, _requirement) in _DEFECTS.items():
    check(f"input/{_name}", any_tool, requirement=_requirement, cases=_cases, writes="own", items=0.05)(
        assert_turned_down
    )


def bad_item_places(subject: Subject) -> Iterator[Case[tuple[JsonObject, bool]]]:
    for case in invalid.bad_items(subject):
        yield Case(f"as an update: {case.label}", (case.value, True))
        if subject.batch_size > 2:
            yield Case(f"between others: {case.label}", (case.value, False))


@check("input/every-item", upserter, cases=bad_item_places, items=0.5)
async def every_item(store: Store, case: tuple[JsonObject, bool]) -> None:
    """An item is validated when it updates a known one, and when it stands between others."""
    bad, as_update = case
    alone = await store.send(store.request(store.subject.with_id(bad, store.run.fresh())))
    if not alone.has(store.contract.errors.invalid):
        return  # The check of that rule reports it.
    store.trail.clear()
    item = store.subject.with_id(bad, store.run.fresh())
    if as_update:
        await store.write(store.new_item(invalid.nearest_template(store.subject, bad), store.subject.id_of(item)))
    others = [] if as_update else [store.changed(each) for each in await store.population(2)]
    before = await store.read(store.ids([item])) if as_update else {}
    call = await store.send(store.request(*others[:1], item, *others[1:]))

    # What becomes of the other items is a matter of atomicity.
    if call.ok and not same(await store.read(store.ids([item])), before):
        raise Breach("An invalid item was stored.", f"the error {store.contract.errors.invalid}", call.outcome)


def byte_sizes(_: Subject) -> list[Case[tuple[str, int]]]:
    return named(
        one_byte_over=("x", 1),
        one_byte_over_in_wide_characters=(valid.THREE_BYTES, 1),
        exactly_at_the_limit_in_wide_characters=(valid.THREE_BYTES, 0),
    )


@check("input/byte-limit", lambda subject: creator(subject) and subject.tool.max_bytes, cases=byte_sizes, batches=0.2)
async def byte_limit(store: Store, case: tuple[str, int]) -> None:
    """Arguments of exactly the limit, in bytes of compact UTF-8 JSON, are accepted. One byte more is refused."""
    (filler, over), declared, subject = case, store.tool.max_bytes, store.subject
    assert declared
    roomiest = min(
        subject.templates,
        key=lambda each: (sizes.items_needed(subject, each, declared.limit), not sizes.open_objects(subject, each)),
    )
    items = [store.new_item(roomiest) for _ in range(sizes.items_needed(subject, roomiest, declared.limit))]
    small = store.request(*items)

    def at(revision: object) -> JsonObject:
        return sizes.padded(subject, store.pinned(store.tool, small(revision)), declared.limit + over, filler)

    request = Request(store.tool, at)

    if over:
        await store.assert_refuses(request, declared.error)
    else:
        call = assert_succeeded(store.contract, await store.send(request))
        await store.assert_holds(*written_values(store.tool, call.arguments))
        # Leave small items behind, not large ones.
        if subject.upserts:
            await store.write(*items)


@check("input/lone-surrogates", upserter, stage=1, items=0)
async def lone_surrogates(store: Store) -> None:
    """Half of a UTF-16 surrogate pair is refused, or kept exactly. It never merges two ids or stops the server."""
    # Text goes first, since an update can mend it. An id that breaks the server's reads would stay for good.
    [known] = await store.population(1)
    stem = store.run.fresh()
    try:
        if await _takes(store, [store.subject.stamped(known, f"{stem}\ud800")]):
            await store.write(store.changed(known))
        await _takes(store, [store.new_item(item_id=stem + half) for half in ("\ud800", "\ud801")])
    except Breach:
        await Store(store.run, store.subject).send(store.request(store.changed(known)))
        raise
    except TimedOut:
        if not await store.run.link.is_alive():
            raise
        raise Caution("The request got no answer.", "a refusal", "silence") from None


async def _takes(store: Store, items: list[JsonObject]) -> bool:
    for item in items:
        # A JSON parser may refuse this before the tool is reached, so the refusal may have any form.
        with store.run.watch.looking_away():
            call = await store.send(store.request(item))
        if not call.ok:
            if call.is_lost or not (call.code is None or call.has(store.contract.errors.invalid)):
                raise Caution("The server failed on it, rather than refusing it.", "invalid input", call.outcome)
            return False
    await store.assert_holds(*items, owners=())
    return True
