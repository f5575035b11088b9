"""The server's OAuth, one step at a time. tests/pages/test_deployment.py has real clients take them."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.activities import PUBLISH, READ, code, fresh, task
from tests.support.lengths import thorough
from tests.support.oauth import CALLBACK, PUBLIC, OAuthClient, as_owner, bearing, expire, grant_id, returned
from tests.support.owner import Trail, calling, everything, new_token, sql
from tests.support.processes import serving
from tests.support.stores import usually_on
from tests.support.wire import Api, http
from troth.server.surfaces.oauth.clients import MOST_UNKNOWN_CLIENTS

pytestmark = usually_on("sqlite")

ELSEWHERE = "https://other.example.org/mcp"


@pytest.fixture(scope="module")
def served(new_db):
    with serving(new_db(), "--public-url", PUBLIC, "--log-calls") as running:
        yield running


@pytest.fixture(scope="module")
def owner(served):
    with as_owner(served) as client:
        yield client


@pytest.fixture
def app(client):
    return OAuthClient(client)


def status_with(served, tokens):
    with bearing(served, tokens) as agent:
        return agent.post(READ, {"limit": 1}).status_code


def error_of(response):
    assert "access_token" not in response.text
    return response.status_code, response.json()["error"]


def grants(served):
    return sql(served.db, "SELECT * FROM items WHERE collection = 'grants' ORDER BY id")


def test_a_client_finds_its_way_from_a_refusal_to_the_routes(client):
    address = f"{PUBLIC}/.well-known/oauth-protected-resource/mcp"
    assert client.post("/mcp").headers["www-authenticate"] == f'Bearer resource_metadata="{address}"'
    resource = client.get(address.removeprefix(PUBLIC)).json()
    assert (resource["resource"], resource["authorization_servers"]) == (f"{PUBLIC}/mcp", [PUBLIC])
    assert resource["scopes_supported"] == ["activities.propose", "activities.read"]
    issuer = client.get("/.well-known/oauth-authorization-server").json()
    assert (issuer["issuer"], issuer["token_endpoint"]) == (PUBLIC, f"{PUBLIC}/token")
    assert issuer["code_challenge_methods_supported"] == ["S256"]


def test_the_owner_sees_who_asks_for_what_and_looking_grants_nothing(served, owner, client):
    app, before = OAuthClient(client, client_name="<b>Notes\u202e\n"), grants(served)
    page = owner.get("/authorize", params=app.request(scope="activities.read", decision="allow"))
    for shown in ("&lt;b&gt;Notes\\u202e”", "client.example.net</h2>", CALLBACK, "activities.read"):
        assert shown in page.text
    assert "activities.propose" not in page.text
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    assert grants(served) == before


def test_a_grant_publishes_as_mcp_and_shows_in_settings_and_the_audit_log(served, owner, app):
    trail = Trail(served.db)
    answer = returned(app.decided(owner))
    assert (answer["state"], answer["iss"]) == ("a b&c", PUBLIC)
    tokens = app.exchange(answer["code"]).json()
    with bearing(served, tokens) as agent:
        assert agent.publish(task())["ok"]
    name = f"Notes ({grant_id(tokens)})"
    assert name in owner.get("/settings").text
    assert Api(owner).call("grant_revoke", {"id": grant_id(tokens)})["ok"]
    assert name not in owner.get("/settings").text
    by_owner = [("/authorize", "ui", None), ("grant_revoke", "ui", None)]
    trail.holds("action caller token", by_owner + [(each, "mcp", name) for each in ("/token", READ, PUBLISH)])
    assert {row["ids"] for row in trail.rows() if row["caller"] == "ui"} == {f'["{grant_id(tokens)}"]'}
    assert (status_with(served, tokens), error_of(app.refresh(tokens))) == (401, (400, "invalid_grant"))
    assert code(Api(owner).call("grant_revoke", {"id": grant_id(tokens)})) == "not-found"


def test_a_denial_goes_back_to_the_client(served, owner, app):
    before, answer = grants(served), returned(app.decided(owner, "deny"))
    assert (answer["error"], answer["state"], "code" in answer) == ("access_denied", "a b&c", False)
    assert grants(served) == before


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"code_verifier": "w" * 64}, "invalid_grant"),
        ({"code_verifier": ""}, "invalid_grant"),
        ({"redirect_uri": f"{CALLBACK}/other"}, "invalid_request"),
        ({"resource": ELSEWHERE}, "invalid_target"),
        ({"resource": "https://inbox.example.org/mcp"}, "invalid_target"),
        ({"grant_type": "client_credentials"}, "unsupported_grant_type"),
    ],
    ids=str,
)
def test_a_code_is_exchanged_only_on_its_own_terms(owner, app, change, error):
    given = app.code(owner)
    assert error_of(app.exchange(given, **change)) == (400, error)
    assert app.exchange(given).status_code == 200


def test_a_secret_serves_only_its_own_client_and_purpose(served, owner, app, client):
    given, tokens, other = app.code(owner), app.signed_in(owner), OAuthClient(client)
    assert error_of(app.exchange(given, client_id=other.id)) == (400, "invalid_grant")
    assert error_of(other.refresh(tokens)) == (400, "invalid_grant")
    for wrong in (given, tokens["access_token"]):
        assert error_of(app.refresh({"refresh_token": wrong})) == (400, "invalid_grant")
    for wrong in (given, tokens["refresh_token"], tokens["access_token"][:-1]):
        assert status_with(served, {"access_token": wrong}) == 401
    assert status_with(served, tokens) == 200


def test_a_code_used_twice_ends_its_grant(served, owner, app):
    tokens = app.exchange(given := app.code(owner)).json()
    assert error_of(app.exchange(given)) == (400, "invalid_grant")
    assert status_with(served, tokens) == 401


@pytest.mark.parametrize("refreshes", [1, thorough(31)])
def test_a_refresh_token_rotates_and_its_reuse_ends_the_grant(served, owner, app, refreshes):
    first = app.signed_in(owner)
    later = [first]
    for _ in range(refreshes):
        later.append(app.refresh(later[-1]).json())
    assert [status_with(served, each) for each in reversed(later)] == ([200] * 8 + [401] * 24)[: len(later)]
    trail = Trail(served.db)
    assert error_of(app.refresh(first)) == (400, "invalid_grant")
    assert "denied: its refresh token was used twice, so the grant is revoked" in str(trail.rows(1))
    assert (status_with(served, later[-1]), error_of(app.refresh(later[-1]))) == (401, (400, "invalid_grant"))


def test_each_secret_expires(served, owner, app):
    given, tokens = app.code(owner), app.signed_in(owner)
    expire(served.db, "code")
    assert error_of(app.exchange(given)) == (400, "invalid_grant")
    expire(served.db, "access")
    with bearing(served, tokens) as agent:
        assert agent.post(READ, {}).headers["www-authenticate"].startswith('Bearer error="invalid_token", resource_')
    tokens = app.refresh(tokens).json()
    assert status_with(served, tokens) == 200
    expire(served.db, "refresh")
    assert error_of(app.refresh(tokens)) == (400, "invalid_grant")


@pytest.mark.parametrize("address", [f"{CALLBACK}/x", f"{CALLBACK}?x", "https://client.example.net:444/callback"])
def test_nobody_is_sent_to_an_address_that_was_not_registered(owner, app, address):
    for response in (app.decided(owner, redirect_uri=address), app.decided(owner, client_id="unknown\0")):
        assert (response.status_code, response.headers.get("location")) == (400, None)


def test_a_loopback_address_without_a_port_takes_any(owner, client):
    app = OAuthClient(client, redirect_uris=["http://127.0.0.1/back", "http://localhost:5000/back"])
    asked = ("http://127.0.0.1:6000/back", "http://127.0.0.1:6000/else", "http://localhost:6000/back")
    assert [app.decided(owner, redirect_uri=each).status_code for each in asked] == [303, 400, 400]


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"resource": ELSEWHERE}, "invalid_target"),
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge": ""}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"scope": "activities.decide workspace.admin"}, "invalid_scope"),
    ],
    ids=str,
)
def test_an_unsound_request_gets_no_code(owner, app, change, error):
    answer = returned(app.decided(owner, **change))
    assert (answer["error"], "code" in answer) == (error, False)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://client.example.net"},
        {"Origin": "https://inbox.example.org"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_consent_from_another_origin_is_refused(served, owner, app, headers):
    before, form = grants(served), app.request() | {"decision": "allow"}
    assert owner.post("/authorize", data=form, headers=headers).status_code == 403
    assert grants(served) == before
    assert owner.post("/authorize", data=form, headers={"Origin": PUBLIC}).status_code == 303


def test_only_the_owner_consents(served, owner, app, client):
    tokens, before = app.signed_in(owner), grants(served)
    with calling(served, new_token(served.db, "mcp")) as agent, calling(served, tokens["access_token"]) as granted:
        assert [app.decided(each).status_code for each in (client, agent, granted)] == [401, 403, 401]
    page = client.get("/authorize", params=app.request(response_type="wrong"))
    assert (page.status_code, f"troth open --url {PUBLIC}" in page.text) == (401, True)
    assert grants(served) == before


def test_no_grant_makes_an_owners_decision_whatever_it_asked_for(served, owner, app):
    tokens = app.signed_in(owner, scope="activities.read activities.propose activities.decide workspace.admin openid")
    assert tokens["scope"] == "activities.propose activities.read"
    assert error_of(app.refresh(tokens, scope="activities.decide")) == (400, "invalid_scope")
    with bearing(served, tokens) as agent:
        revision = agent.publish(task(item := fresh()))["revision"]
        decisions = {
            "update_activity": {"requestId": item, "expectedRevision": revision, "id": item, "state": "completed"},
            "approval_decide": {"id": "a", "approve": True},
            "scope_update": {"caller": "mcp", "scope": "activities.read", "granted": False},
            "grant_revoke": {"id": grant_id(tokens)},
        }
        for tool, arguments in decisions.items():
            assert code(agent.call(tool, arguments)) == "forbidden"
            assert Api(agent.client).post(tool, arguments).status_code == 401
            assert tool == "scope_update" or code(Api(owner).call(tool, arguments)) in (None, "not-found")


def test_a_token_has_only_its_own_scopes(served, owner, app):
    narrowed = app.refresh(app.signed_in(owner), scope="activities.read").json()
    for tokens in (app.signed_in(owner, scope="activities.read"), narrowed):
        with bearing(served, tokens) as agent:
            assert (agent.listed(), code(agent.publish(task()))) == ({READ}, "forbidden")
    assert app.refresh(narrowed).json()["scope"] == "activities.propose activities.read"


def test_a_grant_holds_on_a_replica_and_not_under_another_address(served, owner, app):
    tokens = app.signed_in(owner, resource=None)
    with serving(served.db, "--public-url", ELSEWHERE) as other, http(other.url) as there:
        assert status_with(other, tokens) == 401
        form = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"], "client_id": app.id}
        assert error_of(there.post("/token", data=form)) == (400, "invalid_grant")
    with serving(served.db, "--public-url", PUBLIC) as replica, http(replica.url) as there:
        assert status_with(replica, tokens) == 200
        with ThreadPoolExecutor(6) as pool:
            replies = list(pool.map(lambda each: each.post("/token", data=form), [there, app.http] * 3))
        assert sorted(each.status_code for each in replies) == [200] + [400] * 5


@pytest.mark.parametrize("method", ["client_secret_post", "client_secret_basic"])
def test_a_client_with_a_secret_must_show_it_and_no_secret_is_stored_or_logged(served, owner, client, method):
    app = OAuthClient(client, token_endpoint_auth_method=method)
    secret, given = app.registered["client_secret"], app.code(owner)

    def showing(secret):
        return app.exchange(given, **{"client_secret": secret} if "post" in method else {"auth": (app.id, secret)})

    [stored] = sql(served.db, "SELECT value FROM items WHERE collection = 'clients' AND id = ?", app.id.encode())
    for wrong in ("", secret[:-1], stored["value"].rpartition(":")[2].strip('"}')):
        assert error_of(showing(wrong)) == (401, "invalid_client")
    tokens, kept = showing(secret).json(), str(everything(served.db)) + served.log
    assert [
        each for each in (secret, given, tokens["access_token"], tokens["refresh_token"]) if each[-40:] in kept
    ] == []


@pytest.mark.parametrize("which", ["access_token", "refresh_token"])
def test_a_client_can_end_its_own_grant_and_no_other(served, owner, app, client, which):
    tokens = app.signed_in(owner)
    for client_id, status in ((OAuthClient(client).id, 200), (app.id, 401)):
        assert client.post("/revoke", data={"token": tokens[which], "client_id": client_id}).status_code == 200
        assert status_with(served, tokens) == status


@pytest.mark.parametrize(
    "address",
    [
        "javascript:alert(1)",
        "http://example.net/",
        "http://localhost.example.net/",
        "https://a@b.net/",
        "https://b.net/#",
    ],
)
def test_an_unsafe_return_address_cannot_be_registered(client, address):
    assert error_of(client.post("/register", json={"redirect_uris": [address]})) == (400, "invalid_redirect_uri")
    assert OAuthClient(client, redirect_uris=[address, CALLBACK]).registered["redirect_uris"] == [CALLBACK]


def test_registrations_are_bounded_and_push_out_no_client_that_was_allowed(served, owner, app, client):
    assert client.post("/register", json={"redirect_uris": [CALLBACK], "client_name": "n" * 9000}).status_code == 413
    tokens, unknown = app.signed_in(owner), OAuthClient(client)
    latest = [OAuthClient(client) for _ in range(MOST_UNKNOWN_CLIENTS)][-1]
    assert len(sql(served.db, "SELECT id FROM items WHERE collection = 'registrations'")) == MOST_UNKNOWN_CLIENTS
    assert [each.decided(owner).status_code for each in (unknown, latest, app)] == [400, 303, 303]
    assert app.refresh(tokens).status_code == 200


@pytest.mark.parametrize("path", ["/register", "/token", "/revoke"])
def test_a_client_that_hangs_up_in_mid_request_is_no_failure(served, client, path):
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/x-www-form-urlencoded\r\n"
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
        connection.sendall(f"{head}Expect: 100-continue\r\nContent-Length: 9\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
    assert client.get("/ready").status_code == 200
    assert "level=error" not in served.log
