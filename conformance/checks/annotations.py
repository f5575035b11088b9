"""Clients ask no approval for a tool that calls itself read-only, and retry one that calls itself idempotent."""

from typing import Any

from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.registry import Phase, check
from troth.conformance.driver.changes import Items, apply, contradiction, next_change, require_that_it_reads_back
from troth.conformance.driver.expect import answered
from troth.conformance.driver.furnishing import fullest_item, furnished
from troth.conformance.driver.store import Store
from troth.conformance.findings import Caution, NotApplicable, Sign, Symptom, Violation, judged_elsewhere
from troth.conformance.model.items import difference
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.values import Json, JsonObject, compact, same

_LOOKS = 2


def has_a_collection(subject: ToolUnderTest) -> bool:
    tool = subject.tool
    return (
        tool.is_listed
        and tool.effect in ("read", "write")
        and tool.collection is not None
        and bool(subject.roles.any_creator)
    )


def hints(store: Store, name: str) -> bool:
    annotations = store.run.client.tools[store.tool.listed_name].get("annotations")
    return isinstance(annotations, dict) and annotations.get(name) is True


@check("annotations/true-hints", has_a_collection, phase=Phase.HINTS, items=2)
async def true_hints(store: Store) -> None:
    """A tool with `readOnlyHint` changes no item, and with `idempotentHint` a second call changes nothing more."""
    try:
        await _assert_hints(store)
    except Violation as violation:
        if violation.guarantee:
            raise
        raise judged_elsewhere("a plain write or read does not work") from None


def _untrue(message: str, expected: Json, actual: Json, **more: Any) -> Violation:
    return Violation(message, expected, actual, guarantee="annotations", **more)


async def _assert_hints(store: Store) -> None:
    if store.tool.kind and hints(store, "readOnlyHint"):
        await _assert_does_not_write(store)
    elif store.tool.kind and hints(store, "idempotentHint"):
        await _assert_repeats_safely(store)
    elif store.tool.effect == "read" and (hints(store, "readOnlyHint") or hints(store, "idempotentHint")):
        await _assert_only_reads(store)
    elif hints(store, "readOnlyHint"):
        raise Caution("The contract says that the tool writes.", "no readOnlyHint", "readOnlyHint: true")
    else:
        raise NotApplicable("the tool gives no hint that promises anything")


async def _assert_does_not_write(store: Store) -> None:
    await apply(store, change := await next_change(store, is_new=store.tool.creates))
    if contradiction(store, change.before, await store.reads.get(change.before)):
        raise _untrue("A tool that writes has readOnlyHint.", "no change, or no such hint", "the write is stored")


async def _assert_repeats_safely(store: Store) -> None:
    first = await apply(store, change := await next_change(store, is_new=store.tool.creates))
    await require_that_it_reads_back(store, change)
    again = answered(await store.resend(first))

    blamed = ["idempotency"] if store.tool.key_error else []
    if found := contradiction(store, change.after, await store.reads.get(change.after)):
        name, (where, expected, actual) = found
        raise _untrue(
            f"The tool has idempotentHint, but a repeat changed {name}{where}.", expected, actual, explained_by=blamed
        )
    copies = [store.owned.name_of(each) or "" for each in again.outcome.ids if again.ok and store.tool.creates]
    if (await store.reads.get(copies)).keys() - change.after.keys():
        raise _untrue(
            "The tool has idempotentHint, but a repeat made a second item.", "one item", "two", explained_by=blamed
        )


async def _assert_only_reads(store: Store) -> None:
    """A field that no contract declares may hold a clock. So a change counts if it comes with the call alone, twice."""
    observer = _observer(store)
    for _ in range(_LOOKS):
        store.recording.show_only()
        with store.recording.bookkeeping():
            stored = [await furnished(store, fullest_item(store), with_constants=each) for each in (True, False)]
            # One that no read has met, as those above have where a write had to look at them first.
            await store.write(unread := fullest_item(store))
            stored.append(unread)
            items = dict(zip(store.names(stored), stored, strict=True))
            if not store.roles.collection.has_server_ids:
                # One that is never written.
                unwritten = store.new_item()
                items[store.items.name_of(unwritten)] = unwritten
            earlier, before = await _seen(store, observer, items), await _seen(store, observer, items)
        await _use(store, items)
        after = await _seen(store, observer, items)
        with store.recording.bookkeeping():
            later = await _seen(store, observer, items)
        steady = [
            at for at in before | after if same(earlier.get(at), before.get(at)) and same(after.get(at), later.get(at))
        ]
        changed = [at for at in steady if not same(before.get(at), after.get(at))]
        if observer is store.tool:
            changed = [
                at for at in earlier if at[1] == "" and not all(same(earlier[at], e.get(at)) for e in (before, after))
            ]
        if not changed:
            return
    (name, field), *_ = sorted(changed, key=lambda at: at[1] != "")
    where, expected, actual = difference(
        earlier.get((name, field)), after.get((name, field)), (field,) if field else ()
    )
    raise _untrue(
        f"The tool calls itself harmless, but it changed {name}{where}.",
        expected,
        actual,
        symptom=Symptom(Sign.READ_WRITES),
    )


def _observer(store: Store) -> ToolAdapter:
    """Another read than the one in question, if there is one."""
    reads = (store.roles.finder, *(each for each in store.roles.readers if store.roles.reader(each).lists))
    return next((each for each in reads if each is not store.tool), store.tool)


async def _seen(store: Store, observer: ToolAdapter, items: Items) -> dict[tuple[str, str], Json]:
    """Each field of each item that the read shows and, under no field's name, all that the contract declares of it."""
    views, rules = await store.reads.get_with(observer, items), store.roles.model.items
    shown = {(name, field): value for name, view in views.items() for field, value in view.fields.items()}
    return shown | {(name, ""): rules.declared(name, view.fields) for name, view in views.items()}


async def _use(store: Store, items: dict[str, JsonObject]) -> None:
    reader = store.roles.reader(store.tool)
    if reader.gets or reader.lists:
        await store.reads.get_with(store.tool, items)
    elif reader.narrowing.filters:
        await store.reads.fetch(store.tool)
    for item in items.values() if reader.searched else ():
        texts = compact([item.get(each) for each in reader.searched])
        await store.reads.found_by(store.tool, next(iter(store.fresh.words_in(texts)), store.fresh.prefix))
