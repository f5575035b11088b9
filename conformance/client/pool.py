"""The connections of one session to its server, kept for reuse."""

import asyncio
import contextlib
import ssl
import time
from urllib.parse import urlsplit

from troth.conformance.client.connection import Connection
from troth.conformance.client.target import NoReply, Target, Unreachable

# Servers close an idle connection after as little as 2 s, and a call that crosses the closing is lost.
_REUSE_SECONDS = 1
_BODY_END_SECONDS = 0.02


class Refused(NoReply):
    """No connection could be made."""


class ConnectionPool:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._idle: list[tuple[Connection, float]] = []
        self._body_end_seconds = _BODY_END_SECONDS

    async def prepare(self) -> None:
        if not self._idle:
            # A server that keeps no connection may serve one at a time, and would wait on a silent one.
            return
        # If this fails, the request that follows will say why.
        with contextlib.suppress(NoReply, Unreachable, TimeoutError):
            async with asyncio.timeout(_REUSE_SECONDS):
                self._idle.append(await self._idle_within(_REUSE_SECONDS / 2) or (await self._open(), time.monotonic()))

    async def take(self) -> Connection:
        return idle[0] if (idle := await self._idle_within(_REUSE_SECONDS)) else await self._open()

    def give_back(self, connection: Connection) -> None:
        """An event stream ends a moment after its reply. The next request waits for that, so the reply need not."""
        if connection.is_mid_body or connection.make_ready():
            self._idle.append((connection, time.monotonic()))
        else:
            connection.close()

    def close(self) -> None:
        while self._idle:
            connection, _ = self._idle.pop()
            connection.close()

    async def _idle_within(self, seconds: float) -> tuple[Connection, float] | None:
        while self._idle:
            connection, idle_since = self._idle.pop()
            with contextlib.ExitStack() as unusable:
                unusable.callback(connection.close)
                if time.monotonic() - idle_since < seconds and await self._make_ready(connection):
                    unusable.pop_all()
                    return connection, idle_since
        return None

    async def _make_ready(self, connection: Connection) -> bool:
        if connection.is_mid_body:
            await connection.skip_body(within=self._body_end_seconds)
            # A server that leaves its streams open is soon not waited for.
            self._body_end_seconds = self._body_end_seconds / 2 if connection.is_mid_body else _BODY_END_SECONDS
        return connection.make_ready()

    async def _open(self) -> Connection:
        try:
            return await Connection.open(urlsplit(self._target.url or ""))
        except ssl.SSLError as error:
            cause = getattr(error, "verify_message", None) or error.reason or "no handshake"
            advice = "Check that it speaks https; SSL_CERT_FILE names a private CA."
            raise Unreachable(f"TLS failed with {self._target.label}: {cause}. {advice}") from None
        except UnicodeError:
            raise Refused("that is not a host name") from None
        except OSError as error:
            nobody = isinstance(error, ConnectionRefusedError) or (type(error) is OSError and not error.errno)
            raise Refused("nothing is listening there" if nobody else error.strerror or "it hung up") from None
