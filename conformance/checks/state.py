"""What was written is what is read."""

from collections.abc import Iterator

from troth.conformance.cases import changes, valid
from troth.conformance.cases.case import Case, named
from troth.conformance.cases.payloads import Payload
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.errors import assert_well_formed
from troth.conformance.checks.registry import Phase, Travel, any_tool, check, creates, stores, updates
from troth.conformance.driver.assertions import assert_holds
from troth.conformance.driver.changes import assert_items, require_that_it_shows
from troth.conformance.driver.expect import answered
from troth.conformance.driver.health import assert_still_readable, note_reads_that_work
from troth.conformance.driver.paging import readable
from troth.conformance.driver.payloads import assert_accepted
from troth.conformance.driver.store import Store
from troth.conformance.findings import NotApplicable, Violation
from troth.conformance.names import STEM
from troth.contract.documents.values import JsonObject, canonical

CREATE = "state/create"
UPDATE = "state/update"


def each_kind_of_item(subject: ToolUnderTest) -> Iterator[Case[JsonObject]]:
    return (Case(f"item {number} of the examples", item) for number, item in enumerate(subject.items.all, 1))


@check(CREATE, creates, cases=each_kind_of_item, gentle=True, travels=Travel.WITH_OTHERS)
async def create(store: Store, template: JsonObject) -> None:
    """A new item reads back exactly as it was written."""
    await note_reads_that_work(store)
    await store.write(item := store.new_item(template))
    await assert_holds(store, item)
    await assert_still_readable(store)


@check(UPDATE, updates, builds_on=CREATE, gentle=True, items=2)
async def update(store: Store) -> None:
    """Writing a known id replaces that item, and leaves the items that the call does not name alone."""
    await store.write(item := store.new_item())
    await store.write(bystander := store.new_item())
    await store.reads.get(store.names([item]))
    require_that_it_shows(store, item, newer := store.changed(item))
    await store.write(newer)
    await assert_holds(store, newer, bystander)
    # This one keeps the size, and replaces a text that no other item has, so that prose shows if it lingers.
    await store.write(newest := store.changed(item))
    await assert_holds(store, newest, bystander)


@check("state/replace-whole", updates, cases=changes.mutable, builds_on=UPDATE, travels=Travel.WITH_OTHERS)
async def replace_whole(store: Store, change: changes.Update) -> None:
    """Each field takes its new value. Where an update replaces the item whole, one that is left out disappears."""
    before, after = store.new_pair(change)
    require_that_it_shows(store, before, after)
    await store.put(before)
    await note_reads_that_work(store)
    await store.write(after)

    await assert_holds(store, after)
    await assert_still_readable(store)


