"""Ways to write a server that the quick-start and public ones do not show, and what a report makes of its findings."""

import json

import pytest

from tests.conformance.toy import MISSING, TEXT, Toy, closed
from troth.conformance.model.events import View
from troth.conformance.model.items import ItemRules
from troth.conformance.operations.results import ResultForm
from troth.contract.documents.schema import Schema

QUICK = ["durability", "input"]
IN_PROSE = {"collection": "notes", "occurs": ["$.text", "$.note", "$.tags"]}
SHAPES = {
    "resource": {},
    "blocks": {"list_notes": {"reads": [{"collection": "notes", "items": "$[*]"}]}},
    "prose": {
        "list_notes": {"reads": [IN_PROSE]},
        "get_notes": {"reads": [IN_PROSE | {"byId": "$.id", "ifMissing": MISSING}]},
    },
}


def undecided(report):
    return {each.message for each in report.checks if each.status != "pass" and each.remedy}


@pytest.mark.slow
@pytest.mark.parametrize("item_id", [TEXT, None], ids=["the caller's ids", "the server's ids"])
@pytest.mark.parametrize("form", SHAPES)
def test_a_form_of_result_passes_and_hides_no_fault(tmp_path, form, item_id):
    toy = Toy(tmp_path, item_id=item_id, **SHAPES[form])
    report = toy.run(f"form={form}", skip=QUICK)

    assert (report.failures, undecided(report)) == ([], set())
    assert [e.id for e in toy.run(f"form={form}", "ignores-updates=notes", only=["state"]).failures] == ["state/update"]
    assert toy.run(f"form={form}", "racy", only=["concurrency/no-lost-write"]).verdict == "Broken: concurrency."


@pytest.mark.parametrize(
    ("form", "structured", "texts", "body"),
    [
        ({}, {"result": [1]}, ["1"], [1]),
        ({}, {"result": '{"a": 1}'}, ['{"a": 1}'], {"a": 1}),
        ({}, {"result": "Saved"}, ["Saved"], "Saved"),
        ({}, {"result": 1}, ['{"result": 1}'], {"result": 1}),
        ({"names_wrapper": True}, {"result": [1]}, ["1"], {"result": [1]}),
        ({"is_array": True}, None, [], []),
        ({"is_array": True}, None, ['{"a": 1}'], [{"a": 1}]),
        ({"is_array": True}, None, ["Found:", "[1, 2]"], [1, 2]),
        ({"is_array": True}, None, ["a.md", "b.md"], ["a.md", "b.md"]),
    ],
)
def test_a_wrapper_and_a_list_of_blocks_need_no_word(form, structured, texts, body):
    assert ResultForm(Schema({}), **form).json_in(structured, texts) == body


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["^[a-z0-9_]+$", "^[a-z0-9]+$"])
def test_an_id_may_be_forbidden_a_hyphen(tmp_path, pattern):
    report = Toy(tmp_path, item_id=TEXT | {"pattern": pattern}).run(skip=["durability"])

    assert (report.failures, undecided(report), report.left_behind) == ([], set(), {})


@pytest.mark.slow
def test_an_item_whose_only_text_is_its_marker_is_updated_and_killed(tmp_path):
    toy = Toy(tmp_path, item_id=None)
    (toy.folder / "add_notes.json").write_text(json.dumps(closed(["text"], text=TEXT)))
    (toy.folder / "update_notes.json").write_text(json.dumps(closed(["id"], id={"type": "integer"}, text=TEXT)))

    assert toy.run().verdict == "The contract holds."
    assert [each.id for each in toy.run("ignores-updates=notes", only=["state"]).failures] == ["state/update"]


def test_a_replaced_text_that_prose_still_shows_is_caught(tmp_path):
    [result] = Toy(tmp_path, **SHAPES["prose"]).run("form=prose", "keeps-old-text", only=["state/update"]).checks

    assert (result.status, result.expected) == ("fail", "a reply without it")


def test_similar_ids_do_not_pass_where_every_one_is_refused(tmp_path):
    [result] = Toy(tmp_path).run("refuses-every-id", only=["state/similar-ids"]).checks

    assert (result.status, result.message) == ("skip", "the server takes no such ids")


def test_a_write_that_is_refused_only_beside_another_is_a_warning(tmp_path):
    [result] = Toy(tmp_path).run("misses-beside-a-write", only=["concurrency/linearizable"]).checks

    assert result.status == "warn"
    assert result.message.endswith("Nothing was lost.")


@pytest.mark.parametrize(("text", "check"), [("$&", "state/significant-text"), ("<b>", "state/unusual-text")])
def test_in_prose_a_text_that_is_intact_in_one_field_does_not_cover_for_another(tmp_path, text, check):
    report = Toy(tmp_path, **SHAPES["prose"]).run("form=prose", f"strips-from-notes={text}", only=[check])

    assert [each.name for each in report.failures] == [f"{check} [add_notes]"]


