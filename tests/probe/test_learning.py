"""What the experiments make of servers of different designs, and that a fault is never learned as a rule."""

import re
import sys

import pytest

from tests.probe.support import FOLDER, QUICKLY, cards, operations, probe, with_status
from tests.public.servers import SERVERS
from tests.support.lengths import slow, thorough
from tests.support.processes import ROOT

NUMBERED = {"bullace": "create", "rowan": "get", "elder": "list", "medlar": "patch", "quince": "set"}
NUMBERED |= {"sloe": "add", "damson": "delete"}
OPERATIONS = {
    "numbered": NUMBERED,
    "named": {
        "add_card": "create",
        "list_cards": "list",
        "update_card": "patch",
        "complete_card": "set",
        "delete_card": "delete",
    },
    "lines": {"jot": "create", "agenda": "list", "tick": "set", "bin": "delete"},
    "keyed": {"put": "replace", "get": "get", "move": "rename"},
}


def assert_no_alarm(report):
    assert (with_status(report, "fail"), with_status(report, "warn"), report["exitCode"]) == (set(), set(), 0)


@pytest.mark.parametrize("design", OPERATIONS)
def test_each_tool_is_understood_by_what_it_does(design):
    report = probe(cards(design), *QUICKLY)

    assert operations(report) == OPERATIONS[design]
    assert_no_alarm(report)


@pytest.mark.thorough
@pytest.mark.parametrize(
    "server", [*OPERATIONS, "numbered chatty short-list hides-done", "named short-list", "numbered capped"]
)
def test_a_whole_run_on_a_correct_server_tries_races_and_crashes(server):
    report = probe(cards(*server.split()))

    assert_no_alarm(report)
    passed = {each.partition(" ")[0] for each in with_status(report, "pass")}
    assert {"concurrency/processes-in-turn", "durability/killed-in-mid-write", "durability/failed-write"} <= passed


@pytest.mark.parametrize(
    ("server", "note"),
    [
        ("numbered replaces", "medlar erases the fields that a call leaves out, as it says: Replaces the whole card."),
        ("keyed admits-overwrite", "move may replace the item that has the new id"),
        thorough("log", "list_lines shows only the first 100 characters"),
        thorough("numbered previews", "rowan shows only the first 200 characters"),
        thorough("numbered cuts", "bullace cuts body at 200 characters, as it says: A long body is truncated."),
        thorough("numbered lower-labels", "sloe refuses or respells capitals"),
        thorough("numbered hides-done", "elder leaves out some items that quince has written"),
        thorough("numbered adds-with-commas", "sloe refuses or respells capitals, commas or spaces"),
        thorough("named short-list", "list_cards shows no more than about 25 items"),
    ],
)
def test_a_design_is_a_note_at_most(server, note):
    report = probe(cards(*server.split()), *QUICKLY)

    assert_no_alarm(report)
    assert any(each.startswith(note) for each in report["learned"]["notes"]), report["learned"]["notes"]
    assert len(report["learned"]["tools"]) == report["learned"]["offered"]


def test_a_text_that_takes_the_place_of_an_array_is_no_add():
    report = probe(cards("numbered", "sets-with-commas"), *QUICKLY)

    assert_no_alarm(report)
    assert operations(report)["sloe"] == "set"


@pytest.mark.thorough
def test_items_that_are_silently_dropped_to_make_room_are_lost():
    report = probe(cards("named", "bug-evicts"), "--only", "state")

    assert "state/items-stay [add_card]" in with_status(report, "fail")
    assert report["exitCode"] == 1


@pytest.mark.thorough
@pytest.mark.parametrize("design", ["named", "numbered"])
def test_dropping_old_items_is_a_design_where_the_description_says_so(design):
    report = probe(cards(design, "evicts"))

    assert_no_alarm(report)
    assert any("may drop all but the latest 25 items, as it says" in each for each in report["learned"]["notes"])
    assert "concurrency/processes-racing" in {each.partition(" ")[0] for each in with_status(report, "pass")}


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("fault", "guarantee"), [("bug-no-lock", "concurrency"), ("bug-truncates", "durability"), ("bug-erases", "state")]
)
def test_a_store_that_drops_old_items_is_not_excused_for_other_losses(fault, guarantee):
    report = probe(cards("numbered", "evicts", fault))

    assert guarantee in {each.partition("/")[0] for each in with_status(report, "fail")}


