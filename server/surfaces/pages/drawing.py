"""Draw an app's page inside the frame, with every app's panels, from one snapshot of the store."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from jinja2 import TemplateSyntaxError, UndefinedError
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from troth.server import logs
from troth.server.failures import Mistake, SetupError, StoreError
from troth.server.handlers.app import App
from troth.server.handlers.controls import Controls
from troth.server.handlers.page import Page, PageRequest, View
from troth.server.handlers.transaction import Transaction
from troth.server.pipeline import outside
from troth.server.pipeline.dispatch import Pipeline
from troth.server.surfaces.exposure import Exposure
from troth.server.surfaces.pages.rendering import HEADERS, html, templates
from troth.server.surfaces.pages.signing_in import Endpoint


class Frame:
    def __init__(self, pipeline: Pipeline, apps: Sequence[App], exposure: Exposure) -> None:
        self._pipeline, self._exposure = pipeline, exposure
        self._tools = {name: each.tool for name, each in pipeline.actions.items()}
        self._templates = {app: templates([app.folder / "templates"]) for app in apps}
        self._panels = [(app, panel) for app in apps for panel in app.panels]
        self.pages = [page for app in apps for page in app.pages]
        self._constant = {
            "pages": self.pages,
            "confirmed": [name for name, tool in self._tools.items() if tool.requires_confirmation],
            "panel_scripts": [f"/static/{app.name}/{each.script}" for app, each in self._panels if each.script],
            "panel_styles": [f"/static/{app.name}/{each.style}" for app, each in self._panels if each.style],
        }
        for app in apps:
            for part in app.parts:
                if not (file := app.folder / "templates" / part.template).is_file():
                    raise SetupError(f"{app.name} names the template {part.template}, and there is no {file}.")

    def showing(self, app: App, page: Page) -> Endpoint:
        async def show(request: Request) -> Response:
            asked = PageRequest(self._exposure.origin_for(request.headers), page.path, request.query_params)
            fetch = None if "troth-live-update" in request.headers else page.fetch
            try:
                fetched = await outside.look(partial(fetch, asked.query)) if fetch else None
                if page.shows_audit:
                    await self._pipeline.audit.flush()
                return html(
                    await self._pipeline.transactions.read(partial(self._drawn, app, page, asked, fetched), page.path)
                )
            except StoreError:
                raise
            except Exception as error:
                logs.failure(page.path, _explained(error))
                return PlainTextResponse("This page could not be drawn. The server's log says why.", 500, HEADERS)

        return show

    def _drawn(self, app: App, page: Page, asked: PageRequest, fetched: Any, transaction: Transaction) -> str:
        panels = dict.fromkeys(("bar", "side", "top"), Markup())
        for its_app, panel in self._panels:
            view = View(transaction, its_app.contract_name, asked, self._tools)
            template = self._templates[its_app].get_template(panel.template)
            panels[panel.place] += Markup(template.render(_loaded(panel.load, view) if panel.load else {}, view=view))
        view = View(transaction, app.contract_name, asked, self._tools, fetched)
        frame = {**self._constant, "panels": panels, "undecided": len(Controls(transaction).approvals.waiting())}
        return (
            self._templates[app]
            .get_template(page.template)
            .render(_loaded(page.load, view), page=page, view=view, frame=frame)
        )


def _loaded(load: Callable[[View], Mapping[str, Any]], view: View) -> Mapping[str, Any]:
    if not isinstance(variables := load(view), Mapping):
        raise Mistake(f"its load gave the type {type(variables).__name__}, not a dict")
    return variables


def _explained(error: Exception) -> Exception:
    """With its text, where that quotes only the template."""
    if isinstance(error, TemplateSyntaxError) or (
        isinstance(error, UndefinedError) and str(error).endswith("undefined")
    ):
        return Mistake(str(error.message)).with_traceback(error.__traceback__)
    return error
