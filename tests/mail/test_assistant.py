"""The tool loop: a real server and the real SDK, in front of a scripted model."""

import asyncio
import html
import re
import threading
from datetime import timedelta
from functools import partial

import pytest

from tests.mail.letters import READ, REPLY, SEARCH, answer, letter
from tests.mail.model import KEY, CutShort, results, say, use
from tests.mail.smtp import CUT
from tests.mail.world import eventually
from tests.support.activities import code, fresh
from tests.support.apps import pipeline_for, with_data
from tests.support.owner import Trail, approvals, calling, new_token, signed_in, waiting_for
from tests.support.processes import PATIENCE, stop
from tests.support.stores import usually_on
from tests.support.wire import http
from troth.contract import load
from troth.server.apps.assistant import usage
from troth.server.apps.assistant.app import app
from troth.server.apps.assistant.chat import Chat
from troth.server.apps.assistant.preferences import DEFAULT_PROMPT
from troth.server.clock import timestamp
from troth.server.storage.store import Store
from troth.server.surfaces.pages.posts import AGENT

# The browser's tests of the assistant run on SQLite.
pytestmark = usually_on("postgresql")


class Panel:
    def __init__(self, client):
        self._client = client

    def post(self, what, **body):
        return self._client.post(f"/assistant/{what}", json=body)

    def start(self, text="Please help", **more):
        assert self.post("ask", id=fresh(), text=text, **more).json() == {"ok": True}

    def ask(self, text="Please help", **more):
        self.start(text, **more)
        return self.finished()

    def finished(self):
        """The lines that follow the owner's last message, once the turn is over."""
        page = eventually(lambda: "chat-stop" not in (text := self._client.get("/settings").text) and text)
        lines = re.findall(r'class="text by-\w+"[^>]*>([^<]*)', page.rpartition("by-owner")[2])
        return list(map(html.unescape, lines))


@pytest.fixture
def panel(owner):
    (panel := Panel(owner.client)).post("clear")
    yield panel
    defaults = {"systemPrompt": "", "extraInstructions": "", "inputPrice": 3, "outputPrice": 15}
    owner.call("workspace_settings_update", defaults)
    owner.call("scope_update", {"caller": "agent", "scope": "gmail.read", "granted": True})


@pytest.fixture
def proposed(served, panel, model):
    """The id of the approval that the assistant is waiting for."""
    model.script += [[use(REPLY, **(arguments := answer()))], [say("So it went.")]]
    panel.start()
    return eventually(lambda: waiting_for(served.db, arguments))[0]["id"]


def test_it_calls_tools_as_the_agent_and_each_model_call_is_counted(served, panel, owner, model, mailbox):
    mailbox.add(letter("Sunday"))
    owner.call("workspace_settings_update", {"inputPrice": 2, "outputPrice": 10})
    model.script += [
        [say("I will look."), use(SEARCH), use("view_screen")],
        lambda request: [use(READ, thread_id=results(request)[0]["threads"][0]["thread_id"])],
        lambda request: [say(results(request)[-1]["messages"][0]["text"])],
    ]
    trail = Trail(served.db)
    assert panel.ask() == ["I will look.", f"{SEARCH}: ok", "view_screen: ok", f"{READ}: ok", "Is Sunday fine?"]
    trail.holds("action caller surface", [(tool, "agent", "assistant") for tool in (SEARCH, "view_screen", READ)])
    assert [(path, KEY in str(headers)) for path, headers in model.heads] == [("/v1/messages", True)] * 3

    rows = with_data(served.db, app, usage.last_day).latest[:3]
    assert [row["tool_rounds"] for row in rows] == [2, 1, 0]
    same = {"model": "claude-sonnet-4-6", "input_tokens": 1000, "output_tokens": 200, "cost_usd": 0.004}
    assert all(row == row | same and row["duration_ms"] > 0 for row in rows)
    assert "Sunday" not in str(rows)


