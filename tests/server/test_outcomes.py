"""What became of a call to the outside world is what the owner's pages and the audit log say."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from markupsafe import Markup

from tests.support.activities import code, fresh
from tests.support.owner import Trail, approvals, forget_waiting_calls, signed_in, sql, waiting_for
from tests.support.post import SEND, letter, write_post
from tests.support.processes import PATIENCE, serving
from tests.support.wire import Api, http, serving_stdio
from troth.server.clock import timestamp

HANDLERS = """
import time
from pathlib import Path
from troth.server import Outside, Refusal, precheck

def _check(request, call):
    if request["text"] == "unaddressed":
        raise Refusal("invalid-input", "$.to: is nobody")

@precheck(_check)
def send_letter(request, call):
    def act():
        while Path(__file__).with_name(request["to"]).exists():
            time.sleep(0.01)
        status = {"bounce": "bounced", "fine": "sent", "odd": "sent"}[request["text"]]
        return {"ok": True, "status": status, "to": request["to"]}

    def settle(data, result):
        data.collection("sent").put({"id": f"{request['to']} {result['status']}"})
        assert request["text"] != "odd"

    def failure(result):
        return "No such <street>." if result["status"] == "bounced" else None

    return Outside(act, {"ok": True, "status": "unknown"}, settle=settle, failure=failure)

def send_copy(request, call):
    return Outside(lambda: {"ok": True, "status": "bounced"}, {"ok": True, "status": "unknown"})

def send_at_once(request, call):
    return {"ok": True, "status": "bounced"}

def count_letters(request, call):
    return {"ok": True, "sentTo": [each.id for each in call.collection("sent").all()]}

weigh_letters = inspect_letters = count_letters
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write_post(tmp_path_factory.mktemp("outcomes") / "post")
    manifest = json.loads((folder / "contract.json").read_text())
    external = manifest["tools"][SEND] | {"effect": "external", "output": "schemas/delivery.json"}
    manifest["tools"] |= dict.fromkeys((SEND, "send_copy", "send_at_once"), external)
    (folder / "contract.json").write_text(json.dumps(manifest))
    delivery = {"type": "object", "properties": {"status": {"enum": ["sent", "bounced", "unknown"]}}}
    (folder / "schemas/delivery.json").write_text(json.dumps(delivery))
    (folder / "handlers.py").write_text(HANDLERS)
    return folder


@pytest.fixture(scope="module")
def flags(folder):
    return "--contract", folder, "--handlers", folder / "handlers.py"


class Desk:
    def __init__(self, served, pages, agent):
        self.db, self.pages, self.agent, self.owner = served.db, pages, agent, Api(pages)

    def approved(self, text, tool=SEND, by=None):
        arguments = letter() | {"text": text}
        assert code((by or self.agent).call(tool, arguments)) == "confirmation-required"
        [waiting] = waiting_for(self.db, arguments)
        assert self.owner.call("approval_decide", {"id": waiting["id"], "approve": True})["ok"]
        return arguments

    def reads(self, path="/settings"):
        return Markup(self.pages.get(path).text).striptags()

    def comes_to_read(self, words):
        deadline = time.monotonic() + PATIENCE
        while words not in self.reads():
            assert time.monotonic() < deadline, self.reads()
            time.sleep(0.02)

    def dismiss(self, count=1):
        offered = re.findall(r'data-command="dismissOutcome" data-id="(\w+)"', self.pages.get("/settings").text)
        assert len(offered) == count
        for call_id in offered:
            assert self.pages.post("/approvals/dismiss", json={"id": call_id}).json()["ok"]


@pytest.fixture(scope="module")
def _desk(new_db, flags):
    with serving(new_db(), *flags) as served, signed_in(served) as pages, http(served.url) as client:
        yield Desk(served, pages, Api(client))


@pytest.fixture
def desk(_desk):
    forget_waiting_calls(_desk.db)
    return _desk