@check("state/full-batch", lambda subject: creates(subject) and subject.batch_size > 1, builds_on=UPDATE, batches=1)
async def full_batch(store: Store) -> None:
    """Every item of the largest batch is stored, creates and updates alike."""
    known = await store.population(store.subject.batch_size // 2) if store.subject.upserts else []
    new = store.newcomers(store.subject.batch_size - len(known))
    batch = [*map(store.changed, known), *new]
    store.run.random.shuffle(batch)
    await store.write(*batch)

    await assert_holds(store, *batch)
    store.remembered.population += new


@check("state/equal-content", creates, builds_on=CREATE, items=2, travels=Travel.WITH_OTHERS)
async def equal_content(store: Store) -> None:
    """Items that differ only in their ids are not merged."""
    await store.put(item := store.new_item())
    await store.put(twin := store.items.named(item, store.fresh.name()))

    await assert_holds(store, item, twin)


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


def similar_ids(subject: ToolUnderTest) -> list[Case[tuple[str, str]]]:
    """Also those that become one file name, or one slug."""
    longest = subject.roles.writer.name_schema.get("maxLength")
    cases = similar_names(longest) + named(
        a_space_or_a_hyphen=(" a", "-a"),
        a_slash_or_an_underscore=("/a", "_a"),
        other_punctuation=("a?", "a!"),
        another_ending=(".a", ".b"),
        an_accent=("e", "\u00e9"),
        another_script=("\u65e5", "\u672c"),
        the_end_of_a_long_id=("x" * 120 + "a", "x" * 120 + "b"),
    )
    collection = subject.roles.collection
    return [e for e in cases if collection.name_field not in collection.trimmed or e.value[1] == e.value[1].strip()]


@check(
    "state/similar-ids",
    lambda s: creates(s) and not s.roles.collection.has_server_ids,
    cases=similar_ids,
    builds_on=CREATE,
    items=2,
    travels=Travel.APART,
)
async def distinct_ids(store: Store, endings: tuple[str, str]) -> None:
    """Two ids that differ in any way are two items, unless one is refused."""
    stem = store.fresh.name()
    items = [store.new_item(name=stem + ending) for ending in endings]
    await note_reads_that_work(store)
    # To refuse such an id loses nothing. Whether the server may is judged with other unusual text.
    taken = [e for e in items if store.items.accepts(e) and answered(await store.offer(store.request(e))).ok]
    if not taken:
        raise NotApplicable("the server takes no such ids")
    for name, item in zip(store.names(taken), taken, strict=True):
        await assert_items(store, {name: item}, "Of two ids that are alike, {} does not read back as it was written")
    await assert_still_readable(store)


def takes_text(subject: ToolUnderTest) -> bool:
    return stores(subject) or subject.tool.amends


@check("state/unusual-text", takes_text, cases=valid.unusual_text, builds_on=(CREATE, UPDATE), travels=Travel.APART)
async def unusual_text(store: Store, payload: Payload) -> None:
    """Blank text, control characters, markup and rare spellings of a time may be refused, but never altered."""
    # Text that breaks the store's format shows in the reads of other items, and is best caught where it went in.
    await note_reads_that_work(store)
    await assert_accepted(store, payload)
    await assert_still_readable(store)


@check(
    "state/result-ids",
    lambda subject: subject.upserts and subject.roles.writer.gives_ids,
    gentle=True,
    items=2,
    travels=Travel.WITH_OTHERS,
)
async def result_ids(store: Store) -> None:
    """The result of a write names the items that it wrote, whether they are new or not."""
    await store.put(item := store.new_item())
    batch = [store.changed(item), store.new_item()][: store.subject.batch_size]
    named_ids = (await store.write(*batch)).outcome.ids

    if sorted(map(canonical, named_ids)) != sorted(map(canonical, store.names(batch))):
        actual = [each if store.fresh.is_own(each) else "(another id)" for each in named_ids]
        raise Violation("The result names other items than were written.", store.names(batch), actual)


def reports_missing(subject: ToolUnderTest) -> bool:
    return subject.reader is not None and subject.reader.names_missing and not subject.roles.collection.has_server_ids


@check(
    "state/missing-ids",
    reports_missing,
    cases=lambda _: named(one_page=None, a_short_page=1),
    gentle=True,
    travels=Travel.WITH_OTHERS,
)
async def missing_ids(store: Store, limit: int | None) -> None:
    """A read by id names the ids that do not exist, and only those, even if the others do not all fit its page."""
    absent, present = store.names(store.new_items(2)), await readable(store, await store.population(3, to_read=True))
    call = await store.reads.fetch(store.tool, [absent[0], *present, absent[1]], limit)

    missing = store.roles.reader(store.tool).missing_ids(call.body)
    if missing is None or sorted(map(canonical, missing)) != sorted(map(canonical, absent)):
        actual = "no list" if missing is None else [e if store.fresh.is_own(e) else "(another id)" for e in missing]
        raise Violation("The missing ids are wrong.", absent, actual)


@check("state/result-form", any_tool, writes=False, phase=Phase.REVIEW)
async def result_form(store: Store) -> None:
    """Every result in the run fits the output schema, and says the same as text and as structured content."""
    assert_well_formed(store, ok=True)
