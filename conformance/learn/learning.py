"""Learn a confined server's contract."""

import asyncio
from collections.abc import Callable

from troth.conformance.client.confinement import ConfinedServer
from troth.conformance.client.deployment_client import DeploymentClient
from troth.conformance.learn.declaring import declared
from troth.conformance.learn.lab import Lab
from troth.conformance.learn.learner import experiment
from troth.conformance.learned import Learned


def learn(server: ConfinedServer, ends: float, say: Callable[[str], None]) -> tuple[Learned, dict[str, str]]:
    """What was learned by the moment `ends`, and the contract's files by name. Raises Unreachable."""

    async def learning() -> tuple[Learned, dict[str, str]]:
        async with DeploymentClient(server) as client:
            lab = Lab(client, ends)
            return declared(lab, await experiment(lab, say))

    return asyncio.run(learning())
