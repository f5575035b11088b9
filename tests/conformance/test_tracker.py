"""Filters, paged searches and the deletes of parents, on a server with a contract in several variants."""

import json
import sys
from functools import cache

import pytest

from tests.boards.server import Store
from tests.conformance.second import BRIEF_FUZZ
from tests.support.lengths import sampled, thorough
from tests.support.processes import ROOT
from tests.tracker.contract import VARIANTS, write
from tests.tracker.server import FAULTS, Tracker
from troth.conformance import Target, run_suite
from troth.conformance.checks.registry import CHECKS
from troth.conformance.engine.plan import Options, plan
from troth.conformance.engine.runner import Runner
from troth.conformance.model.events import Read
from troth.conformance.operations.roles import ContractAdapter
from troth.contract import load

MODULES = ("filters", "filtered_pages", "long_searches", "other_parents", "parent_deletes")
OWN_CHECKS = {each.id for each in CHECKS if each.function.__module__.rpartition(".")[2] in MODULES}
DELETES = ["state/delete-*", "state/parent-made-again"]
# One for each check, and more for those about parents. `make test-all` tries the rest.
SAMPLE = (
    "filter-by-prefix",
    "search-drops-filters",
    "filter-misses-updates",
    "filtered-log-reversed",
    "cursor-ignores-query",
    "cursor-ignores-parent",
    "list-ignores-parent",
    "search-ignores-parent",
    "children-come-back",
    "cascade-leaves-grandchildren",
    "refusal-after-emptying",
    "keep-cascades",
    "search-reads-the-start",
    "get-in-any-project",
    "patch-by-id-alone",
    "refusal-after-one-collection",
)
GROUPS = [
    "",
    "refuse made-ids shuffled",
    "keep all-projects restarts",
    "undeclared nested short-pages",
    "undeclared-refuses default-filter offsets",
    "required-query fixed-pages loose-search",
    "required-filter keep made-ids",
    "no-get made-ids",
    "milestones",
    "milestones refuse",
]


@pytest.fixture(scope="module")
def contract(tmp_path_factory):
    return cache(lambda *variants: load(write(tmp_path_factory.mktemp("tracker"), variants)))


def server(*switches, data="{tmp}"):
    command = [sys.executable, "-S", "-m", "tests.tracker.server", "--data", str(data), *switches]
    return Target(command=command, env={"PYTHONPATH": str(ROOT)})


def run(contract, *switches, data="{tmp}", seed=1, **options):
    variants = [each for each in switches if each in VARIANTS]
    return run_suite(server(*switches, data=data), contract(*variants), allow_writes=True, seed=seed, **options)


def edited(folder, change, *variants):
    """The contract of these variants, after a change to its manifest."""
    file = write(folder, variants) / "contract.json"
    change(manifest := json.loads(file.read_text()))
    file.write_text(json.dumps(manifest))
    return load(folder)


def rows_in(folder):
    store = Store(folder)
    with store.journal, store.locked():
        return {key: row for table in store.tables.values() for key, row in table[None].items()}


@pytest.fixture
def theirs(tmp_path):
    """The rows of someone else's project, ticket and comment, in a store in `tmp_path`."""
    tracker = Tracker(Store(tmp_path), [])
    with tracker.store.journal:
        tracker.call("create_project", {"id": "zebra", "kind": "team"})
        ticket = tracker.call("create_ticket", {"projectId": "zebra", "title": "zebra"})["item"]
        tracker.call("add_comment", {"ticketId": ticket["id"], "text": "zebra"})
    return rows_in(tmp_path)


def test_each_check_has_a_fault_and_each_variant_a_whole_run():
    assert {each["caughtBy"] for each in FAULTS.values()} == OWN_CHECKS | {"state/own-parent", "state/every-read"}
    assert {each for group in GROUPS for each in group.split()} == VARIANTS.keys()


@pytest.mark.parametrize("fault", sampled(FAULTS, SAMPLE))
def test_a_fault_is_caught_by_its_check(contract, fault):
    check, variants = FAULTS[fault]["caughtBy"], FAULTS[fault].get("variants", [])
    about = "comment" if "log" in fault else "project" if "delete-" in check or "again" in check else "ticket"
    about = "milestone" if about == "ticket" and "milestones" in variants else about
    planned = plan(contract(*variants), Options(allow_writes=True, only=[check]))
    report = Runner(planned.selecting(lambda each: about in each.tool.name), server(fault, *variants), 1).run()

    assert {each.id for each in report.failures} == {check}


@pytest.mark.parametrize("fault", [*map(thorough, FAULTS)])
def test_a_fault_is_reported_by_no_related_check(contract, fault):
    only = [*OWN_CHECKS, "state/own-parent", "state/every-read", "state/create", "state/delete", "cursor"]
    report = run(contract, fault, *FAULTS[fault].get("variants", []), only=only)

    assert {each.id for each in report.failures} == {FAULTS[fault]["caughtBy"]}


@pytest.mark.parametrize("group", [*map(thorough, GROUPS)])
def test_a_correct_server_holds_and_is_left_as_it_was(contract, group, tmp_path, theirs):
    report = run(contract, *group.split(), data=tmp_path, seed=GROUPS.index(group), fuzz_seconds=BRIEF_FUZZ)

    assert (report.exit_code, [each.name for each in report.checks if each.status in ("fail", "warn")]) == (0, [])
    assert (rows_in(tmp_path), report.left_behind) == (theirs, {})
    assert "zebra" not in repr(report)


def test_a_correct_list_passes_the_checks_of_filters_and_their_pages(contract):
    variants = ("required-query", "restarts")
    planned = plan(contract(*variants), Options(allow_writes=True, only=[*OWN_CHECKS]))
    report = Runner(planned.selecting(lambda each: each.tool.name == "list_tickets"), server(*variants), 1).run()

    assert [each.status for each in report.checks] == ["pass"] * 7


