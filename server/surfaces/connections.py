"""Close the connections whose clients take too long, and keep the rest within the process's limit of open files."""

import heapq
import math
import sys
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress

from troth.server import logs
from troth.server.surfaces.protocol import Protocol

# The most that macOS grants.
_WANTED_FILES = 10_240
# For the store, the static files, and whatever handlers open.
_SPARE_FILES = 128
_LOG_SECONDS = 10
# A browser opens a few connections that it may never use.
_STALLED_WORTH_A_LINE = 10


def most_connections() -> int:
    """Raises the process's limit of open files as far as it is allowed to, up to what a server has use for."""
    if sys.platform == "win32":
        return _WANTED_FILES
    import resource

    files, ceiling = (_WANTED_FILES if each < 0 else each for each in resource.getrlimit(resource.RLIMIT_NOFILE))
    if files < (wanted := min(ceiling, _WANTED_FILES)):
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
            files = wanted
    return files - min(_SPARE_FILES, files // 2)


class Connections:
    def __init__(self, open_ones: Collection[Protocol], most: int) -> None:
        self._open, self._most = open_ones, most
        self._unlogged: Counter[str] = Counter()
        self._logged_at = -math.inf

    def make_room(self, newcomer: Protocol) -> None:
        """Those that have kept the server waiting longest go first. If all have a call in hand, the newcomer goes."""
        if len(self._open) <= self._most:
            return
        waited_for = (each for each in self._open if each.due < math.inf and each is not newcomer)
        # Several, so that a flood does not cost a search for each of its connections.
        oldest = heapq.nsmallest(self._most // 16 + 1, waited_for, key=lambda each: each.waiting_since) or [newcomer]
        self._unlogged["full"] += len(oldest)
        _close(oldest)

    def close_overdue(self, now: float) -> None:
        for each in self._open:
            each.excuse_pause()
        overdue = [each for each in self._open if each.due <= now]
        if (stalled := sum(not each.is_idle for each in overdue)) >= _STALLED_WORTH_A_LINE:
            self._unlogged["stalled"] += stalled
        _close(overdue)
        if self._unlogged and now >= self._logged_at + _LOG_SECONDS:
            for reason, count in self._unlogged.items():
                logs.error("connections-closed", reason=reason, count=count, limit=self._most)
            self._unlogged, self._logged_at = Counter(), now


def _close(connections: Iterable[Protocol]) -> None:
    for each in connections:
        # `close` would wait for a client that reads nothing.
        each.transport.abort()
