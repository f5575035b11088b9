"""Put a tool's result into its HTTP response after the SDK has written the rest.

The SDK would copy a result twice and then encode it, which was half the cost of a page. The pipeline has checked it
already, so the SDK gets a small stand-in to check and shape for the caller's protocol version.
"""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from troth.contract.documents.values import JsonObject
from troth.server.codec import encoded

_RESULT = "troth.result"
# No caller ever sees it, so none can put it into a request's id.
_TEXT = secrets.token_hex(16)
_STRUCTURED = {f"{_TEXT}-": 0}
_ENCODED_TEXT, _ENCODED_STRUCTURED = encoded(_TEXT), encoded(_STRUCTURED)


def stand_in(scope: Scope, result: bytes) -> tuple[str, JsonObject]:
    """What to give the SDK as the result's text, and as its structured content."""
    scope[_RESULT] = result
    return _TEXT, _STRUCTURED


def spliced(scope: Scope, reply: bytes) -> bytes:
    if (result := scope.get(_RESULT)) is None:
        return reply
    before, found, after = reply.partition(_ENCODED_STRUCTURED)
    text = encoded(result.decode())
    return b"".join((before.replace(_ENCODED_TEXT, text), found and result, after.replace(_ENCODED_TEXT, text)))


class Splicing:
    """ASGI middleware, for an application that answers a call with JSON in one piece."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start: Message = {}

        async def with_result(message: Message) -> None:
            if _RESULT not in scope:
                await send(message)
            elif message["type"] == "http.response.start":
                start.update(message)
            else:
                body = spliced(scope, message["body"])
                MutableHeaders(scope=start)["content-length"] = str(len(body))
                await send(start)
                await send({**message, "body": body})

        await self._app(scope, receive, with_result)
