import json
import re
import shlex
import subprocess
import sys

import pytest

from tests.support.processes import ROOT

EXAMPLE = ROOT / "examples/ledger.jsonl"
MANUAL = (ROOT / "docs/calibration.md").read_text()


def bets(*rows):
    return [
        line
        for number, (prior, outcome, time) in enumerate(rows)
        for line in ({"id": number, "ts": time, "prior": prior}, {"id": number, "outcome": outcome})
    ]


@pytest.fixture
def report(run, tmp_path):
    def reported(path, *flags, **variables):
        done = run("calibrate", path, "--json", *flags, CALIBRATION_JSON=tmp_path / "out.json", **variables)
        assert done.exit_code == 0
        return json.loads((tmp_path / "out.json").read_text(), parse_constant=pytest.fail)

    return reported


@pytest.mark.parametrize(
    "example", re.findall(r"```console\n\$ (.*?)```", MANUAL, re.DOTALL), ids=lambda text: text[:30]
)
def test_the_manual_shows_what_is_printed(run, monkeypatch, example):
    command, shown = example.split("\n", 1)
    variables, arguments = map(shlex.split, command.split("troth problems "))
    monkeypatch.chdir(ROOT)
    assert run(*arguments, **dict(each.split("=") for each in variables)).stdout == shown


def test_nine_pairs_give_counts_and_no_figure(run, ledger, report):
    path = ledger(*bets(*[(0.5, "cleared", None)] * 9), {"id": "a", "prior": 0.5}, {"id": "b", "outcome": "failed"})
    done = run("calibrate", "--split", "2026-01-01", ARC_PRIOR_LEDGER=path)
    assert done.exit_code == 0
    assert done.stdout.splitlines() == [
        "Scored pairs: 9 (9 unstated)",
        "Left out: 1 in flight, 1 without a prior",
        "No figures yet: 10 scored pairs are needed, which is 1 more.",
    ]
    found = report(path)
    assert (found["figures"], found["ids"]["inFlight"], found["ids"]["noPrior"]) == (None, ["a"], ["b"])


def test_the_last_prior_and_the_last_verdict_are_scored(ledger, report):
    first, last = bets(*[(0.9, "cleared", None)] * 10), bets(*[(0.25, "failed", None)] * 10)
    assert report(ledger(*first, *last))["figures"]["brier"] == 1 / 16


def test_certain_priors_give_the_figures_that_exist_and_a_reason_for_the_rest(run, ledger, report):
    path = ledger(*bets(*[(1, "cleared", None), (0, "failed", None)] * 4, (1, "failed", None), (0, "cleared", None)))
    found = report(path)
    assert found["figures"]["brier"] == pytest.approx(0.2)
    missing = {name for name, each in found["figures"].items() if each is None}
    assert missing == set(found["undefined"]) == {"logLoss", "shift", "platt", "drift"}
    assert re.search(r"^Log loss +none: it is infinite", run("calibrate", path).stdout, re.MULTILINE)


def test_drift_and_split_go_by_the_time_of_the_prior(ledger, report):
    late, early = (0.75, "cleared", "2026-03-01T00:00:00Z"), (0.5, "failed", "2026-03-01T00:30:00+01:00")
    figures = report(ledger(*bets(*[late] * 8, *[early] * 6, (0, "failed", None))), "--split", "2026-03-01")["figures"]
    assert [(each["pairs"], each["brier"]) for each in figures["split"]] == [(6, 1 / 4), (8, 1 / 16)]
    assert [(each["pairs"], each["rate"]) for each in figures["drift"]] == [(7, 1 / 7), (7, 1)]


def test_a_split_needs_six_pairs_on_each_side(run):
    assert run("calibrate", EXAMPLE, "--split", "2026-02-09").stdout.endswith(
        "none: each side needs 6 pairs, and they have 5 and 7\n"
    )


def test_the_number_of_bins(report):
    assert [each["pairs"] for each in report(EXAMPLE, BINS=5)["figures"]["reliability"]] == [2, 2, 3, 2, 3]


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_DATA_HOME names the data folder on Linux")
@pytest.mark.parametrize(("command", "name"), [("calibrate", "calibration.json"), ("invariants", "invariants.json")])
def test_json_goes_to_the_data_folder_by_default(run, tmp_path, command, name):
    run(command, EXAMPLE, "--json")
    assert [each.name for each in (tmp_path / "data/troth").iterdir()] == [name]


def test_json_is_never_written_over_the_ledger(run, ledger):
    path = ledger({"id": "a", "prior": 0.5})
    before = path.read_bytes()
    assert run("calibrate", path, "--json", CALIBRATION_JSON=path).exit_code == 2
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        ([], {}, "ARC_PRIOR_LEDGER"),
        ([ROOT / "missing.jsonl"], {}, "missing.jsonl: No such file"),
        ([ROOT], {}, "directory"),
        ([EXAMPLE, "--split", "March"], {}, "--split"),
        ([EXAMPLE], {"BINS": 0}, "BINS must be a whole number"),
        ([EXAMPLE, "--json"], {"CALIBRATION_JSON": EXAMPLE / "out.json"}, "Cannot write"),
    ],
)
def test_what_cannot_be_done_exits_2(run, arguments, variables, cause):
    done = run("calibrate", *arguments, **variables)
    assert done.exit_code == 2
    assert cause in done.stderr


def test_only_calibrate_needs_scipy():
    code = """if True:
        import sys
        sys.modules["scipy"] = sys.modules["numpy"] = None
        from troth.server.apps.problems.analysis_commands import calibrate, invariants, priors, rank
        priors([], standalone_mode=False), rank([], standalone_mode=False), invariants(standalone_mode=False)
        calibrate()
    """
    done = subprocess.run([sys.executable, "-P", "-c", code, EXAMPLE], capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert done.stderr.endswith("Error: calibrate needs the extra troth[stats]: pip install scipy\n")
