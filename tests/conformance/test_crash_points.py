"""Where a write is killed, and that the kill lands exactly there."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from troth.conformance.client.file_events import CAN_WATCH_FILES, FileEvent, Step, killed_at, watching
from troth.conformance.driver.crash_points import crash_points

FOLDER, LOG, STORE, LOCKS = map(Path, ("data", "data/log", "data/store", "data/locks"))
on_linux = pytest.mark.skipif(not CAN_WATCH_FILES, reason="needs Linux's inotify")


def points(one, another=None):
    writes = [[FileEvent(*event) for event in write] for write in (one, another or one)]
    return [(each.step, each.place, each.is_late) for each in crash_points(*writes)]


def test_a_save_by_rename_is_killed_before_the_rename_and_two_saves_also_between_them():
    save = [(Step.CREATES, FOLDER), (Step.MOVES_IN, FOLDER)]

    assert points(save) == [(Step.CREATES, FOLDER, False)]
    assert points(save * 2) == [(Step.CREATES, FOLDER, False), (Step.MOVES_IN, FOLDER, False)]


def test_a_log_or_a_lock_does_not_draw_the_kill_away_from_the_store():
    write = [(Step.CHANGES, LOG), (Step.CREATES, LOCKS), *[(Step.CHANGES, STORE)] * 2, (Step.REMOVES, LOCKS)]

    assert points(write) == [
        (Step.CHANGES, LOG, False),
        (Step.CREATES, LOCKS, False),
        (Step.CHANGES, STORE, False),
        (Step.CHANGES, STORE, True),
    ]


def test_an_item_s_own_file_is_no_fixed_place():
    one, another = ([(Step.CHANGES, FOLDER / name)] for name in "ab")

    assert points(one, another) == [(Step.CHANGES, None, False), (Step.CHANGES, None, True)]


def test_a_write_that_showed_no_step_is_killed_at_any_change():
    assert points([]) == [(Step.CHANGES, None, False)]


@on_linux
def test_steps_are_seen_at_their_places_but_not_the_filling_of_a_new_file(tmp_path):
    (old := tmp_path / "old").touch()
    events = []
    with watching([tmp_path], events.append):
        (tmp_path / "new").write_text("text")
        with old.open("a") as file:
            file.write("text")
        (tmp_path / "new").replace(old)

    assert events == [(Step.CREATES, tmp_path), (Step.CHANGES, old), (Step.MOVES_IN, tmp_path)]


@on_linux
def test_a_kill_lands_between_emptying_a_file_and_writing_its_next_byte(tmp_path):
    (store := tmp_path / "store").write_text("old")
    program = "import os, sys; input(); os.write(os.open(sys.argv[1], os.O_WRONLY | os.O_TRUNC), b'new')"
    server = subprocess.Popen([sys.executable, "-c", program, store], stdin=subprocess.PIPE, start_new_session=True)
    with killed_at(Step.CHANGES, [store], server.pid):
        server.communicate(b"\n")

    assert (server.returncode, store.read_text()) == (-signal.SIGKILL, "")
