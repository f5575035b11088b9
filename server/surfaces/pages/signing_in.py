"""Signing the owner in and out, and keeping everyone else from their routes."""

from collections.abc import Awaitable, Callable

from sqlalchemy import Connection
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from troth.server.pipeline.audit import Entry
from troth.server.pipeline.dispatch import Pipeline
from troth.server.storage import audit_rows, sign_ins
from troth.server.surfaces.access import caller_of
from troth.server.surfaces.exposure import Exposure
from troth.server.surfaces.pages.rendering import HEADERS, html, templates

Endpoint = Callable[[Request], Awaitable[Response]]


class Gate:
    def __init__(self, pipeline: Pipeline, exposure: Exposure) -> None:
        self._pipeline, self.exposure, self._templates = pipeline, exposure, templates()

    def for_owner(self, endpoint: Endpoint) -> Endpoint:
        async def guarded(request: Request) -> Response:
            if (caller := caller_of(request.scope)).is_owner:
                return await endpoint(request)
            self._pipeline.audit.record_call(Entry(request.scope["path"], caller), "denied", "not the owner")
            return self._signed_out(403 if caller.token else 401, used_link=False)

        return guarded

    async def sign_in(self, request: Request) -> Response:
        code, store, caller = request.query_params.get("code", ""), self._pipeline.store, caller_of(request.scope)
        # A wrong code takes no lock, and a HEAD, as from a link preview, uses no link up.
        usable = request.method == "GET" and await store.read(lambda db: sign_ins.is_link(db, code))
        entry = Entry(sign_ins.PATH, caller)

        def redeem(connection: Connection) -> str | None:
            if secret := sign_ins.redeem(connection, code):
                audit_rows.save(connection, entry.row("ok", permanent=True))
            return secret

        secret = await store.write(redeem) if usable else None
        if not secret and not caller.is_owner:
            self._pipeline.audit.record_call(entry, "denied", "no such link")
            return self._signed_out(401, used_link=bool(code))
        response = RedirectResponse("/", 303, HEADERS)
        if secret:
            life = int(sign_ins.SESSION_LIFE.total_seconds())
            name, origin = self.exposure.session_cookie(request.headers), self.exposure.origin_for(request.headers)
            response.set_cookie(name, secret, life, httponly=True, secure=origin.startswith("https:"))
        return response

    async def sign_out(self, request: Request) -> Response:
        def end_all(connection: Connection) -> None:
            sign_ins.end_all(connection)
            audit_rows.save(
                connection, Entry(request.scope["path"], caller_of(request.scope)).row("ok", permanent=True)
            )

        await self._pipeline.store.write(end_all)
        response = RedirectResponse(sign_ins.PATH, 303, HEADERS)
        response.delete_cookie(self.exposure.session_cookie(request.headers))
        return response

    def _signed_out(self, status: int, *, used_link: bool) -> Response:
        template = self._templates.get_template("signed_out.html")
        return html(template.render(used_link=used_link, public_origin=self.exposure.public_origin), status)
