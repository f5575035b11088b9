"""The model's vocabulary: what was asked of a collection, and what came back.

Items are known by names that the run chose, whoever makes their ids.
"""

from collections.abc import Callable
from dataclasses import dataclass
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
    ADD = auto()
    EDIT = auto()
    SET = auto()
    RENAME = auto()

    @property
    def creates(self) -> bool:
        return self in (Kind.CREATE, Kind.APPEND, Kind.UPSERT)

    @property
    def updates(self) -> bool:
        return self in (Kind.UPSERT, Kind.REPLACE, Kind.PATCH)

    @property
    def amends(self) -> bool:
        """Whether the item that results is worked out from the stored one, rather than given."""
        return self in (Kind.ADD, Kind.EDIT, Kind.SET, Kind.RENAME)


# What is given for an item in place of its fields: texts to add, pairs of old and new text, or its new name.
ADDED, EDITS, NEW_NAME = "(added)", "(edits)", "(new name)"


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
    field: str = ""
    """The one that an add or an edit changes."""
    adds_to: Literal["set", "list", "text"] | None = None
    separator: str = ""
    keeps_revision: bool = False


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
        return list(dict.fromkeys([*(name for name, _ in self.items), *filter(None, [self.new_name])]))

    @property
    def new_name(self) -> str | None:
        return self.items[0][1].get(NEW_NAME) if self.rules.kind is Kind.RENAME and self.items else None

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
    word: str | None = None
    """What a search looks for."""
    narrowed_by: tuple[tuple[str, Json], ...] = ()
    """The filters or the query to send, each with the path of its argument."""


@dataclass(frozen=True, eq=False)
class View:
    """What a read shows of one item."""

    name: str
    fields: JsonObject
    extent: Literal["exact", "whole", "part", "text"] = "whole"
    """`exact`: just what was written. `whole`: that, and what the server filled in. `part`: some fields of that.

    `text`: no fields, and only the text of the reply.
    """
    revision: Json = None
    copy_of: str | None = None
    """The item of which this is a second one, where the server made two under one name."""
    covers: frozenset[str] | None = None
    """For a reply in prose, the fields that it can show."""
    text: str | None = None
    """The prose that its fields were picked from."""
    traces: tuple[str, ...] = ()
    """The texts in that prose which were only ever sent for this item, so that it must still hold them."""

    @property
    def is_conclusive(self) -> bool:
        """Whether it tells what the item holds, rather than only whether it agrees with a write."""
        return self.extent in ("exact", "whole") and self.text is None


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
    may_omit: bool = False
    """It shows so many that it may have left others out, and no further page has those."""
    order: Literal["oldest", "newest"] | None = None
    is_excused: bool = False
    """It is a refusal that may be down to a value which the suite made up."""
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
