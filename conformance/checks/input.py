"""Each limit of the schema and each declared rule, at it and just past it."""

from collections.abc import Iterator

from troth.conformance.cases import invalid, sizes, valid
from troth.conformance.cases.case import Case, named
from troth.conformance.cases.payloads import Payload
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.registry import Phase, Travel, any_tool, check, creates, upserts, validates_input
from troth.conformance.client.target import TimedOut
from troth.conformance.driver.assertions import assert_holds, assert_refuses, fields_of
from troth.conformance.driver.convoy import quiet
from troth.conformance.driver.expect import answered, assert_succeeded
from troth.conformance.driver.payloads import assert_accepted, assert_rejected
from troth.conformance.driver.store import Request, Store
from troth.conformance.findings import Caution, NotApplicable, Violation
from troth.contract.documents.values import JsonObject, same

AT_LIMITS = "input/at-limits"


@check("input/valid-examples", any_tool, cases=valid.examples, writes="as the tool does", travels=Travel.WITH_OTHERS)
async def valid_examples(store: Store, payload: Payload) -> None:
    """The contract's valid examples are accepted, and stored as they are."""
    await assert_accepted(store, payload)


def needs_nothing(subject: ToolUnderTest) -> bool:
    return validates_input(subject) and subject.tool.effect == "read" and subject.tool.judge({}).valid


@check("input/no-arguments", needs_nothing, writes=False, travels=Travel.WITH_OTHERS)
async def no_arguments(store: Store) -> None:
    """A tool that requires nothing can be called without an `arguments` object."""
    assert_succeeded(await store.call(store.tool, None))


@check(AT_LIMITS, any_tool, cases=valid.at_limits, writes="as the tool does", travels=Travel.WITH_OTHERS)
async def at_limits(store: Store, payload: Payload) -> None:
    """A value exactly at its limit, each option, and the absence of an optional field are accepted."""
    await assert_accepted(store, payload)


@check(
    "input/wide-characters",
    any_tool,
    cases=valid.wide_text,
    writes="as the tool does",
    builds_on=AT_LIMITS,
    travels=Travel.WITH_OTHERS,
)
async def wide_characters(store: Store, payload: Payload) -> None:
    """Lengths count code points. Counting bytes fails; counting UTF-16 units is a warning."""
    await assert_accepted(store, payload)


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


def may_store_any_text(subject: ToolUnderTest) -> bool:
    """Where a server may take text in another form, that must still leave its store readable."""
    return validates_input(subject) or subject.tool.writer is not None


for _name, (_cases, _requirement) in _DEFECTS.items():
    _applies = may_store_any_text if _name == "forms" else validates_input
    check(
        f"input/{_name}",
        _applies,
        requirement=_requirement,
        cases=_cases,
        writes="as the tool does",
        items=0.05,
        travels=Travel.WITH_OTHERS,
    )(assert_rejected)


def bad_item_places(subject: ToolUnderTest) -> Iterator[Case[tuple[JsonObject, bool]]]:
    for case in invalid.bad_items(subject):
        yield Case(f"as an update: {case.label}", (case.value, True))
        if subject.batch_size > 2:
            yield Case(f"between others: {case.label}", (case.value, False))


def validates_upserts(subject: ToolUnderTest) -> bool:
    return upserts(subject) and validates_input(subject)


@check("input/every-item", validates_upserts, cases=bad_item_places, items=0.5, travels=Travel.WITH_OTHERS)
async def every_item(store: Store, case: tuple[JsonObject, bool]) -> None:
    """An item is validated when it updates a known one, and when it stands between others."""
    bad, as_update = case
    async with quiet():
        if not answered(await store.send(store.request(store.items.named(bad, store.fresh.name())))).is_refused:
            raise NotApplicable("the item is accepted by itself too, which the check of that rule reports")
    store.recording.show_only()
    item = store.items.named(bad, store.fresh.name())
    if as_update:
        await store.put(store.new_item(invalid.nearest_template(store.subject, bad), store.items.name_of(item)))
    others = [] if as_update else [store.changed(each) for each in await store.population(2)]
    [name] = store.names([item])
    async with quiet():
        before = fields_of(store, (await store.reads.get([name])).get(name)) if as_update else None
        call = await store.send(store.request(*others[:1], item, *others[1:]))

    # What becomes of the other items is a matter of atomicity.
    if call.ok and not same(fields_of(store, (await store.reads.get([name])).get(name)), before):
        raise Violation("An invalid item was stored.", f"the error {store.invalid_error}", call.summary)


def byte_sizes(_: ToolUnderTest) -> list[Case[tuple[str, int]]]:
    return named(
        one_byte_over=("x", 1),
        one_byte_over_in_wide_characters=(valid.THREE_BYTES, 1),
        exactly_at_the_limit_in_wide_characters=(valid.THREE_BYTES, 0),
    )


@check(
    "input/byte-limit",
    lambda subject: creates(subject) and bool(subject.tool.max_bytes),
    cases=byte_sizes,
    batches=0.2,
    travels=Travel.WITH_OTHERS,
)
async def byte_limit(store: Store, case: tuple[str, int]) -> None:
    """Arguments of exactly the limit, in bytes of compact UTF-8 JSON, are accepted. One byte more is refused."""
    (filler, over), declared, subject = case, store.tool.max_bytes, store.subject
    assert declared
    roomiest = min(
        subject.items.all,
        key=lambda each: (sizes.items_needed(subject, each, declared.limit), not sizes.open_objects(subject, each)),
    )
    items = [store.new_item(roomiest) for _ in range(sizes.items_needed(subject, roomiest, declared.limit))]
    small = store.request(*items)

    def at(revision: object) -> JsonObject:
        return sizes.padded(subject, store.pinned(store.tool, small.at(revision)), declared.limit + over, filler)

    request = Request(store.tool, at)

    if over:
        await assert_refuses(store, request, declared.error)
    else:
        call = assert_succeeded(await store.send(request))
        await assert_holds(store, *store.roles.writer.items_in(call.arguments))
        # Leave small items behind, not large ones.
        if subject.upserts:
            await store.put(*items)


@check("input/lone-surrogates", validates_upserts, phase=Phase.AFTER_MANY_WRITES, items=0)
async def lone_surrogates(store: Store) -> None:
    """Half of a UTF-16 surrogate pair is refused, or kept exactly. It never merges two ids or stops the server."""
    # Text goes first, since an update can mend it. An id that breaks the server's reads would stay for good.
    [known] = await store.population(1)
    stem = store.fresh.name()
    try:
        if await _takes(store, [store.items.stamped(known, f"{stem}\ud800")]):
            await store.write(store.changed(known))
        await _takes(store, [store.new_item(name=stem + half) for half in ("\ud800", "\ud801")])
    except Violation:
        await Store(store.run, store.subject, store.variables).send(store.request(store.changed(known)))
        raise
    except TimedOut:
        if not await store.run.client.is_alive():
            raise
        raise Caution("The request got no answer.", "a refusal", "silence") from None


async def _takes(store: Store, items: list[JsonObject]) -> bool:
    for item in items:
        # A JSON parser may refuse this before the tool is reached, so the refusal may have any form.
        with store.run.validator.paused():
            call = await store.send(store.request(item))
        if not call.ok:
            if not call.rejects_input:
                raise Caution("The server failed on it, rather than refusing it.", "invalid input", call.summary)
            return False
    await assert_holds(store, *items, explained_by=())
    return True
