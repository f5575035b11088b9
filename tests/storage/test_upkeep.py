"""troth db backup, check and copy"""

import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Event, Semaphore

import pytest

from tests.storage.record import EARLIER
from tests.support.activities import code, task
from tests.support.apps import with_data
from tests.support.owner import everything, holding_the_lock, in_store, sql
from tests.support.processes import serving
from tests.support.stores import engines_led_by
from tests.support.wire import Api, http
from troth.server.storage import copying, tokens
from troth.server.storage.indexing import Indexer

# Without a bound, a slower command would meet a larger store, and be slower still.
WRITES_PER_COMMAND = 10


@pytest.fixture
def sample(tmp_path):
    """It has rows in every table."""
    db = Path(shutil.copy(EARLIER / "0002.sqlite", tmp_path / "sample.db"))

    def index(data):
        activities = data.collection("activities")
        definition = activities.shape.definition
        Indexer(activities.stored, definition.digest, definition.terms_of).take_in_batch()

    with_data(db, "activities", index)
    sql(db, "INSERT INTO index_changes VALUES (1, 1, '[\"hose\"]')")
    sql(db, "INSERT INTO cleared_logs VALUES ('rooms', 'messages/gone', 7)")
    return db


@pytest.fixture
def filled(db, sample, run):
    assert run("db", "copy", db, "--db", sample).exit_code == 0
    return db


def test_a_copy_and_a_backup_of_it_hold_every_row(filled, sample, run, tmp_path):
    with holding_the_lock(filled):
        done = run("db", "backup", "kept.db", "--db", filled)
    assert (done.exit_code, sorted(each.name for each in tmp_path.iterdir())) == (0, ["kept.db", "sample.db"])
    assert stat.S_IMODE((tmp_path / "kept.db").stat().st_mode) == 0o600
    assert all(everything(sample).values())
    assert everything(tmp_path / "kept.db") == everything(filled) == everything(sample)


def test_a_backup_under_writes_is_one_snapshot_with_all_that_was_acknowledged(db, run, tmp_path):
    receipts, acknowledged, allowed, enough = [], {}, Semaphore(0), Event()

    def write(api):
        while allowed.acquire() and not enough.is_set():
            receipts.append(api.publish(*(task() for _ in range(5))))

    with serving(db) as served, http(served.url) as client, ThreadPoolExecutor(1) as pool:
        receipts.append(Api(client).publish(*(task() for _ in range(5))))
        writing = pool.submit(write, Api(client))
        try:
            for number in range(5):
                acknowledged[file := tmp_path / f"{number}.db"] = len(receipts)
                for command in (["backup", file], ["check"]):
                    allowed.release(WRITES_PER_COMMAND)
                    assert run("db", *command, "--db", db).exit_code == 0
        finally:
            enough.set()
            allowed.release()
        writing.result()
    for file, least in acknowledged.items():
        kept = everything(file)
        [revision] = [each["revision"] for each in kept["revisions"]]
        assert len(kept["items"]) / 5 == len(kept["receipts"]) == revision >= least
        assert run("db", "check", "--db", file).exit_code == 0
    assert len(receipts) > 1
    assert {code(each) for each in receipts} == {None}


@pytest.mark.parametrize(
    ("file", "cause"),
    [("sample.db", "exists"), ("absent/kept.db", "No such file"), ("left.db", "-wal"), ("postgres://a/b", "is a file")],
)
def test_a_backup_that_cannot_be_saved_changes_nothing(sample, run, tmp_path, file, cause):
    (tmp_path / "left.db-wal").touch()
    before = {each: each.read_bytes() for each in tmp_path.iterdir()}
    done = run("db", "backup", file, "--db", sample)
    assert (done.exit_code, {each: each.read_bytes() for each in tmp_path.iterdir()}) == (2, before)
    assert cause in done.stderr


def test_a_copy_never_goes_into_a_store_that_holds_anything(db, sample, run):
    in_store(db, lambda connection: tokens.add(connection, "mine", "mcp"))
    before = everything(db)
    for source in (sample, db):
        done = run("db", "copy", source, db)
        assert (done.exit_code, everything(db)) == (2, before)
        assert "is not empty" in done.stderr


def test_a_copy_that_fails_late_or_reads_back_differently_leaves_nothing(cluster, sample, run):
    everything(db := cluster.new_schema())
    for change, cause in (
        ("ADD CONSTRAINT none CHECK (id < 0)", "Cannot use the store postgresql://"),
        ("DROP CONSTRAINT none, ALTER duration_ms TYPE integer", "audit read back differently"),
    ):
        sql(db, f"ALTER TABLE audit {change}")
        done = run("db", "copy", sample, db)
        assert (done.exit_code, any(everything(db).values())) == (2, False)
        assert cause in done.stderr


@pytest.mark.parametrize(
    "write", ["UPDATE revisions SET revision = 99", "DELETE FROM tokens", "UPDATE receipts SET result = '{}'"]
)
def test_a_copy_says_when_its_source_has_moved_on(sample, run, monkeypatch, write):
    def then_written(source, target, copy=copying.copy):
        counts = copy(source, target)
        sql(sample, write)
        return counts

    monkeypatch.setattr(copying, "copy", then_written)
    done = run("db", "copy", sample, "new.db")
    assert done.exit_code == 1
    assert "was written to meanwhile" in done.stderr


def test_an_empty_file_is_no_sound_store(run, tmp_path):
    (tmp_path / "cut.db").touch()
    done = run("db", "check", "--db", "cut.db")
    assert (done.exit_code, (tmp_path / "cut.db").read_bytes()) == (2, b"")


