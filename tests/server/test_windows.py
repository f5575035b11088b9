"""Which of the owner's windows an agent is told of."""

from datetime import timedelta

import pytest

from tests.support.apps import with_data
from troth.server import timestamp
from troth.server.apps.workspace.app import app
from troth.server.apps.workspace.screen import SCREEN, Windows


def after(db, reports):
    """A report is a window, its state, and how many seconds ago. Gives the foremost, and how many are kept."""

    def note_all(data):
        windows = Windows(screen := data.collection(SCREEN))
        for name, state, ago in reports:
            report = {"window": name, "state": state, "route": f"/{name}", "selection": []}
            windows.note(report, timestamp(timedelta(seconds=-ago)), [])
        return windows.foremost()["id"], len(screen.all())

    return with_data(db, app, note_all)


CASES = {
    "the last used": [("other", "used", 9), ("meant", "used", 8)],
    "a heartbeat is no use": [("other", "used", 9), ("meant", "used", 8), ("other", "idle", 7)],
    "used again": [("meant", "used", 9), ("other", "used", 8), ("meant", "used", 7)],
    "closed": [("meant", "used", 9), ("other", "used", 8), ("other", "closed", 7)],
    "hidden but open": [("meant", "used", 9000), ("other", "used", 8), ("other", "closed", 7)],
    "a report after its goodbye": [("meant", "used", 9), ("other", "closed", 8), ("other", "used", 7)],
    "crashed": [("meant", "used", 900), ("other", "used", 800), ("meant", "idle", 7)],
    "all closed": [("meant", "used", 9), ("other", "used", 8), ("other", "closed", 7), ("meant", "closed", 6)],
}


@pytest.mark.parametrize("case", CASES)
def test_the_foremost_window_is_the_open_one_that_was_used_last(tmp_path, case):
    assert after(tmp_path / "troth.db", CASES[case])[0] == "meant"


def test_pages_that_come_and_go_are_forgotten_and_push_no_open_window_out(tmp_path):
    passing = [(f"page{number}", state, 60 - number) for number in range(50) for state in ("used", "closed")]
    assert after(tmp_path / "troth.db", [("meant", "used", 9000), *passing]) == ("meant", 21)
