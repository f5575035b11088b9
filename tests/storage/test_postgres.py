import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count, takewhile
from threading import Barrier, Event

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tests.support.owner import holding_the_lock, in_store, sql
from tests.support.postgres import running_cluster
from tests.support.processes import PATIENCE, free_port, until
from troth.server.storage import migrations, tables, tokens
from troth.server.storage.store import Store, database_at


@pytest.fixture
def url(cluster):
    return cluster.new_database()


def table_names(url):
    return {each["tablename"] for each in sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")}


def assert_declared_layout(url):
    assert in_store(url, lambda db: compare_metadata(MigrationContext.configure(db), tables.metadata)) == []
    assert sql(url, "SELECT * FROM alembic_version") == [{"version_num": migrations.VERSIONS[-1]}]


def start_together(url, count=6):
    together = Barrier(count)

    def start(number):
        together.wait(PATIENCE)
        with Store(url) as store:
            store.run(lambda connection: tokens.add(connection, str(number), "mcp"), write=True)

    with ThreadPoolExecutor(count) as pool:
        list(pool.map(start, range(count)))
    assert len(sql(url, "SELECT name FROM tokens")) == count


def test_replicas_that_start_together_make_one_store(url):
    start_together(url)
    assert_declared_layout(url)


def test_replicas_that_start_together_migrate_it_once(url):
    old = database_at(url)
    old.run(lambda connection: migrations.upgrade(connection, "0001"), write=True)
    old.close()
    sql(url, "COMMENT ON TABLE alembic_version IS 'Troth store'")
    start_together(url)
    assert_declared_layout(url)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("CREATE TABLE items (sku text)", "another program's table items"),
        ("CREATE TABLE alembic_version AS SELECT '0001' AS version_num", "another program's table alembic_version"),
        (
            "CREATE TABLE alembic_version AS SELECT '9999' AS version_num;"
            "COMMENT ON TABLE alembic_version IS 'Troth store'",
            "is from a newer Troth",
        ),
    ],
)
def test_a_database_that_is_not_a_usable_store_is_refused_untouched(url, run, script, cause):
    sql(url, script)
    before = table_names(url)
    done = run("token", "list", "--db", url)
    assert (done.exit_code, table_names(url)) == (2, before)
    assert cause in done.stderr


def test_each_schema_is_a_store_with_a_lock_of_its_own(url, run):
    sql(url, 'CREATE SCHEMA "Other"; CREATE TABLE unrelated (id int)')
    other = f"{url}?options=-csearch_path%3D%22Other%22,public"
    with holding_the_lock(url):
        assert run("token", "add", "only-there", "--caller", "mcp", "--db", other).exit_code == 0
    assert run("token", "list", "--db", url).stdout == ""
    assert "only-there" in run("token", "list", "--db", other.replace("postgresql:", "postgres:")).stdout


def test_a_database_s_own_defaults_weaken_neither_commits_nor_the_lock(cluster, url):
    for setting in ("synchronous_commit = off", "default_transaction_isolation = serializable"):
        cluster.execute(f"ALTER DATABASE {url.rpartition('/')[2]} SET {setting}")
    start_together(url)
    with Store(url) as store:
        assert store.run(lambda db: db.exec_driver_sql("SHOW synchronous_commit").scalar(), write=True) == "on"


def test_what_cannot_be_opened_is_one_line_without_the_password(cluster, url, run):
    secret = cluster.password
    latin = cluster.new_database("ENCODING LATIN1 TEMPLATE template0")
    causes = {
        cluster.url("absent"): "does not exist",
        url.replace(secret, f"{secret}x"): "password authentication failed",
        f"postgresql://troth:{secret}@127.0.0.1:{free_port()}/troth": "Connection refused",
        f"postgresql://troth:{secret}%zz@127.0.0.1/troth": "not a PostgreSQL URL",
        f"postgresql://troth:a@{secret}@127.0.0.1/troth": "not a PostgreSQL URL",
        f"postgresql://troth:{secret}/a@127.0.0.1/troth": "not a PostgreSQL URL",
        f"{url}?options=-csearch_path%3Dabsent": "no schema",
        latin: "has the encoding LATIN1",
        f"mysql://troth:{secret}@127.0.0.1/troth": "takes the path of a SQLite file",
    }
    for each, cause in causes.items():
        done = run("token", "list", "--db", each)
        assert (done.exit_code, len(done.stderr.splitlines())) == (2, 1)
        assert cause in done.stderr
        assert secret not in done.stderr


@pytest.mark.parametrize("command", [["open"], ["problems", "export"], ["db", "check"], ["db", "backup", "new.db"]])
def test_a_command_that_needs_a_store_makes_none(url, run, command):
    done = run(*command, "--db", url)
    assert (done.exit_code, table_names(url)) == (2, set())
    assert "There is no store at postgresql://127.0.0.1:" in done.stderr


def test_a_client_s_configuration_gets_a_url_but_no_password(run):
    plain = "postgresql://troth@127.0.0.1:5432/troth"
    configured = json.loads(run("connect", "claude", "--stdio", "--db", plain).stdout)
    assert configured["mcpServers"]["troth"]["args"][-2:] == ["--db", plain]
    for each in (plain.replace("@", ":secret@"), f"{plain}?password=secret", f"{plain}?pass%77ord=secret"):
        done = run("connect", "claude", "--stdio", "--db", each)
        assert (done.exit_code, done.stdout) == (2, "")
        assert ".pgpass" in done.stderr


def test_without_the_extra_a_file_works_and_a_url_says_how_to_get_it(tmp_path):
    script = "import sys; sys.modules['psycopg'] = None; from troth.cli.main import main; main()"
    command = [sys.executable, "-P", "-c", script, "token", "list", "--db"]
    assert subprocess.run([*command, tmp_path / "troth.db"], check=False).returncode == 0
    done = subprocess.run([*command, "postgresql://127.0.0.1/troth"], capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "pip install '.[postgres]'" in done.stderr


def test_a_slow_commit_in_one_schema_holds_up_no_write_to_another():
    """The first waits for a standby that never comes. Under NOTIFY it would hold one lock of the whole cluster."""
    with running_cluster("max_wal_senders=1", "wal_level=replica") as own, ThreadPoolExecutor(1) as pool:
        waits = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
        with Store(own.new_schema()) as slow, Store(own.new_schema() + "%20-csynchronous_commit%3Dlocal") as quick:
            own.execute("ALTER SYSTEM SET synchronous_standby_names = 'absent'")
            own.execute("SELECT pg_reload_conf()")

            def write_until_one_waits():
                for number in takewhile(lambda _: not done.is_set(), count()):
                    slow.run(partial(tokens.add, name=str(number), caller="mcp"), write=True)

            done = Event()
            writing = pool.submit(write_until_one_waits)
            try:
                until(lambda: own.execute(waits.replace("pg_cancel_backend", "")))
                quick.run(partial(tokens.add, name="meanwhile", caller="mcp"), write=True)
                assert not own.execute("SELECT pid FROM pg_locks WHERE locktype = 'object' AND objid = 0")
            finally:
                done.set()
                own.execute(waits)
            writing.result()
