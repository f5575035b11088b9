"""The rules of the eight tools."""

import pytest

from tests.problems.support import FUTURE, PAST, TIMES, fill, lines_in, problem, spark, sparks, waits
from tests.support.stores import usually_on

# The rules are the handlers' own. test_fuzzing.py and test_callers.py take each of these tools to PostgreSQL.
pytestmark = usually_on("sqlite")


def ids(records):
    return [each["id"] for each in records]


def test_only_a_new_store_gets_the_starters(start):
    first = start()
    assert ids(first.ok("list_problems")["problems"]) == [1, 2, 3]
    for number in (1, 2, 3):
        first.ok("update_problem", id=number, status="solved", resolution="Done")

    second = start()
    assert second.ok("list_problems")["problems"] == []
    assert ids(second.ok("list_problems", includeClosed=True)["problems"]) == [1, 2, 3]
    assert second.add()["id"] == 4


def test_problems_are_listed_by_the_value_of_their_ids(db, start):
    fill(db, [problem(each) for each in (100, 9, 10)])
    assert ids(start().ok("list_problems")["problems"]) == [9, 10, 100]


def test_the_cap_names_the_three_least_recently_updated(db, start):
    fill(db, [problem(each, updatedAt=f"2025-01-{30 - each}T00:00:00.000Z") for each in range(1, 13)])
    agent = start()
    agent.capture(11)

    refusal = agent.refused("add_problem", title="One too many")
    assert refusal["code"] == "over-cap"
    assert "#12, #10, #9 [cap]" in refusal["message"]
    added = agent.ok("add_problem", title="Insisted on", overCap=True)
    assert added["problem"]["id"] == 13
    assert "13 problems are open" in added["warning"]


def test_reopening_respects_the_cap_and_editing_does_not_meet_it(db, start):
    fill(db, [*map(problem, range(1, 13)), problem(13, status="solved", resolution="Done")])
    agent = start()

    assert "warning" not in agent.ok("update_problem", id=1, status="open", title="Renamed")
    assert agent.refused("update_problem", id=13, status="open")["code"] == "over-cap"
    assert agent.ok("update_problem", id=13, status="open", overCap=True)["problem"]["status"] == "open"


@pytest.mark.parametrize("resolution", [{}, {"resolution": " \n"}], ids=["none", "blank"])
def test_closing_needs_a_resolution_even_where_an_old_one_is_kept(agent, resolution):
    agent.park(1, waits(PAST))
    reopened = agent.ok("update_problem", id=1, status="open")["problem"]
    assert (reopened["resolution"], reopened["wakeCondition"]) == ("Parked", None)

    assert "$.resolution" in agent.refused("update_problem", id=1, status="solved", **resolution)["message"]
    assert agent.ok("get_problem", id=1)["problem"] == reopened


def test_a_problem_that_ends_up_open_cannot_wait(agent):
    agent.park(2, waits(FUTURE))
    for change in ({"id": 1}, {"id": 2, "status": "open"}):
        assert "$.wakeCondition" in agent.refused("update_problem", **change, wakeCondition=waits(PAST))["message"]


def test_an_update_changes_only_what_it_names_and_replaces_tags(agent):
    before = agent.add(statement="Why?", tags=["a", "b"], origin="A talk")
    after = agent.ok("update_problem", id=before["id"], tags=["c"])["problem"]
    assert after == before | {"tags": ["c"], "updatedAt": after["updatedAt"]}


def test_evoke_gives_the_open_problems_and_stores_nothing(agent):
    agent.park(2, waits(FUTURE))
    before = agent.ok("list_problems", includeClosed=True)
    evoked = agent.ok("evoke", trick="Bisect", project="Any")

    assert (evoked["trick"], ids(evoked["problems"])) == ("Bisect", [1, 3])
    assert "capture_spark" in evoked["scaffold"]
    assert agent.ok("list_problems", includeClosed=True) == before


def test_evoke_says_when_there_is_nothing_to_try(db, start):
    fill(db)
    assert "No problem is open" in start().ok("evoke", trick="Bisect")["scaffold"]


def test_capturing_works_on_a_closed_problem_and_touches_it(db, start):
    fill(db, [problem(1, status="solved"), problem(2)], [spark(1, problemId=2)])
    captured = (agent := start()).capture(1)

    found = agent.ok("get_problem", id=1)
    assert found["sparks"] == [captured]
    assert (found["problem"]["status"], found["problem"]["createdAt"]) == ("solved", TIMES["createdAt"])
    assert found["problem"]["updatedAt"] == captured["createdAt"]


@pytest.mark.parametrize(("given", "to_open"), [({"cost": 3}, 3), ({"cost": 3, "costToOpen": 0}, 0), ({}, None)])
def test_at_capture_only_cost_fills_an_absent_cost_to_open(agent, given, to_open):
    assert agent.capture(**given)["costToOpen"] == to_open
    assert agent.ok("update_spark", id=1, cost=9)["spark"]["costToOpen"] == to_open


