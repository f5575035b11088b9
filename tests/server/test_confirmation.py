import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.activities import code, fresh
from tests.support.owner import Trail, approvals, calling, forget_waiting_calls, in_store, new_token, sql, waiting_for
from tests.support.post import SEND, letter
from tests.support.wire import Api, McpHttp
from troth.server.clock import timestamp
from troth.server.storage import tokens

WAITS = "confirmation-required"


class Desk:
    """The owner's side of a confirmation."""

    def __init__(self, db, owner):
        self._db, self._owner = db, owner

    def asked(self, caller, arguments):
        assert code(caller.call(SEND, arguments)) == WAITS
        [waiting] = waiting_for(self._db, arguments)
        return waiting["id"]

    def decide(self, approval, *, approve=True):
        return code(self._owner.call("approval_decide", {"id": approval, "approve": approve}))

    def approved(self, caller):
        approval = self.asked(caller, arguments := letter())
        assert self.decide(approval) is None
        return arguments

    def was_sent(self, arguments):
        return arguments["to"] in self._owner.call("count_letters", {})["sentTo"]

    def let_lapse(self, approval):
        [stored] = [each for each in approvals(self._db) if each["id"] == approval]
        lapsed = json.dumps(stored | {"expiresAt": timestamp(-timedelta(seconds=1))})
        sql(self._db, "UPDATE items SET value = ? WHERE id = ?", lapsed, approval.encode())


@pytest.fixture
def desk(full, owner):
    forget_waiting_calls(full.db)
    yield Desk(full.db, owner)
    forget_waiting_calls(full.db)


@pytest.fixture
def script(stranger):
    return Api(stranger)


def test_on_every_surface_a_call_runs_only_when_repeated_after_approval_and_a_resend_gets_its_receipt(desk, agent):
    approval = desk.asked(agent, arguments := letter())
    assert desk.asked(agent, arguments) == approval
    assert desk.decide(approval) is None
    assert not desk.was_sent(arguments)
    receipt = agent.call(SEND, arguments)
    assert (code(receipt), desk.was_sent(arguments)) == (None, True)
    assert agent.call(SEND, arguments) == receipt


def test_a_request_id_is_required_of_everyone_but_the_owner(full, desk, agent, owner):
    arguments = {"to": fresh(), "text": "Hello"}
    refusal = agent.call(SEND, arguments)
    assert code(refusal) == "invalid-input"
    assert "$.requestId: is required" in refusal["error"]["message"]
    assert (approvals(full.db), desk.was_sent(arguments)) == ([], False)
    assert (code(owner.call(SEND, arguments)), desk.was_sent(arguments)) == (None, True)


def test_over_http_a_waiting_call_has_the_status_that_the_document_gives(desk, script, stranger):
    assert script.post(SEND, letter()).status_code == 428
    assert "428" in stranger.get("/openapi.json").json()["paths"][f"/api/actions/{SEND}"]["post"]["responses"]


def test_an_approval_is_used_once_even_by_calls_that_race(full, desk, script):
    arguments, trail = desk.approved(script), Trail(full.db)
    with ThreadPoolExecutor(4) as pool:
        receipts = list(pool.map(lambda _: script.call(SEND, arguments), range(4)))
    assert receipts == [receipts[0]] * 4
    trail.holds("outcome", [("ok",), *[("replayed",)] * 3])
    assert approvals(full.db) == []


@pytest.mark.parametrize("field", ["requestId", "to", "text"])
def test_an_approval_is_for_those_arguments(desk, script, field):
    arguments = desk.approved(script)
    assert code(script.call(SEND, arguments | {field: fresh()})) == WAITS
    assert code(script.call(SEND, dict(reversed(arguments.items())))) is None


def test_an_approval_is_for_that_tool_and_that_caller(desk, script, stranger):
    arguments = desk.approved(script)
    assert code(script.call("send_copy", arguments)) == WAITS
    assert code(McpHttp(stranger).call(SEND, arguments)) == WAITS
    assert code(script.call(SEND, arguments)) is None


def test_an_approval_is_for_that_token_and_not_for_a_later_one_of_its_name(full, desk, script):
    name = fresh()
    with calling(full, new_token(full.db, "http", name)) as client:
        used, kept = desk.approved(Api(client)), desk.approved(Api(client))
        assert code(script.call(SEND, used)) == WAITS
        assert code(Api(client).call(SEND, used)) is None
    in_store(full.db, lambda connection: tokens.revoke(connection, name))
    with calling(full, new_token(full.db, "http", name)) as client:
        assert code(Api(client).call(SEND, kept)) == WAITS


def test_an_approval_lasts_ten_minutes_and_then_the_owner_is_asked_again(full, desk, script):
    approval = desk.asked(script, arguments := letter())
    before = datetime.now(UTC) - timedelta(milliseconds=1)
    desk.decide(approval)
    [stored] = approvals(full.db)
    assert before <= datetime.fromisoformat(stored["expiresAt"]) - timedelta(minutes=10) <= datetime.now(UTC)
    desk.let_lapse(approval)
    desk.asked(script, arguments)
    assert not desk.was_sent(arguments)


def test_a_denied_call_is_forbidden_and_is_not_put_to_the_owner_again(full, desk, agent):
    approval = desk.asked(agent, arguments := letter())
    assert desk.decide(approval, approve=False) is None
    assert code(agent.call(SEND, arguments)) == "forbidden"
    assert (waiting_for(full.db, arguments), desk.was_sent(arguments)) == ([], False)


def test_only_a_call_that_still_waits_can_be_decided(desk, script):
    denied, lapsed = desk.asked(script, letter()), desk.asked(script, letter())
    desk.decide(denied, approve=False)
    desk.let_lapse(lapsed)
    assert [desk.decide(each) for each in (denied, lapsed, fresh())] == ["not-found"] * 3


def test_a_handler_that_fails_does_not_use_the_approval_up(desk, script, full_flags):
    arguments = desk.approved(script)
    (switch := full_flags[-1].with_name(f"fail-{arguments['to']}")).touch()
    assert (code(script.call(SEND, arguments)), desk.was_sent(arguments)) == ("internal-error", False)
    switch.unlink()
    assert (code(script.call(SEND, arguments)), desk.was_sent(arguments)) == (None, True)


def test_fifty_calls_may_wait_and_a_decision_or_a_lapse_makes_room(full, desk, script):
    letters = [letter() for _ in range(50)]
    waiting = [desk.asked(script, each) for each in letters]
    for make_room in (desk.decide, desk.let_lapse):
        extra = letter()
        assert code(script.call(SEND, extra)) == "forbidden"
        assert waiting_for(full.db, extra) == []
        assert desk.asked(script, letters[0]) == waiting[0]
        make_room(waiting.pop())
        desk.asked(script, extra)
