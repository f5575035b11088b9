"""A write of any kind, with the items as they are before it and as they must be after."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from troth.conformance.cases.case import Case
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.driver.expect import assert_succeeded
from troth.conformance.driver.store import Request, Store
from troth.conformance.findings import Sign, Symptom, Undecided, Violation, judged_elsewhere
from troth.conformance.model.events import ADDED, EDITS, NEW_NAME, Kind, View
from troth.conformance.model.items import Difference, written_over
from troth.conformance.operations.calls import Call
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.schema import Schema
from troth.contract.documents.values import JsonObject, same

Items = Mapping[str, JsonObject | None]
"""By name. None is an item that does not exist."""

_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop", "(); ")


@dataclass(frozen=True)
class Change:
    request: Request
    before: Items
    after: Items

    @property
    def result(self) -> JsonObject | None:
        """The item that it leaves, under whichever name."""
        return next(filter(None, self.after.values()), None)


def ways(subject: ToolUnderTest) -> list[Case[bool]]:
    """Whether the tool's item is new. A tool that both creates and replaces is tried in both ways."""
    if subject.tool.kind is Kind.UPSERT:
        return [Case("a new item", True), Case("a stored item", False)]
    return [Case("", subject.tool.creates)]


def fit_for(store: Store, tool: ToolAdapter, item: JsonObject) -> JsonObject:
    """The item with some text in the field that the tool edits or lengthens."""
    rules = tool.rules
    if (
        not (rules and (rules.kind is Kind.EDIT or rules.adds_to == "text"))
        or rules.field not in store.roles.writer.fields
    ):
        return item
    fitting = store.items.with_text(
        item, rules.field, f"{store.fresh.word()} {store.fresh.word()} {store.fresh.word()}"
    )
    return fitting if store.items.accepts(fitting) else item


def unused_choices(tool: ToolAdapter, item: JsonObject) -> list[str]:
    """Of the texts in the `enum` of a tool that adds, those that the item does not hold."""
    assert tool.writer
    held = item.get(tool.writer.rules.field) or ()
    return [each for each in tool.writer.added_schema.get("enum", ()) if isinstance(each, str) and each not in held]


