"""How wake conditions are measured, and which files they may read."""

import os

import pytest

from tests.problems.support import FORBIDDEN, FUTURE, MANUAL, PAST, lines_in, parked, problem, spark, sparks, waits
from troth.server.apps.problems import sources, wake
from troth.server.apps.problems.notebook import Notebook

HALF, QUARTER = sparks(4), sparks(8)


@pytest.fixture
def measure(root):
    return wake.Gauge({"sparkCount": 2}, [root], today="2026-03-10").measure


@pytest.fixture
def reading(measure):
    return lambda atom: measure(waits(atom))["atoms"][0]


def matches(path, pattern):
    return {"signal": "fileMatches", "path": str(path), "pattern": pattern, "gte": 1}


def entries(folder, **more):
    return {"signal": "fileCount", "dir": str(folder), "gte": 1, **more}


def reason(found):
    assert (found["state"], found["current"], found["progress"]) == ("unreadable", None, None)
    return found["reason"]


@pytest.mark.parametrize(
    ("mode", "atoms", "state", "progress"),
    [
        ("any", [QUARTER, HALF], "ripening", 0.5),
        ("any", [FORBIDDEN, PAST], "ripe", 1),
        ("any", [FORBIDDEN, HALF], "unreadable", 0.5),
        ("any", [FORBIDDEN], "unreadable", None),
        ("any", [MANUAL, PAST], "ripe", 1),
        ("any", [MANUAL], "ripening", None),
        ("all", [QUARTER, HALF, PAST], "ripening", 0.25),
        ("all", [sparks(1), PAST], "ripe", 1),
        ("all", [FORBIDDEN, PAST], "unreadable", None),
        ("all", [MANUAL, PAST], "manual-gate", None),
        ("all", [MANUAL, HALF], "ripening", 0.5),
        ("all", [MANUAL], "ripening", None),
    ],
)
def test_atoms_combine(measure, mode, atoms, state, progress):
    found = measure(waits(*atoms, mode=mode))
    assert (found["state"], found["progress"]) == (state, progress)


@pytest.mark.parametrize(("day", "progress"), [("2026-03-09", 1), ("2026-03-10", 1), ("2026-03-11", 0)])
def test_a_date_is_ripe_from_its_own_day(reading, day, progress):
    assert reading({"signal": "date", "onOrAfter": day})["progress"] == progress


def test_counts_are_of_the_whole_store_and_a_value_of_zero_is_a_value():
    listed = [spark(1, value=0), spark(2, status="worked", value=None), spark(3, problemId=2, value=5)]
    counts = Notebook([problem(1), problem(2, status="solved")], listed).counts
    assert counts == {"sparkCount": 3, "openProblemCount": 1, "resolvedSparkCount": 2}


def test_a_listing_goes_by_state_then_progress_then_id():
    atoms = [[MANUAL], [FUTURE], [sparks(4)], [sparks(2)], [sparks(2)], [FORBIDDEN], [PAST, MANUAL], [PAST]]
    notebook = Notebook(
        [parked(number, *each) for number, each in enumerate(atoms, 1)], [spark(1, value=None, wakeCondition=None)]
    )
    assert [each["id"] for each in wake.parked(notebook, [])] == [8, 7, 6, 4, 5, 3, 2, 1]


def test_only_what_is_ripe_shows_as_a_hundred_percent():
    assert [wake.percent(each) for each in (0, 0.29, 0.999, 1)] == [0, 29, 99, 100]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_lines_count_alike_however_the_file_was_saved(reading, root, encoding, newline):
    (file := root / "log").write_text("ok é\n\n  \nfailed\nok é", encoding=encoding, newline=newline)
    assert reading(lines_in(file))["current"] == 3
    assert reading(matches(file, "^ok é$"))["current"] == 2


@pytest.mark.parametrize(("pattern", "count"), [(r"^\d+$", 1), (r"(?<word>ok)\b", 1), ("OK", 0), ("^$", 0)])
def test_patterns_are_javascripts(reading, root, pattern, count):
    (file := root / "log").write_text("12\n\u0661\u0662\nis ok\n", encoding="utf-8")
    assert reading(matches(file, pattern))["current"] == count


