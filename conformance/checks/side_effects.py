"""A write does what it says, in every read, and nothing else."""

from collections.abc import Iterator
from dataclasses import dataclass

from troth.conformance.cases.case import Case
from troth.conformance.cases.significant import LONG_TEXT
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.amendments import BY_KIND
from troth.conformance.checks.lifecycle import patches
from troth.conformance.checks.registry import Travel, check
from troth.conformance.driver.changes import (
    Change,
    Items,
    apply,
    assert_items,
    change_of,
    contradiction,
    creation,
    fit_for,
    least_patch,
    require_that_it_reads_back,
    ways,
)
from troth.conformance.driver.expect import answered, assert_succeeded
from troth.conformance.driver.furnishing import as_seen, fullest_item, furnished
from troth.conformance.driver.store import Store
from troth.conformance.findings import NotApplicable, Sign, Symptom, Violation
from troth.conformance.model.events import Kind
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.schema import Schema, fields
from troth.contract.documents.values import JsonObject, compact, same

NOTHING_ELSE = "state/nothing-else-changes"
EVERY_READ = "state/every-read"

_WORDS = 3


@dataclass(frozen=True)
class Use:
    is_new: bool
    with_constants: bool = False
    patch: JsonObject | None = None
    """The field that a patch changes."""
    with_nulls: bool = False
    is_long: bool = False


def writes_items(subject: ToolUnderTest) -> bool:
    return subject.tool.writer is not None


def uses(subject: ToolUnderTest) -> Iterator[Case[Use]]:
    has_constants = any(each.kind is Kind.SET for each in subject.roles.amenders)
    for way in ways(subject):
        yield Case(way.label, Use(way.value))
        if has_constants:
            yield Case(f"{way.label} with every constant set".strip(), Use(way.value, with_constants=True))
    for case in patches(subject) if subject.tool.kind is Kind.PATCH else ():
        before, after = case.value.before, case.value.after
        patch = {name: each for name, each in after.items() if not same(before.get(name), each)}
        yield Case(case.label, Use(is_new=False, patch=patch))
    if subject.tool.rules and (subject.tool.kind is Kind.EDIT or subject.tool.rules.adds_to == "text"):
        yield Case("a long text", Use(is_new=False, is_long=True))
    if subject.tool.kind is Kind.PATCH and "nulls" in subject.contract.lenient:
        yield Case("null for the fields that stay", Use(is_new=False, with_nulls=True))


def _change(store: Store, item: JsonObject, use: Use) -> Change:
    if use.is_new or store.tool.kind is not Kind.PATCH or not store.tool.writer:
        return creation(store, item) if use.is_new else change_of(store, item)
    after = store.items.named(item | use.patch, store.items.name_of(item)) if use.patch else store.changed(item)
    parts = fields(store.tool.writer.item_schema) if use.with_nulls else {}
    nulls = {name: None for name, part in parts.items() if Schema(part).accepts(None)}
    return change_of(store, item, nulls | least_patch(store, item, after))


@check(NOTHING_ELSE, writes_items, cases=uses, builds_on=BY_KIND, items=3, travels=Travel.WITH_OTHERS)
async def nothing_else_changes(store: Store, use: Use) -> None:
    """A write changes no field that it does not name, and no other item, however much alike the two are."""
    stem = store.fresh.name()
    item = template = fullest_item(store, f"{stem}x")
    if use.is_long and store.tool.rules:
        item = store.items.with_text(item, store.tool.rules.field, LONG_TEXT)
        if not (
            store.items.accepts(item) and (await store.send(store.request(store.items.named(item, stem + "y")))).ok
        ):
            raise NotApplicable("the server takes no long text")
    others: dict[str, JsonObject] = {}
    with store.recording.bookkeeping():
        for ending in ("", "x", "xx"):
            if ending != "x":
                twin = await furnished(
                    store, store.items.named(template, stem + ending), with_constants=use.with_constants
                )
                others[store.items.name_of(twin)] = twin
            elif not use.is_new:
                item = await furnished(store, item, with_constants=use.with_constants)
        others, name = await as_seen(store, others), store.items.name_of(item)
        change = _change(store, item if use.is_new else (await as_seen(store, {name: item}))[name], use)
        await assert_items(store, {**change.before, **others}, "After it was made, added to and set, {} is wrong")
    store.recording.show_only(
        each for each in store.recording.calls if each.tool.kind and store.items.name_of(item) in each.write.names
    )
    # An item that is done or archived may be closed to changes.
    if not (call := answered(await store.send(change.request))).ok and not use.with_constants:
        assert_succeeded(call)

    await assert_items(
        store, change.after if call.ok else change.before, "The write changed what it did not name in {}"
    )
    await assert_items(store, others, "The write changed another item, {}")


