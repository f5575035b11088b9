import asyncio

import pytest

from tests.apps.tracker import Tracker, changed_contract
from tests.cli.conftest import run  # noqa: F401
from troth.server.storage.store import Store


@pytest.fixture
def start(db, tmp_path):
    """Gives a function that starts a tracker on the test's store, with changes to its contract and other handlers."""
    started = []

    def start_one(*changes, **own):
        started.append(tracker := Tracker(store, runner, changed_contract(tmp_path / "tracker", changes), own))
        for name in ("a", "b"):
            tracker("create_project", name=name)
        return tracker

    with Store(db) as store, asyncio.Runner() as runner:
        yield start_one
        for each in started:
            runner.run(each.pipeline.close())
