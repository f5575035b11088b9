"""Over HTTP, tell a wait whether its caller has hung up, and whether its reply was written."""

import socket
from collections.abc import Callable

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from troth.server.pipeline.waiting import WaitChannel
from troth.server.surfaces.protocol import transport_of

_AWAITING = "troth.awaiting"


def channel_of(request: Request) -> WaitChannel:
    """For a request whose body has been read."""
    return WaitChannel(lambda: _hung_up(request.receive), request.scope[_AWAITING].append)


class Delivery:
    """ASGI middleware. uvicorn drops a reply without a word if the caller has gone, and may not know that yet."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        awaiting: list[Callable[[bool], None]] = []
        scope[_AWAITING], is_written, is_gone = awaiting, False, False

        async def unless_gone(message: Message) -> None:
            nonlocal is_written, is_gone
            if awaiting and message["type"] == "http.response.start":
                is_gone = _is_closed(scope)
            if not is_gone:
                await send(message)
                is_written = message["type"] == "http.response.body"

        try:
            await self._app(scope, receive, unless_gone)
        finally:
            for tell in awaiting:
                tell(is_written)
        if is_gone:
            await _hung_up(receive)


async def _hung_up(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def _is_closed(scope: Scope) -> bool:
    """By asking the kernel, which knows before the event loop does."""
    if (transport := transport_of(scope)).is_closing():
        return True
    try:
        with transport.get_extra_info("socket").dup() as connection:
            connection.setblocking(False)
            return not connection.recv(1, socket.MSG_PEEK)
    except OSError as error:
        return isinstance(error, ConnectionError)
