"""What the operator chose for this server."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    allow_read: tuple[Path, ...] = ()
    """The folders whose files a handler may read on a caller's word."""
