"""One HTTP process and one stdio process on one store. Tests that share them use fresh ids."""

import pytest

from tests.support.processes import serving
from tests.support.wire import LEGACY, MODERN, Api, McpHttp, http, serving_stdio


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("shared") / "troth.db") as running:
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
