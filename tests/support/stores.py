"""Fixtures that give a test its store, on each engine in turn."""

import pytest

from tests.support.postgres import running_cluster

ENGINES = ("sqlite", "postgresql")


def only_on(engine):
    """Marks, for a module's `pytestmark`."""
    return [pytest.mark.usefixtures("engine"), pytest.mark.parametrize("engine", [engine], indirect=True)]


def usually_on(engine):
    """The same for tests too slow to run twice for every change. The other engine is left to `make test-all`."""
    return [pytest.mark.usefixtures("engine"), engines_led_by(engine)]


def engines_led_by(engine):
    """A mark for one test that uses a store: it runs on this engine, and on the other under `make test-all`."""
    cases = [pytest.param(each, marks=() if each == engine else pytest.mark.thorough) for each in ENGINES]
    return pytest.mark.parametrize("engine", cases, indirect=True)


@pytest.fixture(scope="session")
def cluster():
    with running_cluster() as running:
        yield running


@pytest.fixture(scope="session", params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture(scope="session")
def new_db(engine, request, tmp_path_factory):
    """Gives what --db takes, for a store that is not made yet."""
    if engine == "postgresql":
        return request.getfixturevalue("cluster").new_schema
    return lambda: tmp_path_factory.mktemp("store") / "troth.db"


@pytest.fixture
def db(new_db):
    return new_db()
