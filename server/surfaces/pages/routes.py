"""The routes of the owner's pages: the pages themselves, signing in, and live updates."""

import importlib
import importlib.util
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from pathlib import Path

from sqlalchemy import Connection
from sse_starlette import EventSourceResponse
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from troth.contract.export.codegen import module_name
from troth.server import outside
from troth.server.apps.assistant.panel import Panel
from troth.server.apps.workspace import NAME as WORKSPACE
from troth.server.apps.workspace import approvals
from troth.server.apps.workspace.screen import NAVIGATION, SCREEN, pending_navigation
from troth.server.audit import Entry, record_with
from troth.server.pipeline import Pipeline
from troth.server.storage import sign_ins
from troth.server.surfaces.access import caller_of, session_cookie
from troth.server.surfaces.pages.page import Page, View
from troth.server.surfaces.pages.rendering import HEADERS, html, templates

Endpoint = Callable[[Request], Awaitable[Response]]


def page_routes(pipeline: Pipeline) -> list[BaseRoute]:
    site = _Site(pipeline)
    routes: list[BaseRoute] = [Route(page.path, site.for_owner(site.showing(page))) for page in site.pages]
    posts = {path: partial(post, pipeline) for page in site.pages for path, post in page.posts.items()}
    return [
        *routes,
        *(Route(path, site.for_owner(post), methods=["POST"]) for path, post in (posts | site.panel.posts).items()),
        # Reached only where no served contract has a page here.
        Route("/", RedirectResponse(site.pages[0].path), methods=["GET"]),
        Route("/events", site.for_owner(site.events)),
        Route(sign_ins.PATH, site.sign_in),
        Route("/sign-out", site.for_owner(site.sign_out), methods=["POST"]),
        *(Mount(f"/static/{each.parent.name}", _Static(directory=each)) for each in site.static_folders),
        Mount("/static", _Static(directory=Path(__file__).with_name("static"))),
    ]


class _Static(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        # Checked on each use, so that an upgrade never meets an old script.
        response.headers.update(HEADERS | {"Cache-Control": "no-cache"})
        return response


class _Site:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self.panel = pipeline, Panel(pipeline)
        contracts = [each for each in pipeline.contracts if each.is_bundled and each is not pipeline.workspace]
        packages = [f"troth.server.apps.{module_name(each)}" for each in (*contracts, pipeline.workspace)]
        packages = [each for each in packages if importlib.util.find_spec(f"{each}.pages")]
        modules = [importlib.import_module(f"{each}.pages") for each in packages]
        self.pages: list[Page] = [page for each in modules for page in each.PAGES]
        beside = (Path(str(each.__file__)).with_name("static") for each in modules)
        self.static_folders = [each for each in beside if each.is_dir()]
        self._templates = templates(packages)

    def for_owner(self, endpoint: Endpoint) -> Endpoint:
        async def guarded(request: Request) -> Response:
            if (caller := caller_of(request.scope)).is_owner:
                return await endpoint(request)
            self._pipeline.audit.record_call(Entry(request.scope["path"], caller), "denied", "not the owner")
            return self._signed_out(403 if caller.token else 401, used_link=False)

        return guarded

    def showing(self, page: Page) -> Endpoint:
        async def show(request: Request) -> Response:
            scheme = "https" if _behind_tls(request) else "http"
            origin = f"{scheme}://{request.headers['host']}"
            fetch = None if "troth-live-update" in request.headers else page.fetch
            fetched = await outside.look(partial(fetch, request.query_params)) if fetch else None

            def render(connection: Connection) -> str:
                view = View(connection, self._pipeline, origin, page.path, request.query_params, fetched)
                frame = {
                    "chat": self.panel.shown(connection),
                    "pages": self.pages,
                    "approvals": approvals.waiting(view.workspace(approvals.APPROVALS)),
                    "navigation": pending_navigation(view.workspace(NAVIGATION)),
                    "confirmed": [n for n, each in self._pipeline.actions.items() if each.tool.requires_confirmation],
                }
                return self._templates.get_template(page.template).render(
                    page.load(view), page=page, view=view, **frame
                )

            if page.shows_audit:
                await self._pipeline.audit.flush()
            return html(await self._pipeline.store.read(render))

        return show

    async def events(self, _: Request) -> Response:
        """The first event comes at once, so a page that reconnects catches up on whatever it missed."""

        async def stream() -> AsyncIterator[dict[str, object]]:
            last = None
            async for revisions in self._pipeline.changes.watch():
                # A page's own reports of the screen are no reason to draw it again.
                now = {"/".join(which): n for which, n in revisions.items() if which != (WORKSPACE, SCREEN)}
                if now != last:
                    yield {"event": "change", "data": json.dumps(last := now), "retry": 1000}

        return EventSourceResponse(stream(), headers=HEADERS)

    async def sign_in(self, request: Request) -> Response:
        code, store, caller = request.query_params.get("code", ""), self._pipeline.store, caller_of(request.scope)
        # A wrong code takes no lock, and a HEAD, as from a link preview, uses no link up.
        usable = request.method == "GET" and await store.read(lambda db: sign_ins.is_link(db, code))
        entry = Entry(sign_ins.PATH, caller)

        def redeem(connection: Connection) -> str | None:
            if secret := sign_ins.redeem(connection, code):
                record_with(connection, entry.row("ok", permanent=True))
            return secret

        secret = await store.write(redeem) if usable else None
        if not secret and not caller.is_owner:
            self._pipeline.audit.record_call(entry, "denied", "no such link")
            return self._signed_out(401, used_link=bool(code))
        response = RedirectResponse("/", 303, HEADERS)
        if secret:
            life = int(sign_ins.SESSION_LIFE.total_seconds())
            response.set_cookie(session_cookie(request), secret, life, httponly=True, secure=_behind_tls(request))
        return response

    async def sign_out(self, request: Request) -> Response:
        def end_all(connection: Connection) -> None:
            sign_ins.end_all(connection)
            record_with(connection, Entry(request.scope["path"], caller_of(request.scope)).row("ok", permanent=True))

        await self._pipeline.store.write(end_all)
        response = RedirectResponse(sign_ins.PATH, 303, HEADERS)
        response.delete_cookie(session_cookie(request))
        return response

    def _signed_out(self, status: int, *, used_link: bool) -> Response:
        return html(self._templates.get_template("signed_out.html").render(used_link=used_link), status)


def _behind_tls(request: Request) -> bool:
    return request.headers.get("x-forwarded-proto") == "https"