def test_json_is_read_inside_other_text():
    report = probe(cards("numbered", "chatty", "at-home"), "--only", "state/patch", "--only", "state/set")

    assert operations(report) == NUMBERED
    assert with_status(report, "pass") == {"state/patch [medlar]", "state/set [quince]"}


def test_a_server_that_keeps_nothing_on_disk_is_not_held_to_durability():
    report = probe(cards("numbered", "in-memory"), "--skip", "state/significant-text")

    assert_no_alarm(report)
    assert (operations(report), report["learned"]["durable"]) == (NUMBERED, False)
    assert "durability" not in {each["guarantee"] for each in report["checks"]}
    assert "Not checked: durability" in report["verdict"]


@pytest.mark.parametrize("traits", [[], thorough(["in-memory", "logs-failed-saves"])])
def test_a_server_that_cannot_save_beside_its_code_is_no_pass(traits):
    report = probe(cards("named", "beside-its-code", *traits))

    assert report["exitCode"] == 2
    assert re.search("could not save.*Read-only file system.*run a copy", report["stopped"])


@pytest.mark.thorough
def test_a_copy_of_such_a_server_is_probed():
    copying = f"cp -rn {FOLDER}/. . && exec {sys.executable} -S cards.py named beside-its-code"

    assert with_status(probe(["sh", "-c", copying], "--only", "durability/restart"), "pass")


@pytest.mark.thorough
def test_a_text_that_is_stored_with_its_end_cut_off_is_no_preview():
    report = probe(cards("numbered", "bug-cuts"), "--only", "state/significant-text")

    assert with_status(report, "fail") == {"state/significant-text [bullace]"}


@pytest.mark.parametrize(
    ("traits", "status"), [([], "pass"), thorough(["shows-first-line"], "pass"), (["bug-first-line"], "fail")]
)
def test_a_line_that_prose_does_not_show_is_lost_only_if_the_disk_lacks_it(traits, status):
    report = probe(cards("pages", *traits), "--only", "state/significant-text")

    assert with_status(report, status) == {"state/significant-text [add_page]"}
    assert any("text gets none: \\n" in each for each in report["learned"]["notes"]) == ("shows-first-line" in traits)


@pytest.mark.thorough
def test_a_store_that_each_start_empties_is_a_finding():
    report = probe(cards("named", "bug-wipes"), "--only", "durability/restart")

    assert with_status(report, "fail") == {"durability/restart [add_card]"}


@pytest.mark.parametrize(
    ("server", "check"),
    [
        ("numbered bug-erases", "state/patch [medlar]"),
        ("numbered bug-ignores-body", "state/update [medlar]"),
        ("keyed bug-clobbers", "state/rename-onto-an-item [move]"),
        slow("numbered bug-read-writes", "annotations/true-hints [rowan]"),
        ("named bug-update-unsaved", "state/update [update_card]"),
        thorough("numbered bug-update-unsaved", "state/update [medlar]"),
        thorough("numbered bug-finish-unsaved", "state/set [quince]"),
        thorough("named bug-finish-unsaved", "state/set [complete_card]"),
        thorough("named bug-delete-unsaved", "state/delete [delete_card]"),
        thorough("named bug-changes-a-copy", "state/update [update_card]"),
        thorough("named bug-changes-a-copy", "state/set [complete_card]"),
        thorough("numbered bug-changes-a-copy", "state/update [medlar]"),
        thorough("numbered bug-erases-labels", "state/nothing-else-changes [medlar]"),
        thorough("named bug-never-saves", "state/create [add_card]"),
    ],
)
def test_a_fault_is_a_finding_and_no_declaration(server, check):
    assert check in with_status(probe(cards(*server.split()), *QUICKLY), "fail")


@pytest.mark.thorough
def test_an_array_that_never_has_two_elements_is_found_in_prose():
    todo = [sys.executable, str(ROOT / "tests/quickstart/todo.py"), "{tmp}", "--form", "prose"]
    report = probe([*todo, "--fault", "tag-replaces-tags"], "--only", "state/add")

    assert with_status(report, "fail") == {"state/add [tag_task]"}


def test_the_source_names_no_real_server():
    source = "".join(each.read_text() for each in (ROOT / "conformance/learn").glob("*.py")).lower()
    names = {*SERVERS, "entities", "observations", "workbook", "vault", "oldtext", "due_date"} - {"memory", "todo"}
    assert {each for each in names if re.search(rf"\b{each}\b", source)} == set()
