"""A verdict says what happened, under the right rule, and no more than was checked."""

import json
import re
import shlex
import shutil
import signal
import subprocess
from datetime import UTC, datetime
from functools import partial

import pytest

from tests.conformance.second import BY_THE_MODEL, over_stdio
from tests.conformance.toy import TEXT, Toy, closed
from tests.support.lengths import slow
from tests.support.processes import FORKED_TROTH, PATIENCE
from troth.conformance.driver.lookup import Lookup
from troth.conformance.engine.plan import Options, plan
from troth.contract import load

GREEN = json.dumps({"exitCode": 0, "verdict": "The contract holds."})


def with_status(report, status):
    return {each.name for each in report.checks if each.status == status}


def failures(done):
    return {f"{each['id']} [{each['tool']}]" for each in done.report["checks"] if each["status"] == "fail"}


def test_a_run_that_leaves_nothing_out_holds_plainly(tmp_path):
    report = Toy(tmp_path).run()

    assert (report.verdict, report.coverage.gaps) == ("The contract holds.", ())
    assert {*report.coverage.guarantees.values(), *report.coverage.tools.values()} == {"checked"}


@pytest.mark.parametrize("excuse", ["baseline", "guess"])
def test_an_excused_failure_in_one_collection_hides_none_in_another(tmp_path, check, excuse):
    toy = Toy(tmp_path, ["notes", "tasks"], add_notes={"guessed": ["writes"]} if excuse == "guess" else {})
    (tmp_path / "known.json").write_text(json.dumps({"failures": [{"id": "state/create", "tool": "add_notes"}]}))
    baseline = ["--baseline", "known.json"] if excuse == "baseline" else []
    done = check(*toy.flags("garbles=notes", "ignores-updates=tasks"), "--only", "state", *baseline)

    assert done.returncode == 1
    assert failures(done) - {"state/create [add_notes]"} == {"state/update [update_tasks]"}


@pytest.mark.slow
def test_two_causes_with_the_same_message_are_both_reported(tmp_path):
    toy = Toy(tmp_path, ["notes", "tasks"])
    example = {"name": "a", "reason": "It exists.", "tool": "list_tasks", "valid": True, "arguments": {"folder": "a"}}
    (toy.folder / "examples").mkdir()
    (toy.folder / "examples/tasks.json").write_text(json.dumps([example]))
    report = toy.run("no-such-folder", "broken-by=27", only=["state", "input"])

    assert {(each.guarantee, each.tool, each.actual) for each in report.failures} == {
        ("state", "add_notes", "an error: Error"),
        ("input", "list_tasks", "an error: Error"),
    }


def test_a_scenario_with_the_name_of_a_check_has_a_result_of_its_own(tmp_path, check):
    toy = Toy(tmp_path)
    (toy.folder / "scenarios").mkdir()
    scenario = {"guarantee": "state", "requirement": "It lists.", "steps": [{"call": "list_notes"}]}
    scenario["steps"].append({"call": "add_notes", "arguments": {"id": "${a}", "text": "a"}})
    (toy.folder / "scenarios/create.json").write_text(json.dumps(scenario | {"fresh": ["a"]}))
    done = check(*toy.flags("garbles=notes"), "--only", "state/create")

    assert (done.returncode, done.statuses) == (1, {"state/create": "fail", "state/create/scenario": "pass"})


@pytest.mark.parametrize(
    ("selection", "left_out"),
    [
        slow(["--skip", "concurrency"], "concurrency"),
        (["--only", "input"], "protocol, errors, state, annotations, concurrency"),
    ],
)
def test_every_report_says_what_a_selection_left_out(tmp_path, check, selection, left_out):
    flags = (*Toy(tmp_path).flags("racy"), *selection, "--skip", "durability", "--seed", "3")
    began = datetime.now(UTC).replace(microsecond=0)
    done = check(*flags, "--html", "page.html", "--junit", "junit.xml")

    assert done.returncode == 0
    assert began <= datetime.fromisoformat(done.report["date"]) <= datetime.now(UTC)
    assert done.report["coverage"]["guarantees"]["concurrency"] == "not checked"
    assert done.report["coverage"]["tools"]["add_notes"] == "in part"
    for text in (done.stdout, *((tmp_path / name).read_text() for name in ("report.json", "page.html", "junit.xml"))):
        assert f"The contract holds, as far as it was checked. Not checked: {left_out}, durability." in text
        assert all(each in text for each in ("not selected", "run without --only", done.report["date"], "--seed 3"))
    assert check(*shlex.split(done.report["command"])[2:]).statuses == done.statuses


def test_a_declared_guarantee_that_no_check_fits_is_named(tmp_path):
    toy = Toy(
        tmp_path,
        delete_notes={"writes": {"collection": "notes", "items": "$.ids[*]", "mode": "delete", "atomic": True}},
    )
    deleting = closed(["ids"], ids={"type": "array", "items": closed(["id"], id=TEXT)})
    (toy.folder / "delete_notes.json").write_text(json.dumps(deleting))
    gaps = toy.run(only=["protocol"]).coverage.gaps

    assert [(each.guarantees, each.tools) for each in gaps if not each.checks] == [(("atomicity",), ("delete_notes",))]


