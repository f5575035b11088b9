"""A batch is stored whole, or not at all."""

from collections.abc import Iterator
from dataclasses import dataclass

from troth.conformance.cases import invalid
from troth.conformance.cases.case import Case
from troth.conformance.cases.changes import Update
from troth.conformance.cases.subject import Subject
from troth.conformance.checks.immutability import error_code, plain_refusals, stored_pair
from troth.conformance.expect import assert_code
from troth.conformance.findings import Breach, Undecided
from troth.conformance.registry import check, creator
from troth.conformance.store import Store
from troth.contract.documents.values import JsonObject, value_at, walk

SMALL = "atomicity/small-batch"


@dataclass(frozen=True)
class Failing:
    """A batch with one bad item: an invalid one, or a refused update if `change.before` is set."""

    change: Update
    size: int
    position: int


def atomic(subject: Subject) -> object:
    return creator(subject) and subject.writes.atomic and subject.batch_size > 1


def bad_items(subject: Subject) -> list[Case[Update]]:
    # The refused update comes first: it can only be found late, when the items before it may be written already.
    broken = [Case(each.label, Update({}, each.value)) for each in invalid.bad_items(subject)]
    if subject.writes.if_exists:
        return [Case("an id that is taken", Update(subject.plain_item, subject.plain_item)), *broken]
    return (plain_refusals(subject) if subject.upserts else []) + broken


def small_batches(subject: Subject) -> Iterator[Case[Failing]]:
    size = min(3, subject.batch_size)
    for position, word in ((size - 1, "last"), (0, "first"), (1, "second")):
        for case in bad_items(subject)[: None if word == "last" else 3]:
            yield Case(f"{word}: {case.label}", Failing(case.value, size, position))


def full_batches(subject: Subject) -> Iterator[Case[Failing]]:
    cases = bad_items(subject)
    for case in cases[:1] + cases[1:][-1:]:
        yield Case(case.label, Failing(case.value, subject.batch_size, subject.batch_size - 1))


async def assert_rolls_back(store: Store, failing: Failing, key: str | None = None) -> list[JsonObject]:
    """Send the batch and see that nothing of it stays. Returns its good items."""
    updates = [store.reshaped(each) for each in await store.population(failing.size // 2 * store.subject.upserts)]
    good = updates + store.new_items(failing.size - 1 - len(updates))
    store.run.random.shuffle(good)
    if failing.change.before:
        bad, code = (await stored_pair(store, failing.change))[1], store.subject.writes.if_exists or error_code(store)
    else:
        bad, code = store.subject.with_id(failing.change.after, store.run.fresh()), store.contract.errors.invalid
    batch = [*good[: failing.position], bad, *good[failing.position :]]

    async with store.unchanged(store.ids(good), "refusal"):
        call = await store.send(store.request(*batch, key=key, by=store.tool))
        if call.ok:
            await _require_left_out(store, bad, was_stored=bool(failing.change.before))
            raise Breach("A batch with a bad item succeeded without it.", f"the error {code}", call.outcome)
    assert_code(store.contract, call, code)
    return good


async def _require_left_out(store: Store, bad: JsonObject, *, was_stored: bool) -> None:
    """A server that stores the bad item, as it is or mended, has a fault of another kind than atomicity."""
    found = (await store.read(store.ids([bad]))).get(store.subject.id_of(bad))
    if not was_stored:
        taken = found is not None
    else:
        stamps = [at for at, _ in store.subject.plain_texts(bad)][:1]
        taken = found is not None and all(dict(walk(found)).get(at) == value_at(bad, at) for at in stamps)
    if taken:
        raise Undecided("the bad item was accepted, which another check judges")


async def assert_leaves_no_trace(store: Store, failing: Failing) -> None:
    """The control is the same batch without its bad item, under the same key, which must have no receipt."""
    good = await assert_rolls_back(store, failing, key := store.run.fresh())
    again = await store.send(store.request(*good, key=key))
    if not again.ok or not store.matches(
        (await store.read(store.ids(good[:1]))).get(store.subject.id_of(good[0])), good[0]
    ):
        await store.write(*good)
        await store.assert_holds(*good)
        actual = "a result, but nothing stored" if again.ok else again.outcome
        raise Breach("A refused batch left a receipt under its key.", "success", actual, owners=["idempotency"])


@check(SMALL, atomic, cases=small_batches, gentle=True, items=1.5)
async def small_batch(store: Store, failing: Failing) -> None:
    """One bad item, wherever it stands, refuses its batch, and leaves no item, no revision and no receipt."""
    await assert_leaves_no_trace(store, failing)


@check("atomicity/full-batch", atomic, cases=full_batches, builds_on=SMALL, batches=0.5)
async def full_batch(store: Store, failing: Failing) -> None:
    """The largest batch of creates and updates leaves nothing behind when its last item fails."""
    await assert_leaves_no_trace(store, failing)


@check("atomicity/nothing-left-pending", atomic, cases=lambda s: list(small_batches(s))[:3], builds_on=SMALL, items=2)
async def nothing_left_pending(store: Store, failing: Failing) -> None:
    """What a refused batch had written does not surface with the next successful write."""
    good = await assert_rolls_back(store, failing)
    await store.write(store.new_item())

    found = await store.read(store.ids(good))
    if surfaced := [each for each in good if store.matches(found.get(store.subject.id_of(each)), each)]:
        raise Breach("An item of a refused batch was stored by a later write.", "no trace of it", surfaced[0])