def test_entries_are_direct_and_may_be_chosen_by_suffix(reading, root):
    (root / "inner").mkdir()
    for name in ("a.csv", "b.txt", "inner/c.csv"):
        (root / name).touch()
    assert [reading(entries(root, **each))["current"] for each in ({}, {"suffix": ".csv"})] == [3, 1]


def test_a_path_may_start_at_home_but_not_at_the_working_folder(reading, root, monkeypatch):
    monkeypatch.setenv("HOME", str(root))
    monkeypatch.chdir(root)
    (root / "log").write_text("one")
    assert reading(lines_in("~/log"))["current"] == 1
    assert "relative path" in reason(reading(lines_in("log")))


def test_nothing_may_be_read_by_default(root):
    (root / "log").write_text("one")
    assert "--allow-read" in reason(wake.Gauge({}, []).measure(waits(lines_in(root / "log")))["atoms"][0])


def test_all_that_is_outside_gets_one_answer_whether_it_exists_or_not(reading, root):
    (beside := root.with_name(f"{root.name}-too")).mkdir()
    (beside / "log").write_text("one")
    (root / "link").symlink_to(beside)
    paths = [beside / "log", beside / "absent", root / "link/log", f"{root}/../{beside.name}/log"]

    [answer] = {reason(reading(each)) for each in (*map(lines_in, paths), entries(root / "link"))}
    assert "--allow-read" in answer


def test_a_link_that_stays_inside_is_followed(reading, root):
    (root / "log").write_text("one")
    (root / "latest").symlink_to("log")
    assert reading(lines_in(root / "latest"))["current"] == 1


def test_what_is_no_file_to_read_is_named_for_what_it_is(reading, root):
    os.mkfifo(root / "pipe")
    (root / "loop").symlink_to("loop")
    for name in ("pipe", "loop", "."):
        assert reason(reading(lines_in(root / name))) == "it is not a regular file"
    assert reason(reading(entries(root / "pipe"))) == "not a directory"
    assert reason(reading(lines_in(root / "absent"))) == "it does not exist"
    assert "not a path" in reason(reading(lines_in(f"{root}/a\0b")))


def test_a_file_may_have_ten_mebibytes_and_no_more(reading, root):
    (file := root / "log").touch()
    os.truncate(file, 10 * 2**20)
    assert reading(lines_in(file))["current"] == 1
    os.truncate(file, 10 * 2**20 + 1)
    assert "larger than 10 MiB" in reason(reading(lines_in(file)))


@pytest.mark.parametrize("pattern", ["(", r"(a)\1", "a(?=b)", "(a{1000}){1000}"])
def test_a_pattern_that_is_broken_or_could_be_slow_is_refused(reading, root, pattern):
    (root / "log").write_text("aa")
    assert "linear time" in reason(reading(matches(root / "log", pattern)))


def test_matching_gives_up_when_its_time_is_spent(reading, root, monkeypatch):
    monkeypatch.setattr(sources, "MATCH_SECONDS", -1)
    (root / "log").write_text("aa")
    assert "use a simpler one" in reason(reading(matches(root / "log", "a")))


def test_a_line_too_long_to_match_in_time_is_refused_and_can_still_be_counted(reading, root):
    (file := root / "log").write_text("a" * 200_000)
    assert reading(matches(file, "a$"))["current"] == 1
    file.write_text("a" * 200_001)
    assert "over 200,000 characters" in reason(reading(matches(file, "a$")))
    assert reading(lines_in(file))["current"] == 1


@pytest.mark.parametrize("pattern", [".{80,}", r"\S{40}"])
def test_a_large_pattern_is_run_on_shorter_lines_only(reading, root, pattern):
    (file := root / "log").write_text("a" * 6000 + "\nshort")
    assert reading(matches(file, pattern))["current"] == 1
    file.write_text("a" * 6001)
    assert "over 6,000 characters" in reason(reading(matches(file, pattern)))
