"""Send a derived payload, and hold the server to the level at which the contract states it."""

from collections.abc import Iterator
from contextlib import contextmanager

from troth.conformance.cases import invalid
from troth.conformance.cases.payloads import Payload
from troth.conformance.expect import assert_succeeded
from troth.conformance.findings import Breach, Caution
from troth.conformance.store import Store
from troth.contract.manifest import Level
from troth.contract.values import canonical
from troth.contract.verdict import judge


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


async def assert_taken(store: Store, payload: Payload) -> None:
    """Refusing it is judged by its level. Taking it and changing it always fails."""
    call = await store.send(payload.request(store.tool, store.run.fresh()), store.tool)
    if not call.ok:
        with at_level(payload.level):
            assert_succeeded(store.contract, call)
    elif store.tool.writes and store.subject.can_read_back:
        await store.assert_holds(*store.tool.writes.items.get(call.arguments))


async def assert_turned_down(store: Store, payload: Payload) -> None:
    """It is refused as invalid and changes nothing, while the same request without its defect succeeds."""
    codes, revision = [store.contract.errors.invalid], store.tool.revision
    if revision and payload.revision is not int and (payload.may_conflict or await _checks_revision_first(store)):
        codes.append(revision.error)
    with at_level(payload.level):
        try:
            await store.assert_refuses(payload.request(store.tool, store.run.fresh()), *codes, tool=store.tool)
        except Breach as breach:
            # An example and a derived case that break one rule at one field have one cause.
            for problem in judge(store.contract, store.tool, payload.arguments, most=1)[0].problems:
                breach.cause = breach.cause or f"{store.tool.name} {problem.rule} {problem.location[-1:]}"
            raise
    if payload.control is not None and (control := canonical(payload.control)) not in store.run.controls:
        request = Payload(payload.control).request(store.tool, store.run.fresh())
        assert_succeeded(store.contract, await store.send(request, store.tool))
        store.run.controls.add(control)


async def _checks_revision_first(store: Store) -> bool:
    """Which error wins is free, so a server that compares revisions first may call a mistyped one a conflict."""
    assert store.tool.revision
    for case in invalid.bad_items(store.subject)[:1]:
        item = store.subject.with_id(case.value, store.run.fresh())
        call = await store.run.call(store.tool, store.request(item)(await store.known_revision() + 1000))
        return call.code == store.tool.revision.error
    return True
