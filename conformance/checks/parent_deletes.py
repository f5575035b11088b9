"""What the delete of a parent does to the items inside it."""

import math
from collections.abc import Callable, Iterator

from troth.conformance.cases.case import Case
from troth.conformance.cases.criteria import Way, ways_to_read
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.lifecycle import DELETE
from troth.conformance.checks.registry import check, deletes
from troth.conformance.driver.assertions import unchanged
from troth.conformance.driver.expect import answered, assert_code, assert_succeeded
from troth.conformance.driver.family import Family, Line
from troth.conformance.driver.store import Store
from troth.conformance.driver.tidy import remove_inside
from troth.conformance.findings import NotApplicable, Undecided, Violation
from troth.conformance.operations.calls import Call
from troth.conformance.operations.roles import Roles

CASCADE = "state/delete-cascades"

Cases = Callable[[ToolUnderTest], Iterator[Case[tuple[Line, Way | None]]]]


def lines(subject: ToolUnderTest, *rules: str | None, depth: float = math.inf) -> Iterator[Line]:
    """Those down which each collection has one of these rules for its parent's delete."""
    found: list[Line] = [()]
    for line in found:
        above = line[-1] if line else subject.roles.collection
        for each in subject.adapter.children(above) if len(line) < depth else ():
            if each.on_parents_delete in rules and each not in line:
                found.append((*line, each))
                yield found[-1]


def in_each_read(*rules: str | None, depth: float = math.inf) -> Cases:
    def cases(subject: ToolUnderTest) -> Iterator[Case[tuple[Line, Way | None]]]:
        for line in lines(subject, *rules, depth=depth):
            ways = list(ways_to_read(Roles(subject.adapter, line[-1], subject.tool)))
            yield from (Case(f"{line[-1].name} in {each.label}", (line, each.value)) for each in ways)
            # With no read, one stays for the check to say so.
            yield from [] if ways else [Case(line[-1].name, (line, None))]

    return cases


def assert_deleted(family: Family, call: Call) -> None:
    """A refusal is a fault only if nothing else in the parent, and no rule of the tool's own, is grounds for it."""
    collections = family.store.run.adapter.collections.values()
    codes = [each.parents_delete_error for each in collections if each not in family.line]
    codes = [each for each in codes if each != family.line[0].parents_delete_error]
    if call.is_refused and (family.others_holding() or any(map(call.has, (*codes, *call.write.rules.other_errors)))):
        message = "the parent's delete was refused, and there may be other grounds for that than these children"
        raise Undecided(message, remedy="let the set-up leave the parent empty, or cover it in a scenario")
    assert_succeeded(call, has_control=True)


async def assert_children_stay(family: Family, message: str) -> None:
    if len(shown := await family.shown() or []) != len(family.children):
        raise Violation(message, family.children, shown)


@check(CASCADE, deletes, cases=in_each_read("cascade"), builds_on=DELETE, with_children=True, items=0)
async def delete_cascades(store: Store, case: tuple[Line, Way | None]) -> None:
    """With `cascade`, a parent's delete removes its children and theirs, by id too. Those of another parent stay."""
    bystanders, family = await Family.made(store, *case), await Family.made(store, *case)
    assert_deleted(family, await family.delete())

    if left := await family.shown():
        raise Violation("An item is still there after its parent's delete.", "no items", left)
    await assert_children_stay(bystanders, "A parent's delete removed the items of another.")
    await _assert_cannot_be_deleted(family)


async def _assert_cannot_be_deleted(family: Family) -> None:
    """Where every read names the parent, only a write by id alone can still reach a child."""
    inside = family.items.store
    roles, deleter = inside.roles, inside.roles.deleter
    if not (deleter and deleter.rules and deleter.rules.if_missing) or roles.names_parent(deleter):
        return
    if all(map(roles.names_parent, roles.readers)):
        # So that a server which counts on from its highest id does not give this one to someone else.
        await Family.made(family.store, family.line, None)
        if inside.owned.id_of(name := family.children[0]) is None:
            return
        if answered(await inside.send(inside.request(inside.items.addressed({}, name), by=deleter))).ok:
            raise Violation("An item could be deleted after its parent's delete.", "a refusal", "success")


