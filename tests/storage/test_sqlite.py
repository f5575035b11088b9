import re
import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import bindparam, create_engine, inspect

from tests.support.processes import troth
from troth.server.storage import collections, index, indexing, logs, migrations, postings, sqlite, tables, tokens
from troth.server.storage.statement import Among
from troth.server.storage.store import Store

FROM_THE_FUTURE = "UPDATE alembic_version SET version_num = '9999'"


def execute(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def current_store(path):
    with Store(path):
        return path


def newer_store(path):
    execute(current_store(path), FROM_THE_FUTURE)


def newer_store_that_was_killed(path):
    """Its last commit is still in the write-ahead log, which SQLite folds into the file on closing."""
    live = current_store(path.parent.with_name("live.db"))
    with closing(sqlite3.connect(live)) as connection:
        connection.executescript(FROM_THE_FUTURE)
        shutil.copy(live, path)
        shutil.copy(f"{live}-wal", f"{path}-wal")


def cut_off_store(path):
    path.write_bytes(current_store(path).read_bytes()[:5000])


def contents(folder):
    # The -shm file is an index that every reader rebuilds.
    return {each.name: each.read_bytes() for each in folder.iterdir() if not each.name.endswith("-shm")}


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (newer_store, "is from a newer Troth"),
        (newer_store_that_was_killed, "is from a newer Troth"),
        (cut_off_store, "malformed"),
        pytest.param(lambda path: execute(path, "CREATE TABLE notes (text)"), "is not a Troth store", id="foreign"),
        pytest.param(lambda path: path.write_text("Water the plot.\n"), "is not a Troth store", id="text"),
    ],
)
def test_a_file_that_is_not_a_usable_store_is_refused_untouched(tmp_path, make, cause):
    # These characters mean something in a file: URI.
    path = tmp_path / "a folder?#%41" / "troth.db"
    path.parent.mkdir()
    make(path)
    before = contents(path.parent)
    done = troth("serve", "--port", 0, "--db", path)
    assert done.returncode == 2
    assert cause in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert contents(path.parent) == before


def test_a_folder_is_not_taken_for_a_store(tmp_path):
    done = troth("token", "list", "--db", tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "is not a file" in done.stderr


def test_the_migrations_build_exactly_the_declared_tables(tmp_path):
    def compare(connection):
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
        # Alembic does not compare primary keys.
        for name, table in tables.metadata.tables.items():
            assert (
                inspect(connection).get_pk_constraint(name)["constrained_columns"] == table.primary_key.columns.keys()
            )

    with create_engine("sqlite://").begin() as connection:
        migrations.upgrade(connection)
        compare(connection)
    with Store(tmp_path / "troth.db") as store:
        store.run(compare, write=False)
        store.run(migrations.upgrade, write=True)


def test_the_names_of_the_migration_files_give_their_order():
    chain = [each.revision for each in ScriptDirectory(migrations.FOLDER).walk_revisions()]
    assert chain[::-1] == migrations.VERSIONS


def test_a_new_store_is_private_and_syncs_each_commit(tmp_path):
    def settings(connection):
        return [connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("journal_mode", "synchronous")]

    with Store(tmp_path / "troth.db") as store:
        assert store.run(settings, write=False) == ["wal", 2]
        assert {stat.S_IMODE(each.stat().st_mode) for each in tmp_path.iterdir()} == {0o600}


def test_commands_that_create_one_store_together_all_succeed(tmp_path):
    def add(name):
        return troth("token", "add", name, "--caller", "mcp", "--db", tmp_path / "troth.db")

    with ThreadPoolExecutor(4) as pool:
        assert [(done.returncode, done.stderr) for done in pool.map(add, "abcd")] == [(0, "")] * 4


def test_the_log_is_checkpointed_only_while_no_other_connection_can_write(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "_LOG_BYTES", 0)
    connect, checkpoints = sqlite3.connect, []

    def try_to_write(statement):
        if "wal_checkpoint" in statement:
            with closing(connect(path, timeout=0)) as other, suppress(sqlite3.OperationalError):
                checkpoints.append("alone")
                other.execute("BEGIN IMMEDIATE")
                checkpoints.append("beside a writer")

    def traced(*arguments, **options):
        (connection := connect(*arguments, **options)).set_trace_callback(try_to_write)
        return connection

    def settings(connection):
        return [connection.exec_driver_sql(f"PRAGMA {each}").scalar() for each in ("wal_autocheckpoint", "fullfsync")]

    with Store(path := current_store(tmp_path / "troth.db")) as store:
        monkeypatch.setattr(sqlite3, "connect", traced)
        store.run(lambda connection: tokens.add(connection, "checkpointed", "mcp"), write=True)
        assert checkpoints == ["alone"]
        assert b"checkpointed" in path.read_bytes()
        assert store.run(settings, write=False) == [0, 1]


@pytest.mark.parametrize("length", [1, 64])
def test_every_query_for_a_list_of_keys_looks_them_up_rather_than_scanning(tmp_path, length):
    modules = (collections, index, indexing, logs, postings)
    queries = [each for module in modules for each in vars(module).values() if isinstance(each, Among)]
    assert queries
    with closing(sqlite3.connect(current_store(tmp_path / "troth.db"))) as connection:
        for query in queries:
            text = str(query._build([bindparam(f"key{n}") for n in range(length)]).compile(create_engine("sqlite://")))
            [(*_, plan)] = connection.execute(f"EXPLAIN QUERY PLAN {text}", [1] * text.count("?"))
            assert re.search(r"(\w+) IN \(", text)[1] + "=?" in re.findall(r"\w+=\?", plan), text