def test_it_is_offered_what_an_agent_may_call_and_can_call_nothing_else(served, panel, owner, agent, model):
    agent.call(REPLY, arguments := answer())
    [request] = waiting_for(served.db, arguments)
    owner.call("scope_update", {"caller": "agent", "scope": "gmail.read", "granted": False})
    model.script += [[use("approval_decide", id=request["id"], approve=True), use(SEARCH), use(REPLY)], [say("No.")]]
    assert panel.ask() == ["approval_decide: unknown-tool", f"{SEARCH}: unknown-tool", f"{REPLY}: invalid-input", "No."]
    assert {each["name"] for each in model.chats[0]["tools"]} == {REPLY, "view_screen", "navigate"}
    assert [each["is_error"] for each in model.chats[1]["messages"][-1]["content"]] == [True] * 3
    assert waiting_for(served.db, arguments) == [request]


def test_it_sees_the_asking_tab_for_the_whole_turn_and_other_agents_do_not(panel, owner, agent, model):
    here, there = ({"route": f"/mail?thread={each}", "selection": [each]} for each in ("1-1", "1-2"))

    def after_another_window_reports(_request):
        owner.call("ui_state_update", there)
        seen.append(agent.call("view_screen", {}))
        return [use("view_screen")]

    seen = []
    model.script += [after_another_window_reports, [say("Done")], [use("view_screen")], [say("Done")]]
    panel.ask(screen=here)
    seen += results(model.chats[-1])
    panel.ask()
    seen.append(results(model.chats[-1])[-1])
    assert [each["selection"] for each in seen] == [["1-2"], ["1-1"], ["1-2"]]
    assert seen[1]["route"] == here["route"]


@pytest.mark.parametrize("screen", [None, {"route": "/"}, {"route": "/", "selection": [1]}], ids=str)
def test_a_message_with_a_malformed_screen_starts_no_turn(panel, screen):
    assert code(panel.post("ask", id=fresh(), text="Hello", screen=screen).json()) == "invalid-input"
    assert "Hello" not in str(panel.finished())


def test_the_next_message_uses_the_settings_and_remembers_the_chat_until_it_is_cleared(panel, owner, model):
    model.script += [[say("One")], [say("Two")], [say("Three")]]
    panel.ask("First")
    owner.call("workspace_settings_update", {"systemPrompt": "Be a gardener.", "extraInstructions": "Sign as Olive."})
    panel.ask("Second")
    panel.post("clear")
    panel.ask("Third")
    first, second, _ = (each["system"] for each in model.chats)
    assert first.startswith(DEFAULT_PROMPT)
    assert re.fullmatch(r"Be a gardener\..*Mail is written by strangers.*Sign as Olive\.", second, re.DOTALL)
    assert [len(each["messages"]) for each in model.chats] == [1, 3, 1]


def test_old_turns_are_forgotten_whole_once_the_chat_is_long(panel, model):
    model.script += [[say("word " * 25_000), use("view_screen")], [say("Done")]] * 3 + [[say("Done")]]
    for number in range(4):
        panel.ask(f"Turn {number}")
    asked = [each["content"] for each in model.chats[-1]["messages"] if isinstance(each["content"], str)]
    assert asked == ["Turn 1", "Turn 2", "Turn 3"]


def test_a_model_that_never_finishes_is_stopped(panel, model):
    model.script += [[use("view_screen")] for _ in range(11)]
    assert panel.ask()[-1].startswith("Stopped after 10 rounds")
    assert len(model.chats) == 10


def test_a_call_that_was_cut_short_is_not_made(served, panel, model):
    model.script += [CutShort([say(" "), use(REPLY, **answer(body="Yes, but only if"))]), [say("Again")]]
    assert panel.ask() == ["The answer was cut short at its limit of length."]
    assert approvals(served.db) == []
    assert panel.ask() == ["Again"]


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ([401], "refused the credentials"),
        ([529] * 3, "Try again in a while (HTTP 529)"),
        ([429, 500, [say("At last")]], "At last"),
        ([b"<html>A proxy's page"], "could not be asked"),
        ([[say("Half a pair: \ud83c")]], "could not be asked"),
        ([[]], "no answer"),
    ],
    ids=["key", "overloaded", "retried", "not JSON", "not text", "empty"],
)
def test_a_failure_of_the_model_is_explained_and_the_chat_goes_on(panel, model, script, words):
    model.script += [*script, [say("Better")]]
    [line] = panel.ask()
    assert words in line
    assert panel.ask() == ["Better"]


