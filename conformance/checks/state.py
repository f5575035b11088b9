"""What was written is what is read."""

from collections.abc import Iterator

from troth.conformance.cases import changes, valid
from troth.conformance.cases.case import Case, named
from troth.conformance.cases.payloads import Payload
from troth.conformance.cases.subject import Subject
from troth.conformance.findings import Breach, Undecided
from troth.conformance.names import STEM
from troth.conformance.registry import any_tool, check, creator, updater, writer
from troth.conformance.sending import assert_taken
from troth.conformance.store import Store
from troth.contract.documents.schema import schema_at
from troth.contract.documents.values import JsonObject, canonical

CREATE = "state/create"
UPDATE = "state/update"


def each_kind_of_item(subject: Subject) -> Iterator[Case[JsonObject]]:
    return (Case(f"item {number} of the examples", item) for number, item in enumerate(subject.templates, 1))


@check(CREATE, creator, cases=each_kind_of_item, gentle=True)
async def create(store: Store, template: JsonObject) -> None:
    """A new item reads back exactly as it was written."""
    await store.write(item := store.new_item(template))
    await store.assert_holds(item)


@check(UPDATE, updater, builds_on=CREATE, gentle=True, items=2)
async def update(store: Store) -> None:
    """Writing a known id replaces that item, and leaves the items that the call does not name alone."""
    await store.write(item := store.new_item())
    await store.write(bystander := store.new_item())
    await store.read(store.ids([item]))
    await store.write(newer := store.changed(item))

    await store.assert_holds(newer, bystander)


@check("state/replace-whole", updater, cases=changes.mutable, builds_on=UPDATE)
async def replace_whole(store: Store, change: changes.Update) -> None:
    """Each field takes its new value. Where an update replaces the item whole, one that is left out disappears."""
    item_id = store.run.fresh()
    await store.write(store.subject.with_id(change.before, item_id))
    await store.write(after := store.subject.with_id(change.after, item_id))

    await store.assert_holds(after)


@check("state/full-batch", lambda subject: creator(subject) and subject.batch_size > 1, builds_on=UPDATE, batches=1)
async def full_batch(store: Store) -> None:
    """Every item of the largest batch is stored, creates and updates alike."""
    updates = await store.population(store.subject.batch_size // 2) if store.subject.upserts else []
    batch = [*map(store.changed, updates), *store.new_items(store.subject.batch_size - len(updates))]
    store.run.random.shuffle(batch)
    await store.write(*batch)

    await store.assert_holds(*batch)


@check("state/equal-content", creator, builds_on=CREATE, items=2)
async def equal_content(store: Store) -> None:
    """Items that differ only in their ids are not merged."""
    await store.write(item := store.new_item())
    await store.write(twin := store.subject.with_id(item, store.run.fresh()))

    await store.assert_holds(item, twin)


def similar_names(longest: int | None) -> list[Case[tuple[str, str]]]:
    """Endings for two names that a database or a careless key takes for one."""
    cases = named(
        another_case=("a", "A"),
        one_the_start_of_the_other=("a", "ab"),
        a_wildcard=("a_", "ab"),
        a_trailing_space=("a", "a "),
        another_normal_form=("\u00e9", "e\u0301"),
    )
    if longest:
        filler = "x" * (longest - len(STEM) - 1)
        cases.append(Case("the last character of the longest", (f"{filler}a", f"{filler}b")))
    return cases


def similar_ids(subject: Subject) -> list[Case[tuple[str, str]]]:
    schema = schema_at(subject.item_schema, subject.name_field.location) or {}
    return similar_names(schema.get("maxLength"))


@check(
    "state/similar-ids",
    lambda s: creator(s) and not s.writes.collection.marker,
    cases=similar_ids,
    builds_on=CREATE,
    items=2,
)
async def distinct_ids(store: Store, endings: tuple[str, str]) -> None:
    """Ids are compared exactly: two that differ in any way are two items."""
    stem = store.run.fresh()
    items = [store.new_item(item_id=stem + ending) for ending in endings]
    for item in items:
        if (await store.send(store.request(item))).has(store.contract.errors.invalid):
            return  # Whether such an id may be refused is judged with the other unusual text.
    for item in items:
        await store.assert_holds(item)


@check("state/unusual-text", writer, cases=valid.unusual_text, builds_on=CREATE)
async def unusual_text(store: Store, payload: Payload) -> None:
    """Blank text, control characters, markup and rare spellings of a time may be refused, but never altered."""
    await assert_taken(store, payload)


@check("state/result-ids", lambda subject: subject.upserts and subject.writes.ids, gentle=True, items=2)
async def result_ids(store: Store) -> None:
    """The result of a write names the items that it wrote, whether they are new or not."""
    assert store.subject.writes.ids
    await store.write(item := store.new_item())
    batch = [store.changed(item), store.new_item()][: store.subject.batch_size]
    named_ids = store.subject.writes.ids.values((await store.write(*batch)).body)

    if sorted(map(canonical, named_ids)) != sorted(map(canonical, store.ids(batch))):
        actual = [each if store.run.owns(each) else "(another id)" for each in named_ids]
        raise Breach("The result names other items than were written.", store.ids(batch), actual)


def reports_missing(subject: Subject) -> object:
    return subject.tool.reads and subject.reads.by_ids and subject.reads.missing and not subject.reads.collection.marker


@check("state/missing-ids", reports_missing, cases=lambda _: named(one_page=None, a_short_page=1), gentle=True)
async def missing_ids(store: Store, limit: int | None) -> None:
    """A read by id names the ids that do not exist, and only those, even if the others do not all fit its page."""
    assert store.subject.reads.missing
    absent = [store.run.fresh(), store.run.fresh()]
    present = store.ids(await store.population(3))
    if len(await store.read(present)) != len(present):
        raise Undecided("the items that were written do not read back")
    call = await store.fetch(store.query([absent[0], *present, absent[1]], limit=limit))

    missing = store.subject.reads.missing.get(call.body)
    if not isinstance(missing, list) or sorted(map(canonical, missing)) != sorted(map(canonical, absent)):
        actual = (
            [each if store.run.owns(each) else "(another id)" for each in missing]
            if isinstance(missing, list)
            else "no list"
        )
        raise Breach("The missing ids are wrong.", absent, actual)


@check("state/result-form", any_tool, writes=False, stage=3)
async def result_form(store: Store) -> None:
    """Every result in the run fits the output schema, and says the same as text and as structured content."""
    store.run.watch.assert_well_formed(store.tool, store.trail, ok=True)
