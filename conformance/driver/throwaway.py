"""Find out by experiment whether the server keeps its data in `{tmp}`. Only such a store may be broken on purpose.

That files change there is not enough: they may be logs, or the key to a shared store that lies elsewhere. So the server
is started on an earlier copy of the folder, at another path, and has to show just the items that it had by then.
"""

import shutil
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
    """Set `run.throwaway`, by writing two items with each of these tools."""
    client = run.client
    if client.deployment.is_sandboxed:
        with run.validator.paused(), client.looking_among_packages():
            for store in [each for tool in creators if (each := await _store_for(run, tool))]:
                await _written(store)
    if client.deployment.is_throwaway or client.deployment.is_sandboxed:
        run.throwaway, run.holds_only_own_data = frozenset(run.adapter.collections), True
        return
    if not (creators and client.deployment.is_given_a_folder):
        return
    files, lasting = file_states(client.folders), []
    with run.validator.paused():
        stores = [each for tool in creators if (each := await _store_for(run, tool))]
        if not (written := [(store, name) for store in stores if (name := await _written(store))]):
            return
        # A server that cannot do this is left to the checks, which tell why.
        with suppress(Unreachable, NoReply, OSError):
            await client.stop_all()
            if file_states(client.folders) != files:
                lasting = await _following_the_folder(run, written)
        await client.start_on(client.new_folder())
        gone = [store for store, name in lasting if await _exists(store, name) is False]
        remaining = [name for store, name in written if store not in gone and await _exists(store, name)]
    run.throwaway = frozenset(each.roles.collection.name for each in gone)
    run.holds_only_own_data = len(gone) == len(written)
    run.router = ReplicaRouter(client.replicas)
    if not remaining:
        run.forget_store()


async def _following_the_folder(run: Run, written: list[tuple[Store, str]]) -> list[tuple[Store, str]]:
    """Those of the items that a copy of the folder has, while it lacks one that was written later."""
    copy = run.client.new_folder()
    # It copies all that it can, and a socket or a pipe holds no data.
    with suppress(shutil.Error):
        shutil.copytree(run.client.data, copy, symlinks=True, dirs_exist_ok=True)
    await run.client.start_all()
    later = {store: await _written(store) for store, _ in written}
    await run.client.start_on(copy)
    lasting = [(store, name) for store, name in written if await _exists(store, name)]
    return [(store, name) for store, name in lasting if (new := later[store]) and await _exists(store, new) is False]


async def _store_for(run: Run, tool: ToolAdapter) -> Store | None:
    subject = run.subject(tool)
    async with run.trial():
        return Store(run, subject, await set_up(run, Recording()) if subject.variables else {})
    return None


async def _written(store: Store) -> str | None:
    async with store.run.trial():
        await store.write(item := store.new_item())
        [name] = store.names([item])
        return name
    return None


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