@pytest.mark.slow
def test_a_required_field_with_a_pattern_gets_a_value_that_fits(tmp_path):
    report = Toy(tmp_path, fields={"code": {"type": "string", "pattern": "^[A-Z]{3}-[0-9]+$"}}).run()

    assert report.verdict == "The contract holds."
    assert {"state/create [add_notes]", "input/forms [add_notes]"} <= with_status(report, "pass")


@pytest.mark.slow
def test_without_a_value_that_fits_no_check_vanishes(tmp_path):
    (other := tmp_path / "other").mkdir()
    fitting = Toy(other, fields={"code": {"type": "string", "pattern": "^[0-9]{3}$"}}).run(skip=["durability"])
    report = Toy(tmp_path, fields={"code": {"type": "string", "pattern": "^(?!0)[0-9]{3}$"}}).run(skip=["durability"])

    assert {each.name for each in report.checks} >= {each.name for each in fitting.checks}
    [create] = [each for each in report.checks if each.id == "state/create"]
    assert (create.status, create.message) == ("skip", "no valid arguments could be made for add_notes at $.code")
    assert "example" in create.remedy
    assert report.coverage.tools["add_notes"] == "not checked"


@pytest.mark.slow
def test_every_kind_of_write_is_killed_by_count_however_slowly_the_server_starts(tmp_path):
    slowly = ["sh", "-c", f'echo >> {tmp_path}/starts; sleep 0.6; exec "$@"', "sh"]
    report = Toy(tmp_path).run(before=slowly, only=["durability/killed-in-mid-write"])

    assert [(each.tool, each.status) for each in report.checks] == [
        (f"{verb}_notes", "pass") for verb in ("add", "update", "delete")
    ]
    assert len((tmp_path / "starts").read_text().splitlines()) == 4 + 3


@pytest.mark.skipif(not shutil.which("setsid"), reason="needs setsid, from util-linux")
@pytest.mark.parametrize(
    "wrapper", [["setsid", "--wait"], ["sh", "-c", 'cat | setsid "$@"', "sh"]], ids=["own", "piped"]
)
def test_a_server_that_a_kill_does_not_reach_is_not_called_durable(tmp_path, wrapper):
    toy = Toy(tmp_path)
    detached = toy.run("saves-at-the-end", before=wrapper, only=["durability", "state/create"])

    assert {each.status for each in detached.checks if each.guarantee == "durability"} == {"skip"}
    assert detached.coverage.guarantees["durability"] == "not checked"
    assert toy.run("saves-at-the-end", only=["durability"]).verdict == "Broken: durability."


def test_a_default_that_the_server_fills_in_fails_no_race_and_no_sequence(tmp_path):
    toy = Toy(tmp_path, add_mode="replace")
    report = toy.run("fills-in-tags", only=["concurrency", "model"], fuzz_seconds=0.01)

    assert {each.id: each.status for each in report.checks} == dict.fromkeys(
        [
            "concurrency/no-lost-write",
            "concurrency/overlapping-patches",
            "concurrency/linearizable",
            "concurrency/no-lost-change",
            "model/random-sequences",
        ],
        "pass",
    )


@pytest.mark.parametrize("only", ["concurrency/no-lost-write", "concurrency/linearizable", "state/create"])
def test_a_lost_reply_is_no_refusal(tmp_path, only):
    [result] = Toy(tmp_path).run("drops-reply=2", over_http=True, only=[only]).checks

    assert result.status == "pass", result.message


def test_a_request_that_never_gets_a_reply_fails(tmp_path):
    [result] = Toy(tmp_path).run("drops-reply=always", over_http=True, only=["state/create"]).checks

    assert (result.status, result.message) == ("fail", "A request went unanswered in 3 tries.")


@pytest.mark.slow
def test_a_reused_id_fails_under_its_own_rule_and_the_rerun_repeats_that(tmp_path, check):
    done = check(*Toy(tmp_path, item_id=None).flags("max-plus-one"))

    assert failures(done) == {"state/id-not-reused [delete_notes]"}
    assert failures(check(*shlex.split(re.search("Rerun: troth check (.*)", done.stdout)[1]))) == failures(done)


@pytest.mark.parametrize(
    ("fault", "only", "failure"),
    [
        ("patches-a-stale-copy", "concurrency/overlapping-patches", "concurrency/overlapping-patches [update_notes]"),
        ("ignores-deleted-ids", "state", "state/create-after-delete [add_notes]"),
        ("saves-only-new-notes", "durability", "durability/restart [add_notes]"),
    ],
)
def test_an_acknowledged_write_that_is_lost_is_one_failure(tmp_path, fault, only, failure):
    assert with_status(Toy(tmp_path).run(fault, only=[only]), "fail") == {failure}


