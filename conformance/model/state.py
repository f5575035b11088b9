"""What the model knows of a collection at one moment. It holds the run's own items, and no others."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from troth.contract.documents.values import Json, JsonObject, canonical


@dataclass(frozen=True)
class Item:
    fields: JsonObject | None = field(default=None, compare=False)
    """As they were written. None for an item that does not exist."""
    parent: Json = None
    is_known: bool = True
    """False after a write whose effect the contract leaves open, until a read shows it."""
    revision: Json = None
    """None until a reply gives it."""
    outdated: frozenset[tuple[Json, str]] = frozenset()
    """Its earlier revisions, each with the content that it had then."""
    content: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "content", canonical(self.fields))

    def has_outgrown(self, revision: Json) -> bool:
        """An etag may be a digest, which comes back when the content does."""
        return any(old == revision and content != self.content for old, content in self.outdated)


@dataclass(frozen=True)
class Receipt:
    key: Json
    fingerprint: str
    result: str | None
    """None for a write whose reply was lost."""


@dataclass(frozen=True)
class State:
    items: frozenset[tuple[str, Item]] = frozenset()
    revision: int = 0
    """The least that the collection's revision can be."""
    is_exact: bool = False
    """The revision is just that, since nobody else writes."""
    receipts: frozenset[Receipt] = frozenset()
    ids: frozenset[str] = frozenset()
    """Those that the server has given out."""
    log: tuple[str, ...] = ()
    """The appended items, oldest first."""
    cursors: frozenset[Json] = frozenset()
    stale_cursors: frozenset[Json] = frozenset()

    @classmethod
    def without(cls, names: Iterable[str]) -> "State":
        """A state in which these items are known not to exist."""
        return cls(frozenset((name, Item()) for name in names))

    def with_items(self, changed: Mapping[str, Item]) -> "State":
        return replace(self, items=frozenset((dict(self.items) | dict(changed)).items())) if changed else self


class Impossible(Exception):
    """An event cannot happen in a state. The message says why, as the rest of a sentence about the call."""

    def __init__(self, guarantee: str, reason: str, expected: Json = None, actual: Json = None) -> None:
        super().__init__(reason)
        self.guarantee, self.expected, self.actual = guarantee, expected, actual
