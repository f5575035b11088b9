"""Delete what a run made, or put it out of the way, where the contract has a tool for it."""

from contextlib import suppress
from itertools import groupby

from troth.conformance.cases.roles import reason_not_to_call
from troth.conformance.cases.subject import Subject
from troth.conformance.client.target import NoReply, Unreachable
from troth.conformance.findings import Crashed, Finding
from troth.conformance.run import Run
from troth.conformance.steps import send_step
from troth.conformance.store import Store
from troth.contract.format.manifest import Contract, Tool


def deleters(contract: Contract) -> list[Tool]:
    """One for each collection that has one. A tool that is only guessed to delete is not trusted with it."""
    usable = (each for each in contract.tools.values() if not reason_not_to_call(each) and not each.scope.owner_only)
    sure = (each for each in usable if "writes" not in each.guessed and each.effect == "write")
    return list({t.writes.collection.name: t for t in sure if t.writes and t.writes.mode == "delete"}.values())


async def tidy_up(run: Run) -> None:
    """Whatever cannot be deleted stays in the ledger, and is reported as left behind."""
    for tool in deleters(run.contract):
        store = Store(run, subject := Subject(run.contract, tool))
        ledger, size = store.ledger, subject.most_items(tool)
        with suppress(Unreachable, NoReply, Crashed):
            for parent_id, inside in groupby(list(ledger.stored), ledger.parents.get):
                names, parent = [name for name in inside if run.prefix in name], ledger.collection.parent
                store.variables = run.variables | ({parent.variable: parent_id} if parent else {})
                for start in range(0, len(names), size):
                    await run.pace()
                    with suppress(Finding):
                        await _delete(store, names[start : start + size])
    for ledger in run.ledgers.values():
        with suppress(Unreachable, NoReply, Crashed):
            for name in [name for name in ledger.stored if run.prefix in name and ledger.collection.tidy]:
                await run.pace()
                with suppress(Finding):
                    assert ledger.collection.tidy
                    await send_step(run, ledger.collection.tidy, {"id": ledger.id_of(name)}, [])


async def _delete(store: Store, names: list[str]) -> None:
    # An id of the server's making is deleted only once a read has shown that its item is the run's.
    must_look = store.ledger.collection.marker or store.ledger.collection.revision_per == "item"
    found = await store.read(names) if must_look else dict.fromkeys(names)
    if found:
        await store.send(store.request(*(store.subject.with_id({}, name) for name in found), by=store.tool))
    # What a read by id does not find is not there, whatever the server once said.
    for name in set(names) - found.keys():
        store.ledger.stored.pop(name, None)
