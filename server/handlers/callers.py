"""Who is calling, and how they came in."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

Role: TypeAlias = Literal["ui", "agent", "mcp", "http", "anonymous"]
Surface: TypeAlias = Literal["mcp", "stdio", "http", "page", "assistant"]

AGENTS: tuple[Role, ...] = ("agent", "mcp", "http")
"""The callers other than the owner."""


class Credential(NamedTuple):
    """What a caller was let in with."""

    kind: Literal["token", "session", "grant"]
    key: bytes
    scopes: frozenset[str] | None = None
    """None for all of its role's."""


@dataclass(frozen=True, slots=True)
class Caller:
    role: Role
    surface: Surface
    token: str | None = None
    """The name of the token that it presented."""
    token_id: str | None = None
    """Tells that token from a later one of the same name."""
    credential: Credential | None = field(default=None, repr=False)

    @property
    def is_owner(self) -> bool:
        return self.role == "ui"