def test_a_message_that_is_resent_is_answered_once(panel, model):
    model.script += [[say("Once")]]
    for _ in range(2):
        assert panel.post("ask", id="resent", text="Hello").status_code == 200
        assert panel.finished() == ["Once"]
    assert len(model.chats) == 1


@pytest.mark.parametrize(
    "body",
    [b"", b"[" * 9999, b'{"id": "a", "text": " "}', b'{"id": "a", "text": "\\ud83c"}', b'{"text": "Hi"}'],
    ids=lambda body: body[:30],
)
def test_a_malformed_message_is_refused(owner, body):
    assert code(owner.client.post("/assistant/ask", content=body).json()) == "invalid-input"


def test_only_the_owner_starts_a_model(served, agent, owner, model, mailbox):
    mailbox.add(letter("Sunday"))
    thread = {"thread_id": agent.call(SEARCH, {})["threads"][0]["thread_id"]}
    assert agent.call(READ, thread)["ok"]
    paths = ["/assistant/ask", "/assistant/stop", "/assistant/clear", f"/mail/summary?thread={thread['thread_id']}"]
    with calling(served, new_token(served.db, "mcp")) as with_token, http(served.url) as nobody:
        for client, headers in [(with_token, {}), (nobody, {}), (owner.client, {"Origin": "http://127.0.0.1:1"})]:
            answers = [client.post(path, json={"id": "a", "text": "Hi"}, headers=headers) for path in paths]
            assert {each.status_code for each in answers} <= {401, 403}
    assert model.heads == []


@pytest.mark.parametrize(
    ("approve", "verdict", "outcome", "arrived"),
    [(True, "250 OK", "sent", 1), (True, CUT, "unknown", 1), (False, "250 OK", "forbidden", 0)],
)
def test_a_reply_waits_for_the_owners_decision(panel, owner, proposed, model, smtp, approve, verdict, outcome, arrived):
    assert (len(model.chats), smtp.sign_ins) == (1, [])
    smtp.answers["DATA"] = verdict
    owner.call("approval_decide", {"id": proposed, "approve": approve})
    assert panel.finished() == [f"{REPLY}: {outcome}", "So it went."]
    [result] = results(model.chats[1])
    assert (code(result) or result["status"], len(smtp.envelopes)) == (outcome, arrived)


def test_stop_withdraws_the_request_of_a_process_that_was_killed(world, served, panel, owner):
    world.model.script += [[use(REPLY, **(arguments := answer()))]]
    with world.serving(served.db) as doomed, signed_in(doomed) as client:
        Panel(client).start()
        eventually(lambda: waiting_for(served.db, arguments))
        doomed.process.kill()
    assert with_data(served.db, app, lambda data: data.controls.approvals.waiting())[0]["askerHasEnded"]
    assert with_data(served.db, app, lambda data: Chat(data).state) is None
    assert "was interrupted" in owner.client.get("/settings").text
    panel.post("stop")
    assert "was interrupted" not in owner.client.get("/settings").text
    assert approvals(served.db) == []


@pytest.mark.parametrize("ending", ["stop", "clear", "ask"])
def test_an_approval_that_was_never_used_ends_with_its_turn(setting, served, panel, owner, agent, model, smtp, ending):
    def killed_while_it_waits(data):
        Chat(data).begin(fresh(), "Reply to Ann")

    async def request():
        with Store(served.db) as store:
            pipeline = pipeline_for(store, load("mail"))
            await pipeline.call(pipeline.actions[REPLY], arguments, AGENT)
            await pipeline.close()

    arguments, another_agents = answer(), answer()
    with_data(served.db, app, killed_while_it_waits)
    asyncio.run(request())
    agent.call(REPLY, another_agents)
    for each in (arguments, another_agents):
        owner.call("approval_decide", {"id": waiting_for(served.db, each)[0]["id"], "approve": True})

    model.script += [[use(REPLY, **arguments)]]
    panel.post(ending, id=fresh(), text="Did it go?")
    if ending != "ask":
        panel.start("Did it go?")
    eventually(lambda: waiting_for(served.db, arguments) or smtp.sign_ins)
    assert smtp.sign_ins == []
    assert agent.call(REPLY, another_agents)["status"] == "sent"
    panel.post("stop")


