"""Send a derived payload, and hold the server to the level at which the contract states it."""

from collections.abc import Iterator
from contextlib import contextmanager

from troth.conformance.cases import invalid
from troth.conformance.cases.changes import touches_immutable
from troth.conformance.cases.payloads import Payload, unchanged, with_stem
from troth.conformance.cases.roles import id_places, needs_stored_items, written_values
from troth.conformance.expect import assert_succeeded
from troth.conformance.findings import Breach, Caution
from troth.conformance.store import Request, Store
from troth.contract.documents.values import Json, JsonObject, canonical, replaced
from troth.contract.format.manifest import Level
from troth.contract.validation.verdict import judge


@contextmanager
def at_level(level: Level) -> Iterator[None]:
    """A disagreement inside fails for `must`, warns for `should`, and passes for `may`."""
    try:
        yield
    except Breach as breach:
        if level == "must" or breach.suspect:
            raise
        if level == "should":
            raise Caution(breach.message.replace("must", "should"), breach.expected, breach.actual) from None


async def request_for(store: Store, payload: Payload) -> tuple[Request, dict[str, JsonObject]]:
    """The payload under fresh names, aimed at items of this run's if it needs any. Also those items, by name."""
    tool, arguments, stored = store.tool, with_stem(payload.arguments, store.run.fresh()), {}
    if tool.waits:
        # With something to give, it answers at once, however long it was asked to wait.
        await store.write(store.new_item())
    for index, place in enumerate(id_places(tool, arguments) if needs_stored_items(tool) else ()):
        item = store.new_item()
        if tool.writes and tool.writes.updates:
            # It has to begin with the immutable values that the valid form of the payload gives it.
            sent = written_values(tool, with_stem(payload.control or payload.arguments, store.run.fresh()))
            alike = store.subject.with_id(
                _updated(store, item, next(iter(sent[index:]), {})), store.subject.id_of(item)
            )
            item = alike if touches_immutable(store.subject, item, alike) else item
        await store.write(item)
        stored[store.subject.id_of(item)] = item
        arguments = replaced(arguments, place, store.subject.id_of(item))
    return Request(tool, payload.at(tool, arguments)), stored


def _updated(store: Store, item: JsonObject, sent: Json) -> JsonObject:
    known = store.subject.fields_of(store.subject.writer)
    return item | {name: each for name, each in (sent or {}).items() if name in known}


async def assert_taken(store: Store, payload: Payload) -> None:
    """Refusing it is judged by its level. Taking it and changing it always fails."""
    request, stored = await request_for(store, payload)
    call, writes = await store.send(request), store.tool.writes
    if not call.ok:
        with at_level(payload.level):
            assert_succeeded(store.contract, call)
    elif writes and writes.creates and store.subject.can_read_back:
        await store.assert_holds(*written_values(store.tool, call.arguments))
    elif writes and writes.updates and store.subject.can_read_back:
        dropped = store.subject.fields_of(store.tool) if writes.mode == "replace" else []
        for (name, item), sent in zip(stored.items(), written_values(store.tool, request(0)), strict=False):
            kept = {field: each for field, each in item.items() if field not in dropped}
            await store.assert_reads({name: _updated(store, kept, sent)})


async def assert_turned_down(store: Store, payload: Payload) -> None:
    """It is refused as invalid and changes nothing, while the same request without its defect succeeds."""
    codes, revision = [store.contract.errors.invalid], store.tool.revision
    if revision and payload.revision is not unchanged and (payload.may_conflict or await _checks_revision_first(store)):
        codes.append(revision.error)
    request, _ = await request_for(store, payload)
    with at_level(payload.level):
        try:
            await store.assert_refuses(request, *codes)
        except Breach as breach:
            # An example and a derived case that break one rule at one field have one cause.
            for problem in judge(store.contract, store.tool, payload.arguments, most=1).verdict.problems:
                breach.cause = breach.cause or f"{store.tool.name} {problem.rule} {problem.location[-1:]}"
            raise
    if (
        payload.control is not None
        and (control := canonical([store.tool.name, payload.control])) not in store.run.controls
    ):
        request, _ = await request_for(store, Payload(payload.control))
        assert_succeeded(store.contract, await store.send(request))
        store.run.controls.add(control)


async def _checks_revision_first(store: Store) -> bool:
    """Which error wins is free, so a server that compares revisions first may call a mistyped one a conflict."""
    assert store.tool.revision
    for case in invalid.bad_items(store.subject)[:1] if store.subject.is_counted else ():
        item = store.subject.with_id(case.value, store.run.fresh())
        arguments = store.request(item)(await store.known_revision() + 1000)
        call = await store.run.call(store.tool, store.pinned(store.tool, arguments))
        return call.has(store.tool.revision.error)
    return True
