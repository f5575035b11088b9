"""Start a server once before it is confined for good, so that it can fetch itself. No tool is called."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from troth.conformance.client.confinement import ConfinedServer, Confinement
from troth.conformance.client.deployment_client import DeploymentClient
from troth.conformance.client.process import NoProgram
from troth.conformance.client.sandbox import NoSandbox
from troth.conformance.client.target import Target, Unreachable

_FETCH_SECONDS = 180
WHERE_IT_RUNS = (
    "A confined server has its own HOME and working folder, few variables, and nowhere else to write. "
    "Point its data at {tmp}, and give what else it needs with --env. If it keeps its data beside its code, "
    "run a copy: sh -c 'cp -rn /its/folder/. . && exec python server.py'"
)


@contextmanager
def confined(target: Target, say: Callable[[str], None], *, has_sandbox: bool = True) -> Iterator[ConfinedServer]:
    """The server as it is after its first start. Raises Unreachable."""
    with closing(Confinement(has_sandbox=has_sandbox)) as confinement:
        server = ConfinedServer(command=target.command, env=target.env, timeout=target.timeout, confinement=confinement)
        try:
            asyncio.run(_start_once(server))
        except (NoSandbox, NoProgram):
            raise
        except Unreachable:
            say("It does not start offline, so it gets the network for one start, in which no tool is called")
            _fetch(server)
        yield server


def _fetch(server: ConfinedServer) -> None:
    confinement = server.confinement
    confinement.needs_fetching = confinement.is_online = True
    try:
        asyncio.run(_start_once(replace(server, timeout=max(server.timeout, _FETCH_SECONDS))))
    except Unreachable as error:
        raise Unreachable(f"{str(error).rstrip('.')}. {WHERE_IT_RUNS}") from None
    confinement.is_online = False


async def _start_once(server: ConfinedServer) -> None:
    async with DeploymentClient(server) as client:
        if process := client.replicas[0].process:
            server.confinement.keep_shortcut(server, process.child.pid)
        await client.stop_all()
        server.confinement.take_snapshot(client.data)
