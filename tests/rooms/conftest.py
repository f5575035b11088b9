import asyncio

import pytest

from tests.rooms.agents import InProcess
from troth.server.storage.store import Store


@pytest.fixture
def agents(db):
    """A pipeline in this process, on a new store."""
    with Store(db) as store, asyncio.Runner() as runner:
        yield (opened := InProcess(store, runner))
        runner.run(opened.pipeline.close())
