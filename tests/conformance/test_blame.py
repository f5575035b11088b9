"""Under which check a violation is reported."""

import pytest

from troth.conformance.engine.blame import Blame, Origin
from troth.conformance.findings import Sign, Symptom, Violation

READ_BACK = Symptom(Sign.READ_BACK, "$.title")


def origin(check_id, tool="add_note", guessed=False):
    return Origin(check_id, tool, frozenset({tool.partition("_")[2]}), guessed)


def after(where, **traits):
    (blame := Blame()).record(where, [Violation("The same words.", **traits)])
    return blame


@pytest.mark.parametrize(
    ("symptom", "tool", "reporter"),
    [
        (READ_BACK, "edit_note", "state/create"),
        (READ_BACK, "add_task", None),
        (Symptom(Sign.READ_BACK, "$.tags"), "add_note", None),
        (None, "add_note", None),
    ],
)
def test_one_symptom_is_reported_once_in_each_collection(symptom, tool, reporter):
    blame = after(origin("state/create"), symptom=READ_BACK)

    assert blame.reported_by(origin("input/at-limits", tool), Violation("The same words.", symptom=symptom)) == reporter


def test_a_fault_of_the_whole_server_is_reported_once_for_all_collections():
    blame = after(origin("errors/invalid-input"), symptom=(symptom := Symptom(Sign.ERROR_FORM, "no flag")))

    assert (
        blame.reported_by(origin("errors/form", "add_task"), Violation("", symptom=symptom)) == "errors/invalid-input"
    )


@pytest.mark.parametrize(
    ("check", "tool", "reporter"),
    [
        ("atomicity/small-batch", "add_note", "state/create"),
        ("atomicity/small-batch", "add_task", None),
        ("state/equal-content", "add_note", None),
    ],
)
def test_a_failed_guarantee_accounts_for_what_it_would_cause_in_the_checks_of_others(check, tool, reporter):
    violation = Violation("", explained_by=["state"])

    assert after(origin("state/create")).reported_by(origin(check, tool), violation) == reporter
    assert after(origin("cursor/walk")).reported_by(origin(check, tool), violation) is None


def test_one_tools_wrong_validation_does_not_account_for_anothers_refusal():
    def reporter(refusing):
        refusal = Violation("", symptom=Symptom(Sign.VALID_REFUSED, "invalid", refusing), explained_by=["input"])
        return after(origin("input/lengths")).reported_by(origin("state/update"), refusal)

    assert (reporter("add_note"), reporter("get_note")) == ("input/lengths", None)


def test_a_guess_hides_only_what_rests_on_a_guess_too():
    blame, again = after(origin("state/create", guessed=True), symptom=READ_BACK), Violation("", symptom=READ_BACK)

    assert blame.reported_by(origin("state/update", guessed=True), again) == "state/create"
    assert blame.reported_by(origin("state/update"), again) is None
    assert not blame.blocks(origin("state/update"), "state/create")


def test_a_failure_blocks_what_builds_on_it_in_its_own_collection_and_so_on():
    blame = after(origin("state/create"))

    assert not blame.blocks(origin("state/update", "edit_task"), "state/create")
    assert blame.blocks(origin("state/update", "edit_note"), "state/create")
    assert blame.blocks(origin("state/patch", "edit_note"), "state/update")
    assert not blame.blocks(origin("state/patch", "edit_task"), "state/update")


def test_a_tool_that_passed_the_plainer_check_itself_is_not_blocked_by_another():
    blame = after(origin("idempotency/replay"))
    blame.record(origin("idempotency/replay", "edit_note"), [])

    assert blame.blocks(origin("idempotency/replay-respelled"), "idempotency/replay")
    assert not blame.blocks(origin("idempotency/replay-respelled", "edit_note"), "idempotency/replay")
