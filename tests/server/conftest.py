"""One HTTP process and one stdio process on one store. Tests that share them use fresh ids."""

import pytest

from tests.support.owner import calling, new_token
from tests.support.post import all_contracts
from tests.support.processes import serving
from tests.support.wire import LEGACY, MODERN, Api, McpHttp, http, serving_stdio


@pytest.fixture(scope="session")
def served(new_db):
    with serving(new_db()) as running:
        yield running


@pytest.fixture(scope="session")
def stdio(served):
    with serving_stdio(served.db) as running:
        yield running


@pytest.fixture
def client(served):
    with http(served.url) as opened:
        yield opened


@pytest.fixture
def api(client):
    return Api(client)


@pytest.fixture(params=["api", LEGACY, MODERN, "stdio"])
def surface(request, client):
    if request.param in (LEGACY, MODERN):
        return McpHttp(client, request.param)
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def full_flags(tmp_path_factory):
    return all_contracts(tmp_path_factory.mktemp("post"))


@pytest.fixture(scope="session")
def full(new_db, full_flags):
    """A second pair of processes, which serves every bundled contract and one that needs confirmation."""
    with serving(new_db(), *full_flags) as running:
        yield running


@pytest.fixture(scope="session")
def full_stdio(full, full_flags):
    with serving_stdio(full.db, *full_flags) as running:
        running.listed()
        yield running


@pytest.fixture(scope="session")
def owner(full):
    with calling(full, new_token(full.db, "ui")) as client:
        yield Api(client)


@pytest.fixture
def stranger(full):
    """A client of `full` without credentials."""
    with http(full.url) as opened:
        yield opened


@pytest.fixture(params=["api", LEGACY, MODERN, "stdio"])
def agent(request, stranger):
    """`full` as a caller other than the owner, on each surface."""
    if request.param == "stdio":
        return request.getfixturevalue("full_stdio")
    return Api(stranger) if request.param == "api" else McpHttp(stranger, request.param)
