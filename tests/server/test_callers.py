"""Every caller, with every tool, on every surface. Who may do what is written out here, not read from the server."""

import asyncio
import json
import sys
from contextlib import ExitStack

import pytest

from tests.mail import letters
from tests.rooms.agents import PREFIX
from tests.support.activities import PUBLISH, READ, code, fresh, request, task
from tests.support.apps import pipeline_for
from tests.support.oauth import new_grant
from tests.support.owner import Trail, calling, forget_waiting_calls, new_token, signed_in, state, waiting_for
from tests.support.post import SEND, contracts_of, letter
from tests.support.processes import serving
from tests.support.wire import LEGACY, MODERN, Api, Caller, McpHttp
from troth.server.handlers import callers
from troth.server.pipeline.loading import run_file
from troth.server.storage.store import Store

CONFIRMED = {SEND, "send_copy"}
# These servers have no mail account, so a call that is let through ends in no-account, before any approval.
MAIL = {letters.SEARCH, letters.READ, letters.REPLY}
ROOM_READS = {PREFIX + each for each in ("list_rooms", "list_room_users", "get_messages", "get_status")}
ROOM_CHANGES = ("create_room", "enter_room", "leave_room", "send_message", "wait_for_messages", "clear_room_messages")
PROBLEM_READS = {"list_problems", "get_problem", "evoke", "wake_status"}
SHOWN = {PUBLISH, READ, "view_screen", "navigate", "count_letters", *CONFIRMED, *MAIL}
SHOWN |= ROOM_READS | {PREFIX + each for each in ROOM_CHANGES}
SHOWN |= PROBLEM_READS | {"add_problem", "update_problem", "capture_spark", "update_spark"}
OWNERS = {
    "update_activity",
    "create_activity",
    "ui_state_update",
    "workspace_settings_update",
    "approval_decide",
    "scope_update",
    "grant_revoke",
    "inspect_letters",
}
TOOLS = SHOWN | OWNERS | {"weigh_letters"}
LEFT_OUT_FOR_PAGES = {READ, "view_screen", "count_letters", "weigh_letters", "inspect_letters", "ui_state_update"}
LEFT_OUT_FOR_PAGES |= ROOM_READS | PROBLEM_READS
SPARK = {"problemId": 1, "trick": "Mulch", "idea": "Cover the bed", "nextStep": "Buy straw"}
TUNNEL = ("--allow-host", "inbox.example.org")
MODES = {"local": (), "allow-host": TUNNEL, "no-auth": (*TUNNEL, "--no-auth")}


