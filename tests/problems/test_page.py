"""What the page says, as HTML over HTTP."""

import json
import re

import pytest

from tests.problems.support import FLAGS, MANUAL, fill, problem, spark, waits
from tests.support.owner import signed_in
from tests.support.processes import serving


def long_texts(*names):
    return {name: f"{'word ' * 180}the end of the {name}" for name in names}


PROBLEM = long_texts("title", "statement", "framing", "resolution", "origin")
SPARK = long_texts("trick", "idea", "nextStep", "outcome", "forbids", "exhaustion")
CONDITION = long_texts("summary", "note")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    condition = waits(MANUAL | {"note": CONDITION["note"][-400:]}, summary=CONDITION["summary"][-400:])
    problems = [
        problem(1),
        problem(2, status="solved", **PROBLEM),
        problem(3, status="retired", wakeCondition=condition),
    ]
    sparks = [spark(n, status="worked", prior={1: 0.05, 2: 0.1}.get(n, 0.8) if n < 13 else None) for n in range(1, 53)]
    sparks += [spark(53, problemId=2, status="failed", cost=1.5, value=0, **SPARK), spark(54, wakeCondition=condition)]
    fill(db := tmp_path_factory.mktemp("page") / "troth.db", problems, sparks)
    with serving(db, *FLAGS) as served, signed_in(served) as owner:
        yield lambda query="": owner.get(f"/problems{query}").raise_for_status().text


def items(html, marked=""):
    return [json.loads(each) for each in re.findall(rf"data-item='(.*?)' {marked}", html)]


def test_a_solved_problem_and_its_failed_spark_can_be_read_to_the_last_word(read):
    assert 'href="/problems?problem=2"' in read()
    html = read("?problem=2")
    assert [name for name, text in (PROBLEM | SPARK).items() if text not in html] == []
    assert re.findall(r"(Prior|Cost|Value)</span> ([\d.]+)", html) == [("Cost", "1.5"), ("Value", "0")]


@pytest.mark.parametrize("query", ["?problem=3", "?spark=54"])
def test_a_condition_that_the_list_cuts_is_whole_behind_its_link(read, query):
    listed, whole = read(), read(query)
    assert f'href="/problems{query}"' in listed
    assert [(text[-400:] in listed, text[-400:] in whole) for text in CONDITION.values()] == [(False, True)] * 2


def test_items_tell_problems_from_sparks(read):
    assert items(read()) == ["problem:1", "problem:3", "spark:54", "problem:3", "problem:2"]
    assert items(read("?problem=2"), "data-selected") == ["problem:2"]


def test_sparks_are_paged_and_one_that_is_named_brings_its_page(read):
    assert len(items(read("?problem=1"))) == 1 + 50
    assert items(read("?problem=1&page=2")) == items(read("?spark=2")) == ["problem:1", "spark:3", "spark:2", "spark:1"]
    assert items(read("?spark=2"), "data-selected") == ["spark:2"]


@pytest.mark.parametrize(("kind", "wanted"), [("problem", "99"), ("spark", "one"), ("problem", "9" * 5000)], ids=len)
def test_an_unknown_id_is_said_to_be_so(read, kind, wanted):
    assert f"There is no such {kind}." in read(f"?{kind}={wanted}")


def test_two_long_shots_among_ten_safe_bets_get_a_dot_of_their_own(read):
    html = read()
    assert re.findall(r'<circle cx="([\d.]+)"', html) == [f"{0.075 * 240:.1f}", f"{0.8 * 240:.1f}"]
    assert "5% to 10%" in html
