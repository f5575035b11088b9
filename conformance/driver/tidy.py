"""Delete what a run made, or put it out of the way, where the contract has a tool for it."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import suppress

from troth.conformance.client.target import NoReply, Unreachable
from troth.conformance.driver.recording import Recording
from troth.conformance.driver.run import Crashed, Run
from troth.conformance.driver.steps import send_step
from troth.conformance.driver.store import Store
from troth.conformance.findings import Finding
from troth.conformance.model.events import Kind
from troth.conformance.operations.collections import CollectionAdapter
from troth.conformance.operations.roles import ContractAdapter
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.values import Json


def deleters(adapter: ContractAdapter, kind: Kind = Kind.DELETE) -> dict[str, ToolAdapter]:
    """By collection. A tool that is only guessed to delete is not trusted with it."""
    sure = (each for each in adapter.callable_tools("write") if "writes" not in each.guessed)
    return {tool.collection.name: tool for tool in sure if tool.collection and tool.kind is kind}


async def tidy_up(run: Run, variables: dict[str, Json], distrusted: Container[str]) -> None:
    """Whatever cannot be deleted stays among the run's items, and is reported as left behind."""
    with suppress(Unreachable, NoReply, Crashed):
        # A parent may refuse its delete while it has children, or leave them out of reach.
        for collection in run.adapter.innermost_first():
            owned = run.owned[collection.name]
            await _remove(run, collection, list(owned.stored), variables, None, distrusted)
            for name in list(filter(run.fresh.is_own, owned.stored)) if collection.tidy else ():
                assert collection.tidy
                await run.pace()
                with suppress(Finding):
                    await send_step(run, collection.tidy, {"id": owned.id_of(name)}, Recording())


async def remove_inside(store: Store, name: str, is_wanted: Callable[[CollectionAdapter], bool]) -> None:
    """Remove the run's items of the wanted collections from inside one of the store's, as far as tools can."""
    run = store.run
    inside = run.items_inside(store.roles.collection.name, [name])
    for each in (each for each in run.adapter.innermost_first() if inside.get(each.name) and is_wanted(each)):
        await _remove(run, each, inside[each.name], store.variables or {}, store.recording)


async def remove_item(store: Store, name: str) -> None:
    """Remove one of the run's items from the store's collection, as far as tools can."""
    await _remove(store.run, store.roles.collection, [name], store.variables or {}, store.recording)


async def _remove(
    run: Run,
    collection: CollectionAdapter,
    names: Iterable[str],
    variables: Mapping[str, Json],
    recording: Recording | None,
    distrusted: Container[str] = (),
) -> None:
    owned, deleter = run.owned[collection.name], deleters(run.adapter).get(collection.name)
    if not (tool := deleter or _clearer(run, collection)) or tool.name in distrusted:
        return
    by_parent = defaultdict[Json, list[str]](list)
    for name in filter(run.fresh.is_own, names):
        by_parent[owned.stored.get(name)].append(name)
    anywhere = Store(run, run.subject(tool), variables)
    for parent, siblings in by_parent.items():
        size = anywhere.subject.batch_size if deleter else len(siblings)
        for start in range(0, len(siblings), size):
            # The set-up that made the parent has the other variables that go with it.
            store = (anywhere.inside(parent) or anywhere).in_parent_of(siblings[start])
            store.recording = recording or store.recording
            await run.pace()
            with suppress(Finding):
                await (_delete(store, siblings[start : start + size]) if deleter else _clear(store))


def _clearer(run: Run, collection: CollectionAdapter) -> ToolAdapter | None:
    """Only for items that would outlast their parent's delete, or stand in its way."""
    parent = collection.parent
    is_needed = parent and parent.collection in deleters(run.adapter) and collection.on_parents_delete != "cascade"
    return deleters(run.adapter, Kind.CLEAR).get(collection.name) if is_needed else None


async def _clear(store: Store) -> None:
    if store.is_in_own_parent:
        await store.send(store.request(by=store.tool))


async def _delete(store: Store, names: list[str]) -> None:
    # An id of the server's making is deleted only once a read has shown that its item is the run's.
    collection = store.roles.collection
    must_look = collection.has_server_ids or collection.revision_per == "item"
    if found := list(await store.reads.get(names)) if must_look else names:
        await store.send(store.request(*(store.items.addressed({}, name) for name in found), by=store.tool))
    # What a read by id does not find is not there, whatever the server once said.
    for name in set(names) - set(found):
        store.owned.stored.pop(name, None)
