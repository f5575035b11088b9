"""Put every server that a browser talks to far away: its pages, calls and streams, from any tab."""

import asyncio
import os
from contextlib import contextmanager, suppress

from anyio.from_thread import start_blocking_portal

from tests.support.delay import Proxy

DELAY_MS = int(os.environ.get("TROTH_TEST_DELAY_MS") or 0)
NO_SIGN_IN = b"\x05\x00"
CONNECTED = b"\x05\x00\x00\x01" + bytes(6)


class SocksProxy(Proxy):
    """The SOCKS5 that Chromium speaks, which always gives the host by name. It connects to loopback only."""

    async def _connect(self, from_client, to_client):
        with suppress(OSError, EOFError, asyncio.CancelledError):
            _, methods = await from_client.readexactly(2)
            await from_client.readexactly(methods)
            to_client.write(NO_SIGN_IN)
            *_, length = await from_client.readexactly(5)
            host, port = await from_client.readexactly(length), int.from_bytes(await from_client.readexactly(2))
            if host in (b"127.0.0.1", b"localhost"):
                from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
                to_client.write(CONNECTED)
                await asyncio.gather(self._carry(from_client, to_server), self._carry(from_server, to_client))
        to_client.close()


@contextmanager
def delaying_flags():
    """The flags with which each of Chromium's round trips takes `DELAY_MS` longer."""
    if not DELAY_MS:
        yield ()
        return
    proxy = SocksProxy("socks5://127.0.0.1", DELAY_MS / 1000)
    with start_blocking_portal() as portal:
        server = portal.call(proxy.listen)
        try:
            yield f"--proxy-server={proxy.url}", "--proxy-bypass-list=<-loopback>"
        finally:
            portal.call(server.close)