def deletes_chosen_ids(subject: ToolUnderTest) -> bool:
    return deletes(subject) and not subject.roles.collection.has_server_ids


@check(
    "state/parent-made-again",
    deletes_chosen_ids,
    cases=in_each_read("cascade", None),
    builds_on=(DELETE, CASCADE),
    with_children=True,
    items=0,
)
async def parent_made_again(store: Store, case: tuple[Line, Way | None]) -> None:
    """A parent that is made with the id of a deleted one has none of its children, unless `onDelete` is `keep`."""
    family = await Family.made(store, *case)
    call = await family.delete()
    if call.is_refused and any(each.on_parents_delete is None for each in family.line):
        await assert_children_stay(family, "A parent's delete was refused, but removed items.")
        raise NotApplicable("the server refuses to delete a parent that has children, as it may")
    assert_deleted(family, call)
    await family.make_again()

    if left := await family.shown():
        raise Violation("The items of a deleted parent came back with its id.", "no items", left)
    # Further down, the parent that a read names may rightly be missing still.
    if left is None and not family.line[1:] and family.items.store.roles.names_parent(family.items.tool):
        raise Undecided("the parent that was made again cannot be read", remedy="cover it in a scenario")


def full_and_emptied(subject: ToolUnderTest) -> Iterator[Case[tuple[Line, bool]]]:
    for line in lines(subject, "refuse", depth=1):
        yield Case(f"with {line[0].name}", (line, False))
        roles = Roles(subject.adapter, line[0], subject.tool)
        if roles.deleter or roles.clearer:
            yield Case(f"once its {line[0].name} are gone", (line, True))


@check("state/delete-refused", deletes, cases=full_and_emptied, builds_on=DELETE, with_children=True, items=0)
async def delete_refused(store: Store, case: tuple[Line, bool]) -> None:
    """With an `error`, a parent's delete is refused with it and changes nothing, until the parent is empty."""
    family, is_emptied = await Family.made(store, case[0], None), case[1]
    code = family.line[0].parents_delete_error
    if is_emptied:
        await remove_inside(family.store, family.name, lambda _: True)
        inside = store.run.items_inside(store.roles.collection.name, [family.name])
        if inside[family.line[0].name] or await family.items.shown(family.children):
            raise Undecided("the parent could not be emptied", remedy="mend the delete of its children first")
        assert_deleted(family, await family.delete())
        if await family.store.reads.get([family.name]):
            raise Violation("A parent that was emptied and deleted is still there.", "no such item", "it reads back")
        return
    async with unchanged(family.store, [family.name], "refusal"):
        if (call := await family.delete()).ok:
            assert_code(call, code)
    await assert_children_stay(family, "A parent's delete was refused, but removed items.")
    if family.others_holding():
        message = "the parent has other children, which may be why its delete is refused"
        raise Undecided(message, remedy="declare a tool that deletes them, or let the set-up make none")
    assert_code(call, code)


@check(
    "state/delete-keeps", deletes, cases=in_each_read("keep", depth=1), builds_on=DELETE, with_children=True, items=0
)
async def delete_keeps(store: Store, case: tuple[Line, Way | None]) -> None:
    """With `keep`, a parent's delete leaves its children, and a parent that is made with its id has them again."""
    line, way = case
    roles, can_return = Roles(store.run.adapter, line[0], store.tool), not store.roles.collection.has_server_ids
    # Both are found out before anything is made that nothing could remove again.
    if not can_return and roles.names_parent(way.tool if way else roles.finder):
        raise NotApplicable("the read names the parent, whose id is never given again")
    remover = roles.deleter or roles.clearer
    needs_parent = remover and any(map(roles.names_parent, (remover, roles.finder)))
    if not can_return and needs_parent and not store.run.holds_only_own_data:
        raise Undecided("it would leave items that no tool can delete", remedy="check a throw-away store")
    family = await Family.made(store, line, way)
    assert_deleted(family, await family.delete())

    is_readable = not roles.names_parent(family.items.tool) and await family.shown() is not None
    if is_readable:
        await assert_children_stay(family, "A parent's delete removed items that it must keep.")
    if can_return:
        await family.make_again()
        await assert_children_stay(family, "A parent that was made again lacks the items that it had.")
    elif not is_readable:
        raise NotApplicable("the server shows no item while its parent is missing")
