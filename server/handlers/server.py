"""The running server, as an app's own routes see it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeVar

from troth.contract.documents.values import JsonObject
from troth.contract.format.manifest import Contract, Tool
from troth.server.codec import encoded
from troth.server.handlers.data import Data

T = TypeVar("T")


@dataclass(frozen=True)
class Outcome:
    body: JsonObject
    error: str | None = None
    """The code of a refusal."""
    replayed: bool = False
    ending: str | None = None
    """For a call that has just acted on the outside world: done, answered, failed or unknown."""

    @cached_property
    def json(self) -> bytes:
        return encoded(self.body)


class Server(Protocol):
    """`work` gets the app's data, in a transaction on another thread. All raise StoreError if the store fails."""

    @property
    def contracts(self) -> Sequence[Contract]:
        """Those that the operator asked for."""

    @property
    def tools(self) -> Mapping[str, Tool]:
        """All that are served."""

    async def read(self, work: Callable[[Data], T]) -> T: ...

    async def write(self, work: Callable[[Data], T]) -> T: ...

    async def until(self, condition: Callable[[Data], object]) -> None:
        """Return once it holds. It is tried again whenever something that it read has changed."""

    async def outside(self, work: Callable[[], T]) -> T:
        """Run what waits on the outside world, on a thread."""

    async def offered(self) -> Mapping[str, Tool]:
        """The tools that the caller `agent` is shown."""

    async def call(self, tool: str, arguments: JsonObject) -> Outcome:
        """Call one of those as `agent`, with every check and approval, and an audit row."""

    def log_failure(self, action: str, error: Exception) -> None:
        """Log its type and place, but not its text."""
