"""What `troth probe` reports and saves, and what it refuses."""

import json
import shlex

import pytest

from tests.probe.support import cards, probe, with_status
from tests.support.processes import troth

FAULTY = cards("numbered", "bug-erases", "bug-truncates")
SELECTION = ("--only", "state/create", "--only", "state/patch", "--only", "durability/failed-write")
ERASED, TORN = "state/patch [medlar]", "durability/failed-write [bullace]"


def check(folder, command, *flags):
    done = troth("check", "--contract", folder, "--confine", "--stdio", shlex.join(command), "--json", "-", *flags)
    return json.loads(done.stdout)


@pytest.mark.slow
def test_a_saved_contract_gives_the_same_findings_and_each_has_a_scenario_and_a_text(tmp_path):
    saved, text = tmp_path / "contract", tmp_path / "report.md"
    report = probe(FAULTY, "--save", saved, "--markdown", text, *SELECTION)

    assert with_status(report, "fail") == {ERASED, TORN}
    assert troth("lint", saved).stdout.endswith("0 errors, 0 warnings\n")
    assert with_status(check(saved, FAULTY, *SELECTION), "fail") == {ERASED, TORN}
    evidence = (saved / "README.md").read_text()
    assert "| quince | sets a field of cards | two items both came to show done = true |" in evidence
    assert [each.partition("`: ")[0] for each in text.read_text().splitlines() if each.startswith("## ")] == [
        "## 1. `medlar",
        "## 2. `bullace",
    ]

    scenarios = sorted((saved / "findings").iterdir())
    assert ["stagedBy" in json.loads(each.read_text()) for each in scenarios] == [True, False]
    for each in scenarios:
        assert [check(saved, server, "--scenario", each)["exitCode"] for server in (FAULTY, cards("numbered"))] == [
            1,
            0,
        ]


@pytest.mark.slow
def test_the_command_under_a_finding_repeats_it():
    [failure] = (each for each in probe(FAULTY, "--only", "state/patch")["checks"] if each["status"] == "fail")

    done = troth(*shlex.split(failure["rerun"])[1:])

    assert (done.returncode, f"FAIL {ERASED}" in done.stdout) == (1, True)
    assert "cards: title, body, " in done.stdout
    assert len(failure["calls"]) == 3


def test_with_nothing_learned_it_is_no_pass_and_each_tool_has_its_reason(tmp_path):
    report = probe(cards("stateless"), "--save", tmp_path / "contract")

    assert (report["exitCode"], report["stopped"].startswith("Nothing was learned")) == (2, True)
    reasons = {each["tool"]: each["evidence"] for each in report["learned"]["tools"]}
    assert reasons["create_greeting"] == "no other tool shows what it was given, and no file changed"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["http://127.0.0.1:9/mcp"], "A URL is never probed"),
        ([], "Give the server's command once"),
        (["--stdio", "a", "--", "b"], "Give the server's command once"),
        (["--only", "nonsense", "--", "true"], "No check matches"),
        (["--save", "/usr", "--", "true"], "is not empty"),
        (["--", "no-such-program"], "Cannot start no-such-program"),
        (["--", "sh", "-c", "echo 'Error: no settings' >&2; exit 3"], "Error: no settings. A confined server has"),
    ],
)
def test_what_cannot_be_probed_exits_2_and_says_why(words, said):
    done = troth("probe", *words)

    assert (done.returncode, said in done.stderr) == (2, True), done.stderr
