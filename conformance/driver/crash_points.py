"""The moments of a write at which a kill is worth trying, worked out from the steps that two such writes took."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from troth.conformance.client.file_events import FileEvent, Step, folders_within, killed_at, watching
from troth.conformance.client.file_limits import file_states
from troth.conformance.client.replica import Replica

_MOST_POINTS = 5


@dataclass(frozen=True)
class CrashPoint:
    step: Step
    place: Path | None = None
    """None for one that differs from write to write, such as the item's own file."""
    shared_places: frozenset[Path] = frozenset()
    """Those that every write touches."""
    is_late: bool = False
    """The kill comes a moment after the step. That reaches between two commits to one file."""

    @property
    def words(self) -> str:
        return f"{'just after' if self.is_late else 'as'} this call {self.step.words} a file"

    def armed(self, victim: Replica) -> AbstractContextManager[None]:
        """Inside, the server is killed when it gets here. Raises OSError if no watch is left."""
        process = victim.process
        assert process
        if self.is_late:
            return watching(victim.folders, lambda event: process.kill_now() if self._is_at(event) else None)
        places = file_states(victim.folders) if self.step is Step.CHANGES else folders_within(victim.folders)
        aimed_at = [each for each in places if self._is_at(FileEvent(self.step, each))]
        return killed_at(self.step, aimed_at, process.child.pid)

    def _is_at(self, event: FileEvent) -> bool:
        return event.step is self.step and self.place == (event.place if event.place in self.shared_places else None)


def crash_points(one_write: list[FileEvent], another: list[FileEvent]) -> list[CrashPoint]:
    """The first time that each step is taken at each place, and a late kill for the file that is changed most."""
    shared = frozenset(each.place for each in one_write) & frozenset(each.place for each in another)
    # Once its last file is in place, or its lock is removed, a write is over.
    ends_cleanly = len(another) > 1 and another[-1].step in (Step.MOVES_IN, Step.REMOVES)
    events = another[:-1] if ends_cleanly else another
    points = [CrashPoint(step, place if place in shared else None, shared) for step, place in events]
    busiest = max((each for each in points if each.step is Step.CHANGES), key=points.count, default=None)
    late = [CrashPoint(busiest.step, busiest.place, shared, is_late=True)] if busiest else []
    return [*list(dict.fromkeys(points))[:_MOST_POINTS], *late] or [CrashPoint(Step.CHANGES)]
