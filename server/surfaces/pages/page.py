"""What a contract's page is, and what it is drawn from."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from sqlalchemy import Connection
from starlette.requests import Request
from starlette.responses import Response

from troth.server.collection import Collection
from troth.server.pipeline import Pipeline

# Each live update draws the page again, so it has to stay small.
PAGE_SIZE = 50


@dataclass(frozen=True)
class View:
    """One request for a page, inside one snapshot of the store."""

    connection: Connection
    pipeline: Pipeline
    origin: str
    path: str
    query: Mapping[str, str]
    fetched: Any = None
    """What the page's `fetch` gave, or None in a live update."""

    def workspace(self, name: str) -> Collection:
        return Collection(self.connection, self.pipeline.workspace, name)

    @property
    def number(self) -> int:
        """Which page of a long list this is, from 1."""
        text = self.query.get("page", "")
        return max(1, int(text)) if text.isdecimal() and len(text) < 9 else 1

    @property
    def start(self) -> int:
        return (self.number - 1) * PAGE_SIZE

    @property
    def end(self) -> int:
        return self.number * PAGE_SIZE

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
    shows_audit: bool = False
    """The audit rows that wait for their batch are saved before it is drawn."""
    fetch: Callable[[Mapping[str, str]], object] | None = None
    """Gets what is not in the store, for a query. It may be slow, so it has a thread, and live updates leave it out."""
    posts: Mapping[str, Callable[[Pipeline, Request], Awaitable[Response]]] = field(default_factory=dict)
    """By path, what its script asks for that is no tool. Only the owner may."""
