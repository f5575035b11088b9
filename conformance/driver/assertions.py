"""Assertions on what the store holds. The model's item rules decide when a read agrees with a write."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from typing import Literal

from troth.conformance.driver.convoy import quiet, traveller
from troth.conformance.driver.expect import answered, assert_code
from troth.conformance.driver.lookup import revision_in
from troth.conformance.driver.store import Request, Store
from troth.conformance.findings import Sign, Symptom, Violation
from troth.conformance.model.events import View
from troth.conformance.model.items import difference
from troth.conformance.operations.calls import Call
from troth.contract.documents.values import JsonObject, same


async def held(store: Store, *items: JsonObject) -> list[JsonObject]:
    """Those of the items that read back as they are."""
    found, rules = await store.reads.get(store.names(items)), store.roles.model.items
    return [item for item in items if not rules.mismatch(item, found.get(store.items.name_of(item)))]


async def assert_holds(store: Store, *items: JsonObject, explained_by: Collection[str] = ("state",)) -> None:
    await assert_reads(store, dict(zip(store.names(items), items, strict=True)), explained_by)


async def assert_reads(store: Store, wanted: dict[str, JsonObject], explained_by: Collection[str] = ("state",)) -> None:
    found = await store.reads.get(wanted)
    for name, item in wanted.items():
        if mismatch := store.roles.model.items.mismatch(item, found.get(name)):
            where, expected, actual = mismatch
            message, symptom = (
                f"The item {name} does not read back as it was written{where}.",
                Symptom(Sign.READ_BACK, where),
            )
            raise Violation(message, expected, actual, symptom=symptom, explained_by=explained_by, is_conclusive=True)


def fields_of(store: Store, view: View | None) -> JsonObject | None:
    return store.roles.model.items.declared(view.name, view.fields) if view else None


@asynccontextmanager
async def unchanged(store: Store, names: list[str], by: Literal["refusal", "resend", "skip"]) -> AsyncIterator[None]:
    """What happens inside must change neither these items nor a revision."""
    async with quiet(), _compared(store, names, by):
        yield


@asynccontextmanager
async def _compared(store: Store, names: list[str], by: str) -> AsyncIterator[None]:
    calls_before = len(store.recording.calls)
    with store.recording.bookkeeping():
        before = await store.reads.get(each for each in names if each in store.owned.stored)
    # Whether a call that passes over its items takes a revision is free.
    counts = store.roles.revision_source is not None and by != "skip"
    if counts and not _has_just_shown(store, store.recording.calls[calls_before:], store.remembered.revision):
        # A wrong revision in the first result is no fault of the resend's.
        await (store.reads.revision() if by == "resend" else store.reads.known_revision())
    earlier = store.remembered.revision
    yield
    # In a convoy, another case may have read the revision that this one's call moved.
    revision, calls_before = earlier if traveller() else store.remembered.revision, len(store.recording.calls)
    after = await store.reads.get(names)
    for name in names:
        if not same(old := fields_of(store, before.get(name)), new := fields_of(store, after.get(name))):
            where, expected, actual = difference(old, new)
            blamed = ["idempotency"] if by == "resend" else ["atomicity"] if len(names) > 1 else []
            raise Violation(f"A {by} changed the item {name}{where}.", expected, actual, explained_by=blamed)
    read_back = store.recording.calls[calls_before:]
    _assert_absent_are_missing(store, read_back, by)

    def moved(old: object, new: object, *, may_be_interference: bool) -> Violation:
        blamed = ["idempotency"] if by == "resend" else ["revision", "atomicity"]
        message, symptom = f"A {by} moved the revision.", Symptom(Sign.REVISION_MOVED, by)
        return Violation(
            message, old, new, symptom=symptom, explained_by=blamed, may_be_interference=may_be_interference
        )

    for name, view in before.items():
        if by != "skip" and not same(view.revision, after[name].revision):
            raise moved(view.revision, after[name].revision, may_be_interference=False)
    # The read-back may have given the revision too. Only a difference is worth a read of its own.
    if counts and not _has_just_shown(store, read_back, revision) and (now := await store.reads.revision()) != revision:
        raise moved(revision, now, may_be_interference=True)


def _has_just_shown(store: Store, reads: list[Call], revision: int | None) -> bool:
    return any(e.tool is store.roles.revision_source and e.ok and revision_in(e) == revision for e in reads[-1:])


async def assert_refuses(store: Store, request: Request, *codes: str | None) -> Call:
    """A refusal counts only with one of these codes, and only if nothing changed."""
    if not (request.tool.writer and store.roles.any_finder and store.roles.any_creator):
        return assert_code(await store.send(request), *codes)
    async with unchanged(store, readable_names(store, store.names_written(request)), "refusal"):
        if (call := answered(await store.send(request))).ok:
            assert_code(call, *codes)
    return assert_code(call, *codes)


def readable_names(store: Store, names: list[str]) -> list[str]:
    """Without those that are themselves the defect of a request, so that no read can ask for them."""
    finder, any_will_do = store.roles.finder, store.roles.collection.has_server_ids
    own = names if any_will_do else filter(store.fresh.is_own, names)
    return [each for each in own if each and (any_will_do or finder.input.accepts(store.reads.query(finder, [each])))]


def _assert_absent_are_missing(store: Store, reads: list[Call], by: str) -> None:
    """Where an item was asked for twice, the second answer counts."""
    last_word = {name: each for each in reads for name in store.reads.outcome(each).absent}
    shown = {view.name for each in reads for view in store.reads.outcome(each).views}
    for name, read in last_word.items():
        missing = store.roles.reader(read.tool).missing_ids(read.body)
        if name not in shown and missing is not None and store.owned.id_of(name) not in missing:
            message, symptom = f"After a {by}, {name} is neither stored nor missing.", Symptom(Sign.WRONG_ITEMS, "half")
            expected, blamed = "it is among the missing ids", ["state", "atomicity"]
            raise Violation(message, expected, "it is not", symptom=symptom, explained_by=blamed)
