"""Carry the SDK's OAuth requests on the suite's own connections, so that TLS and proxies are the same for both."""

import contextlib
from collections.abc import AsyncIterator, Iterator, Sequence
from urllib.parse import urlsplit

import h11
import httpx2

from troth.conformance.client.connection import Connection, origin_of
from troth.conformance.client.pool import ConnectionPool
from troth.conformance.client.target import NoReply, Target, Unreachable


def http_client(targets: Sequence[Target]) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(transport=_Transport(targets), headers={"User-Agent": "troth"}, trust_env=False)


class _Transport(httpx2.AsyncBaseTransport):
    def __init__(self, targets: Sequence[Target]) -> None:
        # The server chooses where these requests go, and a gateway's key is not for an origin of its choice.
        self._headers_for = {origin_of(urlsplit(each.url or "")): each.headers for each in targets}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url = urlsplit(str(request.url))
        own = {name: value for name, value in request.headers.items() if name != "host"}
        with _as_transport_errors(), contextlib.ExitStack() as failed:
            connection = await ConnectionPool(Target(url=f"{url.scheme}://{url.netloc}")).take()
            failed.callback(connection.close)
            headers = {**self._headers_for.get(origin_of(url), {}), **own}
            await connection.send(request.method, url, headers, await request.aread())
            status, received = await connection.response()
            failed.pop_all()
        raw_headers = [(name.encode(), value.encode("latin-1")) for name, value in received.items()]
        return httpx2.Response(status, headers=raw_headers, stream=_Body(connection))


class _Body(httpx2.AsyncByteStream):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _as_transport_errors():
            async for chunk in self._connection.body():
                yield bytes(chunk)

    async def aclose(self) -> None:
        self._connection.close()


@contextlib.contextmanager
def _as_transport_errors() -> Iterator[None]:
    try:
        yield
    except (NoReply, Unreachable) as error:
        raise httpx2.ConnectError(str(error)) from None
    except (OSError, h11.ProtocolError):
        raise httpx2.ReadError("the connection ended without an HTTP response") from None