class Walk:
    """Makes calls that would succeed for the owner, so that nothing but the caller explains a denial."""

    def __init__(self, db, owner, asker):
        self._db, self._owner, self._asker = db, owner, asker
        self._item = task()
        self._revision = owner.publish(self._item)["revision"]
        self._approval = None
        self._room, self._spark = {"roomName": fresh()}, owner.call("capture_spark", SPARK)["spark"]["id"]
        owner.call(PREFIX + "create_room", self._room)
        for name in ("ann", "bob"):
            owner.call(PREFIX + "enter_room", self._room | {"agentName": name})
        self._trail, self._rows = Trail(db), []

    def _arguments(self, tool):
        if tool == "approval_decide" and not self._approval:
            self._asker.call(SEND, asked := letter())
            self._rows.append((SEND, "http", "refused"))
            self._approval = waiting_for(self._db, asked)[0]["id"]
        if tool == "grant_revoke":
            return {"id": new_grant(self._db)}
        keyed = {"requestId": fresh(), "expectedRevision": self._revision}
        ann = self._room | {"agentName": "ann"}
        return {
            PREFIX + "create_room": {"roomName": fresh()},
            PREFIX + "clear_room_messages": self._room | {"confirm": True},
            **dict.fromkeys((PREFIX + "enter_room", PREFIX + "leave_room"), ann),
            **dict.fromkeys((PREFIX + "list_room_users", PREFIX + "get_messages"), self._room),
            PREFIX + "send_message": ann | {"message": "For bob, whose wait comes next"},
            PREFIX + "wait_for_messages": self._room | {"agentName": "bob"},
            "add_problem": {"title": "Slugs", "overCap": True},
            "update_problem": {"id": 1, "framing": fresh()},
            "get_problem": {"id": 1},
            "evoke": {"trick": "Mulch"},
            "capture_spark": SPARK,
            "update_spark": {"id": self._spark, "outcome": fresh()},
            PUBLISH: request(task(), revision=self._revision),
            READ: {"limit": 1},
            "update_activity": keyed | {"id": self._item["id"], "overrides": {"title": fresh()}},
            "create_activity": keyed | {"id": fresh(), "title": "Weed", "nextAction": "Kneel", "section": "focus"},
            "navigate": {"route": "/"},
            "ui_state_update": {"route": "/", "selection": [fresh()]},
            "workspace_settings_update": {"systemPrompt": fresh()},
            "approval_decide": {"id": self._approval, "approve": True},
            "scope_update": {"caller": "mcp", "scope": fresh(), "granted": False},
            **dict.fromkeys(CONFIRMED, letter()),
            letters.READ: {"thread_id": "1-1"},
            letters.REPLY: letters.answer(),
        }.get(tool, {})

    def every_tool(self, caller, role, *, from_page=False):
        """`role` is None for a caller who is not let in at all."""
        for tool in sorted(TOOLS):
            arguments = self._arguments(tool)
            if role is None or (role != "ui" and tool in OWNERS):
                self._denied(caller, role, tool, arguments)
                continue
            body, waits = caller.call(tool, arguments), role != "ui" and tool in CONFIRMED
            refusal = "confirmation-required" if waits else "no-account" if tool in MAIL else None
            assert code(body) == refusal, (role, tool)
            if not (from_page and tool in LEFT_OUT_FOR_PAGES):
                self._rows.append((tool, role, "refused" if refusal else "ok"))
            self._revision = body.get("revision", self._revision)
            if tool == "approval_decide":
                self._approval = None
        for tool in sorted(CONFIRMED) if role not in (None, "ui") else ():
            self._cannot_approve_its_own(caller, role, tool)

    def _cannot_approve_its_own(self, caller, role, tool):
        caller.call(tool, asked := self._arguments(tool))
        [own] = waiting_for(self._db, asked)
        self._denied(caller, role, "approval_decide", {"id": own["id"], "approve": True})
        assert code(caller.call(tool, asked)) == "confirmation-required"
        self._rows += [(tool, role, "refused")] * 2

    def _denied(self, caller, role, tool, arguments):
        before = state(self._db)
        if role:
            assert code(caller.call(tool, arguments)) == "forbidden", (role, tool)
        else:
            assert caller.post(tool, arguments).status_code == 401, tool
        assert state(self._db) == before, (role, tool)
        # Without credentials an MCP request is not read, so its tool is unknown.
        self._rows.append((tool if role or isinstance(caller, Api) else "(mcp)", role or "anonymous", "denied"))

    def was_audited(self):
        self._trail.holds("action caller outcome", self._rows)
        assert all(row["reason"].startswith("denied: ") for row in self._trail.rows() if row["outcome"] == "denied")


@pytest.fixture(scope="module", params=MODES)
def exposed(request, tmp_path_factory, full_flags):
    """A server in one mode, and a client for each way of saying who one is."""
    db = tmp_path_factory.mktemp("exposed") / "troth.db"
    with serving(db, *full_flags, *MODES[request.param]) as served, ExitStack() as stack:
        clients = {role: calling(served, new_token(db, role)) for role in ("ui", "mcp", "http")}
        clients |= {"nobody": calling(served, None), "cookie": signed_in(served)}
        yield request.param, db, {name: stack.enter_context(each) for name, each in clients.items()}


def role_of(credentials, mode, surface):
    if credentials in ("ui", "mcp", "http"):
        return credentials
    if surface == "api":
        return "ui" if credentials == "cookie" else "http" if mode == "local" else None
    return None if mode == "allow-host" else "mcp"


def test_the_walk_leaves_no_served_tool_out(stranger):
    assert {path.rpartition("/")[2] for path in stranger.get("/openapi.json").json()["paths"]} == TOOLS


