import re
from datetime import UTC, datetime, timedelta
from http.cookies import SimpleCookie

import pytest

from tests.support.activities import code, fresh
from tests.support.owner import calling, new_link, new_token, signed_in, sql, state
from tests.support.processes import troth
from tests.support.wire import Api, http
from troth.server.clock import timestamp
from troth.server.storage.tokens import digest

SETTINGS = "/api/actions/workspace_settings_update"


def is_owner(client):
    return code(Api(client).call("workspace_settings_update", {})) is None


def secret_of(link):
    return link.partition("code=")[2]


def expire(db, secret):
    sql(db, "UPDATE sign_ins SET expires_at = ? WHERE digest = ?", timestamp(-timedelta(seconds=1)), digest(secret))


def test_the_link_that_the_server_prints_works_once(served, client):
    link = re.search(r"Your pages: (\S+)", served.log)[1]
    assert not is_owner(client)
    assert client.get(link).status_code == 303
    assert is_owner(client)
    with http(served.url) as second:
        assert second.get(link).status_code == 401
        assert not is_owner(second)


def test_a_preview_of_a_link_does_not_use_it_up(served, client):
    client.head(link := new_link(served.db))
    assert not is_owner(client)
    client.get(link)
    assert is_owner(client)


def test_a_link_lasts_an_hour(served, client):
    secret = secret_of(link := new_link(served.db))
    [stored] = sql(served.db, "SELECT expires_at FROM sign_ins WHERE digest = ?", digest(secret))
    assert datetime.fromisoformat(stored["expires_at"]) <= datetime.now(UTC) + timedelta(hours=1)
    expire(served.db, secret)
    assert client.get(link).status_code == 401
    assert not is_owner(client)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_is_long_lived_hidden_from_scripts_and_kept_from_other_sites(served, client, scheme):
    response = client.get(link := new_link(served.db), headers={"X-Forwarded-Proto": scheme})
    [cookie] = SimpleCookie(response.headers["set-cookie"]).values()
    assert cookie["httponly"]
    assert cookie["samesite"].lower() in ("lax", "strict")
    assert bool(cookie["secure"]) == (scheme == "https")
    assert int(cookie["max-age"]) == 365 * 24 * 3600
    for secret in (cookie.value, secret_of(link)):
        assert secret not in str(state(served.db)) + served.log


def test_a_link_a_cookie_and_a_token_cannot_stand_in_for_each_other(served):
    with signed_in(served) as client:
        [(name, session)] = client.cookies.items()
    for secret in (secret_of(new_link(served.db)), new_token(served.db, "ui")):
        with http(served.url, headers={"Cookie": f"{name}={secret}"}) as other:
            assert not is_owner(other)
    with calling(served, session) as as_token, http(served.url) as as_link:
        assert not is_owner(as_token)
        assert as_link.get(f"/sign-in?code={session}").status_code == 401


def test_a_session_ends_when_it_expires_or_the_owner_signs_out(served):
    with signed_in(served) as old, signed_in(served) as here, signed_in(served) as elsewhere:
        expire(served.db, *old.cookies.values())
        assert [is_owner(each) for each in (old, here, elsewhere)] == [False, True, True]
        here.post("/sign-out")
        assert [is_owner(each) for each in (here, elsewhere)] == [False, False]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.org"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_the_cookie_sent_from_another_origin_changes_nothing(served, headers):
    with signed_in(served) as client:
        before, change = state(served.db), {"systemPrompt": fresh()}
        assert client.post(SETTINGS, json=change, headers=headers).status_code == 403
        assert client.post("/sign-out", headers=headers).status_code == 403
        assert state(served.db) == before
        assert client.post(SETTINGS, json=change, headers={"Origin": served.url}).status_code == 200


def test_a_token_decides_who_calls_even_beside_the_owners_cookie(served):
    with signed_in(served) as client:
        client.headers["Authorization"] = f"Bearer {new_token(served.db, 'http')}"
        assert not is_owner(client)


@pytest.mark.parametrize("path", ["/", "/messages", "/audit", "/settings", "/events"])
def test_even_on_loopback_a_page_is_for_the_owner_alone(served, client, path):
    assert client.get(path).status_code == 401
    with calling(served, new_token(served.db, "mcp")) as agent:
        assert agent.get(path).status_code == 403


def test_troth_open_prints_a_link_for_the_running_server(served, client):
    done = troth("open", "--db", served.db, "--port", served.url.rpartition(":")[2])
    client.get(done.stdout.strip())
    assert (done.returncode, done.stderr, is_owner(client)) == (0, "", True)


def test_a_token_made_for_ui_is_the_owner_until_it_is_revoked(served):
    secret = troth("token", "add", name := fresh(), "--caller", "ui", "--db", served.db).stdout.strip()
    with calling(served, secret) as client:
        assert (is_owner(client), client.get("/settings").status_code) == (True, 200)
        troth("token", "revoke", name, "--db", served.db)
        assert not is_owner(client)
