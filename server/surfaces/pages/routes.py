"""The routes of the owner's pages: those that the apps bring, and the frame's own."""

import json
from collections import Counter
from collections.abc import AsyncIterator, Set
from contextlib import aclosing
from pathlib import Path

from sse_starlette import EventSourceResponse
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from troth.server.failures import SetupError, StoreError
from troth.server.handlers.app import App
from troth.server.handlers.callers import Caller
from troth.server.handlers.catalog import SERVER_STATE
from troth.server.handlers.credentials import is_revoked
from troth.server.pipeline.dispatch import Pipeline
from troth.server.storage import sign_ins
from troth.server.storage.tokens import REVOCATIONS
from troth.server.surfaces.access import caller_of
from troth.server.surfaces.pages.drawing import Frame
from troth.server.surfaces.pages.posts import answering
from troth.server.surfaces.pages.rendering import HEADERS
from troth.server.surfaces.pages.signing_in import Endpoint, Gate


def apps_in_menu_order(pipeline: Pipeline) -> list[App]:
    # The server's own pages end the menu.
    spaces = sorted(pipeline.spaces.values(), key=lambda each: each.contract.name == SERVER_STATE)
    return [app for space in spaces for app in space.apps]


def page_routes(pipeline: Pipeline, gate: Gate, taken: Set[str]) -> list[BaseRoute]:
    apps = apps_in_menu_order(pipeline)
    frame = Frame(pipeline, apps, gate.exposure)
    routes = [
        Route("/events", gate.for_owner(_events(pipeline))),
        Route(sign_ins.PATH, gate.sign_in),
        Route("/sign-out", gate.for_owner(gate.sign_out), methods=["POST"]),
    ]
    for app in apps:
        posts = {path: post for part in app.parts for path, post in part.posts.items()}
        for path in (*posts, *(each.path for each in app.pages)):
            if not path.startswith("/") or path.startswith(("/api/", "/static/")) or "{" in path:
                raise SetupError(f"{app.name} cannot have the path {path}. Give a plain one, such as /{app.name}.")
        routes += [Route(page.path, gate.for_owner(frame.showing(app, page))) for page in app.pages]
        routes += [
            Route(path, gate.for_owner(answering(pipeline, app, post)), methods=["POST"])
            for path, post in posts.items()
        ]
    if repeated := Counter([*taken, *(each.path for each in routes)]) - Counter({*taken, *(r.path for r in routes)}):
        raise SetupError(f"The path {min(repeated)} is in use already. Give your page another.")
    folders = {app.name: folder for app in apps if (folder := app.folder / "static").is_dir()}
    return [
        *routes,
        # Reached only where no app has a page here.
        Route("/", RedirectResponse(frame.pages[0].path), methods=["GET"]),
        *(Mount(f"/static/{name}", _Static(directory=folder)) for name, folder in folders.items()),
        Mount("/static", _Static(directory=Path(__file__).with_name("static"))),
    ]


def _events(pipeline: Pipeline) -> Endpoint:
    """The first event comes at once, so a page that reconnects catches up on whatever it missed."""
    quiet = {
        (contract, name) for contract, space in pipeline.spaces.items() for app in space.apps for name in app.quiet
    }

    async def stream(caller: Caller) -> AsyncIterator[dict[str, object]]:
        last, revocations = None, None
        async with aclosing(pipeline.transactions.changes.all_revisions()) as changes:
            async for revisions in changes:
                if revocations != (revocations := revisions.get(REVOCATIONS, 0)) and await has_ended(caller):
                    return
                now = {"/".join(address): number for address, number in revisions.items() if address not in quiet}
                if now != last:
                    yield {"event": "change", "data": json.dumps(last := now), "retry": 1000}

    async def has_ended(caller: Caller) -> bool:
        try:
            return await pipeline.transactions.read(lambda each: is_revoked(each, caller))
        except StoreError:
            # The page connects again, and is asked anew who it is.
            return True

    async def events(request: Request) -> Response:
        return EventSourceResponse(stream(caller_of(request.scope)), headers=HEADERS)

    return events


class _Static(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        # Checked on each use, so that an upgrade never meets an old script.
        response.headers.update(HEADERS | {"Cache-Control": "no-cache"})
        return response
