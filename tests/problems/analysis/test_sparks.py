"""The commands that read the store."""

import subprocess
import sys

import pytest

from troth.server.apps.problems.analysis import reliability


def tries(problem, values, cost):
    return [
        {"problemId": problem, "status": "worked" if value else "failed", "cost": cost, "value": value}
        for value in values
    ]


def test_problems_are_ranked_by_reservation_value_and_ties_by_id(run, store):
    problems = [{"title": title} for title in ("Costly", "Steady", "Long shot", "As steady")]
    steady = [0, 0, 30, 30, 30]
    sparks = tries(1, [0, 1, 2, 3, 4], 100) + tries(2, steady, 6) + tries(3, [0, 0, 0, 0, 100], 4) + tries(4, steady, 6)
    store([*problems, {"title": "Closed", "status": "solved"}], sparks)
    done = run("rank")
    assert done.exit_code == 0
    assert [" ".join(line.split()) for line in done.stdout.splitlines()[1:]] == [
        "80 5 #3 Long shot",
        "20 5 #2 Steady",
        "20 5 #4 As steady",
        "-98 5 #1 Costly",
    ]


def test_one_short_history_holds_back_the_whole_ranking(run, store):
    unusable = [{"status": "tried", "cost": 1, "value": 1}, {"status": "worked", "cost": 1}, {"status": "failed"}]
    store([{"title": "Short\x1b[2J"}, {"title": "Full"}], tries(1, [0, 1, 2], 1) + unusable + tries(2, range(5), 1))
    done = run("rank")
    assert done.exit_code == 0
    assert done.stdout.splitlines() == [
        "No ranking yet. Each open problem needs 5 resolved sparks with a cost and a value.",
        r"  #1 needs 2 more: Short\x1b[2J",
    ]


@pytest.mark.parametrize(
    ("last", "is_ranked"),
    [
        ({"status": "worked", "value": 9}, False),
        ({"status": "worked", "value": 0}, True),
        ({"status": "failed", "value": 9}, True),
    ],
)
def test_successes_alone_are_not_ranked(run, store, last, is_ranked):
    store([{"title": "Lucky"}], [*tries(1, [1, 2, 3, 4], 1), last | {"cost": 1}])
    text = run("rank").stdout
    assert ("Reservation value" in text, "must have failed" in text) == (is_ranked, not is_ranked)


def test_priors_are_listed_and_not_compared_below_ten(run, store):
    store([{"title": "P"}], [{"status": "failed", "prior": 0}, {"prior": 0.5}, {"status": "worked"}])
    assert [" ".join(line.split()) for line in run("priors").stdout.splitlines()] == [
        "Spark Problem Prior Status",
        "1 1 0 failed",
        "",
        "Resolved sparks with a prior: 1. A comparison needs 9 more.",
    ]


def test_ten_priors_are_compared_with_the_share_that_worked(run, store):
    store([{"title": "P"}], [{"status": "worked", "prior": 1}, {"status": "failed", "prior": 0.6}] * 5)
    assert run("priors").stdout.endswith(
        "50% worked (95% interval 24% to 76%). Their priors, 80% on average, run high.\n"
    )


@pytest.mark.parametrize("command", ["priors", "rank", "invariants"])
def test_reading_creates_no_store(run, tmp_path, command):
    done = run(command, "--db", tmp_path / "new" / "troth.db")
    assert done.exit_code == 0
    assert "There is no store at" in done.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("command", ["priors", "rank", "invariants"])
def test_a_file_that_is_no_store_is_refused_and_kept(run, db, command):
    db.write_text("some notes\n" * 100)
    assert run(command).exit_code == 2
    assert db.read_text() == "some notes\n" * 100


def test_loading_the_commands_imports_nothing_heavy():
    code = "import sys, troth.server.apps.problems.analysis_commands; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {
        "numpy",
        "scipy",
        "sqlalchemy",
        "troth.contract",
        "troth.server.storage",
        "troth.server.handlers",
    } & set(modules.split())


def test_reliability_loads_without_any_installed_package():
    assert subprocess.run([sys.executable, "-I", "-S", reliability.__file__], check=False).returncode == 0


def test_priors_that_err_both_ways_are_not_said_only_to_fit(run, store):
    store([{"title": "Any"}], [{"prior": 0.1, "status": "worked"}, {"prior": 0.9, "status": "failed"}] * 5)
    assert run("priors").stdout.endswith(
        "50% on average, fit that. Those of 10% run low: 100% of 5 worked. Those of 90% run high: 0% of 5 worked.\n"
    )
