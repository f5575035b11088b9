"""A batch is stored whole, or not at all."""

from collections.abc import Iterator
from dataclasses import dataclass

from troth.conformance.cases import invalid
from troth.conformance.cases.case import Case
from troth.conformance.cases.changes import Update, plain_refusals, successors
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.immutability import stored_pair
from troth.conformance.checks.registry import Travel, check
from troth.conformance.driver.assertions import assert_holds, fields_of, held, unchanged
from troth.conformance.driver.expect import answered, assert_code
from troth.conformance.driver.store import Store
from troth.conformance.findings import Violation, judged_elsewhere
from troth.contract.documents.values import JsonObject, value_at, walk

SMALL = "atomicity/small-batch"

# Each stays behind. The rest of a large batch are updates.
_MOST_CREATES = 5


@dataclass(frozen=True)
class Failing:
    """A batch with one bad item: an invalid one, or a refused update if `change.before` is set."""

    change: Update
    size: int
    position: int


def atomic(subject: ToolUnderTest) -> bool:
    return subject.tool.creates and subject.roles.writer.rules.atomic and subject.batch_size > 1


def bad_items(subject: ToolUnderTest) -> list[Case[Update]]:
    # The refused update comes first: it can only be found late, when the items before it may be written already.
    broken = [Case(each.label, Update({}, each.value)) for each in invalid.bad_items(subject)]
    if subject.roles.writer.rules.if_exists:
        return [Case("an id that is taken", Update(subject.items.plain, subject.items.plain)), *broken]
    return (plain_refusals(subject) if subject.upserts else []) + broken


def small_batches(subject: ToolUnderTest) -> Iterator[Case[Failing]]:
    size = min(3, subject.batch_size)
    for position, word in ((size - 1, "last"), (0, "first"), (1, "second")):
        for case in bad_items(subject)[: None if word == "last" else 3]:
            yield Case(f"{word}: {case.label}", Failing(case.value, size, position))


def full_batches(subject: ToolUnderTest) -> Iterator[Case[Failing]]:
    cases = bad_items(subject)
    for case in cases[:1] + cases[1:][-1:]:
        yield Case(case.label, Failing(case.value, subject.batch_size, subject.batch_size - 1))


async def assert_rolls_back(store: Store, failing: Failing, key: str | None = None) -> list[JsonObject]:
    """Send the batch and see that nothing of it stays. Returns its good items."""
    known = store.names(
        await store.population(max(failing.size // 2, failing.size - _MOST_CREATES) if store.subject.upserts else 0)
    )
    # These updates may differ in any field, at any depth.
    good = [store.new_item(store.random.choice(successors(store.subject)), name) for name in known]
    good += store.new_items(failing.size - 1 - len(known))
    store.random.shuffle(good)
    if failing.change.before:
        _, bad = await stored_pair(store, failing.change)
        code = store.roles.writer.rules.if_exists or store.roles.collection.immutable_error
    else:
        bad, code = store.items.named(failing.change.after, store.fresh.name()), store.invalid_error
    batch = [*good[: failing.position], bad, *good[failing.position :]]

    async with unchanged(store, store.names(good), "refusal"):
        call = answered(await store.send(store.request(*batch, key=key, by=store.tool)))
        if call.ok:
            await _require_left_out(store, bad, was_stored=bool(failing.change.before))
            raise Violation("A batch with a bad item succeeded without it.", f"the error {code}", call.summary)
    assert_code(call, code)
    return good


async def _require_left_out(store: Store, bad: JsonObject, *, was_stored: bool) -> None:
    """A server that stores the bad item, as it is or mended, has a fault of another kind than atomicity."""
    found = fields_of(store, (await store.reads.get(store.names([bad]))).get(store.items.name_of(bad)))
    if not was_stored:
        taken = found is not None
    else:
        stamps = [at for at, _ in store.items.plain_texts(bad)][:1]
        taken = found is not None and all(dict(walk(found)).get(at) == value_at(bad, at) for at in stamps)
    if taken:
        raise judged_elsewhere("the bad item was accepted")


async def assert_leaves_no_trace(store: Store, failing: Failing) -> None:
    """The control is the same batch without its bad item, under the same key, which must have no receipt."""
    good = await assert_rolls_back(store, failing, key := store.fresh.name())
    again = answered(await store.send(store.request(*good, key=key)))
    if not again.ok or not await held(store, good[0]):
        await store.write(*good)
        await assert_holds(store, *good)
        actual = "a result, but nothing stored" if again.ok else again.summary
        raise Violation(
            "A refused batch left a receipt under its key.", "success", actual, explained_by=["idempotency"]
        )


@check(SMALL, atomic, cases=small_batches, gentle=True, items=1.5, travels=Travel.WITH_OTHERS)
async def small_batch(store: Store, failing: Failing) -> None:
    """One bad item, wherever it stands, refuses its batch, and leaves no item, no revision and no receipt."""
    await assert_leaves_no_trace(store, failing)


@check("atomicity/full-batch", atomic, cases=full_batches, builds_on=SMALL, items=_MOST_CREATES)
async def full_batch(store: Store, failing: Failing) -> None:
    """The largest batch of creates and updates leaves nothing behind when its last item fails."""
    await assert_leaves_no_trace(store, failing)


@check("atomicity/nothing-left-pending", atomic, cases=lambda s: list(small_batches(s))[:3], builds_on=SMALL, items=2)
async def nothing_left_pending(store: Store, failing: Failing) -> None:
    """What a refused batch had written does not surface with the next successful write."""
    good = await assert_rolls_back(store, failing)
    await store.write(store.new_item())

    if surfaced := await held(store, *good):
        raise Violation("An item of a refused batch was stored by a later write.", "no trace of it", surfaced[0])
