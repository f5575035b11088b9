"""Run further processes of a stdio server on its store, as each window of an editor does."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from troth.conformance.client.target import Unreachable
from troth.conformance.driver.changes import Items, contradiction
from troth.conformance.driver.recovery import restart_after
from troth.conformance.driver.run import Busy, Crashed
from troth.conformance.driver.store import Store
from troth.conformance.driver.throwaway import POINT_IT_THERE
from troth.conformance.findings import Crowded, Sign, Symptom, Undecided, Violation

_USUAL_PROCESSES = 2


async def at_each_process(store: Store) -> list[Store]:
    """The store as each process has it. With a server that refuses a second one, there is only the first."""
    run, client = store.run, store.run.client
    if run.processes == 1:
        raise Undecided("the run is limited to one process", remedy="leave --processes out")
    if run.processes is None and store.roles.collection.name not in run.throwaway:
        message = "the server's data was not seen to lie in {tmp}, so no second process is started on it"
        raise Undecided(message, remedy=POINT_IT_THERE)
    has_failed_to_start = False
    while not run.keeps_to_one_process and len(client.other_processes) + 1 < (run.processes or _USUAL_PROCESSES):
        try:
            await client.start_other_process()
        except Unreachable as error:
            if run.has_shared_its_store:
                raise Undecided(f"a further process did not start this time: {error}", remedy="try again") from None
            # Once may be a slow moment of the machine. A refusal comes every time.
            run.keeps_to_one_process, has_failed_to_start = has_failed_to_start, True
    return [store.at(each) for each in (client.replicas[0], *client.other_processes)]


@asynccontextmanager
async def refusal_is_safe(store: Store) -> AsyncIterator[None]:
    """A process may refuse to work beside another: with an error, by staying busy, by exiting, or by waiting for good.

    Once both have taken writes, only an error is a refusal.
    """
    client = store.run.client
    try:
        yield
    except Violation as violation:
        if not violation.symptom or violation.symptom.sign is not Sign.VALID_REFUSED:
            raise
    except Busy:
        if store.run.has_shared_its_store:
            raise
        store.run.keeps_to_one_process = True
        await client.stop_other_processes()
    except (Crashed, Unreachable) as error:
        if store.run.has_shared_its_store:
            store.recording.show_only([*store.recording.shown, *([error.call] if isinstance(error, Crashed) else [])])
            message = "Processes on one store both took writes, and then one exited or hung."
            raise Violation(message, "an answer", str(error), symptom=Symptom(Sign.PROCESSES)) from None
        store.run.keeps_to_one_process = True
        await client.stop_other_processes()
        await store.run.restart(client.replicas[0])


async def assert_shared(stores: list[Store], items: Items) -> None:
    """Every process that answers shows these items."""
    stale = None
    for each in stores:
        async with refusal_is_safe(each):
            if each.process and each.process.is_up and not stale:
                stale = contradiction(each, items, await each.reads.get(items))
                if not stale and (lister := each.roles.lister) and lister is not each.roles.finder:
                    with suppress(Crowded):
                        stale = contradiction(each, items, await each.reads.get_with(lister, items))
    if stale:
        await assert_stored(stores[0], items)
        name, (where, expected, actual) = stale
        message = f"A process does not see what another did to {name}{where}."
        raise Violation(message, expected, actual, symptom=Symptom(Sign.PROCESSES), loses_nothing=True)


async def assert_stored(store: Store, items: Items) -> None:
    """Ask a new process, since each that is running may answer from its memory."""
    first = await alone_again(store)
    if lost := contradiction(first, items, await first.reads.get(items)):
        name, (where, expected, actual) = lost
        first.recording.notes[first.recording.calls[-1]] = (
            "every process was stopped before this, and one started again"
        )
        message = f"A process overwrote what another had acknowledged for {name}{where}."
        raise Violation(message, expected, actual, symptom=Symptom(Sign.PROCESSES))


async def alone_again(store: Store) -> Store:
    client = store.run.client
    await client.stop_other_processes()
    await restart_after(store, client.replicas[0], "two processes had the store")
    return store.at(client.replicas[0])