def given_for(store: Store, tool: ToolAdapter, item: JsonObject, text: str) -> JsonObject | None:
    """What an amending tool is given to put this text into the item. None if the item gives it nothing to do."""
    assert tool.writer
    rules, given = tool.writer.rules, JsonObject()
    current = store.items.text_in(item, rules.field)
    if (rules.kind is Kind.EDIT or rules.separator) and not (current and isinstance(current, str)):
        return None
    if rules.kind is Kind.EDIT:
        once = [each for each in current.split(" ") if each and item[rules.field].count(each) == 1]
        given = {EDITS: [[once[len(once) // 2] if once else current, text]]}
    elif rules.kind is Kind.ADD:
        schema = tool.writer.added_schema
        if schema.keys() & {"enum", "pattern"}:
            options = [text, text.translate(_AS_LETTERS), *unused_choices(tool, item)]
            text = next(filter(Schema(schema).accepts, options), "")
        if not text:
            return None
        given = {ADDED: [text]}
    elif rules.kind is Kind.RENAME:
        given = {NEW_NAME: store.items.name_of(store.items.named(item, store.fresh.name()))}
    return store.items.addressed(given, store.items.name_of(item))


def amendment_of(store: Store, item: JsonObject) -> JsonObject:
    """What the amending tool under test is given to change the item."""
    tool = store.tool
    # At the end of a text, it has to be a word of its own.
    word = f"; {store.fresh.word()}" if tool.rules and tool.rules.adds_to == "text" else store.fresh.word()
    if not (given := given_for(store, tool, item, word)):
        remedy = "let a tool that creates write that field, or cover it in a scenario"
        raise Undecided(f"no item could be made that {tool.name} has a valid way to change", remedy=remedy)
    return given


def least_patch(store: Store, before: JsonObject, after: JsonObject) -> JsonObject:
    """The fields that differ, and those that the tool under test requires."""
    assert store.tool.writer
    needed = store.tool.writer.item_schema.get("required", ())
    given = {name: each for name, each in after.items() if name in needed or not same(before.get(name), each)}
    return store.items.addressed(given, store.items.name_of(after))


def change_of(store: Store, item: JsonObject, given: JsonObject | None = None) -> Change:
    """The tool under test, used on a stored item. By default it changes one text."""
    tool, name = store.tool, store.items.name_of(item)
    if not tool.writer:
        return Change(store.request(by=tool), {name: item}, {name: None})
    if given is None and tool.amends:
        given = amendment_of(store, item)
    if given is None and tool.updates:
        given = least_patch(store, item, store.changed(item)) if tool.kind is Kind.PATCH else store.changed(item)
        later = store.roles.model.items.later_fields if tool.creates else ()
        given = {field: each for field, each in given.items() if field not in later}
    request = store.request(item if given is None else given, by=tool)
    write = tool.writer.decode(store.pinned(tool, request.at(0)), store.owned)
    # An update may need fields that no create writes, and those are not compared.
    sent = {n: each for n, each in write.items[0][1].items() if tool.amends or n in store.roles.writer.fields}
    after = written_over(item, sent, write.rules)
    if write.new_name and after:
        return Change(
            request,
            {name: item, write.new_name: None},
            {name: None, write.new_name: store.items.named(after, write.new_name)},
        )
    is_nameless = after is not None and store.items.name_of(after) is None
    return Change(request, {name: item}, {name: store.items.named(after or {}, name) if is_nameless else after})


def creation(store: Store, item: JsonObject) -> Change:
    name = store.items.name_of(item)
    return Change(store.request(item, by=store.roles.creator), {name: None}, {name: item})


async def next_change(store: Store, *, is_new: bool, template: JsonObject | None = None) -> Change:
    """A write by the tool under test: of a new item, or of one that is stored for the purpose."""
    item = fit_for(store, store.tool, store.new_item(template))
    if is_new:
        return creation(store, item)
    with store.recording.bookkeeping():
        await store.write(item)
        views = await store.reads.get(store.names([item]))
        if store.tool.kind is Kind.SET:
            item = await _with_other_constants(store, item, next(iter(views.values()), None))
    change = change_of(store, item)
    require_that_it_shows(store, item, change.result or item)
    return change


async def _with_other_constants(store: Store, item: JsonObject, view: View | None) -> JsonObject:
    """A tool such as "reopen" has nothing to do to a new item, so another tool has to close it first."""
    assert store.tool.writer
    own = store.tool.writer.constants
    if not (view and all(name in view.fields and same(view.fields[name], each) for name, each in own.items())):
        return item
    for tool in store.roles.amenders:
        assert tool.writer
        if any(name in own and not same(own[name], each) for name, each in tool.writer.constants.items()):
            await apply(store, change := change_of(store.using(tool), item))
            await require_that_it_reads_back(store, change)
            return change.result or item
    raise Undecided(f"a new item has what {store.tool.name} sets already", remedy="cover it in a scenario")


def require_that_it_shows(store: Store, before: JsonObject, after: JsonObject) -> None:
    """A change that no read can see would pass whatever the server did."""
    finder, name = store.roles.finder, store.roles.collection.name_field
    changed = {field: each for field, each in after.items() if field != name and not same(before.get(field), each)}
    if changed and not any(store.roles.reader(finder).can_show(*each) for each in changed.items()):
        remedy = "give the read a `text` pattern with a group for it"
        raise Undecided(f"{finder.name} does not show {', '.join(changed)}", remedy=remedy)


async def apply(store: Store, change: Change) -> Call:
    return assert_succeeded(await store.send(change.request))


def contradiction(store: Store, items: Items, views: Mapping[str, View]) -> tuple[str, Difference] | None:
    """The first of the items that the views show otherwise."""
    rules = store.roles.model.items
    found = ((name, rules.mismatch(item, views.get(name))) for name, item in items.items())
    return next(((name, difference) for name, difference in found if difference), None)


async def require_that_it_reads_back(store: Store, change: Change) -> None:
    """For a write that is only a control. Another check reports it if it does not."""
    with store.recording.bookkeeping():
        if contradiction(store, change.after, await store.reads.get(change.after)):
            raise judged_elsewhere("a plain write does not read back")


async def assert_items(store: Store, items: Items, problem: str, explained_by: Collection[str] = ("state",)) -> None:
    """`problem` begins a sentence about the item that is wrong, for which it has `{}`."""
    if found := contradiction(store, items, await store.reads.get(items)):
        name, (where, expected, actual) = found
        symptom = Symptom(Sign.READ_BACK, problem + where, store.tool.name)
        raise Violation(f"{problem.format(name)}{where}.", expected, actual, symptom=symptom, explained_by=explained_by)
