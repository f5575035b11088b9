"""Each report is true to the run, and keeps the target's text as text."""

import json
import re
import shlex
from xml.etree import ElementTree

import pytest

from tests.conformance.second import over_stdio
from tests.support.processes import troth
from troth.conformance.engine.results import CheckResult, Report, ShownCall
from troth.conformance.reports.html import as_html
from troth.conformance.reports.json_report import as_json
from troth.conformance.reports.junit import as_junit
from troth.conformance.reports.wording import explanation

FAULTY = (*over_stdio("--fault", "zero-skips-revision-check"), "--only", "revision")
CORRECT = (*over_stdio(), "--only", "revision")
HOSTILE = "\x1b]0;title\x07\x9b2J\r\u202e\0\ud800]]></pre><script>alert(1)</script>"


def junit(path):
    suite = ElementTree.parse(path).find("testsuite")
    outcomes = {case.get("name").split()[0]: [each.tag for each in case] for case in suite.iter("testcase")}
    for attribute, tag in {"failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        assert int(suite.get(attribute)) == len(suite.findall(f"testcase/{tag}"))
    assert int(suite.get("tests")) == len(suite.findall("testcase"))
    return outcomes


def test_a_failure_gives_the_rule_the_calls_and_a_command_that_repeats_it(check):
    done = check(*FAULTY)

    assert done.returncode == 1
    assert "Requirement: Revision 0 is a revision like any other" in done.stdout
    assert "expected: the error revision-conflict\n    actual:   success" in done.stdout
    [failure] = [each for each in done.report["checks"] if each["status"] == "fail"]
    assert [call["arguments"]["expectedRevision"] for call in failure["calls"]] == [0]

    again = check(*shlex.split(re.search("Rerun: troth check (.*)", done.stdout)[1]))
    assert again.statuses == {"revision/zero": "fail"}


def test_the_list_and_the_report_name_the_same_checks_whatever_the_seed(check):
    runs = [check(*CORRECT, "--skip", "*/future", "--seed", seed).report["checks"] for seed in (1, 2)]
    listed = troth("check", "--list", "--only", "revision", "--skip", "*/future").stdout.splitlines()

    rows = [[(each["id"], each["guarantee"], each["tool"], each["status"]) for each in run] for run in runs]
    assert rows[0] == rows[1]
    assert [f"{name} [{tool}]" for name, _, tool, _ in rows[0]] == [line.partition(":")[0] for line in listed]
    assert "revision/future" not in str(listed)


def test_json_on_standard_output_is_all_that_is_there():
    done = troth("check", *CORRECT, "--json", "-")

    assert json.loads(done.stdout)["exitCode"] == done.returncode == 0


@pytest.mark.slow
def test_junit_has_a_failure_or_error_exactly_when_the_run_does(check, tmp_path):
    file = tmp_path / "junit.xml"
    check(*FAULTY, "--junit", file)
    assert {name: tags for name, tags in junit(file).items() if tags} == {"revision/zero": ["failure"]}

    warned = (*over_stdio("--dialect", "utf16-lengths"), "--only", "input/wide-characters", "--junit", file)
    assert (check(*warned).returncode, junit(file)) == (0, {"input/wide-characters": ["system-out"]})
    assert (check(*warned, "--strict").returncode, junit(file)) == (1, {"input/wide-characters": ["failure"]})

    assert check(*over_stdio("--hang-after", "9"), "--timeout", 2, "--junit", file).returncode == 2
    assert junit(file)["finished"] == ["error"]


def test_a_baseline_excuses_its_failures_until_they_pass(check, tmp_path):
    known = tmp_path / "known.json"
    check(*FAULTY, "--write-baseline", known)
    entry = {"id": "revision/zero", "tool": "publish_activities", "flaky": False}
    assert json.loads(known.read_text()) == {"failures": [entry]}

    excused = check(*FAULTY, "--baseline", known, "--junit", "junit.xml")
    assert (excused.returncode, excused.statuses["revision/zero"]) == (0, "fail")
    assert junit(tmp_path / "junit.xml")["revision/zero"] == ["skipped"]
    assert (
        check(*over_stdio("--fault", "future-revision-accepted"), "--only", "*/future", "--baseline", known).returncode
        == 1
    )

    fixed = check(*CORRECT, "--baseline", known, "--junit", "junit.xml")
    assert fixed.returncode == 1
    assert "Remove what no longer fails: revision/zero" in fixed.stdout
    assert junit(tmp_path / "junit.xml")["revision/zero"] == ["failure"]

    flaky = {"failures": [entry | {"flaky": True, "note": "under load"}]}
    known.write_text(json.dumps(flaky), encoding="utf-16")
    assert check(*CORRECT, "--baseline", known, "--write-baseline", known).returncode == 0
    assert json.loads(known.read_text()) == flaky


def test_the_page_stands_alone_and_draws_a_race(check, tmp_path):
    check(*over_stdio("--fault", "no-write-lock"), "--only", "concurrency/one-winner", "--html", "page.html")
    page = (tmp_path / "page.html").read_text()

    assert "Broken: concurrency." in page
    assert page.count('class="bar ') == 4
    assert not re.search(r"<script|<link|<img|src=|url\(|href=\"[^#]", page)


@pytest.mark.parametrize("render", [as_html, as_junit, as_json, lambda r: "\n".join(explanation(r.checks[0]))])
def test_the_targets_text_stays_text(render):
    body = {HOSTILE: [HOSTILE, float("nan")]}
    call = ShownCall(
        tool="t", arguments=body, outcome=HOSTILE, reply=body, note=HOSTILE, connection=1, started_ms=0, ended_ms=1
    )
    said = dict.fromkeys(["message", "case", "expected", "rerun", "requirement"], HOSTILE)
    result = CheckResult(id="a/b", guarantee="a", tool="t", status="fail", actual=body, calls=(call, call), **said)
    text = render(Report(contract="c", contract_version="1", target=HOSTILE, seed=1, checks=(result,), stopped=HOSTILE))

    assert "alert(1)" in text
    assert text.replace("\n", "").isprintable()
    if render is as_html:
        assert "<script" not in text
    elif render is as_junit:
        assert "<script>" in ElementTree.fromstring(text).find(".//failure").text
    elif render is as_json:
        assert json.loads(text, parse_constant=pytest.fail)["checks"][0]["message"] == HOSTILE
