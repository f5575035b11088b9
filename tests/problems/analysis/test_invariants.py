import json

import pytest

from troth.server.apps.problems.analysis.ledger import read_ledger
from troth.server.apps.problems.analysis.notes import Finding, finding_of

MODEL = {"NOISE_MDE": 2, "NOISE_UNIT": "pp"}
WAITING = {"wakeCondition": {"summary": "later", "all": [{"signal": "manual", "note": "ask"}]}}


def registered(name, criterion="gains 3 pp", **fields):
    return {"id": name, "prior": 0.5, "criterion": criterion, "channel": "replay"} | fields


def settled(name, note="parked", outcome="failed", criterion="gains 3 pp", time=None):
    return [registered(name, criterion), {"id": name, "ts": time, "outcome": outcome, "note": note}]


def parked(count, **fields):
    return [line for number in range(count) for line in settled(f"p{number}", **fields)]


def notices(done):
    """Which also shows that the exit code is 1 exactly when there is an alert."""
    lines = done.stdout.splitlines()[:-1]
    assert done.exit_code == any(each.startswith("ALERT") for each in lines)
    return [each.split(":")[0] for each in lines]


@pytest.mark.parametrize(
    ("outcome", "note", "finding"),
    [
        ("relabel", "refuted", Finding.NOISE),
        ("cleared", "NULL-EQUIVALENT, though it beat the gate", Finding.NOISE),
        ("refuted-by-run", "", Finding.DECISIVE),
        ("failed", "Refuted: [-1, 1] rules out 5", Finding.DECISIVE),
        ("cleared", "Beats the gate; parking the rest", Finding.DECISIVE),
        ("cleared", "CI [\u22120.2, +0.9]", Finding.NOISE),
        ("failed", "[0, 1e-2]", Finding.NOISE),
        ("failed", "[-.4 pp, 1.1 pp]", Finding.NOISE),
        ("failed", "Straddles zero", Finding.NOISE),
        ("failed", "Not refuted, but indistinguishable", Finding.NOISE),
        ("failed", "Didn't beat the gate, so parked", Finding.NOISE),
        ("cleared", "[0.2, 0.9], which does not straddle zero", Finding.DECISIVE),
        ("failed", "[-0.9, -0.2]", None),
        ("failed", "The spark went out", None),
    ],
)
def test_what_a_note_says(ledger, outcome, note, finding):
    [verdict] = read_ledger(ledger({"id": "a", "outcome": outcome, "note": note})).entries
    assert finding_of(verdict) is finding


@pytest.mark.parametrize(
    ("lines", "variables", "expected"),
    [
        pytest.param(parked(6), {}, ["ALERT park-streak"], id="six"),
        pytest.param(parked(5), {}, [], id="five"),
        pytest.param(parked(3), {"STREAK_K": 3}, ["ALERT park-streak"], id="a shorter streak"),
        pytest.param(parked(6) + settled("x", outcome="cleared", note=""), {}, [], id="ended"),
        pytest.param(settled("x", "refuted") + parked(6), {}, ["ALERT park-streak"], id="begun"),
        pytest.param(parked(6) + settled("x", "no time"), {}, ["ALERT park-streak"], id="past an unread note"),
        pytest.param([registered("x"), *parked(6), *settled("x", "refuted")], {}, [], id="in order of verdict"),
        pytest.param(parked(6, criterion="applied to 3 runs"), MODEL, [], id="not in the unit"),
        pytest.param(
            parked(6) + settled("x", "refuted", criterion="saves 3 ms"), MODEL, ["ALERT park-streak"], id="in the unit"
        ),
    ],
)
def test_park_streak(run, ledger, lines, variables, expected):
    assert notices(run("invariants", ledger(*lines), **variables)) == expected


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({"gate": -0.5}, "16 times"),
        ({"gate": 1, "unit": "PP", "criterion": "gains"}, "4 times"),
        ({"criterion": "gains 1pp on 2000 cases, or 1.5 pp on 50, at p < 0.05"}, "4 times"),
        ({"criterion": "F1 in pp rises by .5"}, "16 times"),
        ({"gate": 0}, "No sample"),
        ({"gate": 1e-300}, "No sample"),
    ],
)
def test_a_gate_below_the_noise_is_an_alert(run, ledger, fields, advice):
    done = run("invariants", ledger(registered("a", **fields)), **MODEL)
    assert notices(done) == ["ALERT power"]
    assert advice in done.stdout


@pytest.mark.parametrize(
    ("lines", "variables", "expected"),
    [
        pytest.param([registered("a", gate=2)], MODEL, [], id="at the limit"),
        pytest.param([registered("a", "gains 3 pp at p < 0.05")], MODEL, [], id="another small number"),
        pytest.param([registered("a", gate=1)], {}, [], id="no model"),
        pytest.param(settled("a", criterion="gains 1 pp"), MODEL, [], id="no longer in flight"),
        pytest.param([registered("a", gate=1), registered("a", gate=5)], MODEL, ["ALERT power"], id="the first counts"),
        pytest.param([registered("a", gate=1, unit="ms")], MODEL, ["WARN power"], id="another unit"),
        pytest.param([registered("a", "gains 0,5 pp")], MODEL, ["WARN power"], id="a decimal comma"),
    ],
)
def test_power(run, ledger, lines, variables, expected):
    assert notices(run("invariants", ledger(*lines), **variables)) == expected


