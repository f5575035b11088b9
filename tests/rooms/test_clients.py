"""Real clients over HTTP, where a server with waits gives out session ids."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.rooms.agents import FLAGS, PREFIX, over_stdio, texts
from tests.server.test_codex import configuration, direct_call
from tests.support.codex import run_codex
from tests.support.processes import PATIENCE, serving
from tests.support.programs import NODE_MODULES, require, require_node_package


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("rooms") / "troth.db", *FLAGS) as served, over_stdio(served.db) as agents:
        yield served.mcp_url, agents


def test_a_wait_that_the_typescript_sdk_times_out_consumes_nothing(web):
    url, agents = web
    require_node_package("@modelcontextprotocol/sdk", "make tools")
    node, script = require("node", "install Node.js"), Path(__file__).with_name("impatient_client.cjs")
    environment = os.environ | {"NODE_PATH": str(NODE_MODULES)}
    printed = subprocess.check_output([node, script, url, agents.room("ann", "bob")], env=environment, timeout=PATIENCE)
    assert texts(json.loads(printed)) == ["After"]


def test_codex_waits_and_answers(web, tmp_path):
    url, agents = web
    agents.say(room := agents.room("ann", "bob"), "ann", "Is it green?")
    who = {"roomName": room, "agentName": "bob"}

    def script():
        assert texts((yield from direct_call(PREFIX + "wait_for_messages", who))) == ["Is it green?"]
        yield from direct_call(PREFIX + "send_message", who | {"message": "It is"})

    run_codex(tmp_path / "codex", configuration("--url", url), script())
    assert texts(agents.wait(room, "ann")) == ["It is"]
