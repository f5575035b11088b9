"""Some values never change once they are stored, and all the others may."""

from collections.abc import Iterator

from troth.conformance.cases import changes
from troth.conformance.cases.case import Case
from troth.conformance.cases.changes import Update, plain_refusals
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.registry import Travel, check
from troth.conformance.driver.assertions import assert_holds, assert_refuses, fields_of
from troth.conformance.driver.convoy import quiet
from troth.conformance.driver.expect import assert_succeeded
from troth.conformance.driver.payloads import at_level
from troth.conformance.driver.store import Store
from troth.conformance.findings import Violation
from troth.contract.documents.values import JsonObject

REFUSED = "immutability/change-refused"


def has_immutables(subject: ToolUnderTest) -> bool:
    return subject.tool.updates and subject.roles.collection.immutable_error is not None


async def stored_pair(store: Store, change: Update) -> tuple[JsonObject, JsonObject]:
    before = store.new_item(change.before)
    await store.put(before)
    return before, store.new_item(change.after, store.items.name_of(before))


@check(REFUSED, has_immutables, cases=changes.refused, gentle=True, travels=Travel.WITH_OTHERS)
async def change_refused(store: Store, change: Update) -> None:
    """An update that changes an immutable value, in either direction, is refused and changes nothing."""
    before, after = await stored_pair(store, change)

    with at_level(change.level):
        await assert_refuses(store, store.request(after), store.roles.collection.immutable_error)
        await store.put(store.changed(before))


@check("immutability/write-once", has_immutables, cases=changes.fillings, gentle=True)
async def write_once(store: Store, case: tuple[JsonObject, Update]) -> None:
    """A write-once field can be filled in later, and sent again as it is. From then on, a change is refused whole."""
    name, (blank, change) = store.fresh.name(), case
    blank, filled, other = (store.items.named(each, name) for each in (blank, change.before, change.after))
    await store.write(blank)
    await store.write(filled)
    await store.write(filled := store.changed(filled))
    await assert_holds(store, filled)

    await assert_refuses(store, store.request(store.changed(other)), store.roles.collection.immutable_error)


@check(
    "immutability/exact-comparison",
    has_immutables,
    cases=changes.disguised,
    builds_on=REFUSED,
    travels=Travel.WITH_OTHERS,
)
async def exact_comparison(store: Store, change: Update) -> None:
    """Immutable values are compared exactly, and each on its own."""
    await change_refused(store, change)


@check(
    "immutability/after-other-updates",
    has_immutables,
    cases=plain_refusals,
    builds_on=REFUSED,
    travels=Travel.WITH_OTHERS,
)
async def after_other_updates(store: Store, change: Update) -> None:
    """A value stays immutable after allowed updates, and after a refused attempt."""
    before, after = await stored_pair(store, change)
    await store.put(store.changed(before))

    await assert_refuses(store, store.request(after), store.roles.collection.immutable_error)
    await assert_refuses(store, store.request(after), store.roles.collection.immutable_error)


def positions(subject: ToolUnderTest) -> Iterator[Case[tuple[Update, int]]]:
    for case in plain_refusals(subject) if subject.upserts and subject.batch_size >= 3 else ():
        for position, word in ((2, "last"), (1, "in the middle"), (0, "first")):
            yield Case(f"{word}: {case.label}", (case.value, position))


@check(
    "immutability/anywhere-in-batch",
    has_immutables,
    cases=positions,
    builds_on=REFUSED,
    items=1.5,
    travels=Travel.WITH_OTHERS,
)
async def anywhere_in_batch(store: Store, case: tuple[Update, int]) -> None:
    """Every item of a batch is held to its immutable values, wherever it stands among creates and updates."""
    change, position = case
    batch = [store.new_item(), store.changed((await store.population(1))[0])]
    before, after = await stored_pair(store, change)
    batch.insert(position, after)
    async with quiet():
        call = await store.send(store.request(*batch))
        # What becomes of the other items is a matter of atomicity.
        stored = fields_of(store, (await store.reads.get(store.names([before]))).get(store.items.name_of(before)))
    if stored and store.roles.collection.changes_immutable(before, stored):
        expected, blamed = f"the error {store.roles.collection.immutable_error}", [] if call.ok else ["atomicity"]
        raise Violation("An immutable value changed.", expected, call.summary, explained_by=blamed)


@check("immutability/allowed-changes", has_immutables, cases=changes.allowed, gentle=True, travels=Travel.WITH_OTHERS)
async def allowed_changes(store: Store, change: Update) -> None:
    """Whatever is not immutable may change, and what holds an immutable value may move."""
    _, after = await stored_pair(store, change)
    call = await store.send(store.request(after))

    with at_level(change.level):
        assert_succeeded(call)
    if call.ok:
        await assert_holds(store, after)