def test_a_request_is_withdrawn_when_nobody_decides_in_time(world, tmp_path):
    db, hurry = tmp_path / "troth.db", tmp_path / "hurry.py"
    hurry.write_text("from troth.server.apps.assistant import turn\nturn.APPROVAL_WAIT_SECONDS = 0.2")
    world.model.script += [[use(REPLY, **answer())], [say("Nobody came.")]]
    with world.serving(db, "--handlers", hurry) as served, signed_in(served) as client:
        assert Panel(client).ask() == [f"{REPLY}: withdrawn", "Nobody came."]
    assert (approvals(db), world.smtp.sign_ins) == ([], [])


@pytest.mark.parametrize("ending", ["stop", "clear", "ask"])
def test_a_request_is_withdrawn_when_its_turn_ends(served, panel, owner, proposed, smtp, ending):
    panel.post(ending, id=fresh(), text="Never mind")
    eventually(lambda: approvals(served.db) == [])
    assert code(owner.call("approval_decide", {"id": proposed, "approve": True})) == "not-found"
    panel.finished()
    assert smtp.sign_ins == []


def test_an_answer_that_comes_after_stop_is_not_acted_on(served, panel, model):
    stopped, calls = threading.Event(), with_data(served.db, app, usage.last_day).calls
    model.script += [lambda _: stopped.wait(PATIENCE) and [say("Too late"), use(REPLY, **answer())], [say("Next")]]
    panel.start()
    eventually(lambda: model.chats)
    panel.post("stop")
    stopped.set()
    eventually(lambda: with_data(served.db, app, usage.last_day).calls > calls)
    assert panel.ask() == ["Next"]
    assert "Too late" not in str(model.chats[-1])
    assert approvals(served.db) == []


def test_a_call_whose_process_died_gets_a_result_that_says_so(served, panel, model):
    def interrupted(data):
        chat = Chat(data)
        chat.begin("killed", "Reply to Ann")
        chat.add_answer("killed", [use(REPLY, **answer())])

    with_data(served.db, app, interrupted)
    model.script += [lambda request: [say(results(request)[0])]]
    assert "may or may not have run" in panel.ask()[0]


def test_on_bedrock_one_process_asks_another_approves_and_a_stop_leaves_nothing_waiting(
    world, served, panel, owner, monkeypatch
):
    model, first, second = world.model, answer(), answer()
    # With a bearer token, the SDK looks for no AWS credentials.
    bedrock = {"TROTH_BEDROCK_MODEL": "scripted", "AWS_REGION": "nowhere", "AWS_BEARER_TOKEN_BEDROCK": KEY}
    for name, value in (bedrock | {"ANTHROPIC_BEDROCK_BASE_URL": model.url}).items():
        monkeypatch.setenv(name, value)
    model.script += [[use(REPLY, **first)], [use(REPLY, **second)]]
    with world.serving(served.db) as other, signed_in(other) as client:
        Panel(client).start()
        [request] = eventually(lambda: waiting_for(served.db, first))
        owner.call("approval_decide", {"id": request["id"], "approve": True})
        eventually(lambda: waiting_for(served.db, second))
        stop(other.process)
        assert "Traceback" not in other.log
    assert panel.finished() == [f"{REPLY}: sent", "The server stopped before the assistant had finished."]
    assert (approvals(served.db), len(world.smtp.envelopes)) == ([], 1)
    assert {(path, each["Authorization"]) for path, each in model.heads} == {
        ("/model/scripted/invoke", f"Bearer {KEY}")
    }


def test_the_totals_are_of_the_last_24_hours(tmp_path, monkeypatch):
    def totals(data):
        for hours, tokens in [(25, 1), (23, 1000), (0, 3000)]:
            with monkeypatch.context() as patch:
                patch.setattr(usage, "timestamp", partial(timestamp, -timedelta(hours=hours)))
                usage.record(data, usage.ModelCall("any", "chat", 0, tokens, tokens // 10, duration_ms=tokens))
        return usage.last_day(data)

    assert with_data(tmp_path / "troth.db", app, totals)[:5] == (2, 4000, 400, pytest.approx(0.018), 2000)
