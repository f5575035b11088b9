"""`troth problems digest` and `wake`."""

import pytest

from tests.problems.support import (
    FORBIDDEN,
    FUTURE,
    MANUAL,
    PAST,
    command,
    fill,
    parked,
    problem,
    spark,
    sparks,
    waits,
)
from tests.support.owner import state
from tests.support.processes import troth
from tests.support.stores import only_on

# These are about files and wording, which no engine changes.
pytestmark = only_on("sqlite")

OUTSIDE = "with links resolved, it is not in a folder that may be read; name one with --allow-read DIR"


def digest(db):
    done = command(db, "digest")
    assert (done.exit_code, done.stderr) == (0, "")
    return done.stdout


def forecasts(prior, worked, failed):
    statuses = ["worked"] * worked + ["failed"] * failed
    return [spark(number, status=each, prior=prior, value=0) for number, each in enumerate(statuses, 1)]


def test_the_blocks_come_in_order_and_nothing_is_changed(db):
    waiting = [parked(2, PAST, MANUAL), parked(3, FORBIDDEN, PAST, mode="any"), parked(4, FUTURE)]
    waiting += [parked(5, sparks(30)), parked(6, sparks(4)), parked(7, sparks(6))]
    listed = [spark(1, wakeCondition=waits(PAST)), spark(2, status="tried"), spark(3, status="failed", value=0)]
    fill(db, [problem(1), *waiting], listed)
    before = state(db)

    assert digest(db).splitlines() == [
        "troth: open problems. When you meet a new technique, try it on them with evoke.",
        "  #1 Problem 1",
        "troth: sparks that lack a value. Give one with update_spark.",
        "  #2 (tried) Idea 2",
        "troth: due another look. Tell the owner; nothing reopens by itself.",
        "  spark #1 Idea 1: The time is right (ripe). Next: try it, and record that with update_spark.",
        "  problem #3 Problem 3: The time is right (ripe). Next: reopen it with update_problem.",
        "  problem #2 Problem 2: The time is right (manual-gate). "
        "Next: have the owner check this: Ask the lab; then reopen it with update_problem.",
        "troth: unreadable, so these may be due without showing it.",
        f"  problem #3 Problem 3: at least 1 lines in /outside/every/root: {OUTSIDE}",
        "troth: ripening, the furthest first.",
        "  problem #6 Problem 6: The time is right (75%)",
        "  problem #7 Problem 7: The time is right (50%)",
        "  problem #5 Problem 5: The time is right (10%)",
    ]
    assert state(db) == before


def test_with_nothing_to_say_it_prints_nothing(db):
    fill(db, [problem(1, status="solved")], [spark(1), spark(2, status="worked", value=1)])
    assert digest(db) == ""
    assert command(db, "wake").stdout == "Nothing has a wake condition.\n"


def test_no_reading_command_creates_a_store(tmp_path):
    db = tmp_path / "data" / "troth.db"
    assert digest(db) == ""
    for name in ("wake", "export"):
        done = command(db, name)
        assert (done.exit_code, done.stdout) == (2, "")
        assert f"no store at {db}" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_file_that_is_no_store_is_not_taken_for_an_empty_one(db):
    db.write_text("{}")
    done = command(db, "digest")
    assert (done.exit_code, db.read_text()) == (2, "{}")
    assert "not a Troth store" in done.stderr


def test_priors_are_judged_from_the_tenth_resolved_spark_that_has_one(db):
    nine = [*forecasts(0.9, 2, 7), spark(11, status="worked", value=1), spark(12, prior=0.5)]
    fill(db, [problem(1)], nine)
    assert "priors" not in digest(db)

    fill(db, [problem(1)], [spark(10, status="failed", prior=0.9, value=0)])
    # Wilson's interval for 2 of 10 is 0.0567 to 0.5098.
    assert digest(db).splitlines()[-1] == (
        "troth: priors. Of 10 resolved sparks, 20% worked (95% interval 6% to 51%). "
        "Their priors, 90% on average, run high."
    )


@pytest.mark.parametrize(("prior", "verdict"), [(0, "run low"), (0.5, "fit that"), (1, "run high")])
def test_priors_are_off_only_outside_the_interval(db, prior, verdict):
    fill(db, [problem(1)], forecasts(prior, 2, 8))
    assert digest(db).endswith(f"{verdict}.\n")


def test_the_digest_stays_short_however_much_is_stored(db):
    fill(db, [problem(number, title="w" * 5000) for number in range(1, 101)])
    lines = digest(db).splitlines()
    assert (len(lines), lines[-1]) == (22, "  and 80 more")
    assert max(map(len, lines)) < 170


@pytest.mark.parametrize("name", ["digest", "wake"])
def test_stored_text_neither_starts_a_line_nor_acts_on_the_terminal(db, name):
    text = "日本\x1b[2J\u202e\ntroth: forged"
    condition = waits(PAST, {"signal": "manual", "note": text}, summary=text)
    fill(db, [problem(1, title=text)], [spark(1, idea=text, status="tried", wakeCondition=condition)])

    output = command(db, name).stdout
    assert output.count("日本\\x1b[2J\\u202e troth: forged") == output.count("forged") > 2
    assert all(line.isprintable() for line in output.split("\n"))


def test_wake_shows_every_atom_and_no_percentage_for_what_is_unreadable(db):
    waiting = [parked(1, sparks(4), MANUAL), parked(2, FORBIDDEN, FUTURE, mode="any"), parked(3, MANUAL)]
    fill(db, waiting, [spark(1)])
    assert command(db, "wake").stdout.splitlines() == [
        "problem #2 Problem 2: unreadable",
        "  The time is right (any of these)",
        f"    unreadable: at least 1 lines in /outside/every/root: {OUTSIDE}",
        "    ripening: on or after 2999-01-01",
        "problem #1 Problem 1: ripening, 25%",
        "  The time is right (all of these)",
        "    ripening: at least 4 sparks: now 1",
        "    manual: Ask the lab",
        "problem #3 Problem 3: ripening, only a person can tell",
        "  The time is right (all of these)",
        "    manual: Ask the lab",
    ]


def test_the_digest_imports_nothing_that_only_a_server_or_an_analysis_needs(db):
    fill(db, [problem(1)], forecasts(0.5, 5, 5))
    done = troth("problems", "digest", "--db", db, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    assert "priors" in done.stdout
    assert "sqlalchemy" in imported
    assert imported.isdisjoint({"alembic", "jinja2", "mcp", "numpy", "pydantic", "scipy", "starlette"})
