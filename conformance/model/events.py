"""The model's vocabulary: what was asked of a collection, and what came back.

Items are known by names that the run chose, whoever makes their ids.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import cached_property
from typing import Any, Literal

from troth.contract.documents.values import Json, JsonObject, canonical


class Kind(StrEnum):
    """What a write does to each of its items."""

    CREATE = auto()
    APPEND = auto()
    UPSERT = auto()
    REPLACE = auto()
    PATCH = auto()
    DELETE = auto()
    CLEAR = auto()

    @property
    def creates(self) -> bool:
        return self in (Kind.CREATE, Kind.APPEND, Kind.UPSERT)

    @property
    def updates(self) -> bool:
        return self in (Kind.UPSERT, Kind.REPLACE, Kind.PATCH)


@dataclass(frozen=True, eq=False)
class WriteRules:
    """What a contract declares of one writing tool. Each error is a code, or None if the rule is not declared."""

    kind: Kind
    atomic: bool = False
    skips: bool = False
    """It passes over an item that exists, if it creates, and otherwise over one that is missing."""
    if_exists: str | None = None
    if_missing: str | None = None
    key_error: str | None = None
    revision_error: str | None = None
    other_errors: frozenset[str] = frozenset()
    """Refusals whose grounds the contract does not state, and which are therefore always allowed."""
    fields: frozenset[str] = frozenset()
    """The fields that the tool can write."""
    input_error: Callable[[Json], str | None] = lambda _: None
    """The code that arguments earn whatever is stored."""


@dataclass(frozen=True, eq=False)
class Write:
    rules: WriteRules
    items: tuple[tuple[str, JsonObject], ...] = ()
    """Each item's name, with the fields that are given for it."""
    key: Json = None
    expected: Json = None
    """The revision that the caller saw."""
    parent: Json = None
    arguments: Json = None
    """As they were sent. Two writes with equal arguments are one request."""

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.items))

    @cached_property
    def fingerprint(self) -> str:
        return canonical(self.arguments)

    @cached_property
    def input_error(self) -> str | None:
        return self.rules.input_error(self.arguments)


@dataclass(frozen=True)
class Read:
    """A get of the named items or, with `names` None, a list."""

    names: tuple[Json, ...] | None = None
    limit: int | None = None
    position: Json = None
    """The cursor or offset at which the page starts."""
    before: Json = None
    """The id of a log's entry, behind which the page starts."""
    parent: Json = None
    stale_error: str | None = None


@dataclass(frozen=True, eq=False)
class View:
    """What a read shows of one item."""

    name: str
    fields: JsonObject
    extent: Literal["exact", "whole", "part"] = "whole"
    """`exact`: just what was written. `whole`: that, and what the server filled in. `part`: some fields of that."""
    revision: Json = None
    copy_of: str | None = None
    """The item of which this is a second one, where the server made two under one name."""


@dataclass(frozen=True, eq=False)
class Outcome:
    status: Literal["ok", "refused", "unknown"]
    codes: frozenset[str] = frozenset()
    """The declared errors that a refusal fits. One in prose may fit several."""
    revision: Json = None
    """The collection's or, after a write where each item has its own, the item's."""
    result: Json = None
    """What a resend must get again."""
    ids: tuple[Json, ...] = ()
    """The ids that a write's result gives."""
    views: tuple[View, ...] = ()
    """The run's own items in a read."""
    listed: tuple[Json, ...] = ()
    """All items of a read in their order: by name if they are the run's, and otherwise by id."""
    absent: tuple[Json, ...] = ()
    """The names that a read showed not to exist."""
    is_complete: bool = False
    """The read lists every item of its parent."""
    order: Literal["oldest", "newest"] | None = None
    texts: Mapping[str, bool] = field(default_factory=dict)
    """For a reply that is not made of items: whether each of these texts occurs in it."""
    next: Json = None
    """The position of the page after this one."""


@dataclass(frozen=True, eq=False)
class Event:
    operation: Write | Read
    outcome: Outcome
    started: float = 0
    ended: float = 0
    """By when it had taken effect, if it ever did. Infinite while that may still happen."""
    source: Any = None
    """The call behind it, for reports. The model never looks at it."""
