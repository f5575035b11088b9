"""An OAuth client that takes each step by hand, and the owner who consents."""

import base64
import hashlib
import secrets
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

from tests.support.owner import in_store, new_link
from tests.support.wire import McpHttp, http
from troth.server.handlers.grants import Grants
from troth.server.handlers.saving import save
from troth.server.handlers.transaction import Setting, Transaction

PUBLIC = "https://inbox.example.org:8443"
CALLBACK = "https://client.example.net/callback"


@contextmanager
def as_owner(served):
    """Signed in as through a proxy. The cookie is Secure, so a client would not send it here by itself."""
    with http(served.url) as client:
        client.headers["Cookie"] = client.get(new_link(served.db)).headers["set-cookie"].partition(";")[0]
        yield client


def returned(response):
    return dict(parse_qsl(urlsplit(response.headers["location"]).query))


def _in_transaction(db, work):
    def saving(connection):
        result = work(transaction := Transaction(connection, Setting({}), True))
        save(transaction)
        return result

    return in_store(db, saving)


def new_grant(db):
    """Its id, for a test that only needs one to revoke."""

    def work(transaction):
        terms = {"resource": f"{PUBLIC}/mcp", "scopes": [], "request": {"redirect_uri": CALLBACK}}
        grant = (grants := Grants(transaction)).begin("client", "Notes", terms)
        grants.issue(grant["id"], "refresh", [])
        return grant["id"]

    return _in_transaction(db, work)


def expire(db, kind):
    """Every grant's secrets of this kind."""

    def work(transaction):
        grants = transaction.collection("workspace", "grants")
        for grant in grants.all():
            expired = [each | {"expiresAt": "2000-01-01T00:00:00.000Z"} for each in grant.extra[kind]]
            grants.put(grant.value, extra=grant.extra | {kind: expired})

    _in_transaction(db, work)


class OAuthClient:
    def __init__(self, client, **metadata):
        self.http, self.verifier = client, secrets.token_urlsafe(48)
        metadata = {
            "client_name": "Notes",
            "redirect_uris": [CALLBACK],
            "token_endpoint_auth_method": "none",
        } | metadata
        response = client.post("/register", json=metadata)
        assert response.status_code == 201, response.text
        self.registered = response.json()
        self.id = self.registered["client_id"]

    def request(self, **changes):
        challenge = base64.urlsafe_b64encode(hashlib.sha256(self.verifier.encode()).digest()).rstrip(b"=").decode()
        asked = {"response_type": "code", "client_id": self.id, "redirect_uri": CALLBACK, "state": "a b&c"}
        asked |= {"code_challenge": challenge, "code_challenge_method": "S256", "resource": f"{PUBLIC}/mcp"}
        return {name: value for name, value in (asked | changes).items() if value is not None}

    def decided(self, owner, decision="allow", **changes):
        return owner.post("/authorize", data=self.request(**changes) | {"decision": decision})

    def code(self, owner, **changes):
        return returned(self.decided(owner, **changes))["code"]

    def exchange(self, code, auth=None, **changes):
        form = {"grant_type": "authorization_code", "code": code, "client_id": self.id, "redirect_uri": CALLBACK}
        return self.http.post("/token", data=form | {"code_verifier": self.verifier} | changes, auth=auth)

    def refresh(self, tokens, **changes):
        form = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"], "client_id": self.id}
        return self.http.post("/token", data=form | changes)

    def signed_in(self, owner, **changes):
        response = self.exchange(self.code(owner, **changes))
        assert response.status_code == 200, response.text
        return response.json()


def grant_id(tokens):
    return tokens["access_token"].removeprefix("troth_").partition(".")[0]


@contextmanager
def bearing(served, tokens):
    with http(served.url, headers={"Authorization": f"Bearer {tokens['access_token']}"}) as client:
        yield McpHttp(client)
