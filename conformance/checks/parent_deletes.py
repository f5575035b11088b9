"""What the delete of a parent does to the items inside it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from troth.conformance.cases.case import Case
from troth.conformance.cases.criteria import Way, ways_to_read
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.lifecycle import DELETE
from troth.conformance.checks.registry import check, deletes
from troth.conformance.driver.assertions import unchanged
from troth.conformance.driver.changes import assert_items
from troth.conformance.driver.expect import answered, assert_code, assert_succeeded
from troth.conformance.driver.family import Family, Line
from troth.conformance.driver.namesakes import has_ids_per_parent, namesake_in
from troth.conformance.driver.store import Store
from troth.conformance.driver.tidy import remove_inside
from troth.conformance.findings import NotApplicable, Undecided, Violation
from troth.conformance.operations.calls import Call
from troth.conformance.operations.roles import Roles
from troth.conformance.operations.tools import ToolAdapter

CASCADE = "state/delete-cascades"

_ANY_RULE = ("cascade", "refuse", "keep", None)
# For a collection that declares no size of a page, and for one with huge pages.
_USUAL_PAGE, _LARGEST_PAGE = 25, 200
_MOST_NAMED = 3
_HIT_ELSEWHERE = "A parent's delete removed or changed another parent's item, {}"


@dataclass(frozen=True)
class Children:
    """What a parent holds when it is deleted, and how that is read."""

    line: Line
    way: Way | None = None
    count: int | None = None
    """Where it takes more than a few."""
    has_namesake: bool = False
    """An item of another parent has the id of one of them."""

    async def made(self, store: Store) -> Family:
        family = await Family.made(store, self.line, self.way)
        return await family.grown_to(self.count) if self.count else family


Cases = Callable[[ToolUnderTest], Iterator[Case[Children]]]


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
    def cases(subject: ToolUnderTest) -> Iterator[Case[Children]]:
        for line in lines(subject, *rules, depth=depth):
            ways = list(ways_to_read(Roles(subject.adapter, line[-1], subject.tool)))
            yield from (Case(f"{line[-1].name} in {each.label}", Children(line, each.value)) for each in ways)
            # With no read, one stays for the check to say so.
            yield from [] if ways else [Case(line[-1].name, Children(line))]

    return cases


def more_than_a_page(line: Line, roles: Roles, reads: list[ToolAdapter]) -> Iterator[Case[Children]]:
    """A server may delete what one read of its own gives. Of these reads, one that lists takes the fewest calls."""
    pagers = filter(None, (roles.reader(each).pager for each in roles.readers))
    page = max((each.largest_limit or each.default_limit or _USUAL_PAGE for each in pagers), default=_USUAL_PAGE)
    plain = [each for each in reads if roles.reader(each).lists] or [e for e in reads if roles.reader(e).gets]
    for tool in plain[:1]:
        count = min(page, _LARGEST_PAGE) + 1
        yield Case(f"{count} {line[-1].name} in {tool.name}", Children(line, Way(tool), count))


def cascading(subject: ToolUnderTest) -> Iterator[Case[Children]]:
    yield from in_each_read("cascade")(subject)
    for line in lines(subject, "cascade"):
        roles = Roles(subject.adapter, line[-1], subject.tool)
        # A read that names the parent tells more once that is made again, where it can be.
        reads = [each for each in roles.readers if not roles.names_parent(each)]
        yield from more_than_a_page(line, roles, reads or roles.readers * subject.roles.collection.has_server_ids)
        if has_ids_per_parent(roles):
            yield Case(f"{line[-1].name} with the same id in another parent", Children(line, has_namesake=True))


def returning(subject: ToolUnderTest) -> Iterator[Case[Children]]:
    yield from in_each_read("cascade", None)(subject)
    for line in lines(subject, "cascade", None):
        roles = Roles(subject.adapter, line[-1], subject.tool)
        # Further down, a read would name a parent that is still missing.
        yield from more_than_a_page(line, roles, [e for e in roles.readers if not (line[1:] and roles.names_parent(e))])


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


async def assert_children_gone(family: Family, message: str) -> bool:
    """Returns whether the read was answered, and not refused for want of the parent."""
    recording, before = family.store.recording, len(family.store.recording.calls)
    if not (left := await family.shown()):
        return left is not None
    # Where each child takes a call, most of those show nothing.
    idle = [each for each in recording.calls[before:] if not {*family.items.own_in([each])} & {*left[:_MOST_NAMED]}]
    recording.show_only(each for each in recording.shown if each not in idle)
    raise Violation(message, "no items", f"{len(left)} of {len(family.children)}: {', '.join(left[:_MOST_NAMED])}")


@check(CASCADE, deletes, cases=cascading, builds_on=DELETE, with_children=True, items=0)
async def delete_cascades(store: Store, case: Children) -> None:
    """With `cascade`, a parent's delete removes its children and theirs, however many, by id too. Those of another
    parent stay, even with the same ids.
    """
    family = await case.made(store)
    bystanders = await Family.made(store, case.line, case.way, like=family)
    if case.has_namesake:
        await _assert_namesake_stays(family, bystanders)
        return
    assert_deleted(family, await family.delete())

    await assert_children_gone(family, "An item is still there after its parent's delete.")
    await assert_children_stay(bystanders, "A parent's delete removed the items of another.")
    await _assert_cannot_be_deleted(family)


async def _assert_namesake_stays(family: Family, bystanders: Family) -> None:
    async with namesake_in(elsewhere := bystanders.items.store, name := family.children[0]) as namesake:
        assert_deleted(family, await family.delete())
        await assert_items(elsewhere, {name: namesake}, _HIT_ELSEWHERE)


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
    cases=returning,
    builds_on=(DELETE, CASCADE),
    with_children=True,
    items=0,
)
async def parent_made_again(store: Store, case: Children) -> None:
    """A parent that is made with the id of a deleted one has none of its children, unless `onDelete` is `keep`."""
    family = await case.made(store)
    call = await family.delete()
    if call.is_refused and any(each.on_parents_delete is None for each in family.line):
        # A read may be free to leave some of so many out.
        if not case.count:
            await assert_children_stay(family, "A parent's delete was refused, but removed items.")
        raise NotApplicable("the server refuses to delete a parent that has children, as it may")
    assert_deleted(family, call)
    await family.make_again()

    is_answered = await assert_children_gone(family, "The items of a deleted parent came back with its id.")
    # Further down, the parent that a read names may rightly be missing still.
    if not is_answered and not family.line[1:] and family.items.store.roles.names_parent(family.items.tool):
        raise Undecided("the parent that was made again cannot be read", remedy="cover it in a scenario")


@dataclass(frozen=True)
class Holding:
    """Children that stand in the way of their parent's delete."""

    line: Line
    is_emptied: bool = False
    beside: Line = ()
    """Others in the same parent, which a server might remove before it meets these."""


