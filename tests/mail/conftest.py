"""One set of mail servers and one Troth for all these tests. The mailbox is emptied for each."""

import pytest

from tests.mail.world import forget_replies, running_world
from tests.support.owner import forget_waiting_calls, signed_in
from tests.support.wire import Api, McpHttp, http


@pytest.fixture(scope="session")
def _world():
    with running_world() as world:
        yield world


@pytest.fixture
def world(_world):
    with _world.for_one_test() as world:
        yield world


@pytest.fixture
def mailbox(world):
    return world.mailbox


@pytest.fixture
def smtp(world):
    return world.smtp


@pytest.fixture
def model(world):
    return world.model


@pytest.fixture
def setting(world, monkeypatch):
    """Points this process at the servers too, and gives a function that changes some of the settings."""
    for name, value in world.environment().items():
        monkeypatch.setenv(name, value)
    return lambda **changes: [monkeypatch.setenv(f"TROTH_MAIL_{name}", value) for name, value in changes.items()]


@pytest.fixture(scope="session")
def _served(_world, new_db):
    with _world.serving(new_db()) as served:
        with signed_in(served) as owner, http(served.url) as agent:
            yield served, Api(owner), McpHttp(agent)
        assert "level=error" not in served.log


@pytest.fixture
def served(_served, world):
    forget_waiting_calls(_served[0].db)
    forget_replies(_served[0].db)
    return _served[0]


@pytest.fixture
def owner(_served, served):
    return _served[1]


@pytest.fixture
def agent(_served, served):
    return _served[2]
