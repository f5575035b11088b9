"""Requests to one URL: what HTTP's statuses mean, before any MCP."""

import asyncio
import contextlib
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextvars import ContextVar
from email.utils import parsedate_to_datetime
from typing import TypeVar
from urllib.parse import SplitResult, urljoin, urlsplit

import h11

from troth.conformance.client.connection import Connection, basic_credentials, origin_of
from troth.conformance.client.pool import ConnectionPool
from troth.conformance.client.responses import Response
from troth.conformance.client.target import NoAccess, NoReply, OAuthTarget, Target, TimedOut, Unreachable

T = TypeVar("T")

on_plea = ContextVar[Callable[[], None]]("on_plea", default=lambda: None)
"""It is called whenever the server asks for a pause."""

_LONGEST_BACKOFF_SECONDS = 120
_MOST_REDIRECTS = 5
# More than one, since another call's renewal may replace a token that is on its way.
_MOST_NEW_TOKENS = 3
_MOVED = (301, 307, 308)
# These lead to a page to look at, such as one to sign in, and the request may have taken effect already.
_SEE_ELSEWHERE = (302, 303)
_HEADERS = {
    "Accept": "application/json, text/event-stream",
    "Accept-Encoding": "identity",
    "Content-Type": "application/json",
    "User-Agent": "troth",
}


class AccessRefused(NoAccess):
    def __init__(self, target: Target, status: int, challenge: str) -> None:
        advice = "Check the token" if target.http_headers else "Give it a token with --token-env VAR"
        if "resource_metadata" in challenge:
            advice += ", or sign in with troth check --oauth"
        elif challenge.lower().startswith("bearer") and not target.http_headers:
            advice += ". If it offers OAuth, troth check --oauth signs in"
        super().__init__(f"{target.label} answered HTTP {status}: access was refused. {advice}.")
        self.status = status


class Cut(NoReply):
    """The connection broke."""


@contextlib.asynccontextmanager
async def time_limit(seconds: float | None) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise TimedOut(seconds or 0) from None


class Endpoint:
    """The target's URL, or another of its origin. A token goes nowhere else."""

    def __init__(self, target: Target) -> None:
        assert target.url
        self.url, self.pool = urlsplit(target.url), ConnectionPool(target)
        self._target = target
        self._grant = target.grant if isinstance(target, OAuthTarget) else None
        self._headers = _HEADERS | basic_credentials(self.url, "Authorization") | target.http_headers

    async def ask(
        self,
        method: str,
        headers: Mapping[str, str],
        body: bytes,
        read: Callable[[Response], Awaitable[T]],
        *,
        endless: bool = False,
    ) -> T:
        """What `read` makes of the response, past redirects, expired tokens and pleas to wait.

        An `endless` one has no time-out.
        """
        waited, redirects, new_tokens, refused = 0.0, 0, 0, None
        while True:
            token, refused = await self._token(refused), None
            limit = time_limit(None if endless else self._target.timeout)
            async with limit, self._sent(method, headers, body, token) as connection:
                response = Response(*await connection.response(), connection)
                if response.status in _MOVED + _SEE_ELSEWHERE and "location" in response.headers:
                    self._follow(response, redirects := redirects + 1)
                    continue
                if response.status == 401 and token and new_tokens < _MOST_NEW_TOKENS:
                    refused, new_tokens = token, new_tokens + 1
                    continue
                if response.status in (401, 403):
                    raise self._refusal(response)
                if response.status in (502, 504) or (response.status == 503 and waited >= self._target.timeout):
                    raise NoReply(f"HTTP {response.status}")
                if response.status not in (429, 503):
                    return await read(response)
            on_plea.get()()
            pause = _retry_after(response.headers.get("retry-after", "")) or max(waited, 0.5)
            if (waited := waited + pause) > _LONGEST_BACKOFF_SECONDS:
                raise Unreachable(f"The server keeps answering HTTP {response.status}. Try again later, with --gentle.")
            await asyncio.sleep(pause)

    async def tell(self, method: str, headers: Mapping[str, str], body: bytes = b"") -> None:
        """Make a request whose fate changes nothing."""
        with contextlib.suppress(NoReply, Unreachable):
            await self.ask(method, headers, body, Response.whole)

    async def post_and_hang_up(self, headers: Mapping[str, str], body: bytes) -> None:
        token = await self._token()
        async with time_limit(self._target.timeout), self._sent("POST", headers, body, token):
            pass

    def within_origin(self, reference: str, how: str) -> SplitResult:
        """The URL to which the server refers. `how` says, in a message, in what way it did."""
        try:
            url = urlsplit(urljoin(self.url.geturl(), reference))
            if origin_of(url) == origin_of(self.url):
                return url
        except ValueError:
            raise Unreachable(f"{self._target.label} {how} a malformed URL.") from None
        advice = "Troth sends nothing to another origin: give that one if it is the server."
        raise Unreachable(f"{self._target.label} {how} {_shown(url)}. {advice}")

    async def _token(self, refused: str | None = None) -> str | None:
        return await self._grant.token(refused) if self._grant else None

    def _refusal(self, response: Response) -> NoAccess:
        challenge = response.headers.get("www-authenticate", "")
        if not self._grant:
            return AccessRefused(self._target, response.status, challenge)
        why = "it refuses even new tokens" if response.status == 401 else "the sign-in does not allow this"
        if "insufficient_scope" in challenge:
            named = re.search(r'\bscope="([ !#-~]+)"', challenge)
            needed = f"the scope {named[1]}" if named else "a further scope"
            why = f"it needs {needed}. TROTH_OAUTH_SCOPE lists those to ask for"
        return NoAccess(f"{self._target.label} answered HTTP {response.status}: {why}.")

    def _follow(self, redirect: Response, count: int) -> None:
        url = self.within_origin(redirect.headers["location"], "redirects to")
        if count > _MOST_REDIRECTS:
            raise Unreachable(f"{self._target.label} redirects in a loop, by way of {_shown(url)}.")
        if redirect.status in _SEE_ELSEWHERE:
            how = f"redirects to {_shown(url)} with HTTP {redirect.status}, after which a request is not sent again"
            raise Unreachable(f"{self._target.label} {how}. Give that URL, or a token if it is a page to sign in.")
        self.url = url

    @contextlib.asynccontextmanager
    async def _sent(
        self, method: str, headers: Mapping[str, str], body: bytes, token: str | None
    ) -> AsyncIterator[Connection]:
        """The connection that a request went out on. It is cut if anything fails, or no response was awaited."""
        bearer = {"Authorization": f"Bearer {token}"} if token else {}
        with contextlib.ExitStack() as failed:
            try:
                connection = await self.pool.take()
                failed.callback(connection.close)
                # A server that refuses a large body may answer, and close, before it has all been sent.
                with contextlib.suppress(ConnectionError):
                    await connection.send(method, self.url, {**self._headers, **bearer, **headers}, body)
                yield connection
            except (OSError, h11.ProtocolError):
                raise Cut("the connection ended without an HTTP response") from None
            failed.pop_all()
        self.pool.give_back(connection)


def _shown(url: SplitResult) -> str:
    """Without the parts that may hold a secret."""
    return url._replace(netloc=url.netloc.rpartition("@")[2], query="", fragment="").geturl()


def _retry_after(value: str) -> float:
    with contextlib.suppress(ValueError):
        return max(0.0, float(value))
    with contextlib.suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return 0.0