@pytest.mark.parametrize("surface", ["api", LEGACY, MODERN])
def test_over_http_only_the_owner_decides_and_each_call_is_audited(exposed, surface):
    mode, db, clients = exposed
    forget_waiting_calls(db)
    walk = Walk(db, Api(clients["ui"]), Api(clients["http"]))
    for credentials, client in clients.items():
        caller = Api(client) if surface == "api" else McpHttp(client, surface)
        role = role_of(credentials, mode, surface)
        walk.every_tool(caller, role, from_page=(credentials, surface) == ("cookie", "api"))
        if role and surface != "api":
            assert caller.listed() == SHOWN | ({"inspect_letters"} if role == "ui" else set())
    walk.was_audited()


def test_over_stdio_nobody_is_the_owner(full, full_stdio, owner, stranger):
    walk = Walk(full.db, owner, Api(stranger))
    walk.every_tool(full_stdio, "mcp")
    walk.was_audited()
    assert full_stdio.listed() == SHOWN


class Assistant(Caller):
    WHO = callers.Caller("agent", "assistant")

    def __init__(self, pipeline, runner):
        self._pipeline, self._run = pipeline, runner.run

    def call(self, tool, arguments):
        return self._run(self._pipeline.call(self._pipeline.actions[tool], arguments, self.WHO)).body

    def listed(self):
        return {each.tool.name for each in self._run(self._pipeline.listed_for(self.WHO))}


@pytest.fixture
def assistant(full, full_flags, monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])
    own = [run_file(full_flags[-1])]
    with Store(full.db) as store, asyncio.Runner() as runner:
        pipeline = pipeline_for(store, *contracts_of(full_flags), own=own)
        caller = Assistant(pipeline, runner)
        caller.stop = lambda: runner.run(pipeline.audit.close())
        yield caller
        caller.stop()


def test_the_built_in_assistant_is_not_the_owner(full, assistant, owner, stranger):
    walk = Walk(full.db, owner, Api(stranger))
    walk.every_tool(assistant, "agent")
    assistant.stop()
    walk.was_audited()
    assert assistant.listed() == SHOWN


@pytest.mark.parametrize("role", ["mcp", "http", "agent"])
def test_a_withheld_scope_holds_at_once_in_every_process_for_that_caller_alone(
    full, full_stdio, assistant, owner, stranger, role
):
    others = {"mcp": full_stdio, "http": Api(stranger), "agent": assistant}
    caller, grant = others.pop(role), {"caller": role, "scope": "activities.propose"}
    earlier = caller.request(task())
    assert code(caller.call(PUBLISH, earlier)) is None
    assert code(owner.call("scope_update", grant | {"granted": False})) is None
    try:
        before = state(full.db)
        for arguments in (caller.request(task()), earlier, {"invalid": True}):
            assert code(caller.call(PUBLISH, arguments)) == "forbidden"
        assert state(full.db) == before
        assert role == "http" or caller.listed() == SHOWN - {PUBLISH}
        assert [code(each.publish(task())) for each in (*others.values(), owner)] == [None] * 3
    finally:
        owner.call("scope_update", grant | {"granted": True})
    assert code(caller.publish(task())) is None


def test_a_scope_of_the_owners_cannot_be_granted(owner, stranger):
    owner.call("scope_update", {"caller": "http", "scope": "workspace.admin", "granted": True})
    response = Api(stranger).post("workspace_settings_update", {})
    assert (response.status_code, code(response.json())) == (403, "forbidden")


def test_a_denial_comes_before_any_verdict_on_the_input(stranger):
    for body in (b"{not json", json.dumps({"id": 1}).encode()):
        assert code(Api(stranger).call("update_activity", body)) == "forbidden"


def test_the_workspace_tools_for_agents_are_served_only_when_asked_for(client, stdio, api):
    assert McpHttp(client).listed() == stdio.listed() == {PUBLISH, READ}
    for tool in ("view_screen", "navigate"):
        assert api.post(tool, {}).status_code == 404
        assert "error" in stdio.answer(tool, {})
    assert code(api.call("approval_decide", {})) == "forbidden"
