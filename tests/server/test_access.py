from urllib.parse import urlsplit

import pytest

from tests.support.activities import READ, code
from tests.support.processes import serving, troth
from tests.support.wire import JSON_HEADERS, http, tool_call
from troth.server.surfaces.exposure import Exposure

TUNNEL = "inbox.example.org"
ACTION = f"/api/actions/{READ}"
GUARDED = ["/mcp", "/mcp/", ACTION]
PUBLIC = ["/health", "/openapi.json"]


def visit(served, path, **headers):
    with http(served.url, headers=JSON_HEADERS | headers) as client:
        if path in PUBLIC:
            return client.get(path)
        return client.post(path, content=b'{"limit": 1}' if path == ACTION else tool_call(READ, {"limit": 1}))


def new_token(served, name):
    return "Bearer " + troth("token", "add", name, "--caller", "mcp", "--db", served.db).stdout.strip()


@pytest.fixture(scope="module")
def tunnelled(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("tunnelled") / "troth.db", "--allow-host", TUNNEL.upper()) as running:
        yield running


@pytest.fixture(scope="module")
def token(tunnelled):
    return new_token(tunnelled, "agent")


def test_the_server_listens_on_loopback_unless_told_otherwise(served):
    assert urlsplit(served.url).hostname == "127.0.0.1"


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8765", "127.0.0.1:9", "[::1]:8765"])
def test_a_local_caller_needs_no_token(served, host):
    assert {visit(served, path, host=host).status_code for path in GUARDED + PUBLIC} == {200}


@pytest.mark.parametrize("host", [TUNNEL, "localhost.example.org", "127.0.0.1.example.org", "a@localhost", ""])
def test_another_host_is_refused_on_every_path_with_the_flag_that_allows_it(served, host):
    for path in GUARDED + PUBLIC:
        response = visit(served, path, host=host)
        assert response.status_code == 421
        assert "--allow-host" in response.json()["error"]["message"]


@pytest.mark.parametrize("origin", [f"https://{TUNNEL}", "http://localhost:1", "http://127.0.0.1", "null", ""])
def test_a_page_of_another_origin_is_refused(served, origin):
    assert {visit(served, path, origin=origin).status_code for path in GUARDED + PUBLIC} == {403}


def test_a_page_of_the_servers_own_origin_is_served(served):
    assert {visit(served, path, origin=served.url).status_code for path in GUARDED} == {200}


def test_an_allowed_host_is_served_with_a_token(tunnelled, token):
    response = visit(tunnelled, "/mcp", host=TUNNEL, origin=f"https://{TUNNEL}", authorization=token)
    assert code(response.json()["result"]["structuredContent"]) is None
    assert visit(tunnelled, "/mcp", host=f"other.{TUNNEL}", authorization=token).status_code == 421
    assert visit(tunnelled, "/mcp", host=TUNNEL, origin="https://example.org", authorization=token).status_code == 403


@pytest.mark.parametrize("host", [TUNNEL, "localhost"])
def test_behind_a_tunnel_every_caller_needs_a_token_since_a_tunnel_may_rewrite_the_host(tunnelled, host):
    for path in GUARDED:
        response = visit(tunnelled, path, host=host)
        assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
    assert {visit(tunnelled, path, host=host).status_code for path in PUBLIC} == {200}


def test_only_the_whole_token_is_accepted_and_none_is_logged(tunnelled, token):
    for wrong in (token[:-1], token + "x", "Bearer", token.replace("Bearer", "Basic"), b"Bearer \xff"):
        assert visit(tunnelled, "/mcp", authorization=wrong).status_code == 401
    assert "troth_" not in tunnelled.log


def test_a_token_works_and_ends_without_a_restart(tunnelled):
    brief = new_token(tunnelled, "brief")
    assert visit(tunnelled, "/mcp", authorization=brief).status_code == 200
    troth("token", "revoke", "brief", "--db", tunnelled.db)
    assert visit(tunnelled, "/mcp", authorization=brief).status_code == 401


def test_no_auth_opens_mcp_and_nothing_else(tmp_path):
    with serving(tmp_path / "troth.db", "--allow-host", TUNNEL, "--no-auth") as served:
        assert [visit(served, path, host=TUNNEL).status_code for path in GUARDED] == [200, 200, 401]
        assert visit(served, "/mcp", host="example.org").status_code == 421
        assert visit(served, "/mcp", host=TUNNEL, origin="https://example.org").status_code == 403


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", TUNNEL])
def test_listening_beyond_loopback_needs_tokens(host):
    assert not Exposure(host).is_local


@pytest.mark.parametrize("host", [f"https://{TUNNEL}", "*", ""])
def test_allow_host_takes_only_a_host_name(host):
    done = troth("serve", "--port", 0, "--allow-host", host)
    assert done.returncode == 2
    assert "--allow-host takes one host name" in done.stderr
