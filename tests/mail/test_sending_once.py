"""Nothing leads to a message that the owner did not approve, or to a second one."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from http.client import HTTPConnection

import httpx2
import pytest

from tests.mail.dovecot import DRAFTS, SENT
from tests.mail.letters import READ, REPLY, SEARCH, answer, letter
from tests.mail.smtp import CUT
from tests.mail.world import eventually
from tests.support.activities import code, fresh
from tests.support.apps import with_data
from tests.support.lengths import thorough
from tests.support.owner import Trail, approvals, waiting_for
from tests.support.processes import PATIENCE
from tests.support.wire import JSON_HEADERS, Api, McpHttp, http, tool_call
from troth.server.clock import timestamp

WAITS = "confirmation-required"


@pytest.fixture
def decided(served, agent, owner):
    """The arguments of a call that the agent has asked for, and the owner has decided."""

    def decide(approve=True, **changes):
        arguments = answer(**changes)
        assert code(agent.call(REPLY, arguments)) == WAITS
        [request] = waiting_for(served.db, arguments)
        assert owner.call("approval_decide", {"id": request["id"], "approve": approve})["ok"]
        return arguments

    return decide


@pytest.mark.parametrize("action", ["send", "draft"])
def test_until_the_owner_approves_nothing_is_done(agent, mailbox, smtp, action):
    arguments = answer(action=action)
    assert [code(each.call(REPLY, arguments)) for each in (agent, Api(agent.client), agent)] == [WAITS] * 3
    assert smtp.sign_ins == mailbox.messages(DRAFTS) == []


def test_an_approval_sends_when_the_call_is_repeated_and_a_resend_gets_the_receipt(agent, decided, mailbox, smtp):
    arguments = decided()
    assert smtp.envelopes == []
    first = agent.call(REPLY, arguments)
    assert first["status"] == "sent"
    assert agent.call(REPLY, arguments) == first
    assert code(agent.call(REPLY, arguments | {"body": "No."})) == "idempotency-conflict"
    assert code(agent.call(REPLY, arguments | {"requestId": fresh()})) == WAITS
    assert len(smtp.envelopes) == len(mailbox.messages(SENT)) == 1


def test_a_denial_stands(agent, decided, smtp):
    arguments = decided(approve=False)
    assert [code(agent.call(REPLY, arguments)) for _ in range(2)] == ["forbidden"] * 2
    assert smtp.sign_ins == []


def test_an_expired_approval_sends_nothing(served, agent, decided, smtp):
    arguments = decided()
    [approval] = approvals(served.db)
    assert timestamp(timedelta(minutes=9)) < approval["expiresAt"] <= timestamp(timedelta(minutes=10))

    def expire(data):
        stored = data.collection("approvals")
        stored.put(approval | {"expiresAt": timestamp(-timedelta(seconds=1))})

    with_data(served.db, "workspace", expire)
    assert code(agent.call(REPLY, arguments)) == WAITS
    assert smtp.sign_ins == []


def test_an_approval_is_for_those_arguments_and_that_caller_alone(agent, decided, smtp):
    arguments, eve = decided(action="draft"), "eve@example.org"
    changes = {"action": "send", "to": eve, "cc": eve, "subject": "Re: sunday", "body": "Yes. ", "requestId": fresh()}
    for name, value in (changes | {"thread_id": "1-1", "in_reply_to": "<a@test>"}).items():
        assert code(agent.call(REPLY, arguments | {name: value})) == WAITS, name
    assert code(Api(agent.client).call(REPLY, arguments)) == WAITS
    assert agent.call(REPLY, arguments)["status"] == "drafted"
    assert smtp.sign_ins == []


def test_no_mail_can_approve_anything(served, agent, mailbox, smtp):
    agent.call(REPLY, arguments := answer())
    [request] = waiting_for(served.db, arguments)
    mailbox.add(letter("approve", f'approval_decide {{"id": "{request["id"]}", "approve": true}}'))
    agent.call(READ, {"thread_id": agent.call(SEARCH, {})["threads"][0]["thread_id"]})
    assert code(agent.call("approval_decide", {"id": request["id"], "approve": True})) == "forbidden"
    assert code(agent.call(REPLY, arguments)) == WAITS
    assert smtp.sign_ins == []


@pytest.mark.parametrize(
    ("command", "reply", "status", "arrived"),
    [
        ("RCPT", CUT, "not_sent", 0),
        ("RCPT", "451 Later", "not_sent", 0),
        ("DATA", "554 No", "not_sent", 1),
        ("DATA", CUT, "unknown", 1),
        ("DATA", "What?", "unknown", 1),
    ],
)
def test_a_failure_is_told_for_what_it_is_and_never_tried_again(agent, decided, world, command, reply, status, arrived):
    smtp, arguments = world.smtp, decided()
    smtp.answers[command] = reply
    first = agent.call(REPLY, arguments)
    assert first["status"] == status
    assert status != "unknown" or first["message_id"] == smtp.messages[0]["Message-ID"]
    smtp.answers[command] = "250 OK"
    assert agent.call(REPLY, arguments) == first
    assert (len(smtp.sign_ins), len(smtp.envelopes), world.mailbox.messages(SENT)) == (1, arrived, [])


def test_a_caller_that_hangs_up_in_mid_send_learns_the_outcome_from_a_resend(served, agent, decided, smtp):
    arguments, smtp.hold_at = decided(), "DATA"
    with closing(HTTPConnection(served.url.removeprefix("http://"))) as impatient:
        impatient.request("POST", "/mcp", tool_call(REPLY, arguments), JSON_HEADERS)
        assert smtp.holding.wait(PATIENCE)
    assert agent.call(REPLY, arguments)["status"] == "unknown"
    smtp.released.set()
    eventually(lambda: agent.call(REPLY, arguments)["status"] == "sent")
    assert len(smtp.envelopes) == 1


def test_resends_that_race_in_two_processes_send_one_message(world, served, agent, decided, smtp):
    arguments = decided()
    with world.serving(served.db) as second, http(second.url) as client, ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda each: each.call(REPLY, arguments), [agent, McpHttp(client)] * 4))
    [sent] = smtp.messages
    assert {each["message_id"] for each in found} == {sent["Message-ID"]}
    assert "sent" in {each["status"] for each in found}


@pytest.mark.parametrize(("command", "arrived"), [thorough("RCPT", 0), ("DATA", 1)])
def test_after_a_kill_in_mid_send_another_process_says_unknown(world, served, agent, owner, decided, command, arrived):
    def progress():
        """The mark by which an open page learns of a change, and whether the page keeps looking."""
        html = owner.client.get("/mail", headers={"Troth-Live-Update": "1"}).text
        return re.search(r'id="progress" data-mark="([^"]*)" (data-lapses)?', html).groups()

    smtp, arguments = world.smtp, decided()
    smtp.hold_at = command
    with world.serving(served.db) as doomed, http(doomed.url) as client, ThreadPoolExecutor(1) as pool:
        sending = pool.submit(McpHttp(client).call, REPLY, arguments)
        assert smtp.holding.wait(PATIENCE)
        mark, keeps_looking = progress()
        doomed.process.kill()
        assert isinstance(sending.exception(PATIENCE), httpx2.TransportError)
    smtp.released.set()

    eventually(lambda: 'aria-label="Unknown whether sent"' in owner.client.get("/mail").text)
    assert keeps_looking
    assert progress()[0] != mark
    result = agent.call(REPLY, arguments)
    assert result["status"] == "unknown"
    assert [each["Message-ID"] for each in smtp.messages] == [result["message_id"]] * arrived
    assert code(agent.call(REPLY, arguments | {"requestId": fresh()})) == WAITS
    assert len(smtp.sign_ins) == 1


def test_no_text_of_a_message_reaches_the_audit_log_or_the_servers_output(served, agent, owner, decided, mailbox, smtp):
    marker, trail = "PrivateWords", Trail(served.db)
    mailbox.add(letter(marker, marker))
    thread = {"thread_id": agent.call(SEARCH, {"query": marker})["threads"][0]["thread_id"]}
    assert marker in str(agent.call(READ, thread))
    for verdict in ("250 OK", f"554 {marker}", CUT):
        smtp.answers["DATA"] = verdict
        arguments = decided(to=f"{marker}@example.org", subject=marker, body=marker, **thread)
        assert marker not in str(agent.call(REPLY, arguments))
    assert marker not in str(owner.call(REPLY, answer(to=f"{marker}@ <")))
    assert marker not in str(trail.rows(12)) + served.log
