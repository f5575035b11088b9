"""Get tokens from the authorization server, by the SDK's steps."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from urllib.parse import parse_qs, urlsplit

from mcp.client.oauth import (
    Discovery,
    InMemoryOAuthStore,
    OAuthApp,
    OAuthError,
    OAuthSteps,
    PendingAuthorization,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StepContext,
    Tokens,
    authorize_in_browser,
)

from troth.conformance.client.oauth.browser import open_in_browser
from troth.conformance.client.oauth.settings import CLIENT_ID, CLIENT_SECRET, SCOPE, ClientSettings
from troth.conformance.client.oauth.transport import http_client
from troth.conformance.client.target import Target

BROWSER_SECONDS = 300
# Whoever registers a client by hand must know its path. Port 0 is any that is free.
_FIXED_CALLBACK = "http://127.0.0.1:0/callback"
# The SDK's advice is for programs that use it.
_SDK_ADVICE = re.compile(r"\. [^.]*\bServerSettings\b.*")


class Authorization(OAuthSteps):
    """Its methods raise OAuthError. The steps that it overrides are those in which a secret passes."""

    def __init__(self, targets: Sequence[Target], client: ClientSettings, say: Callable[[str], None]) -> None:
        assert targets[0].url
        self.secrets = {client.client_secret} if client.client_secret else set()
        self._client, self._say, self._address = client, say, ""
        self._discovery: Discovery | None = None
        settings = ServerSettings(
            issuer=client.issuer,
            scopes=client.scopes,
            redirect_uri=_FIXED_CALLBACK if client.client_id else None,
            allow_fixed_redirect_uri=bool(client.client_id),
        )
        self._context = StepContext(
            server_url=targets[0].url, settings=settings, http_client_factory=partial(http_client, targets)
        )

    async def first_tokens(self) -> Tokens:
        return self._noted(await (self._by_credentials() if self._client.client_secret else self._by_browser()))

    def can_renew(self, tokens: Tokens) -> bool:
        return bool(self._client.client_secret or tokens.refresh_token)

    async def tokens_after(self, old: Tokens) -> Tokens:
        renewal = self._by_credentials() if self._client.client_secret else self.refresh(self._context, old)
        return self._noted(await renewal)

    async def get_client(self, ctx: StepContext, discovery: Discovery, scopes: Sequence[str], /) -> RegisteredClient:
        if client_id := self._client.client_id:
            issuer = discovery.authorization_server.issuer
            return RegisteredClient(issuer=issuer, client_id=client_id, client_secret=self._client.client_secret)
        client = await super().get_client(ctx, discovery, scopes)
        self._note(client.client_secret, client.extra.get("registration_access_token"))
        return client

    async def start_authorization(
        self,
        ctx: StepContext,
        discovery: Discovery,
        client: RegisteredClient,
        scopes: Sequence[str],
        /,
        **params: str | None,
    ) -> PendingAuthorization:
        pending = await super().start_authorization(ctx, discovery, client, scopes, **params)
        self._address = pending.url
        return pending

    async def finish_authorization(
        self, ctx: StepContext, pending: PendingAuthorization, callback_url: str, /, **params: str | None
    ) -> Tokens:
        self._note(pending.code_verifier, *parse_qs(urlsplit(callback_url).query).get("code", ()))
        return await super().finish_authorization(ctx, pending, callback_url, **params)

    async def _by_credentials(self) -> Tokens:
        # Once only: the server that tells where tokens come from may be down later, by the suite's own doing.
        discovery = self._discovery = self._discovery or await self.discover(self._context)
        scopes = self._client.scopes or discovery.scopes
        client = await self.get_client(self._context, discovery, scopes)
        return await self.request_tokens(self._context, discovery, client, scopes, grant_type="client_credentials")

    async def _by_browser(self) -> Tokens:
        url = self._context.server_url
        app = OAuthApp(
            "Troth",
            store=InMemoryOAuthStore(),
            server_settings={url: self._context.settings},
            steps=self,
            http_client_factory=self._context.http_client_factory,
        )
        auth = app.auth(url, user_id="troth")
        await authorize_in_browser(auth, open_url=self._show_address, timeout=BROWSER_SECONDS)
        tokens = await auth.get_tokens()
        assert tokens
        return tokens

    async def _show_address(self, _local_redirect: str) -> None:
        self._say(f"Sign in within {BROWSER_SECONDS / 60:g} minutes. If no browser opens, go to:")
        self._say(self._address)
        open_in_browser(self._address)

    def _noted(self, tokens: Tokens) -> Tokens:
        self._note(tokens.access_token, tokens.refresh_token, tokens.extra.get("id_token"))
        return tokens

    def _note(self, *secrets: object) -> None:
        self.secrets |= {each for each in secrets if isinstance(each, str)}


def cause_of(error: OAuthError) -> str:
    """In a sentence or two. The server's own description is left out, since it may quote a secret in any encoding."""
    if isinstance(error, PreRegistrationRequiredError):
        return (
            f"{error.issuer} offers no OAuth, as `troth serve` without --public-url, or else does not register "
            f"clients. Give the id of one in {CLIENT_ID}, or a token with --token-env."
        )
    if error.error_code == "invalid_scope":
        return f"It refuses the scopes (invalid_scope). {SCOPE} lists those to ask for; unset, the server names them."
    if error.reason == "access_denied":
        return "Access was denied."
    if error.reason == "expired":
        return f"Nobody signed in within {BROWSER_SECONDS / 60:g} minutes. In CI, set {CLIENT_ID} and {CLIENT_SECRET}."
    if error.reason == "resource_mismatch":
        return (
            "Its metadata names another URL as the one that tokens are for. Give that URL, before any others: "
            "check the host, the port, and the path, which is often /mcp."
        )
    if error.reason == "insecure_server_url":
        return "OAuth needs https, except on this machine's own address."
    cause = _SDK_ADVICE.sub("", str(error))
    if error.reason == "network_error":
        cause += f": {error.__cause__}"
    return f"{cause.rstrip('.')}."