def test_a_value_may_be_negative_and_a_cost_may_not(agent):
    agent.capture()
    assert agent.ok("update_spark", id=1, value=-1)["spark"]["value"] == -1
    assert {agent.refused("update_spark", id=1, **{each: -1})["code"] for each in ("cost", "costToOpen")} == {
        "invalid-input"
    }


@pytest.mark.parametrize(
    ("field", "first", "second"),
    [("claimType", "universal", "existential-bounded"), ("forbids", "A", "B"), ("exhaustion", "A", "B")],
)
def test_a_claim_is_written_once_and_a_rewrite_refuses_the_whole_call(agent, field, first, second):
    agent.capture()
    agent.ok("update_spark", id=1, **{field: first})
    kept = agent.ok("update_spark", id=1, **{field: first})["spark"]

    assert agent.refused("update_spark", id=1, outcome="Lost", **{field: second})["code"] == "immutable-field"
    assert agent.ok("get_problem", id=1)["sparks"] == [kept]


@pytest.mark.parametrize("captured", [{}, {"prior": 0}], ids=["none", "zero"])
def test_a_prior_cannot_be_set_after_capture(agent, captured):
    agent.capture(**captured)
    assert agent.refused("update_spark", id=1, prior=0.9)["code"] == "immutable-field"


def test_resolving_clears_the_condition_and_stamps_the_time_once(db, start):
    earlier = spark(2, status="failed", resolvedAt=TIMES["updatedAt"])
    fill(db, [problem(1)], [spark(1, wakeCondition=waits(FUTURE)), earlier])
    agent = start()

    tried = agent.ok("update_spark", id=1, status="tried")["spark"]
    assert (tried["wakeCondition"], tried["resolvedAt"]) == (waits(FUTURE), None)
    worked = agent.ok("update_spark", id=1, status="worked")["spark"]
    assert (worked["wakeCondition"], worked["resolvedAt"]) == (None, worked["updatedAt"])
    for status in ("pending", "worked"):
        assert agent.ok("update_spark", id=2, status=status)["spark"]["resolvedAt"] == earlier["resolvedAt"]


def test_a_condition_sent_with_a_resolving_status_is_said_to_be_dropped(agent):
    agent.capture()
    result = agent.ok("update_spark", id=1, status="failed", wakeCondition=waits(FUTURE))
    assert result["spark"]["wakeCondition"] is None
    assert "not kept" in result["warning"]


def test_setting_a_condition_echoes_a_measure_that_counts_this_write(agent):
    assert agent.capture(wakeCondition=waits(sparks(1)))["wake"]["state"] == "ripe"
    assert agent.ok("update_spark", id=1, wakeCondition=None)["spark"]["wake"] is None


def test_nothing_reopens_by_itself(agent):
    agent.park(1, waits(PAST))
    assert [each["state"] for each in agent.ok("wake_status")["conditions"]] == ["ripe"]
    assert agent.ok("get_problem", id=1)["problem"]["status"] == "retired"


def test_a_resend_adds_nothing_and_gets_the_first_measure(agent, root):
    (file := root / "runs").write_text("one\n")
    arguments = {"requestId": "r1", "wakeCondition": waits(lines_in(file, 2))}
    first = agent.capture(**arguments)
    file.write_text("one\ntwo\n")

    assert agent.capture(**arguments) == first
    assert ids(agent.ok("get_problem", id=1)["sparks"]) == [1]


def test_unknown_ids_are_not_found(agent):
    refusals = [agent.refused(tool, id=99) for tool in ("get_problem", "update_problem", "update_spark")]
    refusals.append(agent.refused("capture_spark", problemId=99, trick="t", idea="i", nextStep="n"))
    assert {each["code"] for each in refusals} == {"not-found"}


@pytest.mark.parametrize(
    "condition",
    [
        {"summary": "Neither"},
        waits(),
        waits(PAST) | waits(PAST, mode="any"),
        waits(waits(PAST)),
        waits(sparks(0)),
        waits({"signal": "date", "onOrAfter": "2026-02-30"}),
    ],
    ids=["no list", "empty", "both lists", "nested", "gte of 0", "no such day"],
)
def test_a_condition_is_one_flat_list_of_sound_atoms(agent, condition):
    agent.capture()
    assert agent.refused("update_spark", id=1, wakeCondition=condition)["code"] == "invalid-input"


def test_solving_a_parked_problem_needs_its_own_resolution_and_ends_its_wait(agent):
    agent.park(1, waits(PAST))
    for change in ({"status": "solved"}, {"resolution": " "}):
        assert "$.resolution" in agent.refused("update_problem", id=1, **change)["message"]
    assert agent.ok("update_problem", id=1, status="solved", resolution="Fixed")["problem"]["wakeCondition"] is None


def test_a_spark_that_was_resolved_earlier_takes_no_condition(agent):
    agent.ok("update_spark", id=(number := agent.capture()["id"]), status="failed")
    changed = agent.ok("update_spark", id=number, wakeCondition=waits(PAST))
    assert (changed["spark"]["wakeCondition"], "not kept" in changed["warning"]) == (None, True)