def test_each_tool_that_creates_is_fuzzed_and_raced(tmp_path):
    contract = Toy(tmp_path).folder / "contract.json"
    manifest = json.loads(contract.read_text())
    manifest["tools"]["also_notes"] = manifest["tools"]["add_notes"]
    contract.write_text(json.dumps(manifest))
    checks = plan(load(contract.parent), Options(only=BY_THE_MODEL, fuzz_seconds=1)).checks

    assert {each.name for each in checks} == {f"{e} [{t}_notes]" for e in BY_THE_MODEL for t in ("add", "also")}


def test_a_name_that_is_refused_alone_too_is_not_blamed_on_concurrency(tmp_path):
    [result] = Toy(tmp_path).run("refuses-one-name", only=["concurrency/no-lost-write"]).checks

    assert result.status == "skip"
    assert "when it is sent alone too" in result.message


def test_a_fault_that_needs_no_overlap_is_reported_under_its_own_guarantee(tmp_path):
    report = Toy(tmp_path).run("garbles=notes", only=["concurrency/no-lost-write"])

    assert (report.verdict, report.coverage.guarantees["concurrency"]) == ("Broken: state.", "not checked")


def test_a_json_rpc_error_without_the_declared_code_is_a_refusal(tmp_path):
    [result] = Toy(tmp_path, codes=True).run("space-in-id-is-invalid-params", only=["state/similar-ids"]).checks

    assert result.status == "pass", result.message


def test_no_defect_is_planted_where_a_pinned_argument_would_mend_it(tmp_path):
    options = closed(["mode"], mode={"enum": ["fast", "safe"]})
    toy = Toy(tmp_path, fields={"options": options}, add_notes={"pinned": {"$.options": {"mode": "safe"}}})

    assert {each.status for each in toy.run(only=["input"]).checks} == {"pass"}


@pytest.mark.slow
@pytest.mark.parametrize("reads", [[], ["lists-only"]], ids=["every read", "only the list"])
def test_a_write_that_makes_the_store_unreadable_is_one_failure_with_that_write(tmp_path, reads):
    report = Toy(tmp_path).run(f"broken-by={ord(chr(34))}", *reads)

    [failure] = report.failures
    assert (failure.id, failure.message) == ("state/unusual-text", "After this write, the store can no longer be read.")
    assert (failure.calls[0].tool, '"' in failure.calls[0].arguments["text"]) == ("add_notes", True)
    assert with_status(report, "warn") == set()


@pytest.mark.slow
def test_an_id_with_a_pattern_gets_a_value_that_fits(tmp_path):
    assert Toy(tmp_path, item_id=TEXT | {"pattern": r"\.md$"}).run().verdict == "The contract holds."


def test_a_fault_of_the_suites_own_is_no_skip_and_no_violation(tmp_path, check, monkeypatch):
    monkeypatch.setattr(Lookup, "search", lambda *_: len(5))
    done = check(*Toy(tmp_path).flags(), "--only", "state")

    assert (done.returncode, failures(done)) == (2, set())
    assert re.fullmatch(r"Error: During state/\S+ \[\w+\]: Troth itself failed, with TypeError at .*\n", done.stderr)


def test_a_stray_timeout_is_not_taken_for_the_end_of_the_budget(tmp_path, check, monkeypatch):
    def time_out(*_):
        raise TimeoutError

    monkeypatch.setattr(Lookup, "search", time_out)
    done = check(*Toy(tmp_path).flags(), "--only", "state")

    assert (done.returncode, failures(done)) == (2, set())
    assert "Troth itself failed, with TimeoutError" in done.stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--stdio", "false"], "The server stopped as it started, with exit code 1"),
        (["--stdio", "true", "--stdio", "false"], "--processes"),
        (["--contract", "missing"], "neither a bundled contract"),
    ],
)
def test_a_run_that_cannot_start_says_so_in_one_line_and_in_its_report(tmp_path, check, flags, words):
    (tmp_path / "earlier.xml").write_text(GREEN)
    done = check(*flags, "--allow-writes", "--junit", "earlier.xml", "--write-baseline", "known.json", own_process=True)

    [line] = done.stderr.splitlines()
    assert (done.returncode, done.report["exitCode"]) == (2, 2)
    assert words in line
    assert words in done.report["stopped"]
    assert 'errors="1"' in (tmp_path / "earlier.xml").read_text()
    assert not (tmp_path / "known.json").exists()


@pytest.mark.parametrize("end", ["interrupted", "output closed", "killed"])
def test_a_run_that_is_cut_short_leaves_its_own_report(tmp_path, end):
    (report := tmp_path / "report.json").write_text(GREEN)
    flags = over_stdio() if end == "output closed" else over_stdio("--hang-after", "5")
    # Under nohup or in a background job, the signal would be inherited as ignored.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = [*FORKED_TROTH, "check", *flags, "--json", report]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as run:
        assert run.stdout.readline().startswith("Checking")
        if end == "output closed":
            run.stdout.close()
        else:
            run.send_signal(signal.SIGINT if end == "interrupted" else signal.SIGKILL)
        assert "Traceback" not in run.stderr.read()
        assert run.wait(PATIENCE) == (-signal.SIGKILL if end == "killed" else 2)

    written = json.loads(report.read_text())
    assert (written["exitCode"], written["verdict"]) == (2, "The run could not be finished.")
