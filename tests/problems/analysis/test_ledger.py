import gzip
import json
from datetime import UTC, datetime

import pytest

from tests.support.processes import ROOT
from troth.server.apps.problems.analysis.bets import bets_of
from troth.server.apps.problems.analysis.ledger import read_ledger

EXAMPLE = ROOT / "examples/ledger.jsonl"
GOOD = {"id": "good", "prior": 0.5, "channel": "replay"}

SAVED = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \t\n")).encode(),
    "all three": lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "no last newline": lambda text: text.rstrip().encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "joined files": lambda text: b"".join(line.encode("utf-8-sig") for line in text.splitlines(keepends=True)),
    "through jq": lambda text: "\n".join(json.dumps(json.loads(each), indent=2) for each in text.splitlines()).encode(),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("command", ["calibrate", "invariants"])
def test_a_ledger_reads_the_same_however_it_was_saved(run, tmp_path, command, form):
    (path := tmp_path / "ledger.txt").write_bytes(SAVED[form](EXAMPLE.read_text()))
    done = run(command, path)
    assert (done.exit_code, done.output) == (0, run(command, EXAMPLE).output)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": "a", "prior": 0.', "this is not JSON"),
        ('{"id": "a", "note": "cut', "cut off"),
        ("{'id': 'a'}", "double quotes"),
        ('{"id": "a", "prior": NaN}', "no NaN"),
        ('{"id": "a", "prior": 1e999}', "$.prior"),
        ("[" * 5000, "nesting"),
        ("[1]", "not a JSON object"),
        ({"prior": 0.5}, "$.id"),
        ({"id": "a", "prior": 70}, "$.prior"),
        ({"id": "a", "prior": "0.7"}, "$.prior"),
        ({"id": "a", "prior": True}, "$.prior"),
        ({"id": "a", "prior": 0.5, "gate": 10**400}, "$.gate"),
        ({"id": "a", "outcome": ["cleared"]}, "$.outcome"),
        ({"id": "a", "prior": 0.5, "ts": "01/02/2026"}, "the time must be"),
        ({"id": "a", "prior": 0.5, "ts": "0001-01-01T00:00+05:00"}, "the time must be"),
        ({"id": "a", "priro": 0.5}, "no prior, criterion or outcome"),
    ],
    ids=lambda each: str(each)[:40],
)
def test_a_bad_line_is_reported_by_number_and_costs_only_itself(run, ledger, line, cause):
    path = ledger(GOOD, "", line, {"id": "good", "outcome": "cleared"})
    done = run("calibrate", path)
    [report] = done.stderr.splitlines()
    assert report.startswith(f"{path}:3: skipped: ")
    assert cause in report
    assert (done.exit_code, done.stdout.splitlines()[0]) == (0, "Scored pairs: 1 (1 unstated)")


def test_lines_are_numbered_as_an_editor_shows_them(tmp_path):
    path = tmp_path / "ledger"
    path.write_bytes(b'\xef\xbb\xbf{"id": \r\n\r\n{"id": "a", "prior": 1}\r\n{"id": "caf\xe9", "prior": 1}\r\n')
    found = read_ledger(path)
    assert ([each.line for each in found.entries], [each.line for each in found.skipped]) == ([3], [1, 4])


def test_many_bad_lines_are_cut_short_on_the_terminal_and_whole_in_the_json(run, ledger, tmp_path):
    done = run("invariants", ledger(GOOD, *["oops"] * 30), "--json", INVARIANTS_JSON=tmp_path / "out.json")
    assert (done.exit_code, done.stderr.count("skipped:")) == (0, 20)
    assert "30 lines were skipped" in done.stderr
    assert [each["line"] for each in json.loads((tmp_path / "out.json").read_text())["skipped"]] == list(range(2, 32))


@pytest.mark.parametrize(
    ("content", "cause"), [(b"id,prior\na,0.5\n", ":1: this is not JSON"), (gzip.compress(b"{}", mtime=0), "gzip")]
)
@pytest.mark.parametrize("command", ["calibrate", "invariants"])
def test_another_kind_of_file_is_refused(run, tmp_path, command, content, cause):
    (path := tmp_path / "ledger.jsonl").write_bytes(content)
    done = run(command, path)
    assert done.exit_code == 2
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("fields", "name", "expected"),
    [
        ({"prior_p_clear": 0.3}, "prior", 0.3),
        ({"p_clear_was": 0.9, "p_clear": 0.3}, "prior", 0.3),
        ({"p_clear": 0.9, "prior": 0}, "prior", 0),
        ({"p_other": 0.9, "prior_p_clear": 0.3}, "prior", 0.3),
        ({"outcome": "cleared", "p_value": 0.03, "prior_p_was": 0.9}, "prior", None),
        ({"prior": 1, "date": "2026-03-01"}, "time", datetime(2026, 3, 1, tzinfo=UTC)),
        ({"prior": 1, "ts": "2026-03-01T01:00:00+02:00"}, "time", datetime(2026, 2, 28, 23, tzinfo=UTC)),
        ({"prior": 1, "outcome": None, "note": None}, "outcome", ""),
        ({"resolution": "failed"}, "outcome", "failed"),
        ({"outcome": "Cleared "}, "outcome", "cleared"),
        ({"event": "resolution", "status": "CLEARED (3 of 3)"}, "outcome", "cleared"),
        ({"event": "resolution", "status": "GRAY-ZONE"}, "outcome", "gray"),
    ],
)
def test_aliases(ledger, fields, name, expected):
    [entry] = read_ledger(ledger({"id": 7} | fields)).entries
    assert (entry.id, getattr(entry, name)) == ("7", expected)


@pytest.mark.parametrize(
    ("outcomes", "standing"),
    [
        ([], "inFlight"),
        (["correction"], "inFlight"),
        (["refuted-by-run"], "scored"),
        (["cleared", "correction"], "scored"),
        (["cleared", "closed"], "scored"),
        (["gray", "failed"], "scored"),
        (["cleared", "relabel", "failed"], "scored"),
        (["cleared", "relabel"], "withdrawn"),
        (["failed", "cleared", "relabel"], "withdrawn"),
        (["void"], "unscored"),
        (["amended-before-running"], "unscored"),
        (["won"], "unknownOutcome"),
    ],
)
def test_where_a_bet_stands(ledger, outcomes, standing):
    [bet] = bets_of(read_ledger(ledger(GOOD, *({"id": "good", "outcome": each} for each in outcomes))))
    assert bet.standing == standing


def test_a_p_value_beside_a_result_is_no_prior(ledger):
    result = {"id": "good", "outcome": "cleared", "p_adj": 0.01, "p_values": [0.1, 0.2]}
    read = read_ledger(ledger(GOOD, result, {"id": "bad", "p_win": "high"}))
    assert [(each.forecast.prior, each.standing) for each in bets_of(read)] == [(0.5, "scored")]
    assert [each.cause.split(":")[0] for each in read.skipped] == ["$.p_win"]
