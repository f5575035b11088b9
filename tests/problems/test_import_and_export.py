"""A store.json comes in whole or not at all, and goes out with every field."""

import gzip
import json
from pathlib import Path

import pytest

from tests.problems.support import command, fill, importing, parked, problem, spark, sparks, store_of
from tests.support.owner import state
from tests.support.processes import troth
from tests.support.stores import only_on
from troth.contract.documents.values import removed, replaced

# These are about files and wording, which no engine changes.
pytestmark = only_on("sqlite")

FILE = Path(__file__).with_name("store.json")
TEXT = FILE.read_text(encoding="utf-8")
SAMPLE = json.loads(TEXT)


def exported(db):
    return json.loads(command(db, "export").stdout_bytes)


def test_every_field_survives_real_processes_in_any_locale(db):
    env = {"PYTHONIOENCODING": "ascii"}
    assert troth("problems", "import", FILE, "--db", db).stdout == "Added problems: 2, sparks: 1. Already there: 0.\n"
    assert troth("problems", "export", "--db", db, env=env).stdout == (
        json.dumps(SAMPLE, indent=2, ensure_ascii=False) + "\n"
    )


@pytest.mark.parametrize(
    "content",
    [TEXT.encode("utf-8-sig"), TEXT.encode("utf-16"), f"\n{TEXT}\n\n".replace("\n", "\r\n").encode()],
    ids=["BOM", "UTF-16", "CRLF and blank lines"],
)
def test_it_loads_as_people_save_it(db, content):
    assert importing(db, content).exit_code == 0
    assert exported(db) == SAMPLE


def test_the_tools_go_on_from_an_import_and_no_starters_join_it(db, start):
    importing(db, SAMPLE)
    agent = start()

    assert agent.ok("get_problem", id=2)["sparks"] == [SAMPLE["sparks"][0] | {"wake": None}]
    assert (agent.add()["id"], agent.capture(10)["id"]) == (12, 8)
    assert [each["id"] for each in agent.ok("list_problems", includeClosed=True)["problems"]] == [2, 10, 12]
    assert agent.refused("update_spark", id=7, forbids="Another thing")["code"] == "immutable-field"


def test_what_the_tools_wrote_moves_to_another_store(db, agent):
    agent.capture(agent.add(requestId="r1", overCap=True)["id"], prior=0.1, cost=2)
    agent.park(1, parked(1, sparks(3))["wakeCondition"])
    assert importing(other := db.with_name("other.db"), document := exported(db)).exit_code == 0
    assert exported(other) == document
    assert document["problems"][3].keys() == SAMPLE["problems"][0].keys()
    assert document["sparks"][0].keys() == SAMPLE["sparks"][0].keys()


def test_unknown_fields_and_long_text_outlast_an_update(db, start):
    own = {"wake": "mine", "overCap": [1, {"deep": None}], "statement": "w\0" * 50_000}
    importing(db, store_of([problem(1, **own)], [spark(1, colour="red")]) | {"id": "notebook"})
    agent = start()
    agent.ok("update_problem", id=1, title="Renamed")
    agent.ok("update_spark", id=1, status="tried")
    agent.add()

    document = exported(db)
    assert {name: document["problems"][0][name] for name in own} == own
    assert (document["id"], document["sparks"][0]["colour"]) == ("notebook", "red")


def test_fields_that_an_older_file_lacks_get_their_first_values(db):
    fill(db, [problem(1)], [spark(1)])
    [found], [sparked] = (exported(db)[name] for name in ("problems", "sparks"))
    assert found == dict.fromkeys(SAMPLE["problems"][0]) | problem(1, statement="", framing="", tags=[])
    assert sparked == dict.fromkeys(SAMPLE["sparks"][0]) | spark(1)


def test_a_repeat_adds_nothing(db):
    importing(db, SAMPLE)
    assert importing(db, SAMPLE).stdout == "Added problems: 0, sparks: 0. Already there: 3.\n"
    assert exported(db) == SAMPLE


def test_unused_starters_make_way_and_that_is_said(db, agent):
    assert "Unused starter problems removed: 3." in importing(db, SAMPLE).stdout
    assert exported(db) == SAMPLE


def test_a_new_store_takes_its_own_export_back(db, agent):
    document = exported(db)
    assert importing(db, document).stdout == "Added problems: 0, sparks: 0. Already there: 3.\n"
    assert exported(db) == document


@pytest.mark.parametrize(
    "use",
    [
        lambda agent: agent.add(),
        lambda agent: agent.capture(),
        lambda agent: agent.ok("update_problem", id=3, tags=["a"]),
    ],
    ids=["added", "captured", "edited"],
)
def test_a_store_that_was_used_is_never_overwritten(db, agent, use):
    use(agent)
    before = state(db)
    done = importing(db, SAMPLE)

    assert (done.exit_code, state(db)) == (2, before)
    assert "Nothing was imported, since the store holds other content for problem #2." in done.stderr


def test_a_change_since_the_import_is_not_undone_by_a_repeat(db, start):
    importing(db, SAMPLE | {"owner": "a"})
    start().ok("update_spark", id=7, value=41)
    assert "spark #7, the field owner." in importing(db, SAMPLE | {"owner": "b"}).stderr
    assert (exported(db)["sparks"][0]["value"], exported(db)["owner"]) == (41, "a")


def test_free_ids_join_what_is_stored_and_no_id_is_given_out_twice(db, agent):
    agent.capture(agent.add()["id"])
    fill(db, [problem(20)])
    assert [each["id"] for each in exported(db)["problems"]] == [1, 2, 3, 4, 20]
    assert (agent.add()["id"], agent.capture()["id"]) == (21, 2)


DAMAGED = {
    "no JSON here": b"",
    "cut off": TEXT[:400].encode(),
    "not UTF-8": TEXT.encode("cp1252", errors="replace"),
    "gzip": gzip.compress(TEXT.encode()),
    "duplicate key": TEXT.replace('"version": 1,', '"version": 1, "sparks": [],').encode(),
    "nesting is deeper": b"[" * 100_000,
    "$.sparks[0].value: is NaN or infinite": TEXT.replace('"value": 40', '"value": 1e999').encode(),
    "$: must be an object": [],
    "$.version": SAMPLE | {"version": 2},
    "$.sparks: ": removed(SAMPLE, ("sparks",)),
    "$.problems[1].id: repeats $.problems[0]": replaced(SAMPLE, ("problems", 1, "id"), 2),
    "make it at least 11": SAMPLE | {"nextProblemId": 10},
    "is the id of no problem": replaced(SAMPLE, ("sparks", 0, "problemId"), 3),
    "$.sparks[0].prior": replaced(SAMPLE, ("sparks", 0, "prior"), 35),
    "$.sparks[0].createdAt": replaced(SAMPLE, ("sparks", 0, "createdAt"), "yesterday"),
    "$.problems[1].wakeCondition.all[0].gte": replaced(SAMPLE, ("problems", 1, "wakeCondition", "all", 0, "gte"), 0),
    "surrogate pair": replaced(SAMPLE, ("problems", 0, "title"), "\ud83d"),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_a_damaged_file_is_refused_by_its_cause_before_any_store_is_opened(db, cause):
    done = importing(db, DAMAGED[cause])
    assert (done.exit_code, done.stdout, db.exists()) == (2, "", False)
    assert cause in done.stderr


def test_a_fault_is_reported_by_its_line(db):
    line = TEXT.splitlines().index('      "status": "worked",') + 1
    done = importing(db, TEXT.replace('"worked"', '"won"').encode())
    assert f"store.json:{line}:7: $.sparks[0].status" in done.stderr