@pytest.mark.parametrize(
    ("tool", "text", "words", "row"),
    [
        (SEND, "fine", "Done: send_letter.", ("ok", "sent")),
        (SEND, "bounce", "Not done: send_letter. No such <street>.", ("failed", "bounced")),
        (SEND, "raise", "Outcome unknown: send_letter.", ("unknown", "")),
        ("send_copy", "any", "Statusbounced", ("ok", "bounced")),
        ("send_at_once", "any", "Statusbounced", ("ok", "bounced")),
    ],
)
def test_the_owner_and_the_audit_log_get_the_real_outcome(desk, tool, text, words, row):
    arguments, trail = desk.approved(text, tool), Trail(desk.db)
    assert f"Approved, not done yet: {tool}." in desk.reads()
    desk.agent.call(tool, arguments)
    assert (words in desk.reads(), "not done yet" in desk.reads()) == (True, False)
    trail.holds("outcome reason permanent", [(*row, True)])
    # The letter is kept only while it may have to be written again.
    assert (arguments["to"] in desk.reads()) == (row[0] != "ok")
    # Only bad news unfolds a panel that the owner has folded.
    assert ("data-news" in desk.pages.get("/settings").text) == (row[0] != "ok")
    desk.dismiss()
    assert words not in desk.reads()


def test_a_call_is_under_way_until_it_settles_and_cannot_be_dismissed_meanwhile(desk, folder):
    arguments = desk.approved("bounce")
    (hold := folder / arguments["to"]).touch()
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(desk.agent.call, SEND, arguments)
        try:
            desk.comes_to_read("Under way: send_letter.")
            assert "send_letter Script over HTTP under way" in desk.reads("/audit")
            [call] = sql(desk.db, "SELECT value FROM items WHERE collection = 'external_calls'")
            desk.pages.post("/approvals/dismiss", json={"id": json.loads(call["value"])["id"]})
        finally:
            hold.unlink()
        assert sending.result()["status"] == "bounced"
    assert "Not done: send_letter." in desk.reads()
    assert "send_letter Script over HTTP failed: bounced" in desk.reads("/audit")
    assert f"{arguments['to']} bounced" in desk.owner.call("count_letters", {})["sentTo"]


def test_a_fault_in_settling_costs_neither_the_receipt_nor_the_outcome(desk):
    arguments = desk.approved("odd")
    assert [desk.agent.call(SEND, arguments)["status"] for _ in range(2)] == ["sent", "sent"]
    assert "Done: send_letter." in desk.reads()


def test_the_owners_own_call_is_left_to_an_app_that_settles_it(desk):
    assert desk.owner.call(SEND, letter() | {"text": "bounce"})["status"] == "bounced"
    assert "Not done" not in desk.reads()


def test_a_call_that_cannot_work_is_refused_without_asking_the_owner(desk):
    for caller in (desk.agent, desk.owner):
        assert code(caller.call(SEND, letter() | {"text": "unaddressed"})) == "invalid-input"
    assert approvals(desk.db) == []


def test_an_approval_that_lapses_unused_says_that_nothing_was_done(desk):
    arguments = desk.approved("fine")
    [stored] = approvals(desk.db)
    lapsed = json.dumps(stored | {"expiresAt": timestamp(-timedelta(seconds=1))})
    sql(desk.db, "UPDATE items SET value = ? WHERE id = ?", lapsed, stored["id"].encode())
    desk.agent.call(SEND, letter())
    assert "Not done: send_letter. The approval lapsed" in desk.reads()
    desk.dismiss()
    assert "lapsed" not in desk.reads()
    assert code(desk.agent.call(SEND, arguments)) == "confirmation-required"


def test_a_killed_process_leaves_its_call_unknown_and_its_request_says_that_the_asker_has_ended(desk, flags, folder):
    with ThreadPoolExecutor(1) as pool, serving_stdio(desk.db, *flags) as asker:
        arguments, trail = desk.approved("fine", by=asker), Trail(desk.db)
        desk.approved("any", "send_at_once", by=asker)
        asker.call("send_copy", undecided := letter() | {"text": fresh()})
        (folder / arguments["to"]).touch()
        pool.submit(asker.call, SEND, arguments)
        desk.comes_to_read("Under way: send_letter.")
        assert "has ended" not in desk.reads()
        asker.process.kill()
        asker.process.wait()
    assert "Outcome unknown: send_letter." in desk.reads()
    assert [row["outcome"] for row in trail.rows() if row["action"] == SEND] == ["unknown"]
    assert "Not done: send_at_once. The program that asked has ended." in desk.reads()
    desk.dismiss(count=2)
    assert "The program that asked has ended." in desk.reads()
    with serving_stdio(desk.db, *flags) as again:
        assert code(again.call("send_copy", undecided)) == "confirmation-required"
        assert "has ended" not in desk.reads()