def test_noise_models_come_as_json_or_in_a_file(run, ledger, tmp_path):
    path = ledger(registered("a", "gains 1 pp"), registered("b", "saves 5 ms"))
    models = [{"mde": 2, "unit": "pp"}, {"mde": 10, "unit": "ms"}]
    (tmp_path / "noise.json").write_text(json.dumps(models), encoding="utf-8-sig")
    assert notices(run("invariants", path, NOISE_JSON=tmp_path / "noise.json")) == ["ALERT power"] * 2
    assert notices(run("invariants", path, NOISE_JSON=json.dumps(models[0]))) == ["ALERT power", "WARN power"]


@pytest.mark.parametrize(("strict", "level"), [("", "WARN"), ("0", "WARN"), ("1", "ALERT")])
def test_channel(run, ledger, strict, level):
    done = run("invariants", ledger(registered("a"), registered("b\x1b[0m", channel=None)), CHANNEL_STRICT=strict)
    assert notices(done) == [f"{level} channel"]
    assert r"without a channel: b\x1b[0m." in done.stdout


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"outcome": "won"}, 'outcome "won"'),
        ({"event": "verdict", "outcome": "cleared"}, 'event "verdict"'),
        ({"event": "resolution", "status": "DONE"}, 'status "done"'),
    ],
)
def test_unknown_vocabulary(run, ledger, fields, named):
    done = run("invariants", ledger(registered("a"), {"id": "a"} | fields, {"id": "b"} | fields))
    assert notices(done) == ["ALERT vocabulary"]
    assert f"{named} is not known (lines 2, 3)" in done.stdout


@pytest.mark.parametrize(("strict", "level"), [("", "WARN"), ("1", "ALERT")])
def test_orphaned_existential(run, store, strict, level):
    orphans = [WAITING, WAITING | {"status": "tried", "claimType": "existential-bounded"}]
    others = [{}, *(WAITING | each for each in ({"exhaustion": "x"}, {"claimType": "universal"}, {"status": "failed"}))]
    store([{"title": "P"}], orphans + others)
    done = run("invariants", STORE_STRICT=strict)
    assert notices(done) == [f"{level} orphaned-existential"] * 2
    assert "spark #1 " in done.stdout
    assert "spark #2 " in done.stdout


@pytest.mark.parametrize(("classified", "expected"), [(7, []), (6, ["WARN coverage"])])
def test_coverage_under_70_percent_warns(run, ledger, classified, expected):
    lines = [line for number in range(10) for line in settled(number, "refuted" if number < classified else "")]
    done = run("invariants", ledger(*lines))
    assert notices(done) == expected
    assert f"classified: {classified} of 10" in done.stdout


@pytest.mark.parametrize(("day", "expected"), [("2026-02-28", []), ("2026-03-01", ["ALERT park-streak"])])
def test_asof_keeps_the_whole_of_its_day(run, ledger, day, expected):
    path = ledger(*parked(6, time="2026-03-01T23:59:59Z"), *settled("x", "refuted", time="2026-03-02"))
    assert notices(run("invariants", path, "--asof", day)) == expected


def test_a_missing_or_empty_ledger_passes(run, ledger, tmp_path):
    missing = run("invariants", ARC_PRIOR_LEDGER=tmp_path / "missing.jsonl")
    assert notices(missing) == notices(run("invariants", ledger())) == []
    assert "There is no ledger at" in missing.stderr


def test_the_json_holds_what_was_printed(run, ledger, tmp_path):
    path = ledger(*parked(6), registered("a", channel=None))
    done = run("invariants", path, "--json", INVARIANTS_JSON=tmp_path / "out.json")
    assert notices(done) == ["ALERT park-streak", "WARN channel"]
    alert, warning, _ = done.stdout.splitlines()
    expected = {"alerts": [alert], "warnings": [warning], "verdicts": 6, "classified": 6, "skipped": []}
    assert json.loads((tmp_path / "out.json").read_text()) == expected


@pytest.mark.parametrize(
    "variables",
    [
        {"STREAK_K": 0},
        {"STREAK_K": "six"},
        {"STORE_STRICT": "perhaps"},
        {"NOISE_MDE": 1},
        {"NOISE_UNIT": "pp"},
        *({"NOISE_MDE": each, "NOISE_UNIT": "pp"} for each in ("0", "nan", "inf", "0,5")),
        *({"NOISE_JSON": each} for each in ("{mde: 1}", '{"mde": 1}', "[1]", "missing.json")),
    ],
    ids=str,
)
def test_a_bad_setting_is_named(run, variables):
    done = run("invariants", **variables)
    assert done.exit_code == 2
    assert next(iter(variables)) in done.stderr


def test_neither_confirmed_nor_refuted_is_not_decisive(run, ledger):
    lines = parked(6, note="neither confirmed nor refuted; CI [-1, 2]")
    assert "ALERT park-streak" in notices(run("invariants", ledger(*lines)))


def test_a_bet_that_is_amended_and_registered_again_is_judged_by_its_new_gate(run, ledger):
    amended = [registered("a"), {"id": "a", "outcome": "amended-before-running"}]
    assert notices(run("invariants", ledger(*amended), **MODEL)) == []
    assert notices(run("invariants", ledger(*amended, registered("a", "gains 0.1 pp")), **MODEL)) == ["ALERT power"]


def test_a_report_is_never_written_over_a_store(run, ledger, store, db):
    store([{"title": "Kept"}], [])
    done = run("invariants", ledger(registered("a")), "--json", INVARIANTS_JSON=db)
    assert (done.exit_code, "names a store" in done.stderr) == (2, True)
    assert "Kept" in run("rank").stdout
