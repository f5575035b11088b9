"""Which pages an agent can take the owner to."""

from collections.abc import Iterable

from troth.contract import validate
from troth.server import Call, Refusal
from troth.server.apps.workspace.screen import SCREEN, Windows


def is_among(route: str, paths: Iterable[str]) -> bool:
    # Without a page of its own, / leads to the first one.
    return route.partition("?")[0] in ("/", *paths)


def require_served(call: Call, route: str) -> None:
    """Refuse a route that leads to no page.

    A stdio process serves no pages, and may have other contracts than the one that does. It learns of them from an open
    window, and with none it accepts any route.
    """
    paths = Windows(call.collection(SCREEN)).pages_within_reach()
    if call.caller.surface != "stdio":
        paths.update(call.page_paths)
    if paths and not is_among(route, paths):
        routes = [each for each in sorted(paths) if validate(call.contract, call.tool.name, {"route": each}).valid]
        raise Refusal("not-found", f"$.route: is not served here; the owner's pages are {', '.join(routes)} [served]")
