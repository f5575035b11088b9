"""What an app brings beside its handlers."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from troth.server.failures import SetupError

if TYPE_CHECKING:
    from troth.server.handlers.data import Data
    from troth.server.handlers.page import Page, Panel
    from troth.server.handlers.queries import Index


@dataclass(frozen=True, eq=False)
class App:
    """A file of handlers may hold one, under any name."""

    name: str
    """That of its contract, unless `contract` is given."""
    file: str | Path
    """Usually `__file__`. Beside it are `templates/`, `static/`, and the `contract.json` that its commands load."""
    _: KW_ONLY
    contract: str | None = None
    collections: Sequence[str] = ()
    """Its own collections and logs, which the contract does not declare."""
    places: Sequence[str] = ()
    """More of those, in which its waits keep how far each waiter has got."""
    indexes: "Mapping[str, Index]" = field(default_factory=dict)
    first_items: "Callable[[Data], object] | None" = None
    pages: "Sequence[Page]" = ()
    panels: "Sequence[Panel]" = ()
    quiet: Sequence[str] = ()
    """The collections whose changes are no reason to draw the pages again."""
    variables: Sequence[str] = ()
    """Those of the environment that it reads, for `troth connect` to have a client pass on."""

    def __post_init__(self) -> None:
        for name in ("collections", "places", "quiet", "variables"):
            if isinstance(getattr(self, name), str):
                raise SetupError(f"{name} of an App takes a list of names")
        if inspect.iscoroutinefunction(self.first_items):
            raise SetupError("first_items must be a plain function, without async")

    @property
    def contract_name(self) -> str:
        return self.contract or self.name

    @property
    def parts(self) -> "list[Page | Panel]":
        return [*self.pages, *self.panels]

    @property
    def folder(self) -> Path:
        return Path(self.file).absolute().parent