def other_reads(subject: ToolUnderTest) -> list[ToolAdapter]:
    """Also the usual one, if it searches too. One that needs a filter is left to `state/filter-follows-writes`."""
    readers = {tool: subject.roles.reader(tool) for tool in subject.roles.readers}
    return [
        tool
        for tool, reader in readers.items()
        if not reader.narrowing.needs_a_filter
        if reader.searched or ((reader.gets or reader.lists) and tool is not subject.roles.any_finder)
    ]


def _updated_among(tool: ToolAdapter, names: list[str]) -> list[str]:
    return [each for each in names if tool.updates and tool.rules and each in tool.rules.fields]


def reads_and_ways(subject: ToolUnderTest) -> Iterator[Case[tuple[str, bool, str | None]]]:
    """Each has a read, whether the item is new, and the searched field that changes alone, if one does."""
    for tool in other_reads(subject):
        yield from (Case(f"{way.label} in {tool.name}".strip(), (tool.name, way.value, None)) for way in ways(subject))
        searched, collection = subject.roles.reader(tool).searched, subject.roles.collection
        for field in _updated_among(subject.tool, searched) if searched[1:] else ():
            if collection.has_server_ids or field != collection.name_field:
                yield Case(f"{field} alone in {tool.name}", (tool.name, False, field))


@check(EVERY_READ, writes_items, cases=reads_and_ways, builds_on=(*BY_KIND, NOTHING_ELSE, "state/reads-agree"))
async def every_read(store: Store, case: tuple[str, bool, str | None]) -> None:
    """Every listing and search shows a write at once, though it gave the state before just now."""
    tool, is_new, alone = store.run.adapter.tools[case[0]], case[1], case[2]
    searched = store.roles.reader(tool).searched
    item = _with_words(store, fit_for(store, store.tool, store.new_item()), searched, 1 if alone else _WORDS)
    if not is_new:
        await store.write(item)
    change = creation(store, item) if is_new else _change_of_words(store, item, searched, alone)
    words = _words(store, searched, change.before) | _words(store, searched, change.after)
    with store.recording.bookkeeping():
        await _assert_shown(store, tool, change.before, words)
    await apply(store, change)
    await require_that_it_reads_back(store, change)

    await _assert_shown(store, tool, change.after, words)


def _with_words(store: Store, item: JsonObject, names: list[str], count: int = _WORDS) -> JsonObject:
    """The item with new words in each of these fields that can take them."""
    is_named_by_caller = not store.roles.collection.has_server_ids
    for name in (each for each in names if each in store.roles.writer.fields):
        words = [store.fresh.word() for _ in range(count)]
        if not (is_named_by_caller and name == store.roles.collection.name_field):
            worded = (store.items.with_text(item, name, " ".join(words)), item | {name: words})
            item = next(filter(store.items.accepts, worded), item)
    return item


def _change_of_words(store: Store, item: JsonObject, searched: list[str], alone: str | None) -> Change:
    changing = [alone] if alone else _updated_among(store.tool, searched)
    newer = _with_words(store, item, changing, 1 if alone else _WORDS)
    if newer is item or not store.roles.collection.may_change(item, newer):
        if alone:
            raise NotApplicable(f"{alone} cannot be given other words")
        return change_of(store, item)
    return change_of(store, item, least_patch(store, item, newer) if alone and store.tool.kind is Kind.PATCH else newer)


def _words(store: Store, searched: list[str], items: Items) -> set[str]:
    return {
        word
        for item in items.values()
        if item
        for word in store.fresh.words_in(compact([item.get(e) for e in searched]))
    }


async def _assert_shown(store: Store, tool: ToolAdapter, items: Items, words: set[str]) -> None:
    reader = store.roles.reader(tool)
    searched, shows_all = reader.searched, reader.gets or reader.lists
    if shows_all and (found := contradiction(store, items, await store.reads.get_with(tool, items))):
        name, (where, expected, actual) = found
        message, is_paged = f"{tool.name} shows {name} otherwise than it is stored{where}.", tool.pager is not None
        symptom = Symptom(Sign.STALE_READ, tool=tool.name)
        raise Violation(
            message, expected, actual, symptom=symptom, explained_by=["cursor"] * is_paged, may_be_interference=is_paged
        )
    for word in sorted(words):
        holders = sorted(name for name, item in items.items() if word in _words(store, searched, {name: item}))
        with store.recording.bookkeeping():
            if (shown := sorted((await store.reads.found_by(tool, word)).keys() & items.keys())) != holders:
                fault = "misses an item that holds" if holders else "finds an item that no longer holds"
                message = f"{tool.name} {fault} {word}."
                raise Violation(message, holders, shown, symptom=Symptom(Sign.STALE_READ, tool=tool.name))
