"""Writes that get in each other's way, and what must be left of them in whatever order they land."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from string import ascii_lowercase

from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.driver.changes import (
    Change,
    assert_items,
    change_of,
    contradiction,
    fit_for,
    next_change,
    require_that_it_shows,
    unused_choices,
)
from troth.conformance.driver.expect import assert_succeeded
from troth.conformance.driver.races import LANES, together
from troth.conformance.driver.run import Busy
from troth.conformance.driver.store import Request, Store
from troth.conformance.findings import Sign, Symptom, Undecided, Violation
from troth.conformance.model.events import ADDED, EDITS, NEW_NAME, Kind
from troth.conformance.operations.calls import Call
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.values import JsonObject, compact, same

WRITES = 20
"""Eight missed races that twenty showed."""
STALLED_WRITES = 4


@dataclass(frozen=True)
class Contest:
    requests: list[Request]
    judge: Callable[[Sequence[Call]], Awaitable[None]]
    """Given the call of each request, it raises Violation. A refusal loses nothing, so none is a fault."""


async def even_if_busy(store: Store, sending: Awaitable[Call]) -> Call:
    """In a contest, a server may well stay too busy for one of the writers."""
    try:
        return await sending
    except Busy as busy:
        return store.recording.add(busy.call)


async def hold(store: Store, contest: Contest, *, stalled: bool, behind: Sequence[Awaitable[Call]] = ()) -> None:
    """The calls that it is `behind` go first. Stalled inside the store's lock, they gather the others at it."""
    sending = (*behind, *(store.send(each, (n + 1) % LANES) for n, each in enumerate(contest.requests)))
    calls = (await together(store, (even_if_busy(store, each) for each in sending), stalled=stalled))[len(behind) :]
    await contest.judge(calls)
    if not stalled and not any(call.ok for call in calls):
        assert_succeeded(calls[0])


def _lost(store: Store, message: str, acknowledged: int, stored: int) -> Violation:
    symptom = Symptom(Sign.RACE, tool=store.tool.name)
    return Violation(message, f"{acknowledged} writes stored", f"{stored} stored", symptom=symptom)


async def on_separate_items(store: Store, *, is_new: bool, count: int = WRITES) -> Contest:
    changes = [await next_change(store, is_new=is_new) for _ in range(store.run.racers(count))]

    async def judge(calls: Sequence[Call]) -> None:
        views = await store.reads.get(name for each in changes for name in each.after)
        acknowledged = [change for change, call in zip(changes, calls, strict=True) if call.ok]
        if lost := [each for each in acknowledged if contradiction(store, each.after, views)]:
            expected, actual = f"{len(acknowledged)} writes stored", f"{len(acknowledged) - len(lost)} stored"
            raise Violation("Acknowledged writes were lost.", expected, actual)

    return Contest([each.request for each in changes], judge)


async def on_one_field(store: Store) -> Contest:
    """Adds to one field, or edits of different words in it."""
    assert store.tool.rules
    rules, item = store.tool.rules, fit_for(store, store.tool, store.new_item())
    count = store.run.racers(WRITES)
    olds, news = ([f"{word}{letter}x" for letter in ascii_lowercase[:count]] for word in ("old", "new"))
    news = unused_choices(store.tool, item)[:count] or news
    if rules.kind is Kind.EDIT and not store.items.accepts(
        item := store.items.with_text(item, rules.field, " ".join(olds))
    ):
        raise Undecided(f"no item can hold {WRITES} words to edit", remedy="cover it in a scenario")
    require_that_it_shows(store, item, item | {rules.field: news[0]})
    with store.recording.bookkeeping():
        await store.write(item)
        await store.reads.get([name := store.items.name_of(item)])
    given = [
        {EDITS: [[old, new]]} if rules.kind is Kind.EDIT else {ADDED: [new]}
        for old, new in zip(olds, news, strict=False)
    ]

    async def judge(calls: Sequence[Call]) -> None:
        view = (await store.reads.get([name])).get(name)
        shown = "" if view is None else view.text or compact(view.fields.get(rules.field))
        acknowledged = [new for new, call in zip(news, calls, strict=True) if call.ok]
        if (stored := sum(each in shown for each in acknowledged)) < len(acknowledged):
            raise _lost(store, "Acknowledged changes to one item were lost.", len(acknowledged), stored)

    return Contest([store.request(store.items.addressed(each, name), by=store.tool) for each in given], judge)


def changes_part(tool: ToolAdapter) -> bool:
    return tool.kind in (Kind.PATCH, Kind.ADD, Kind.EDIT, Kind.SET) and not tool.revision_error


def companions(subject: ToolUnderTest) -> list[ToolAdapter]:
    """The other tools that change a part of an item which the tool under test does not, nor another of them."""
    found = [subject.tool]
    for tool in filter(changes_part, subject.roles.writers):
        if tool.rules and not any(each.rules and each.rules.fields & tool.rules.fields for each in found):
            found.append(tool)
    return found[1:]


async def on_different_fields(store: Store) -> Contest:
    # A constant such as "done" may close the item to further changes. Then those are refused, which is safe.
    tools = [store.tool, *companions(store.subject)]
    item = reduce(lambda each, tool: fit_for(store, tool, each), tools, store.new_item())
    with store.recording.bookkeeping():
        await store.write(item)
        await store.reads.get([name := store.items.name_of(item)])
    changes = [change_of(store.using(tool), item) for tool in tools]

    async def judge(calls: Sequence[Call]) -> None:
        if all(call.status != "unknown" for call in calls):
            parts = (_changed_part(item, change) for change, call in zip(changes, calls, strict=True) if call.ok)
            after = reduce(lambda whole, part: whole | part, parts, item)
            await assert_items(store, {name: after}, "One change to {} undid another")

    return Contest([each.request for each in changes], judge)


def _changed_part(item: JsonObject, change: Change) -> JsonObject:
    return {name: each for name, each in (change.result or {}).items() if not same(item.get(name), each)}


async def for_one_name(store: Store, count: int) -> Contest:
    """Renames of several items to the same new id."""
    count = store.run.racers(count)
    items, wanted = store.new_items(count), store.items.name_of(store.new_item())
    with store.recording.bookkeeping():
        for item in items:
            await store.write(item)
    names = store.names(items)

    async def judge(calls: Sequence[Call]) -> None:
        if (left := len(await store.reads.get([*names, wanted]))) < count:
            message, symptom = "Renames to one id destroyed items.", Symptom(Sign.RACE, tool=store.tool.name)
            raise Violation(message, f"{count} items, of which one is renamed", f"{left} left", symptom=symptom)

    return Contest([store.request(store.items.addressed({NEW_NAME: wanted}, e), by=store.tool) for e in names], judge)


async def for_one_version(store: Store, count: int) -> Contest:
    """Creates of the same id, or updates that expect the same revision."""
    item = store.new_item()
    if store.tool.updates:
        with store.recording.bookkeeping():
            await store.write(item)
    # Fixed now, since a writer that starts late would expect the winner's revision, and rightly win too.
    revision = await store.current_revision(store.request(item, by=store.tool))

    async def judge(calls: Sequence[Call]) -> None:
        if (winners := sum(call.ok for call in calls)) > 1:
            raise Violation(
                "Several writers won, and only one version is stored.", "one success", f"{winners} successes"
            )

    versions = [store.competing_version(item) for _ in range(count)]
    return Contest([store.request(each, revision=revision, by=store.tool) for each in versions], judge)