def failure(contract, fault, tool):
    check, variants = FAULTS[fault]["caughtBy"], FAULTS[fault].get("variants", [])
    planned = plan(contract(*variants), Options(allow_writes=True, only=[check]))
    [found] = Runner(planned.selecting(lambda each: each.tool.name == tool), server(fault, *variants), 1).run().failures
    return found


def test_a_cursor_that_leads_into_its_own_parent_is_told_as_that(contract):
    found = failure(contract, "cursor-brings-its-parent", "list_tickets")
    giver, resumed = found.calls[-2:]

    assert found.message == "With a cursor of another parent, list_tickets gives an item of that parent."
    assert "gave the cursor" in giver.note
    assert giver.arguments["projectId"] != resumed.arguments["projectId"]


@pytest.mark.thorough
def test_a_stale_filter_is_a_wrong_answer_and_no_loss(contract):
    assert failure(contract, "filter-follows-the-title", "list_tickets").harm == "answers"


@pytest.mark.thorough
def test_a_contract_that_promises_no_lengths_only_warns_of_a_search_that_stops_early(tmp_path):
    lenient = edited(tmp_path, lambda manifest: manifest.update(lenient=["input"]))
    report = run_suite(server("search-reads-the-start"), lenient, allow_writes=True, only=["state/search-whole-text"])

    assert [(each.status, each.case) for each in report.checks] == [("warn", "body")]


def test_items_with_one_id_in_two_parents_pass_and_are_both_removed(contract, tmp_path, theirs):
    only = ["state/same-id", "state/wrong-parent"]
    report = run(contract, "milestones", "keep", data=tmp_path, only=only)

    assert [each.status for each in report.checks] == ["pass"] * 6
    assert (rows_in(tmp_path), report.left_behind) == (theirs, {})


def test_no_order_is_assumed_where_none_is_declared(contract):
    report = run(contract, "shuffled", only=["cursor/pages-agree"])

    assert {each.status for each in report.checks} == {"pass"}


@pytest.mark.parametrize("rule", [thorough("cascade"), "refuse", "keep", thorough("undeclared-refuses")])
def test_deleting_parents_leaves_nothing_behind_and_spares_other_peoples(contract, rule, tmp_path, theirs):
    report = run(contract, *VARIANTS.keys() & {rule}, data=tmp_path, only=["state/delete", "state/clear", *DELETES])

    assert (report.exit_code, report.left_behind) == (0, {})
    assert rows_in(tmp_path) == theirs


def test_a_parent_that_the_user_names_is_never_deleted(contract, tmp_path, theirs):
    report = run(contract, data=tmp_path, only=DELETES, variables={"project": "zebra"})

    about_projects = {(each.status, each.message) for each in report.checks if each.tool == "delete_project"}
    assert about_projects == {("skip", "it deletes a parent, and --var fixes project")}
    assert theirs.items() <= rows_in(tmp_path).items()


@pytest.mark.parametrize(
    ("variant", "lists"),
    [("nested", True), ("default-filter", False), ("required-query", False), ("required-filter", False)],
)
def test_a_read_lists_only_if_nothing_has_to_narrow_it(contract, variant, lists):
    assert ContractAdapter(contract(variant)).tools["list_tickets"].readers["tickets"].lists is lists


def test_a_listing_takes_no_filter_from_an_example_of_an_object_that_it_needs(tmp_path):
    def nest(manifest):
        schema = json.loads((tmp_path / "list_projects.json").read_text())
        schema["properties"]["where"] = {"type": "object", "properties": {"kind": schema["properties"].pop("kind")}}
        (tmp_path / "list_projects.json").write_text(json.dumps(schema | {"required": ["where"]}))
        manifest["tools"]["list_projects"]["reads"][0]["filters"] = {"$.where.kind": "$.kind"}

    reader = ContractAdapter(edited(tmp_path, nest)).tools["list_projects"].readers["projects"]

    assert (reader.lists, reader.encode(Read(), {"where": {"kind": "team"}})) == (True, {"where": {}})


def test_a_filter_that_no_call_may_choose_is_a_skip_with_a_remedy(tmp_path):
    pinned = edited(tmp_path, lambda manifest: manifest["tools"]["list_projects"].update(pinned={"$.kind": "team"}))
    planned = plan(pinned, Options(allow_writes=True, only=["state/filter", "state/reads-agree"]))
    [result] = Runner(planned.selecting(lambda each: each.tool.name == "list_projects"), server(), 1).run().checks

    assert (result.id, result.status, result.remedy) == ("state/filter", "skip", "cover it in a scenario")


def test_the_model_does_not_judge_a_scenario_that_deletes_a_parent_with_children(tmp_path):
    steps = [
        {"call": "create_project", "arguments": {"id": "${p}"}},
        {"call": "create_ticket", "arguments": {"projectId": "${p}", "title": "${t}"}, "capture": {"id": "$.item.id"}},
        {"call": "delete_project", "arguments": {"id": "${p}"}},
        {"call": "get_ticket", "arguments": {"id": "${id}"}},
    ]
    scenario = {"guarantee": "state", "requirement": "It goes.", "judge": "model", "fresh": ["p", "t"], "steps": steps}
    (write(tmp_path, []) / "scenarios").mkdir()
    (tmp_path / "scenarios/gone.json").write_text(json.dumps(scenario))
    [result] = run_suite(server(), tmp_path, allow_writes=True, only=["state/gone"]).checks

    assert (result.status, "delete of a parent" in result.message) == ("skip", True)
