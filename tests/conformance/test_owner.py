"""The suite's checks of the owner's actions, against the reference server with and without a planted fault."""

from pathlib import Path

import pytest

from tests.support.owner import new_token
from tests.support.processes import serving
from troth.conformance import Target, run_suite
from troth.conformance.engine.plan import Options, plan
from troth.contract import load

CAUGHT = {
    "owner/not-listed": "lists-everything",
    "owner/agents-cannot-decide": "anyone-decides",
    "owner/cleared-draft-is-not-reset": "empty-draft-resets",
    "owner/decisions-are-guarded-too": "decision-ignores-revision",
    "owner/decisions-move-the-revision": "decision-keeps-revision",
    "owner/edits-outlast-proposals": "publish-drops-edits",
    "owner/ids-must-fit": "create-overwrites",
    "owner/one-conversation-separate-decisions": "decision-spreads",
    "owner/own-task-is-an-edit": "own-text-is-a-proposal",
    "owner/reply-cannot-be-completed": "reply-completes",
    "owner/states-outlast-proposals": "publish-reopens",
    "owner/task-has-no-draft": "task-takes-draft",
}


@pytest.fixture(scope="module")
def switch(tmp_path_factory):
    (file := tmp_path_factory.mktemp("owner") / "fault").touch()
    return file


@pytest.fixture(scope="module")
def faulty(switch):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OWNER_FAULT", str(switch))
        with serving(
            switch.with_name("faulty.db"), "--handlers", Path(__file__).with_name("owner_faults.py")
        ) as served:
            yield Target(url=served.mcp_url, owner_url=served.url, owner_token=new_token(served.db, "ui"))


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("reference") / "troth.db") as served:
        yield served


def check_as(check, served, caller):
    flags = ("--allow-writes", "--only", "owner", "--owner-url", served.url, "--owner-token-env", "OWNER")
    return check(served.mcp_url, *flags, env={"OWNER": new_token(served.db, caller)})


def test_the_reference_server_passes_every_owner_check(check, reference):
    done = check_as(check, reference, "ui")
    assert (done.returncode, done.statuses) == (0, dict.fromkeys(CAUGHT, "pass")), done.stdout


def test_without_the_flags_each_is_skipped_with_that_reason(check, reference):
    done = check(reference.mcp_url, "--allow-writes", "--only", "owner", "--only", "revision/past")
    assert (done.returncode, done.statuses) == (0, dict.fromkeys(CAUGHT, "skip") | {"revision/past": "pass"})
    skipped = [each for each in done.report["checks"] if each["status"] == "skip"]
    assert all("it needs --owner-url and --owner-token-env" in str(each) for each in skipped)
    assert "--owner-url and --owner-token-env" in done.stdout


def test_a_token_that_is_not_the_owners_is_one_line_and_no_violation(check, reference):
    done = check_as(check, reference, "http")
    assert done.returncode == 2
    assert len(done.stderr.splitlines()) == 1
    assert "--caller ui" in done.stderr
    assert "fail" not in done.statuses.values()


def test_every_owner_check_has_a_fault():
    assert CAUGHT.keys() == {
        each.check.id for each in plan(load(), Options()).checks if each.check.id.startswith("owner/")
    }


@pytest.mark.parametrize("check_id", CAUGHT)
def test_a_check_fails_with_its_fault_and_passes_without(faulty, switch, check_id):
    for fault, status in (("", "pass"), (CAUGHT[check_id], "fail")):
        switch.write_text(fault)
        report = run_suite(faulty, allow_writes=True, only=[check_id])
        assert {each.status for each in report.checks} == {status}, fault
