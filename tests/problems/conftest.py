import asyncio
from contextlib import ExitStack

import pytest

from tests.problems.support import InProcess
from troth.server.storage.store import Store


@pytest.fixture
def root(tmp_path):
    """The folder that may be read."""
    (folder := tmp_path / "allowed").mkdir()
    return folder


@pytest.fixture
def start(db, root):
    """Starts a pipeline in this process, as a server would on this store."""
    with ExitStack() as stack:
        runner = stack.enter_context(asyncio.Runner())

        def started():
            opened = InProcess(stack.enter_context(Store(db)), runner, root)
            stack.callback(lambda: runner.run(opened.pipeline.close()))
            return opened

        yield started


@pytest.fixture
def agent(start):
    return start()
