"""Nothing that the contract leaves free makes a check fail, or keeps one from running."""

import shlex

import pytest

from tests.conformance.second import DIALECT_GROUPS, launched, run_plan, with_dialects
from tests.second.catalogue import DIALECTS
from tests.support.lengths import thorough
from tests.support.processes import FORKED_TROTH, TROTH

WARNINGS = {
    "blank-text-refused": {"state/unusual-text"},
    "strict-dates": {"state/unusual-text"},
    "utf16-lengths": {"input/wide-characters"},
    "lenient-dates": {"input/forms"},
    "production": {"state/unusual-text", "input/wide-characters", "input/forms"},
}


def not_passed(report):
    return {each.id: each.status for each in report.checks if each.status != "pass" and each.guarantee != "owner"}


@pytest.mark.slow
@pytest.mark.parametrize("names", [*DIALECT_GROUPS[:2], *map(thorough, [*DIALECT_GROUPS[2:], *DIALECTS])])
def test_a_dialect_passes_every_check(names):
    report = run_plan(with_dialects(names), seed=len(names))

    warnings = [check for name in names.split("+") for check in WARNINGS.get(name, ())]
    assert not_passed(report) == {"protocol/clean-stdout": "skip"} | dict.fromkeys(warnings, "warn")
    assert report.exit_code == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags", [pytest.param(("--dialect", "protocol-2026-07-28"), id="stateless"), thorough((), id="handshake")]
)
def test_a_correct_server_passes_every_check_over_stdio(flags):
    """By default, test_renamed_contract.py has the whole run after a handshake."""
    assert not_passed(run_plan(launched(*flags, stdio=True))) == {}


def test_with_no_target_a_throwaway_reference_server_passes_and_the_users_store_is_left_alone(check, tmp_path):
    done = check(
        "--strict",
        own_process=True,
        env={"TROTH_DB": str(tmp_path / "mine.db"), "XDG_DATA_HOME": str(tmp_path / "data")},
    )

    assert done.returncode == 0, done.stdout
    assert {name for name, status in done.statuses.items() if status != "pass" and "owner/" not in name} == {
        "protocol/clean-stdout"
    }
    assert [each.name for each in tmp_path.iterdir()] == ["report.json"]


SLOW_OVER_STDIO = ("input", "cursor", "*/replay-long-after", "*/significant-text", "*/failed-write", "*/killed-in-*")


@pytest.mark.thorough
@pytest.mark.parametrize("contract", ["rooms", "problems", "workspace", "mail"])
def test_the_reference_server_passes_with_two_stdio_processes_for_the_other_contracts(check, contract):
    command = shlex.join([*TROTH, "serve", "--stdio", "--contract", contract, "--db", "{tmp}/troth.db"])
    done = check("--stdio", command, "--contract", contract, "--allow-writes", "--processes", "2")

    assert done.returncode == 0, done.stdout
    across = [each for each in done.report["checks"] if each["id"].startswith("concurrency/process")]
    assert {(each["status"], each.get("message")) for each in across} == (
        {("pass", None)} if contract in ("rooms", "problems") else set()
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("troth", "skipped"), [pytest.param(FORKED_TROTH, SLOW_OVER_STDIO, id="in part"), thorough(TROTH, (), id="in full")]
)
def test_the_reference_server_passes_over_stdio(check, troth, skipped):
    command = shlex.join([*troth, "serve", "--stdio"])
    skip = [word for each in skipped for word in ("--skip", each)]
    done = check("--stdio", command, "--env", "TROTH_DB={tmp}/troth.db", "--allow-writes", *skip)

    assert {status for name, status in done.statuses.items() if "owner/" not in name} == {"pass"}, done.stdout