def full_and_emptied(subject: ToolUnderTest) -> Iterator[Case[Holding]]:
    paired: list[Line] = []
    for line in lines(subject, "refuse", depth=1):
        yield Case(f"with {line[0].name}", Holding(line))
        roles = Roles(subject.adapter, line[0], subject.tool)
        if roles.deleter or roles.clearer:
            yield Case(f"once its {line[0].name} are gone", Holding(line, is_emptied=True))
        paired.append(line)
        for other in (each for each in lines(subject, *_ANY_RULE) if each not in paired):
            if (roles := Roles(subject.adapter, other[-1], subject.tool)).any_creator and roles.any_finder:
                yield Case(f"with {line[0].name} and {other[-1].name}", Holding(line, beside=other))


@check("state/delete-refused", deletes, cases=full_and_emptied, builds_on=DELETE, with_children=True, items=0)
async def delete_refused(store: Store, case: Holding) -> None:
    """With an `error`, a parent's delete is refused with it and changes nothing, until the parent is empty."""
    if case.beside:
        await _assert_refusal_spares_both(store, case)
        return
    family = await Family.made(store, case.line, None)
    code = family.line[0].parents_delete_error
    if case.is_emptied:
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


async def _assert_refusal_spares_both(store: Store, case: Holding) -> None:
    """Either may be why the delete is refused, so its code is left to the case with one collection."""
    others = await Family.made(store, case.beside, None)
    holders = await others.with_others(case.line[0])
    if (call := await holders.delete()).ok:
        assert_code(call, case.line[0].parents_delete_error)
    for family in (others, holders):
        await assert_children_stay(family, f"A parent's delete was refused, but removed its {family.line[-1].name}.")


@check(
    "state/delete-keeps", deletes, cases=in_each_read("keep", depth=1), builds_on=DELETE, with_children=True, items=0
)
async def delete_keeps(store: Store, case: Children) -> None:
    """With `keep`, a parent's delete leaves its children, and a parent that is made with its id has them again."""
    line, way = case.line, case.way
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
