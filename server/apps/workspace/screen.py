"""Where the owner is looking, and where an agent would like them to look."""

from collections.abc import Sequence
from datetime import timedelta

from troth.contract.documents.values import JsonObject
from troth.server import Collection, timestamp

SCREEN, NAVIGATION, SETTINGS = "screen", "navigation", "settings"
ONLY = "current"
"""The id of the one navigation, of the settings, and of a window that gives no id."""

# A page that is opened much later should not jump to what an agent once had in mind.
NAVIGATION_LIFE = timedelta(minutes=10)
# A window that is in view reports every minute. One that is silent for longer is hidden, or has crashed.
_SILENCE = timedelta(seconds=150)
_MOST_KEPT = 20


class Windows:
    """The last report of each of the owner's windows. Every load of a page counts as a new one."""

    def __init__(self, screen: Collection) -> None:
        self._screen = screen

    def note(self, report: JsonObject, now: str, pages: Sequence[str]) -> None:
        """`pages` has the paths that the window's server has pages at."""
        known = self._screen.get(window := report.get("window", ONLY))
        # Its goodbye may overtake an earlier report.
        if known and window != ONLY and _is_closed(known.value):
            return
        state = report.get("state", "used")
        used_at = _used_at(known.value) if known and state != "used" else now
        seen = {"route": report["route"], "selection": report["selection"], "at": now, "pages": list(pages)}
        others = sorted((each.value for each in self._screen.all() if each.id != window), key=_claim, reverse=True)
        for each in [other for other in others if _is_closed(other) == (state == "closed")][_MOST_KEPT - 1 :]:
            self._screen.delete(each["id"])
        self._screen.put({"id": window, **seen, "usedAt": used_at, "closed": state == "closed"})

    def foremost(self) -> JsonObject | None:
        """The one that the owner is likeliest to mean."""
        return max((each.value for each in self._screen.all()), key=_claim, default=None)

    def pages_within_reach(self) -> set[str]:
        """The paths of the pages that are served to the foremost window, if it is open."""
        window = self.foremost()
        return set(window.get("pages", ())) if window and not _is_closed(window) else set()


def _claim(window: JsonObject) -> tuple[bool, bool, str]:
    if _is_closed(window):
        return False, False, window["at"]
    return True, window["at"] > timestamp(-_SILENCE), _used_at(window)


def _is_closed(window: JsonObject) -> bool:
    return bool(window.get("closed"))


def _used_at(window: JsonObject) -> str:
    return str(window.get("usedAt", window["at"]))


def pending_navigation(navigation: Collection) -> JsonObject | None:
    """With the `turn` of the assistant's that asked for it, if one did."""
    record = navigation.get(ONLY)
    if record is None or record.value["at"] < timestamp(-NAVIGATION_LIFE):
        return None
    return {"id": str(record.revision), "route": record.value["route"], "turn": record.value.get("turn")}
