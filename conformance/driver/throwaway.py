"""Find out by experiment whether the server keeps its data in `{tmp}`. Only such a store may be broken on purpose.

That files change there is not enough: they may be logs. An item also has to move with the files to another path, since
a shared store may be keyed by the path, and it has to be gone when the server is started on an empty folder.
"""

from contextlib import suppress

from troth.conformance.client.file_limits import file_states
from troth.conformance.client.target import NoReply, Unreachable
from troth.conformance.driver.recording import Recording
from troth.conformance.driver.routing import ReplicaRouter
from troth.conformance.driver.run import Crashed, Run
from troth.conformance.driver.steps import set_up
from troth.conformance.driver.store import Store
from troth.conformance.findings import Finding, Undecided
from troth.conformance.operations.tools import ToolAdapter

POINT_IT_THERE = "point the server's data at {tmp}, in its command or with --env, as in --env DATA_DIR={tmp}"


def require_throwaway(store: Store) -> None:
    if store.roles.collection.name not in store.run.throwaway:
        raise Undecided("the server's data was not seen to lie in {tmp}, so no write is broken", remedy=POINT_IT_THERE)


async def locate_data(run: Run, creators: list[ToolAdapter]) -> None:
    """Set `run.throwaway`, by writing one item with each of these tools."""
    client = run.client
    if client.deployment.is_throwaway:
        run.throwaway, run.holds_only_own_data = frozenset(run.adapter.collections), True
    if client.deployment.is_throwaway or not (creators and client.deployment.is_given_a_folder):
        return
    files = file_states(client.data)
    with run.validator.paused():
        written = [each for tool in creators if (each := await _written(run, tool))]
        if not written:
            return
        # A server that cannot do this is left to the checks, which tell why.
        with suppress(Unreachable, NoReply, OSError):
            await client.stop_all()
            if file_states(client.data) != files:
                await client.start_on_new_folder(with_its_files=True)
        lasting = [each for each in written if all(r.is_up for r in client.replicas) and await _exists(*each)]
        await client.start_on_new_folder(with_its_files=False)
        gone = [store for store, name in lasting if await _exists(store, name) is False]
        remaining = [name for store, name in written if store not in gone and await _exists(store, name)]
    run.throwaway = frozenset(each.roles.collection.name for each in gone)
    run.holds_only_own_data = len(gone) == len(written)
    run.router = ReplicaRouter(client.replicas)
    if not remaining:
        run.forget_store()


async def _written(run: Run, tool: ToolAdapter) -> tuple[Store, str] | None:
    try:
        subject = run.subject(tool)
        store = Store(run, subject, await set_up(run, Recording()) if subject.variables else {})
        await store.write(item := store.new_item())
    except Finding:
        return None
    except Crashed as crash:
        await run.restart(crash.replica)
        return None
    return store, store.items.name_of(item)


async def _exists(store: Store, name: str) -> bool | None:
    """None if no read tells."""
    store.recording, parent = Recording(), store.roles.collection.parent
    try:
        return name in await store.reads.get([name])
    except Finding:
        last = store.recording.calls[-1:]
        return False if parent and any(each.has(parent.error) for each in last) else None
    except Crashed as crash:
        await store.run.restart(crash.replica)
        return None
