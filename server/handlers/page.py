"""An app's part of the owner's pages, and what it is drawn from."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Literal
from urllib.parse import urlencode

from troth.contract.documents.values import JsonObject
from troth.contract.format.manifest import Tool
from troth.server.handlers.data import Data
from troth.server.handlers.server import Server
from troth.server.handlers.transaction import Transaction

Post = Callable[[Server, JsonObject], Awaitable[JsonObject | None]]
"""Answers a page's script. It gets the JSON that was sent, and may raise a Refusal."""


@dataclass(frozen=True)
class PageRequest:
    origin: str
    path: str
    query: Mapping[str, str]


class View(Data):
    """One request for a page, inside one snapshot of the store."""

    # Each live update draws the page again, so it has to stay small.
    size: ClassVar[int] = 50

    def __init__(
        self,
        transaction: Transaction,
        contract: str,
        request: PageRequest,
        tools: Mapping[str, Tool],
        fetched: Any = None,
    ) -> None:
        super().__init__(transaction, contract)
        self.origin, self.path, self.query, self.tools = request.origin, request.path, request.query, tools
        self.fetched = fetched
        """What the page's `fetch` gave, or None in a live update."""

    @property
    def number(self) -> int:
        """Which page of a long list this is, from 1."""
        text = self.query.get("page", "")
        return max(1, int(text)) if text.isdecimal() and len(text) < 9 else 1

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size

    @property
    def end(self) -> int:
        return self.number * self.size

    def link(self, path: str | None = None, **changes: object) -> str:
        """This page with some of its query changed, or another page with that query alone."""
        query = {name: value for name, value in {**({} if path else self.query), **changes}.items() if value}
        return (path or self.path) + (f"?{urlencode(query)}" if query else "")


@dataclass(frozen=True)
class Page:
    path: str
    title: str
    template: str
    load: Callable[[View], Mapping[str, Any]]
    _: KW_ONLY
    shows_audit: bool = False
    """The audit rows that wait for their batch are saved before it is drawn."""
    fetch: Callable[[Mapping[str, str]], object] | None = None
    """Gets what is not in the store, for a query. It may be slow, so it has a thread, and live updates leave it out."""
    posts: Mapping[str, Post] = field(default_factory=dict)
    """By path, what its script asks for that is no tool. Only the owner may."""


@dataclass(frozen=True)
class Panel:
    """A part of every page: in the bar at the top, beside the content, or above it."""

    place: Literal["bar", "side", "top"]
    template: str
    load: Callable[[View], Mapping[str, Any]] | None = None
    _: KW_ONLY
    posts: Mapping[str, Post] = field(default_factory=dict)
    script: str | None = None
    style: str | None = None
    """These two name files in the app's `static/`."""
