"""The access that one run has been given: one sign-in, and one renewal at a time for all calls and replicas."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import fields
from urllib.parse import urlsplit

from mcp.client.oauth import OAuthError, OAuthUnavailableError, Tokens

from troth.conformance.client.oauth.authorization import Authorization, cause_of
from troth.conformance.client.oauth.settings import ClientSettings
from troth.conformance.client.target import NoAccess, OAuthTarget, Target, long_enough, masked
from troth.contract.terminal import printable

_FIRST_PAUSE_SECONDS = 0.25

_Renewal = Callable[[Tokens], Awaitable[None]]


def signing_in(targets: Sequence[Target], say: Callable[[str], None]) -> list[OAuthTarget]:
    """The targets, with one grant that the first will be asked for. Raises ValueError if they cannot have one."""
    for each in targets:
        if urlsplit(each.url or "").username or "authorization" in map(str.lower, each.http_headers):
            raise ValueError("--oauth sends its own Authorization header. Give none with --header, or in the URL.")
    grant = Grant(targets, ClientSettings.from_environment(), say)
    return [OAuthTarget(**{f.name: getattr(each, f.name) for f in fields(Target)}, grant=grant) for each in targets]


class Grant:
    """Its methods raise NoAccess."""

    def __init__(self, targets: Sequence[Target], client: ClientSettings, say: Callable[[str], None]) -> None:
        self._target = targets[0]
        self._authorization = Authorization(targets, client, lambda line: say(self._shown(line)))
        self._tokens: Tokens | None = None
        self._renewal: asyncio.Task[None] | None = None
        self._renews_early = True
        self._end: str | None = None
        self.seconds_renewing = 0.0

    @property
    def secrets(self) -> set[str]:
        """All that there have been, since a report may quote a reply from long before."""
        return self._authorization.secrets

    async def sign_in(self) -> None:
        """Unless that is done."""
        try:
            self._tokens = self._tokens or await self._authorization.first_tokens()
        except OAuthError as error:
            raise NoAccess(self._shown(f"Cannot sign in to {self._target.label}. {cause_of(error)}")) from None

    async def token(self, refused: str | None = None) -> str:
        """The access token to send. `refused` is one that got a 401, and may have been replaced already."""
        await self._renewed()
        assert self._tokens
        if refused != self._tokens.access_token and self._renews_early and self._tokens.expires_soon:
            await self._renewed(by=self._renew_early)
        if refused == self._tokens.access_token:
            await self._renewed(by=self._renew_refused)
        return self._tokens.access_token

    async def _renewed(self, by: _Renewal | None = None) -> None:
        """Wait for the renewal that is under way, or else for one `by` this function."""
        if by and not self._end and (self._renewal is None or self._renewal.done()):
            assert self._tokens
            self._renewal = asyncio.create_task(self._timed(by, self._tokens))
        if self._renewal:
            # A caller that gives up must not cut it short: the old refresh token may be spent.
            await asyncio.shield(self._renewal)
        if self._end:
            raise NoAccess(self._shown(f"The sign-in to {self._target.label} has ended. {self._end}"))

    async def _timed(self, renewal: _Renewal, old: Tokens) -> None:
        started = time.monotonic()
        await renewal(old)
        self.seconds_renewing += time.monotonic() - started

    async def _renew_early(self, old: Tokens) -> None:
        if not self._authorization.can_renew(old) or await self._outage_in_renewing(old):
            # The token may do for the rest of the run, and a 401 will tell if not.
            self._renews_early = False

    async def _renew_refused(self, old: Tokens) -> None:
        if not self._authorization.can_renew(old):
            self._end = "Its token has expired or was revoked, and came with no refresh token."
            return
        deadline, pause = time.monotonic() + self._target.timeout, _FIRST_PAUSE_SECONDS
        while outage := await self._outage_in_renewing(old):
            pause = max(2 * pause, outage.retry_after or 0)
            if time.monotonic() + pause > deadline:
                self._end = f"Its token could not be renewed. {cause_of(outage)}"
                return
            await asyncio.sleep(pause)

    async def _outage_in_renewing(self, old: Tokens) -> OAuthUnavailableError | None:
        """Try once. None if the authorization server decided, either way."""
        try:
            self._tokens, self._renews_early = await self._authorization.tokens_after(old), True
        except OAuthUnavailableError as outage:
            return outage
        except OAuthError as refusal:
            self._end = f"The grant was revoked or has expired, so its token was not renewed. {cause_of(refusal)}"
        return None

    def _shown(self, text: str) -> str:
        return printable(masked(text, long_enough(self.secrets)))
