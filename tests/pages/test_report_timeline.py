"""The suite's HTML report, as a browser lays it out."""

from itertools import combinations

from playwright.sync_api import expect

from troth.conformance.engine.results import CheckResult, Report, ShownCall
from troth.conformance.reports.html import as_html


def overlapping_calls():
    """Twenty share four connections, and two more are too brief to see at the scale of those."""
    times = [(number % 4, number * 0.1, 50 + number) for number in range(20)] + [(0, 70, 70.01), (0, 70.02, 70.03)]
    return tuple(
        ShownCall(
            tool="create",
            arguments={"name": f"item {number} of the race"},
            outcome="success",
            reply={},
            note="",
            connection=connection,
            started_ms=started,
            ended_ms=ended,
        )
        for number, (connection, started, ended) in enumerate(times, 1)
    )


def are_apart(one, other):
    return any(
        first[start] + first[size] <= second[start] + 0.5
        for first, second in ((one, other), (other, one))
        for start, size in (("x", "width"), ("y", "height"))
    )


def test_each_overlapping_call_has_a_bar_of_its_own_and_a_click_opens_the_call(tab, tmp_path):
    calls = overlapping_calls()
    result = CheckResult(
        id="concurrency/race", guarantee="concurrency", tool="create", status="fail", requirement="None.", calls=calls
    )
    report = Report(contract="c", contract_version="1", target="t", seed=1, checks=(result,))
    (page := tmp_path / "report.html").write_text(as_html(report))
    tab.goto(page.as_uri())

    boxes = [each.bounding_box() for each in tab.locator(".bar").all()]
    assert len(boxes) == len(calls)
    assert min(each["width"] for each in boxes) >= 16
    assert all(are_apart(one, other) for one, other in combinations(boxes, 2))
    for number in (7, 21):
        sent = tab.get_by_text(f"item {number} of the race")
        expect(sent).to_be_hidden()
        tab.get_by_role("link", name=f"{number}. create: success", exact=True).click()
        expect(sent).to_be_in_viewport()
    tab.goto("about:blank")
