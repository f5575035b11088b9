"""Tools that change part of an item: add, edit, set and rename."""

from string import ascii_lowercase

from troth.conformance.cases.case import Case, named
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.lifecycle import DELETE, PATCH
from troth.conformance.checks.registry import Applies, check
from troth.conformance.checks.state import CREATE, UPDATE
from troth.conformance.driver.changes import (
    apply,
    assert_items,
    change_of,
    fit_for,
    given_for,
    next_change,
    require_that_it_shows,
    unused_choices,
)
from troth.conformance.driver.expect import answered, assert_code, assert_succeeded
from troth.conformance.driver.store import Store
from troth.conformance.findings import Violation
from troth.conformance.model.events import EDITS, NEW_NAME, Kind
from troth.conformance.operations.calls import Call
from troth.contract.documents.schema import Schema
from troth.contract.documents.values import JsonObject

BY_KIND = (CREATE, UPDATE, "state/replace-whole", PATCH, DELETE, *(f"state/{kind}" for kind in Kind if kind.amends))
"""The plainest check of each kind of write."""

_SEVERAL = 12
_NOT_AS_ACKNOWLEDGED = "The item {} does not show the change that was acknowledged"


def of_kind(kind: Kind) -> Applies:
    return lambda subject: subject.tool.kind is kind


def additions(subject: ToolUnderTest) -> list[Case[tuple[str, ...]]]:
    assert subject.tool.writer
    if choices := tuple(unused_choices(subject.tool, subject.items.plain))[:_SEVERAL]:
        return named(several_texts=choices, the_same_text_twice=choices[:1] * 2)
    cases: list[Case[tuple[str, ...]]] = named(
        several_texts=tuple(f"text{letter}" for letter in ascii_lowercase[:_SEVERAL]),
        the_same_text_twice=("again", "again"),
        one_text_the_start_of_another=("homework", "home"),
        texts_that_differ_in_case=("polish", "Polish"),
    )
    accepts = Schema(subject.tool.writer.added_schema).accepts
    # If none is valid, one stays for the check to say so.
    return [each for each in cases if all(map(accepts, each.value))] or cases[:1]


def _may_be_full(store: Store, refused: Call, item: JsonObject) -> bool:
    """Whether the error is one of the tool's own, or the item would hold more than a new one may."""
    creatable = {name: each for name, each in item.items() if name in store.roles.writer.fields}
    return refused.code in refused.write.rules.other_errors or not store.items.accepts(creatable)


@check("state/add", of_kind(Kind.ADD), cases=additions, builds_on=CREATE, gentle=True)
async def add(store: Store, texts: tuple[str, ...]) -> None:
    """What is added joins what is there. A set holds a repeat once; a list and a text hold it twice."""
    await store.write(item := fit_for(store, store.tool, store.new_item()))
    for number, text in enumerate(texts):
        change = change_of(store, item, given_for(store, store.tool, item, text))
        require_that_it_shows(store, item, change.result or item)
        call = answered(await store.send(change.request))
        if call.is_refused and number and (text in texts[:number] or _may_be_full(store, call, change.result or item)):
            continue
        assert_succeeded(call)
        item = change.result or item

    blamed = ["annotations"] if len(set(texts)) < len(texts) else ["state"]
    await assert_items(store, {store.items.name_of(item): item}, _NOT_AS_ACKNOWLEDGED, blamed)


@check("state/edit", of_kind(Kind.EDIT), builds_on=CREATE, gentle=True)
async def edit(store: Store) -> None:
    """An edit replaces the old text and nothing around it. One whose old text is not there is refused."""
    await apply(store, change := await next_change(store, is_new=False))
    await assert_items(store, change.after, _NOT_AS_ACKNOWLEDGED)

    [name] = change.after
    given = store.items.addressed({EDITS: [[store.fresh.word(), store.fresh.word()]]}, name)
    if answered(await store.send(store.request(given, by=store.tool))).ok:
        raise Violation("An edit of text that is not there was acknowledged.", "a refusal", "success")
    await assert_items(store, change.after, "A refused edit changed the item {}")


@check("state/set", of_kind(Kind.SET), builds_on=CREATE, gentle=True)
async def set_constants(store: Store) -> None:
    """The fields take their declared values, and keep them when the call is made again."""
    await apply(store, change := await next_change(store, is_new=False))
    await assert_items(store, change.after, _NOT_AS_ACKNOWLEDGED)

    answered(await store.send(change_of(store, change.result or {}).request))
    await assert_items(store, change.after, "A second call changed the item {}", ["annotations"])


@check("state/rename", of_kind(Kind.RENAME), builds_on=CREATE, gentle=True)
async def rename(store: Store) -> None:
    """A renamed item is whole under its new id, and gone from the old one."""
    await apply(store, change := await next_change(store, is_new=False, template=store.items.kinds[0]))

    await assert_items(store, change.after, _NOT_AS_ACKNOWLEDGED)


def ids_in_use(_: ToolUnderTest) -> list[Case[bool]]:
    return named(the_id_of_another_item=False, its_own_id=True)


def spares_its_target(subject: ToolUnderTest) -> bool:
    return subject.tool.kind is Kind.RENAME and not (subject.tool.writer and subject.tool.writer.overwrites)


@check("state/rename-onto-an-item", spares_its_target, cases=ids_in_use, builds_on="state/rename", gentle=True, items=2)
async def rename_onto_an_item(store: Store, is_own: bool) -> None:
    """A rename to an id that is in use is refused, and both items stay."""
    for item in (items := store.new_items(2)):
        await store.write(item)
    source, other = store.names(items)
    given = store.items.addressed({NEW_NAME: source if is_own else other}, source)
    call = answered(await store.send(store.request(given, by=store.tool)))

    await assert_items(
        store, dict(zip((other, source), items[::-1], strict=True)), "The rename destroyed or changed {}"
    )
    if not is_own and (code := call.write.rules.if_exists):
        assert_code(call, code)
    elif not is_own and call.ok:
        raise Violation("A rename that did not happen was acknowledged.", "a refusal", "success")