@pytest.mark.parametrize(
    "arguments",
    [
        ["copy", "sample.db", "postgresql:/troth:s3cret@127.0.0.1/troth"],
        ["copy", "sample.db", "troth:s3cret@127.0.0.1:5432/troth"],
        ["copy", "sample.db", "host=127.0.0.1 password=s3cret"],
        ["copy", "sample.db", "~no-such-user/troth.db"],
        ["check", "postgresql://troth:s3cret@127.0.0.1/troth"],
        ["backup", "new.db", "postgresql://127.0.0.1/troth?password=s3cret"],
    ],
)
def test_a_slip_in_naming_a_store_makes_no_file_and_shows_no_password(sample, run, tmp_path, arguments):
    done = run("db", *arguments)
    assert (done.exit_code, list(tmp_path.iterdir())) == (2, [sample])
    assert "s3cret" not in done.output


def test_a_session_that_may_only_read_can_back_up_and_check(cluster, sample, run):
    db = cluster.new_schema()
    assert run("db", "copy", sample, db).exit_code == 0
    read_only = f"{db}%20-cdefault_transaction_read_only%3Don"
    assert [run("db", *each, "--db", read_only).exit_code for each in (["check"], ["backup", "kept.db"])] == [0, 0]


DAMAGE = {
    "UPDATE items SET value = '{' WHERE contract = 'activities'": 'the item "nul\\u0000 é 😀" is not a JSON object',
    "UPDATE revisions SET revision = 2 WHERE contract = 'activities'": '"hose" has revision 3, and its collection 2',
    "DELETE FROM items WHERE contract = 'activities' AND created = revision": "its index does not match",
    "UPDATE index_postings SET block = 1": "its index does not match",
    "UPDATE receipts SET result = ''": 'activities: the receipt "first" is not a JSON object',
    "DELETE FROM revisions WHERE collection = 'messages/plot'": "is past the end of its log",
    "DELETE FROM entries WHERE position = 1": "names no entry at 1",
    "UPDATE entries SET value = '[]'": "messages/plot: the entry",
    "UPDATE log_totals SET bytes = bytes + 1": "rooms/messages/plot: its totals do not match",
    "DROP INDEX entries_by_id": "the index entries_by_id is missing",
    "ALTER TABLE tokens DROP COLUMN caller": "the column tokens.caller is missing",
    "DROP TABLE receipts": "the table receipts is missing",
}


def assert_found(filled, run, statement):
    assert run("db", "check", "--db", filled).stdout.endswith(" is sound.\n")
    sql(filled, statement)
    done = run("db", "check", "--db", filled)
    assert done.exit_code == 1
    assert DAMAGE[statement] in done.stdout


@pytest.mark.parametrize("statement", [each for each in DAMAGE if not each.startswith("UPDATE")])
def test_the_check_names_what_is_missing(filled, run, statement):
    assert_found(filled, run, statement)


# The test above runs the check's queries on both engines, and the same code judges the values that they give.
@engines_led_by("sqlite")
@pytest.mark.parametrize("statement", [each for each in DAMAGE if each.startswith("UPDATE")])
def test_the_check_names_a_wrong_value(filled, run, statement):
    assert_found(filled, run, statement)


def in_bytes(change):
    return lambda file: file.write_bytes(change(file.read_bytes()))


def by_sql(statement):
    def spoil(file):
        with closing(sqlite3.connect(file, isolation_level=None)) as connection:
            connection.execute(statement)

    return spoil


SPOILED = {
    "cut short": in_bytes(lambda data: data[:20_000]),
    "a blank page": in_bytes(lambda data: data[:12_288] + bytes(4096) + data[16_384:]),
    "a byte in the schema": in_bytes(lambda data: data.replace(b"CREATE TABLE items", b"CREATE T\xffBLE items")),
    "a byte in an item": by_sql("UPDATE items SET value = 'private' || CAST(x'ff' AS TEXT)"),
    "text for a number": by_sql("UPDATE items SET revision = 'private'"),
    "text for bytes": by_sql("UPDATE tokens SET digest = 'private'"),
    "no layout": by_sql("DELETE FROM alembic_version"),
}


@pytest.mark.parametrize("spoil", SPOILED.values(), ids=SPOILED)
def test_a_damaged_file_is_found_and_neither_written_to_nor_passed_on(sample, run, tmp_path, spoil):
    spoil(sample)
    damaged = sample.read_bytes()
    done = run("db", "check", "--db", sample)
    assert (done.exit_code, sample.read_bytes()) == (1, damaged)
    assert done.stdout.endswith(" is damaged.\n")
    assert "private" not in done.output
    for command in ("backup", "copy"):
        done = run("db", command, "new.db", "--db", sample)
        assert (done.exit_code, list(tmp_path.iterdir()), sample.read_bytes()) == (2, [sample], damaged)
        assert "sample.db" in done.stderr


def test_a_store_whose_schema_is_not_text_is_refused_in_one_line(sample, run):
    SPOILED["a byte in the schema"](sample)
    done = run("token", "list", "--db", sample)
    assert (done.exit_code, done.stderr) == (2, f"Error: Cannot use the store {sample}: its schema is damaged.\n")


def test_a_backup_can_be_read_where_nothing_may_be_written(filled, run, tmp_path):
    assert run("db", "backup", "kept.db", "--db", filled).exit_code == 0
    # Permissions would not hold root back. In WAL mode even a reader makes two files beside the store.
    with closing(sqlite3.connect(f"{(tmp_path / 'kept.db').as_uri()}?mode=ro", uri=True)) as reader:
        assert reader.execute("SELECT count(*) FROM items").fetchone()[0]
        assert [each.name for each in tmp_path.glob("kept.db*")] == ["kept.db"]
