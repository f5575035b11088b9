"""The process that serves the HTTP application."""

import asyncio
import errno
import os
import signal
import socket
from collections.abc import Callable
from typing import cast

import uvicorn
from starlette.types import ASGIApp

from troth.server.failures import SetupError
from troth.server.surfaces.connections import Connections, most_connections
from troth.server.surfaces.protocol import IDLE_SECONDS, Protocol

_STOP_WAIT_SECONDS = 10
_TICKS_A_SECOND = 10


def listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP)
        family, _, _, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        listener = socket.create_server(address[:2], family=family, backlog=1024)
    except UnicodeError:
        raise SetupError(f"Cannot listen on {host!r}: it is not a host name.") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SetupError(f"Port {port} on {host} is already in use. Choose another with --port.") from None
        cause = error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        raise SetupError(f"Cannot listen on {host} port {port}: {cause}.") from None
    # Inherited by each connection. Without it, a response's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve_http(app: ASGIApp, listener: socket.socket, on_stop: Callable[[], None]) -> None:
    class Counted(Protocol):
        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            connections.make_room(self)

    class Server(uvicorn.Server):
        async def on_tick(self, counter: int) -> bool:
            if counter % _TICKS_A_SECOND == 0:
                connections.close_overdue(asyncio.get_running_loop().time())
            return await super().on_tick(counter)

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            on_stop()
            await super().shutdown(sockets)

    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        http=Counted,
        ws="none",
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=_STOP_WAIT_SECONDS,
    )
    server = Server(config)
    connections = Connections(cast("set[Protocol]", server.server_state.connections), most_connections())
    # uvicorn raises a signal again after it has drained. With this handler in place that is a normal exit.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, server.handle_exit)
    server.run(sockets=[listener])
