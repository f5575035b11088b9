"""The SDK's provider interface, over the store."""

import asyncio
from dataclasses import dataclass
from datetime import datetime, timedelta

from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    TokenError,
)
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken

from troth.contract.documents.values import JsonObject
from troth.server.clock import timestamp
from troth.server.handlers.callers import Caller
from troth.server.handlers.grants import LIVES, Grants, Held, Kind
from troth.server.handlers.transaction import Transaction
from troth.server.pipeline.audit import Entry
from troth.server.pipeline.dispatch import Pipeline
from troth.server.storage import audit_rows
from troth.server.surfaces.exposure import origin_of
from troth.server.surfaces.oauth.clients import Client, Clients, keep_safe_addresses

OVERLAP = timedelta(seconds=0.5)
"""How long a refresh's answer is held. Some clients refresh once for each call in flight, and a second request that
comes before anyone has had the answer is no sign of theft."""

_NAMES: dict[Kind, str] = {"code": "authorization code", "access": "access token", "refresh": "refresh token"}


@dataclass
class Provider(OAuthAuthorizationServerProvider[AuthorizationCode, RefreshToken, AccessToken]):
    pipeline: Pipeline
    resource: str
    offered_secret: str = ""
    """The client secret of the request in hand."""

    def is_own_resource(self, resource: str | None) -> bool:
        """Clients name the server with or without its /mcp, and older ones not at all."""
        return not resource or origin_of(resource) == origin_of(self.resource)

    async def get_client(self, client_id: str) -> Client | None:
        return await self.pipeline.transactions.read(lambda each: Clients(each).find(client_id, self.offered_secret))

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        keep_safe_addresses(client_info)
        await self.pipeline.transactions.write(lambda each: Clients(each).register(client_info))

    async def authorize(self, client: OAuthClientInformationFull, params: AuthorizationParams) -> str:
        raise TypeError("Only the owner's consent authorizes a client.")

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> AuthorizationCode | None:
        if not (held := await self._held(authorization_code, "code")):
            return None
        ends = datetime.fromisoformat(held.secret["expiresAt"]).timestamp()
        return AuthorizationCode(code=authorization_code, expires_at=ends, **held.grant["request"], **_terms(held))

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: AuthorizationCode
    ) -> OAuthToken:
        return await self._exchanged(client, authorization_code.code, "code", authorization_code.scopes)

    async def load_refresh_token(self, client: OAuthClientInformationFull, refresh_token: str) -> RefreshToken | None:
        held = await self._held(refresh_token, "refresh")
        return held and RefreshToken(token=refresh_token, **_terms(held))

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        tokens = await self._exchanged(client, refresh_token.token, "refresh", scopes)
        await asyncio.sleep(OVERLAP.total_seconds())
        return tokens

    async def load_access_token(self, token: str) -> AccessToken | None:
        held = await self._held(token, "access")
        return held and AccessToken(token=token, **_terms(held))

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        kind: Kind = "access" if isinstance(token, AccessToken) else "refresh"

        def revoke(transaction: Transaction) -> None:
            if held := (grants := Grants(transaction)).find(token.token, kind, self.resource):
                grants.revoke(held.grant["id"])
                audit_rows.save(transaction.connection, _entry("/revoke", held).row("ok", permanent=True))

        await self.pipeline.transactions.write(revoke)

    async def _held(self, secret: str, kind: Kind) -> Held | None:
        return await self.pipeline.transactions.read(lambda each: Grants(each).find(secret, kind, self.resource))

    async def _exchanged(
        self, client: OAuthClientInformationFull, secret: str, kind: Kind, scopes: list[str]
    ) -> OAuthToken:
        """In one transaction, so that of two replicas that are shown one secret, only the first takes it."""

        def exchange(transaction: Transaction) -> OAuthToken | TokenError:
            if not (held := (grants := Grants(transaction)).find(secret, kind, self.resource)):
                return TokenError("invalid_grant", f"This {_NAMES[kind]} has expired, or is revoked. Sign in again.")
            if "usedAt" in held.secret:
                return _second_use(transaction, held, kind)
            grants.use_up(held, kind)
            audit_rows.save(transaction.connection, _entry("/token", held).row("ok"))
            grant, may_refresh = held.grant, "refresh_token" in client.grant_types
            return OAuthToken(
                access_token=grants.issue(grant["id"], "access", scopes),
                refresh_token=grants.issue(grant["id"], "refresh", grant["scopes"]) if may_refresh else None,
                expires_in=int(LIVES["access"].total_seconds()),
                scope=" ".join(scopes),
            )

        # Returned rather than raised, because a revocation has to commit.
        if isinstance(result := await self.pipeline.transactions.write(exchange), TokenError):
            raise result
        return result


def _second_use(transaction: Transaction, held: Held, kind: Kind) -> TokenError:
    if kind == "refresh" and held.secret["usedAt"] > timestamp(-OVERLAP):
        # Not invalid_grant, at which a client throws its tokens away.
        return TokenError("invalid_request", "Another request is renewing this token. Send the call again.")
    # Two have held it, and there is no telling which is the thief.
    Grants(transaction).revoke(held.grant["id"])
    reason = f"its {_NAMES[kind]} was used twice, so the grant is revoked"
    audit_rows.save(transaction.connection, _entry("/token", held).row("denied", reason, permanent=True))
    return TokenError("invalid_grant", f"This {_NAMES[kind]} was used before. Sign in again.")


def _terms(held: Held) -> JsonObject:
    return {"client_id": held.grant["clientId"], "scopes": held.secret["scopes"], "resource": held.grant["resource"]}


def _entry(action: str, held: Held) -> Entry:
    return Entry(action, Caller("mcp", "http", held.grant["name"]), [held.grant["id"]])
