"""Each store in earlier/ is the very file that an earlier Troth wrote, and has that server's answers beside it."""

import json
import shutil
from contextlib import closing

import pytest
from sqlalchemy import MetaData, Table, insert

from tests.storage.record import EARLIER, flags
from tests.support.activities import PUBLISH, code, task
from tests.support.owner import calling, everything, is_postgres, sql
from tests.support.processes import serving
from tests.support.wire import Api, http
from troth.server.storage import migrations
from troth.server.storage.store import database_at

LAYOUTS = sorted(each.stem for each in EARLIER.glob("*.sqlite"))


def test_every_earlier_layout_has_a_store():
    assert migrations.VERSIONS[:-1] == LAYOUTS[: len(migrations.VERSIONS) - 1]


def with_the_same_rows(db, layout, rows_by_table):
    """A store of that layout on PostgreSQL, for the migrations to meet as they would a release's own."""

    def fill(connection):
        migrations.upgrade(connection, layout)
        connection.exec_driver_sql("COMMENT ON TABLE alembic_version IS 'Troth store'")
        for name, rows in rows_by_table.items():
            connection.execute(insert(Table(name, MetaData(), autoload_with=connection)), rows)
        connection.exec_driver_sql("SELECT setval(pg_get_serial_sequence('audit', 'id'), max(id)) FROM audit")

    with closing(database_at(db)) as database:
        database.run(fill, write=True)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_opens_whole_and_gives_the_same_answers(layout, db, tmp_path, run):
    old, recorded = tmp_path / "old.db", json.loads((EARLIER / f"{layout}.json").read_text())
    shutil.copy(EARLIER / f"{layout}.sqlite", old)
    tables = [each["name"] for each in sql(old, "SELECT name FROM sqlite_master WHERE type = 'table'")]
    before = {name: sql(old, f"SELECT * FROM {name}") for name in tables if name != "alembic_version"}
    if not is_postgres(db):
        db = old
    elif layout == LAYOUTS[0]:
        assert run("db", "copy", old, db).exit_code == 0
    else:
        with_the_same_rows(db, layout, before)

    after = everything(db)
    assert sql(db, "SELECT version_num FROM alembic_version") == [{"version_num": migrations.VERSIONS[-1]}]
    # The tags only placed activities in the pages' lists. An index does that now, and the pages below show it.
    del before["tags"]
    for row in before["items"]:
        del row["tags"]
        row["parent"] = None
    for name, rows in before.items():
        assert rows
        assert len(after[name]) == len(rows)
        assert all(row in after[name] for row in rows)
    with serving(db, *flags(recorded["contracts"])) as served, calling(served, recorded["token"]) as owner:
        for tool, arguments, answer in recorded["calls"]:
            assert Api(owner).call(tool, arguments) == answer
        shown = {"/": 3, "/?show=finished": 1, "/?q=日本": 1, "/messages": 1}
        assert {path: owner.get(path).text.count("data-item=") for path in shown} == shown
        with http(served.url) as script:
            assert code(Api(script).call(PUBLISH, Api(owner).request(task()))) == "forbidden"
        assert Api(owner).publish(task())["revision"] == 4
    assert run("db", "check", "--db", db).exit_code == 0


def test_upkeep_leaves_an_earlier_store_as_its_own_release_can_open_it(tmp_path, run):
    shutil.copy(EARLIER / "0001.sqlite", "old.db")
    for command in (["backup", "kept.db"], ["check"], ["copy", "new.db"]):
        assert run("db", *command, "--db", "old.db").exit_code == 0
    assert (tmp_path / "old.db").read_bytes() == (EARLIER / "0001.sqlite").read_bytes()
    assert sql(tmp_path / "kept.db", "SELECT version_num FROM alembic_version") == [{"version_num": "0001"}]
