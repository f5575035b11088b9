"""Delete what a run made, or put it out of the way, where the contract has a tool for it."""

from collections.abc import Container
from contextlib import suppress
from itertools import groupby

from troth.conformance.client.target import NoReply, Unreachable
from troth.conformance.driver.recording import Recording
from troth.conformance.driver.run import Crashed, Run
from troth.conformance.driver.steps import send_step
from troth.conformance.driver.store import Store
from troth.conformance.findings import Finding
from troth.conformance.model.events import Kind
from troth.conformance.operations.roles import ContractAdapter
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.values import Json


def deleters(adapter: ContractAdapter) -> dict[str, ToolAdapter]:
    """By collection. A tool that is only guessed to delete is not trusted with it."""
    sure = (each for each in adapter.callable_tools("write") if "writes" not in each.guessed)
    return {tool.collection.name: tool for tool in sure if tool.collection and tool.kind is Kind.DELETE}


async def tidy_up(run: Run, variables: dict[str, Json], distrusted: Container[str]) -> None:
    """Whatever cannot be deleted stays among the run's items, and is reported as left behind."""
    with suppress(Unreachable, NoReply, Crashed):
        for tool in (each for each in deleters(run.adapter).values() if each.name not in distrusted):
            store = Store(run, run.subject(tool), variables)
            for _, siblings in groupby(list(store.owned.stored), store.owned.stored.get):
                names, size = list(filter(run.fresh.is_own, siblings)), store.subject.batch_size
                for start in range(0, len(names), size):
                    await run.pace()
                    with suppress(Finding):
                        await _delete(store.in_parent_of(names[start]), names[start : start + size])
        for owned in run.owned.values():
            if step := owned.collection.tidy:
                for name in list(filter(run.fresh.is_own, owned.stored)):
                    await run.pace()
                    with suppress(Finding):
                        await send_step(run, step, {"id": owned.id_of(name)}, Recording())


async def _delete(store: Store, names: list[str]) -> None:
    # An id of the server's making is deleted only once a read has shown that its item is the run's.
    collection = store.roles.collection
    must_look = collection.has_server_ids or collection.revision_per == "item"
    if found := list(await store.reads.get(names)) if must_look else names:
        await store.send(store.request(*(store.items.addressed({}, name) for name in found), by=store.tool))
    # What a read by id does not find is not there, whatever the server once said.
    for name in set(names) - set(found):
        store.owned.stored.pop(name, None)
