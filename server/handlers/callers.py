"""Who is calling, and how they came in."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Role: TypeAlias = Literal["ui", "agent", "mcp", "http", "anonymous"]
Surface: TypeAlias = Literal["mcp", "stdio", "http", "page", "assistant"]

AGENTS: tuple[Role, ...] = ("agent", "mcp", "http")
"""The callers other than the owner."""


@dataclass(frozen=True, slots=True)
class Caller:
    role: Role
    surface: Surface
    token: str | None = None
    """The name of the token that it presented."""
    token_id: str | None = None
    """Tells that token from a later one of the same name."""

    @property
    def is_owner(self) -> bool:
        return self.role == "ui"
