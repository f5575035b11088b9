"""What changes behind a proxy, with --public-url and without."""

from http.cookies import SimpleCookie

import pytest

from tests.server.test_access import ACTION, GUARDED, visit
from tests.support.oauth import PUBLIC, as_owner
from tests.support.owner import new_link, new_token
from tests.support.processes import serving, troth
from tests.support.stores import only_on
from tests.support.wire import http
from troth.server.surfaces.exposure import Exposure, origin_of

pytestmark = only_on("sqlite")

HOSTS = ["inbox.example.org:8443", "inbox.example.org", "127.0.0.1:8765"]


@pytest.fixture(scope="module")
def public(new_db):
    with serving(new_db(), "--public-url", f"{PUBLIC.upper()}/") as running:
        yield running


def bearer(served):
    return f"Bearer {new_token(served.db, 'mcp')}"


@pytest.mark.parametrize(
    "header", ["Forwarded", "X-Forwarded-For", "X-Forwarded-Proto", "X-Forwarded-Any", "X-Real-IP"]
)
def test_without_the_flag_a_forwarded_request_needs_a_token_and_is_told_of_the_flag(served, header):
    for path in GUARDED:
        response = visit(served, path, **{header: "127.0.0.1"})
        assert (response.status_code, "--public-url" in response.json()["error"]["message"]) == (401, True)
        assert visit(served, path, **{header: "127.0.0.1"}, authorization=bearer(served)).status_code == 200


@pytest.mark.parametrize("host", HOSTS)
def test_every_route_with_data_needs_a_token_whichever_host_the_proxy_sends(public, host):
    for path in [*GUARDED, "/openapi.json"]:
        assert visit(public, path, host=host).status_code == 401
        assert visit(public, path, host=host, origin=PUBLIC, authorization=bearer(public)).status_code == 200
    with http(public.url, headers={"Host": host}) as client:
        statuses = {path: client.get(path).status_code for path in ("/", "/events", "/health", "/ready")}
    assert statuses == {"/": 401, "/events": 401, "/health": 200, "/ready": 200}


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize(
    "origin",
    [
        "https://inbox.example.org",
        "http://inbox.example.org:8443",
        "https://inbox.example.org:1",
        "http://127.0.0.1:8765",
    ],
)
def test_the_origin_is_the_public_one_with_its_scheme_and_port(public, host, origin):
    headers = {"host": host, "origin": origin, "authorization": bearer(public), "X-Forwarded-For": "192.0.2.1"}
    assert visit(public, ACTION, **headers).status_code == 403


def test_links_and_the_cookie_use_the_public_address(public):
    assert f"Your pages: {PUBLIC}/sign-in?code=" in public.log
    with http(public.url, headers={"X-Forwarded-Host": "example.net", "X-Forwarded-Proto": "http"}) as client:
        [cookie] = SimpleCookie(client.get(new_link(public.db)).headers["set-cookie"]).values()
    assert (cookie.key, cookie["secure"]) == ("troth-owner-8443", True)
    with as_owner(public) as owner:
        assert f"--url {PUBLIC}/mcp" in owner.get("/").text
        assert [owner.get(path).status_code for path in ("/settings/", "/token/")] == [404, 404]


def test_no_auth_ignores_a_gateways_own_token_and_not_one_of_troths(new_db):
    with serving(new_db(), "--public-url", PUBLIC, "--no-auth") as served, as_owner(served) as owner:
        gateway = {"authorization": "Bearer eyJhbGciOi.e30.c2ln", "X-Forwarded-For": "192.0.2.1"}
        assert [visit(served, path, **gateway).status_code for path in GUARDED] == [200, 200, 401]
        assert owner.get("/settings", headers=gateway).status_code == 200
        assert visit(served, ACTION, authorization=bearer(served)).status_code == 200
        assert visit(served, "/mcp", authorization=bearer(served)[:-1]).status_code == 401
        assert owner.get("/.well-known/oauth-authorization-server").status_code == 404


@pytest.mark.parametrize(
    ("url", "resource"),
    [
        ("https://Inbox.example.org:443/mcp/", "https://inbox.example.org/mcp"),
        ("http://[::1]:8080", "http://[::1]:8080/mcp"),
        ("http://localhost:80", "http://localhost/mcp"),
        ("http://inbox.example.org", None),
    ],
)
def test_oauth_is_offered_where_its_secrets_are_safe_on_the_way(url, resource):
    assert origin_of(url)
    assert Exposure(public_origin=origin_of(url)).oauth_resource == resource


@pytest.mark.parametrize(
    "url", ["inbox.example.org", f"{PUBLIC}/troth", "https://a:b@c.org", "https://c.org:99999", ""]
)
def test_the_flag_takes_only_an_address_with_no_path(url):
    done = troth("serve", "--port", 0, "--public-url", url)
    assert (done.returncode, "--public-url takes an address" in done.stderr) == (2, True)
