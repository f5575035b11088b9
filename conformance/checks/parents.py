"""Items that live inside another."""

from collections.abc import Iterator

from troth.conformance.cases.case import Case
from troth.conformance.cases.criteria import Way, ways_to_read
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.registry import check
from troth.conformance.checks.state import CREATE
from troth.conformance.driver.assertions import assert_holds
from troth.conformance.driver.assortment import Assortment, wrong_answer
from troth.conformance.driver.expect import assert_code, assert_succeeded
from troth.conformance.driver.paging import readable
from troth.conformance.driver.steps import in_new_parent
from troth.conformance.driver.store import Store
from troth.conformance.findings import Violation, judged_elsewhere
from troth.conformance.model.events import Kind

OWN_PARENT = "state/own-parent"


def creates_in_a_parent(subject: ToolUnderTest) -> bool:
    return subject.tool.has_parent and subject.tool.creates


def reads_of_one_parent(subject: ToolUnderTest) -> Iterator[Case[Way]]:
    roles = subject.roles
    ways = (each for each in ways_to_read(roles) if roles.names_parent(each.value.tool))
    return (each for each in ways if each.value.criteria or roles.reader(each.value.tool).lists)


@check(OWN_PARENT, creates_in_a_parent, cases=reads_of_one_parent, builds_on=CREATE, gentle=True, items=2)
async def own_parent(store: Store, way: Way) -> None:
    """An item shows inside its own parent and in no other, in each listing, filtered read and search. So it is where
    one parent's id begins with the other's.
    """
    other = await in_new_parent(store, alike=True)
    if way.criteria:
        await _assert_narrowed_apart(store, other, way)
        return
    await store.write(here := store.new_item())
    await other.write(there := other.new_item())

    for place, own, foreign in ((store, here, there), (other, there, here)):
        await assert_holds(place, own)
        if await place.reads.search(place.names([foreign]), way.tool):
            raise wrong_answer("An item shows inside another parent.", "no such item", "it is listed")


async def _assert_narrowed_apart(store: Store, other: Store, way: Way) -> None:
    here = await Assortment.of(store, way, fewest_values=1)
    there = here.inside(other)
    # In `parent AND title OR body`, only a match in a later field escapes the parent.
    fields: list[str | None] = [None, *here.searchable[1:]]
    names = [name for field in fields for side in (here, there) for name in await side.add(side.first, words_in=field)]

    shown = [await here.shown(names), await there.shown(names)]
    if there.held.keys() & shown[0] or here.held.keys() & shown[1]:
        raise wrong_answer("A filter or a search gives an item of another parent.", "no such item", "it is listed")
    if not all(shown):
        raise judged_elsewhere(f"{way.tool.name} does not give an item that it should")


def has_nameable_parent(subject: ToolUnderTest) -> bool:
    """An id that the server makes cannot be known to be nobody's."""
    parent = subject.roles.collection.parent if subject.tool.has_parent else None
    return parent is not None and not subject.adapter.collections[parent.collection].has_server_ids


@check("state/missing-parent", has_nameable_parent, gentle=True, items=0)
async def missing_parent(store: Store) -> None:
    """A call about a parent that does not exist is refused with the declared error."""
    tool, parent, reader = store.tool, store.roles.collection.parent, store.subject.reader
    assert parent
    # Apart from its parent the call is valid: its item and its revision are those of a parent that exists.
    if tool.writer:
        arguments = await store.ready(store.request(await store.next_item(), by=tool))
    elif reader and tool.needs_stored_items:
        arguments = store.reads.query(tool, store.names([await store.next_item()]))
    else:
        arguments = tool.with_seconds(store.subject.payloads[0], tool.seconds_schema.get("minimum", 1))
    variables = {**(store.variables or {}), parent.variable: store.fresh.name()}
    call = await Store(store.run, store.subject, variables, store.recording).call(tool, arguments)

    # The item is missing there too, and which of two errors wins is free.
    if_missing = tool.rules.if_missing if tool.rules else reader.if_missing if reader else None
    assert_code(call, parent.error, if_missing)


@check("state/clear", lambda subject: subject.tool.kind is Kind.CLEAR, builds_on=CREATE, gentle=True)
async def clear(store: Store) -> None:
    """A clear removes every item of its parent and none of another's, and the parent takes new ones afterwards."""
    other = await in_new_parent(store, alike=True)
    await other.write(bystander := other.new_item())
    for item in (items := store.new_items(3)):
        await store.write(item)
    names = await readable(store, items)
    assert_succeeded(await store.send(store.request(by=store.tool)))

    if left := await (store.reads.search if store.roles.lister else store.reads.get)(names):
        raise Violation("A cleared item is still there.", "no items", f"{len(left)} of {len(items)}")
    await assert_holds(other, bystander)
    await store.write(later := store.new_item())
    await assert_holds(store, later)
