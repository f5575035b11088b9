"""What a transaction touched, for the work that follows its commit."""

from dataclasses import dataclass, field

from troth.server.handlers.queries import Definition
from troth.server.storage.collections import Address


@dataclass(slots=True)
class Effects:
    read: set[Address] = field(default_factory=set)
    written: set[Address] = field(default_factory=set)
    unindexed: dict[Address, tuple[Definition, int]] = field(default_factory=dict)
    """How many items it added to the backlog of an index, or found there."""
    has_cleared: bool = False
    subjects: list[dict[str, str]] = field(default_factory=list)
    """What its audit row names besides the items that its tool declares."""
