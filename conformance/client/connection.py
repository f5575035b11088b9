"""One HTTP/1.1 connection, on h11.

A check must know which connection a call is on, open it ahead of a race, and cut it once the request is out.
An HTTP client library hides all three.
"""

import asyncio
import base64
import contextlib
import ssl
from collections.abc import AsyncIterator, Mapping
from functools import cache
from typing import Self
from urllib.parse import SplitResult, quote, unquote, urlsplit

import h11

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_READ_BYTES = 2**18


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def port_of(url: SplitResult) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def origin_of(url: SplitResult) -> tuple[str, str | None, int]:
    return url.scheme, url.hostname, port_of(url)


def basic_credentials(url: SplitResult, header: str) -> dict[str, str]:
    pair = unquote(f"{url.username}:{url.password or ''}")
    return {header: f"Basic {base64.b64encode(pair.encode()).decode()}"} if url.username else {}


def _authority(url: SplitResult) -> str:
    return url.netloc.rpartition("@")[2].encode("idna").decode()


def _proxy_for(url: SplitResult) -> SplitResult | None:
    if url.scheme != "https" or url.hostname in _LOOPBACK:
        return None
    from urllib.request import getproxies, proxy_bypass

    proxy = None if proxy_bypass(_authority(url)) else getproxies().get("https")
    return urlsplit(proxy if "://" in proxy else f"http://{proxy}") if proxy else None


class Connection:
    """Its methods raise OSError, which includes TLS errors, or h11.ProtocolError."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._http = h11.Connection(h11.CLIENT)

    @classmethod
    async def open(cls, url: SplitResult) -> Self:
        first_hop = (proxy := _proxy_for(url)) or url
        reader, writer = await asyncio.open_connection(first_hop.hostname, port_of(first_hop), limit=_READ_BYTES)
        try:
            if proxy:
                await cls(reader, writer)._tunnel(proxy, url)
            if url.scheme == "https":
                await writer.start_tls(_tls(), server_hostname=url.hostname)
        except BaseException:
            writer.transport.abort()
            raise
        return cls(reader, writer)

    async def send(self, method: str, url: SplitResult, headers: Mapping[str, str], body: bytes) -> None:
        target = quote((url.path or "/") + (f"?{url.query}" if url.query else ""), safe="/?&=%:@!$'()*+,;")
        given = {name.lower(): value for name, value in headers.items()}
        await self._send(method, target, {"host": _authority(url), **given, "content-length": str(len(body))}, body)

    async def response(self) -> tuple[int, dict[str, str]]:
        while not isinstance(event := await self._event(), h11.Response):
            pass
        return event.status_code, {name.decode(): value.decode("latin-1") for name, value in event.headers}

    async def body(self) -> AsyncIterator[bytes]:
        while isinstance(event := await self._event(), h11.Data):
            yield event.data

    @property
    def is_mid_body(self) -> bool:
        """Whether only the rest of a response's body keeps it from taking another request."""
        return self._http.our_state is h11.DONE and self._http.their_state is h11.SEND_BODY

    async def skip_body(self, within: float) -> None:
        with contextlib.suppress(OSError, h11.ProtocolError):
            async with asyncio.timeout(within):
                while isinstance(await self._event(), h11.Data):
                    pass

    def make_ready(self) -> bool:
        """Whether it can take another request."""
        if self._http.our_state is h11.DONE and self._http.their_state is h11.DONE:
            self._http.start_next_cycle()
        return self._http.our_state is h11.IDLE and not self._reader.at_eof() and not self._writer.is_closing()

    def close(self) -> None:
        self._writer.close()

    async def _send(self, method: str, target: str, headers: Mapping[str, str], body: bytes) -> None:
        # An event id may be any text, and goes back as UTF-8.
        fields = [(name.encode(), value.encode()) for name, value in headers.items()]
        events = (h11.Request(method=method, target=target, headers=fields), h11.Data(body))
        self._writer.write(b"".join(self._http.send(each) or b"" for each in (*events, h11.EndOfMessage())))
        await self._writer.drain()

    async def _event(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(await self._reader.read(_READ_BYTES))
        if isinstance(event, h11.ConnectionClosed) or event is h11.PAUSED:
            raise ConnectionResetError
        return event

    async def _tunnel(self, proxy: SplitResult, url: SplitResult) -> None:
        authority = _authority(url) if url.port else f"{_authority(url)}:{port_of(url)}"
        await self._send(
            "CONNECT", authority, {"host": authority} | basic_credentials(proxy, "proxy-authorization"), b""
        )
        if (status := (await self.response())[0]) != 200:
            raise ConnectionError(None, f"the proxy answered HTTP {status}")
