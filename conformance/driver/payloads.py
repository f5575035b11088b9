"""Send a derived payload, and hold the server to the level at which the contract states it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from troth.conformance.cases import invalid
from troth.conformance.cases.payloads import Payload, unchanged, with_stem
from troth.conformance.driver.assertions import assert_holds, assert_reads, assert_refuses
from troth.conformance.driver.changes import assert_items, fit_for
from troth.conformance.driver.convoy import alone, quiet
from troth.conformance.driver.expect import assert_succeeded
from troth.conformance.driver.health import assert_latest_item_stays, assert_still_readable, note_reads_that_work
from troth.conformance.driver.store import Request, Store
from troth.conformance.findings import Caution, NotApplicable, Sign, Symptom, Violation
from troth.conformance.model.events import EDITS, Kind
from troth.conformance.model.items import is_foreseeable, written_over
from troth.conformance.operations.writing import without_nulls
from troth.contract.documents.values import JsonObject, canonical, replaced
from troth.contract.format.manifest import Level


@contextmanager
def at_level(level: Level) -> Iterator[None]:
    """A disagreement inside fails for `must`, warns for `should`, and passes for `may`."""
    try:
        yield
    except Violation as violation:
        if level == "must" or violation.may_be_interference:
            raise
        if level == "should":
            raise Caution(violation.message.replace("must", "should"), violation.expected, violation.actual) from None


async def request_for(store: Store, payload: Payload) -> tuple[Request, dict[str, JsonObject]]:
    """The payload under fresh names, aimed at items of this run's if it needs any. Also those items, by name."""
    tool, arguments, stored = store.tool, with_stem(payload.arguments, store.fresh.name()), {}
    if tool.effect == "wait":
        # With something to give, it answers at once, however long it was asked to wait.
        await store.write(store.new_item())
    for index, place in enumerate(tool.id_places(arguments) if tool.needs_stored_items else ()):
        name = store.items.name_of(item := fit_for(store, tool, store.new_item()))
        if tool.writer and tool.kind is Kind.EDIT:
            edits = tool.writer.decode(arguments, store.owned).items[index][1][EDITS]
            holding = store.items.with_text(item, tool.writer.rules.field, f"<<{' '.join(old for old, _ in edits)}>>")
            item = holding if store.items.accepts(holding) else item
        if tool.writer and tool.updates:
            # It has to begin with the immutable values that the valid form of the payload gives it.
            valid = payload.arguments if tool.judge(payload.arguments).valid else payload.control or payload.arguments
            sent = tool.writer.items_in(with_stem(valid, store.fresh.name()))
            alike = store.items.named(item | _creatable(store, next(iter(sent[index:]), {})), name)
            item = alike if store.roles.collection.changes_immutable(item, alike) else item
        await store.put(item)
        stored[name], arguments = item, replaced(arguments, place, name)
    return Request(tool, payload.at(tool, arguments)), stored


def _creatable(store: Store, sent: JsonObject | None) -> JsonObject:
    return {name: each for name, each in (sent or {}).items() if name in store.roles.writer.fields}


async def assert_accepted(store: Store, payload: Payload) -> None:
    """Refusing it is judged by its level. Taking it and changing it always fails."""
    request, stored = await request_for(store, payload)
    # What must be taken is sent as it is. The many odd texts may share a batch.
    call, writer = await (store.send if payload.level == "must" else store.offer)(request), store.tool.writer
    if call.is_refused and writer and store.roles.any_finder and store.roles.any_creator:
        await assert_latest_item_stays(store, call)
    if not call.ok and payload.is_joined:
        raise NotApplicable("the server refuses the items together")
    if call.is_refused and (payload.control is not None or not writer) and not store.subject.is_held_to_its_schema:
        raise NotApplicable("the server refuses such values, as it may")
    if not call.ok:
        if call.made_up and payload.control is not None:
            with store.recording.bookkeeping():
                assert_succeeded(await store.send((await request_for(store, Payload(payload.control)))[0]))
        with at_level(payload.level):
            assert_succeeded(call, has_control=payload.control is not None)
    elif writer and store.tool.creates and store.roles.any_finder:
        await assert_holds(store, *writer.items_in(store.pinned(store.tool, request.at(0))))
    elif writer and store.tool.updates and store.roles.any_finder:
        for (name, item), sent in zip(stored.items(), writer.items_in(request.at(0)), strict=False):
            after = written_over(item, _creatable(store, sent), writer.rules) or {}
            # What null does in a patch is not declared.
            if writer.rules.kind is not Kind.PATCH or sent == without_nulls(sent):
                await assert_reads(store, {name: after})
    elif writer and store.tool.amends and store.roles.any_finder:
        for name, given in call.write.items:
            if is_foreseeable(stored[name], given, writer.rules):
                after, now = written_over(stored[name], given, writer.rules) or {}, call.write.new_name or name
                await assert_items(store, {now: after}, "The item {} does not show the change as it was sent")


async def assert_rejected(store: Store, payload: Payload) -> None:
    """It is refused as invalid and changes nothing, while the same request without its defect succeeds."""
    tool, codes = store.tool, list[str | None]([store.invalid_error])
    spoils_revision = tool.revision_error and payload.revision is not unchanged
    if spoils_revision and (payload.may_conflict or await _checks_revision_first(store)):
        codes.append(tool.revision_error)
    request, _ = await request_for(store, payload)
    if tool.writer:
        await note_reads_that_work(store)
    if tool.judge(store.pinned(tool, payload.arguments)).valid:
        raise NotApplicable("a pinned argument mends the defect")
    if not store.subject.is_held_to_its_schema:
        await store.send(request)
        await assert_still_readable(store)
        return
    with at_level(payload.level):
        try:
            await assert_refuses(store, request, *codes)
        except Violation as violation:
            # An example and a derived case that break one rule at one field have one cause.
            [problem] = tool.judge(payload.arguments).problems
            symptom = Symptom(Sign.INVALID_ACCEPTED, f"{problem.rule} {problem.location[-1:]}", tool.name)
            raise replace(violation, symptom=violation.symptom or symptom) from None
    control = canonical([tool.name, payload.control])
    if payload.control is not None and control not in store.run.passed_controls:
        async with alone():
            # Another case may have got there first.
            if control not in store.run.passed_controls:
                assert_succeeded(await store.send((await request_for(store, Payload(payload.control)))[0]))
                store.run.passed_controls.add(control)


async def _checks_revision_first(store: Store) -> bool:
    """Which error wins is free, so a server that compares revisions first may call a mistyped one a conflict."""
    for case in invalid.bad_items(store.subject)[:1] if store.subject.has_collection_revision else ():
        request = store.request(store.items.named(case.value, store.fresh.name()))
        async with quiet():
            with store.recording.bookkeeping():
                call = await store.call(store.tool, request.at(await store.reads.known_revision() + 1000))
        return call.has(store.tool.revision_error)
    return True
