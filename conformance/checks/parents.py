"""Items that live inside another."""

from troth.conformance.cases.subject import Subject
from troth.conformance.expect import assert_code, assert_succeeded
from troth.conformance.findings import Breach, Undecided
from troth.conformance.registry import check, creator
from troth.conformance.steps import elsewhere
from troth.conformance.store import Store

_CREATE = "state/create"


def inside_a_parent(subject: Subject) -> object:
    return subject.collection and subject.collection.name in subject.tool.parents


def lists_one_parent(subject: Subject) -> object:
    return inside_a_parent(subject) and creator(subject) and subject.lister


@check("state/own-parent", lists_one_parent, builds_on=_CREATE, gentle=True, items=2)
async def own_parent(store: Store) -> None:
    """An item shows inside its own parent, and in no other."""
    other = await elsewhere(store)
    await store.write(here := store.new_item())
    await other.write(there := other.new_item())

    for place, own, foreign in ((store, here, there), (other, there, here)):
        await place.assert_holds(own)
        if await place.search(place.ids([foreign])):
            raise Breach("An item shows inside another parent.", "no such item", "it is listed")


def has_nameable_parent(subject: Subject) -> object:
    """An id that the server makes cannot be known to be nobody's."""
    parent = subject.collection and subject.collection.parent
    return inside_a_parent(subject) and parent and not subject.contract.collections[parent.collection].marker


@check("state/missing-parent", has_nameable_parent, gentle=True, items=0)
async def missing_parent(store: Store) -> None:
    """A call about a parent that does not exist is refused with the declared error."""
    tool, parent = store.tool, store.ledger.collection.parent
    assert parent
    arguments = store.request(store.new_item(), by=tool)(None) if tool.writes else store.subject.plainest(tool)
    if tool.waits:
        arguments = tool.waits.seconds.put(arguments, tool.argument_schema(tool.waits.seconds).get("minimum", 1))
    nowhere = Store(store.run, store.subject)
    nowhere.trail, nowhere.variables = store.trail, (store.variables or {}) | {parent.variable: store.run.fresh()}

    assert_code(store.contract, await nowhere.call(tool, arguments), parent.error)


@check("state/clear", lambda s: s.tool.clears and s.writer_or_none and s.lister, builds_on=_CREATE, gentle=True)
async def clear(store: Store) -> None:
    """A clear removes every item of its parent and none of another's, and the parent takes new ones afterwards."""
    other = await elsewhere(store)
    await other.write(bystander := other.new_item())
    for item in (items := store.new_items(3)):
        await store.write(item)
    if len(await store.read(store.ids(items))) != len(items):
        raise Undecided("the items that were written do not read back")
    assert_succeeded(store.contract, await store.call(store.tool, store.subject.plainest(store.tool)))

    if left := await store.search(store.ids(items)):
        raise Breach("A cleared item is still there.", "no items", f"{len(left)} of {len(items)}")
    await other.assert_holds(bystander)
    await store.write(later := store.new_item())
    await store.assert_holds(later)
