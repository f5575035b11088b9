"""The owner reads problems."""

import pytest
from playwright.sync_api import expect
from sqlalchemy import delete

from tests.pages.accessibility import assert_usable
from tests.pages.owner import new_link, until
from tests.problems.support import FLAGS, FUTURE, MANUAL, PAST, Agent, fill, lines_in, parked, problem, spark, waits
from tests.support.owner import in_store
from tests.support.processes import serving
from tests.support.wire import McpHttp, http
from troth.server.storage import tables

HOSTILE = '<img src=x onerror="alert(1)"><script>alert(2)</script>'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("problems")
    with serving(folder / "troth.db", *FLAGS, "--contract", "workspace", "--allow-read", folder) as running:
        yield running


@pytest.fixture
def agent(site):
    with http(site.url) as client:
        yield Agent(McpHttp(client).call)


@pytest.fixture
def page(stranger, site):
    in_store(site.db, lambda connection: connection.execute(delete(tables.items)))
    stranger.goto(new_link(site))
    return stranger


def test_problems_and_conditions_show_as_they_change(page, site, agent, axe):
    expect(page.get_by_text("No problem is open.")).to_be_visible()
    agent.add(HOSTILE, statement="w" * 2000, tags=[HOSTILE, "w" * 100])
    agent.add("Forecast the queue")
    expect(page.locator("#open h3")).to_have_text([f"#1 {HOSTILE}", "#2 Forecast the queue"])

    (runs := site.db.with_name("runs")).write_text("one\n")
    agent.park(2, waits(lines_in(runs, 4), summary=HOSTILE))
    agent.capture(nextStep=HOSTILE, wakeCondition=waits(PAST, MANUAL))
    agent.capture(wakeCondition=waits(lines_in(runs.with_name("w" * 200)), FUTURE, mode="any"))
    expect(page.locator("#waking .state")).to_have_text(["needs your check", "unreadable", "ripening"])
    expect(page.get_by_role("progressbar")).to_have_attribute("value", "25")
    expect(page.locator("#parked-spark-2")).to_contain_text("it does not exist")
    expect(page.locator("#open li")).to_contain_text("2 pending")
    expect(page.locator("main img, main script")).to_have_count(0)
    assert_usable(page, axe)

    runs.write_text("one\n" * 4)
    page.reload()
    expect(page.locator("#waking li .state").first).to_have_text("ripe")
    expect(page.get_by_role("link", name="2 are due another look")).to_be_visible()


def test_the_plot_appears_with_the_tenth_forecast_and_puts_each_dot_at_its_figures(page, site, agent, axe):
    outcomes = [(0.25, "failed")] * 5 + [(0.75, "worked")] * 4 + [(0.75, "pending")]
    fill(site.db, [problem(1)], [spark(n, prior=prior, status=end) for n, (prior, end) in enumerate(outcomes, 1)])
    expect(page.locator("#calibration")).to_contain_text("So far: 9.")
    expect(page.locator("#calibration svg")).to_have_count(0)

    agent.ok("update_spark", id=10, status="worked")
    expect(page.locator("#track-record")).to_contain_text("Of 10 resolved sparks, 50% worked")
    expect(page.locator("#reliability tbody tr").first).to_contain_text("25%")
    square, dots = page.locator("#reliability .ideal"), page.locator("#reliability circle")
    left, top, side = square.evaluate("line => (({x, y, width}) => [x, y, width])(line.getBBox())")
    centres = dots.evaluate_all("dots => dots.map(({cx, cy}) => [cx.baseVal.value, cy.baseVal.value])")
    places = [((x - left) / side, 1 - (y - top) / side) for x, y in centres]
    assert (places[0], places[-1]) == ((0.25, 0), (0.75, 1))
    assert_usable(page, axe)


def test_a_problem_opens_in_full_and_an_agent_sees_what_is_selected(page, site, agent, axe):
    def selects(*items):
        until(page, lambda: agent.ok("view_screen")["selection"] == list(items))

    tried = [spark(1, status="worked", outcome=HOSTILE, prior=0.5), spark(2, wakeCondition=waits(PAST, MANUAL))]
    fill(site.db, [problem(1, statement="w" * 2000), parked(2, FUTURE)], tried)
    page.locator("#parked-spark-2 .atoms").click()
    selects("spark:2")
    page.locator("#open").get_by_role("link").click()
    expect(page.locator("#spark-1")).to_contain_text(HOSTILE)
    selects("problem:1")
    assert_usable(page, axe)


def test_long_lists_are_paged(page, site):
    fill(site.db, [parked(number, FUTURE) for number in range(1, 53)])
    expect(page.locator("#waking h3")).to_have_count(50)
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#waking h3")).to_have_text(["Problem #51 Problem 51", "Problem #52 Problem 52"])


def test_only_the_owner_reads_problems(stranger, site):
    assert stranger.goto(f"{site.url}/problems").status == 401
