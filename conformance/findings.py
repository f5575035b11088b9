"""How a case ends, other than by passing. Each is raised, and none is changed afterwards."""

import traceback
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Literal

from troth.contract.documents.values import Json, JsonObject


class Sign(Enum):
    """A kind of misbehaviour that several checks can meet."""

    CRASH = auto()
    UNREADABLE = auto()
    ERROR_FORM = auto()
    WRONG_ERROR = auto()
    VALID_REFUSED = auto()
    INVALID_ACCEPTED = auto()
    RESULT_FORM = auto()
    READ_BACK = auto()
    WRONG_ITEMS = auto()
    ID_REUSED = auto()
    WRONG_ORDER = auto()
    STALE_PAGE = auto()
    STALE_READ = auto()
    READ_WRITES = auto()
    CURSOR_REFUSED = auto()
    REVISION_MOVED = auto()
    REVISION_STUCK = auto()
    REVISION_LOST = auto()
    RACE = auto()
    PROCESSES = auto()
    TORN_WRITE = auto()

    @property
    def is_server_wide(self) -> bool:
        """Whether it has the same cause in whichever collection it shows."""
        return self in (Sign.CRASH, Sign.UNREADABLE, Sign.ERROR_FORM, Sign.WRONG_ERROR, Sign.VALID_REFUSED)


@dataclass(frozen=True)
class Symptom:
    """The identity of a violation. Those that share one are reported once."""

    sign: Sign
    detail: str = ""
    tool: str | None = None
    """The tool that misbehaved, where another's doing the same would have another cause."""


@dataclass(eq=False)
class Finding(Exception):
    """`expected` and `actual` are shown side by side, and hold only this run's own data."""

    message: str
    expected: Json = None
    actual: Json = None

    def __str__(self) -> str:
        return self.message


@dataclass(eq=False)
class Violation(Finding):
    """The server broke its contract."""

    _: KW_ONLY
    symptom: Symptom | None = None
    explained_by: Collection[str] = ()
    """The guarantees whose failure would cause this. If one fails on the same collection, only that is reported."""
    guarantee: str | None = None
    """The guarantee that it breaks, where that is known not to be the check's own."""
    may_be_interference: bool = False
    """Someone else's write would look the same, so it counts only if it recurs while the store is quiet."""
    may_be_aftermath: bool = False
    """It is damage of unknown origin, which a failure under its own guarantee would explain too."""
    is_conclusive: bool = False
    """No load and no other caller excuses it, so to see it once is enough."""
    loses_nothing: bool = False
    """It is a refusal or a stale read, in a check whose other violations are losses."""
    refused: Literal["read", "write"] | None = None
    """It is no more than the refusal of such a call."""
    needs_whole_run: bool = False
    """It may depend on what earlier checks sent."""
    scenario: JsonObject | None = None


class Caution(Finding):
    """Lawful or harmless, but an implementer should know."""


class Unconfirmed(Caution):
    """A violation that was seen once, and not again."""


@dataclass(eq=False)
class Undecided(Finding):
    """The check could not run, or could not tell. The message says why."""

    _: KW_ONLY
    remedy: str = ""
    """What would let it decide."""


class NotApplicable(Undecided):
    """There was nothing to check, so nothing is left out."""


class Crowded(Undecided):
    """It might be decided on a store that holds less."""


class Interference(Undecided):
    def __init__(self) -> None:
        super().__init__("someone else kept writing meanwhile", remedy="check a store that nobody else writes to")


class Unanswered(Undecided):
    """A call got no reply, so what it did is not known."""


def own_fault(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"Troth itself failed, with {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}."


def judged_elsewhere(reason: str) -> Undecided:
    """For a check that meets a fault which is another check's to report."""
    return Undecided(f"{reason}, which another check judges", remedy="mend that first; a whole run reports it")
