"""Show a browser a page where a program would get an error in JSON or plain text."""

import json
from collections.abc import Sequence
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from troth.server.handlers.page import Page
from troth.server.surfaces.access import first_headers
from troth.server.surfaces.pages.rendering import html, templates

_KEPT_HEADERS = ("allow", "refresh", "retry-after", "www-authenticate")


class ErrorPages:
    """ASGI middleware. It is outermost, since errors come from the routes, the SDK and the checks of access alike."""

    def __init__(self, app: ASGIApp, pages: Sequence[Page]) -> None:
        self._app, self._pages, self._templates = app, pages, templates()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET" or not _is_from_browser(scope):
            return await self._app(scope, receive, send)
        held: list[Message] = []

        async def send_or_hold(message: Message) -> None:
            if held or _begins_raw_error(message):
                held.append(message)
                if message["type"] == "http.response.body" and not message.get("more_body"):
                    await self._page_for(*held)(scope, receive, send)
            else:
                await send(message)

        return await self._app(scope, receive, send_or_hold)

    def _page_for(self, start: Message, *parts: Message) -> Response:
        status, headers = start["status"], Headers(raw=start["headers"])
        reason = _reason_in(b"".join(each.get("body", b"") for each in parts).decode(errors="replace"))
        template = self._templates.get_template("error.html")
        response = html(template.render(status=status, reason=reason, pages=self._pages), status)
        response.headers.update({name: headers[name] for name in _KEPT_HEADERS if name in headers})
        return response


def _is_from_browser(scope: Scope) -> bool:
    # Some HTTP libraries accept HTML by default, but no browser sends a token.
    headers = first_headers(scope)
    has_token = headers.get("authorization", "").lower().startswith("bearer")
    return "text/html" in headers.get("accept", "") and not has_token


def _begins_raw_error(message: Message) -> bool:
    if message["type"] != "http.response.start" or message["status"] < 400:
        return False
    return not Headers(raw=message["headers"]).get("content-type", "").startswith("text/html")


def _reason_in(body: str) -> str:
    """The words of an error of the server's own, of JSON-RPC or of OAuth."""
    with suppress(ValueError):
        match json.loads(body):
            case {"error": {"message": str(reason)}} | {"error_description": str(reason)} | {"error": str(reason)}:
                return reason
    return body
