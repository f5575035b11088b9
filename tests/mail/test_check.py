"""troth check --contract mail"""

import json

from tests.mail.dovecot import DRAFTS, SENT
from tests.mail.letters import READ, REPLY, SEARCH, letter
from tests.support.owner import Trail, new_token
from tests.support.processes import troth
from tests.support.stores import only_on

# These are about the mail servers, whatever the store.
pytestmark = only_on("sqlite")


def checks_of(*arguments, env=None):
    done = troth("check", "--contract", "mail", "--json", "-", *arguments, env=env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["checks"], done.stdout + done.stderr


def statuses(checks, tool):
    return {each["status"] for each in checks if each["tool"] == tool and each["guarantee"] == "input"}


def test_the_suite_never_calls_the_tool_that_sends_even_as_the_owner(served, owner, mailbox, smtp):
    mailbox.add(letter("PrivateWords"))
    # The owner needs no approval, so any valid call would go out.
    as_owner, trail = {"TOKEN": new_token(served.db, "ui")}, Trail(served.db)
    flags = ["--token-env", "TOKEN", "--owner-url", served.url, "--owner-token-env", "TOKEN", "--allow-writes"]
    checks, output = checks_of(served.mcp_url, *flags, env=as_owner)
    assert (statuses(checks, REPLY), statuses(checks, SEARCH)) == ({"skip"}, {"pass"})
    assert "PrivateWords" not in output

    # Drawing this page saves the rows that wait for their batch.
    owner.client.get("/audit")
    assert {row["action"] for row in trail.rows()} - {"(unknown tool)"} == {SEARCH, READ}
    assert smtp.sign_ins == mailbox.messages(DRAFTS) == mailbox.messages(SENT) == []


def test_without_an_account_what_needs_one_is_skipped_and_says_why():
    checks, output = checks_of()
    assert statuses(checks, SEARCH) == {"skip"}
    assert "the server answered no-account" in output
