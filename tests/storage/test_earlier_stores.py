"""Each store in earlier/ is the very file that an earlier Troth wrote, and has that server's answers beside it."""

import json
import shutil

import pytest

from tests.storage.record import EARLIER, flags
from tests.support.activities import PUBLISH, code, task
from tests.support.owner import calling, everything, is_postgres, sql
from tests.support.processes import serving
from tests.support.wire import Api, http
from troth.server.storage import migrations

LAYOUTS = sorted(each.stem for each in EARLIER.glob("*.sqlite"))


def test_every_earlier_layout_has_a_store():
    assert migrations.VERSIONS[:-1] == LAYOUTS[: len(migrations.VERSIONS) - 1]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_opens_whole_and_gives_the_same_answers(layout, db, tmp_path, run):
    old, recorded = tmp_path / "old.db", json.loads((EARLIER / f"{layout}.json").read_text())
    shutil.copy(EARLIER / f"{layout}.sqlite", old)
    tables = [each["name"] for each in sql(old, "SELECT name FROM sqlite_master WHERE type = 'table'")]
    before = {name: sql(old, f"SELECT * FROM {name}") for name in tables if name != "alembic_version"}
    if is_postgres(db):
        assert run("db", "copy", old, db).exit_code == 0
    else:
        db = old

    after = everything(db)
    assert sql(db, "SELECT version_num FROM alembic_version") == [{"version_num": migrations.VERSIONS[-1]}]
    for name, rows in before.items():
        assert rows
        assert len(after[name]) == len(rows)
        assert all(row in after[name] for row in rows)
    with serving(db, *flags(recorded["contracts"])) as served, calling(served, recorded["token"]) as owner:
        for tool, arguments, answer in recorded["calls"]:
            assert Api(owner).call(tool, arguments) == answer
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