def test_a_refused_text_that_empties_the_store_is_named(tmp_path):
    [failure] = Toy(tmp_path).run("wiped-by=$&", only=["state/significant-text", "state/items-stay"]).failures

    assert failure.message.startswith("After a write that was refused, another item is gone")
    assert "replacement patterns" in failure.case


def test_a_server_that_does_not_wait_for_its_files_is_not_stalled(tmp_path):
    report = Toy(tmp_path).run("opens-without-blocking", only=["concurrency"])

    assert (report.failures, undecided(report)) == ([], set())


def test_a_refusal_of_overlapping_calls_is_no_loss_of_data(tmp_path):
    [failure] = Toy(tmp_path).run("busy-beside-a-call", only=["concurrency/no-lost-write"]).failures

    assert (failure.harm, "`transient`" in failure.message) == ("answers", True)


def test_a_change_that_no_read_shows_is_a_skip(tmp_path):
    only_texts = {"reads": [IN_PROSE | {"occurs": [], "byId": "$.id", "ifMissing": MISSING}]}
    [result] = (
        Toy(tmp_path, get_notes=only_texts).run("form=prose", "ignores-updates=notes", only=["state/update"]).checks
    )

    assert (result.status, result.message) == ("skip", "get_notes does not show text")


@pytest.mark.parametrize(
    ("url", "read_url", "starred", "agrees"),
    [
        ("a:/b", "a:/b", True, True),
        ("a:/b", "a:/b", False, False),
        ("a\nb", "a", None, True),
        ("a\nc", "a", True, False),
    ],
)
def test_prose_is_compared_by_its_groups_unless_unusual_text_has_misled_the_pattern(url, read_url, starred, agrees):
    shown = {"url": read_url, "starred": starred}
    view = View("a", shown, covers=frozenset(shown), text="a:/b a\nb")

    assert (ItemRules({}).mismatch({"url": url, "starred": True}, view) is None) == agrees


def test_a_made_up_argument_that_is_refused_is_a_skip_that_asks_for_an_example(tmp_path):
    report = Toy(tmp_path).run("no-such-folder", only=["input"])

    assert report.failures == []
    skipped = [each for each in report.checks if each.status == "skip"]
    assert {each.message for each in skipped} == {"list_notes refuses what the suite made up for $.folder"}
    assert all("example" in each.remedy for each in skipped)


def test_a_success_that_does_not_fit_its_pattern_is_a_skip(tmp_path):
    toy = Toy(tmp_path, item_id=None, add_notes={"text": {"pattern": "Saved as (?<id>[0-9]+)"}})
    [result] = toy.run(only=["state/create"]).checks

    assert (result.status, result.message) == ("skip", "a reply of add_notes does not fit its pattern")


def test_a_server_that_drops_its_oldest_items_is_caught_at_the_end(tmp_path):
    report = Toy(tmp_path).run("keeps=50", only=["state"])

    assert [each.id for each in report.failures] == ["state/items-stay"]


@pytest.mark.parametrize(("switches", "status"), [((), "pass"), (("racy",), "fail")])
def test_a_scenario_sends_steps_at_once_and_matches_text(tmp_path, switches, status):
    toy, names = Toy(tmp_path), ["a", "b", "c"]
    steps = [
        {"call": "add_notes", "arguments": {"id": f"${{{e}}}", "text": e}, "withPrevious": e != "a"} for e in names
    ]
    steps.append({"call": "list_notes", "matches": [f'"${{{each}}}"' for each in names], "lacks": ["zebra"]})
    scenario = {"guarantee": "concurrency", "requirement": "All are kept.", "fresh": names, "steps": steps}
    (toy.folder / "scenarios").mkdir()
    (toy.folder / "scenarios/three.json").write_text(json.dumps(scenario))

    assert [each.status for each in toy.run(*switches, only=["concurrency/three"]).checks] == [status]


def test_findings_come_in_the_order_of_their_harm(tmp_path, check):
    toy = Toy(tmp_path)
    flags = toy.flags("racy", "chatty")
    done = check(*flags, "--only", "protocol", "--only", "concurrency/no-lost-write", "--html", "page.html")

    assert done.report["verdict"] == "Broken: concurrency, protocol."
    assert {e["id"]: e["harm"] for e in done.report["checks"] if "harm" in e} == {
        "concurrency/no-lost-write": "data",
        "protocol/clean-stdout": "form",
    }
    for text in (done.stdout, (tmp_path / "page.html").read_text()):
        assert text.index("lost or changed data. It takes calls that overlap") < text.index("The server prints to")
