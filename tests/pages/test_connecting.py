"""The commands that Home shows do connect the real Codex, from a home folder that has never seen it."""

import os
import re
import subprocess
import sys
from html import unescape
from pathlib import Path

import pytest

from tests.pages.test_deployment import allow, deployment, owner  # noqa: F401
from tests.server.test_codex import direct_call
from tests.support.activities import READ, task
from tests.support.codex import codex_login, run_codex
from tests.support.owner import signed_in
from tests.support.processes import PATIENCE, serving
from troth.server.apps.activities.connecting import instructions


def commands_at(served):
    with signed_in(served) as client:
        return list(map(unescape, re.findall(r"<pre>(.*?)</pre>", client.get("/").text, re.DOTALL)))


def run(command, home, **variables):
    env = {"HOME": str(home), "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", **variables}
    return subprocess.check_output(["sh", "-c", command], env=env, cwd=home, text=True, timeout=PATIENCE)


def configured_by(command, home):
    run(command, home)
    return (home / ".codex/config.toml").read_text()


def assert_connects(home, servers, env=None):
    _, calls = run_codex(home / ".codex", servers, direct_call(READ, {}), env=env)
    assert [each["status"] for each in calls] == ["completed"]


def test_the_command_outlasts_the_first_task_and_works(served, agent, tmp_path):
    before = commands_at(served)
    agent.publish(task())
    assert commands_at(served) == before
    assert_connects(tmp_path, configured_by(before[0], tmp_path))


@pytest.mark.parametrize(
    ("origin", "steps"),
    [("http://[::1]:8765", 1), ("http://localhost:8765", 1), ("https://inbox.example.org", 2), ("http://shed:8765", 0)],
)
def test_a_login_is_asked_only_over_https_and_plain_http_elsewhere_takes_a_token(origin, steps):
    assert len(instructions(origin)["usual"]) == steps


@pytest.mark.slow
def test_the_commands_for_a_token_work(tmp_path):
    with serving(tmp_path / "troth.db", "--allow-host", "shed") as served:
        _, add, connect = commands_at(served)
        token = run(add, tmp_path, TROTH_DB=str(served.db)).strip()
        assert_connects(tmp_path, configured_by(connect, tmp_path), {"TROTH_TOKEN": token})


@pytest.mark.slow
def test_the_commands_under_a_public_url_work(deployment, owner, tmp_path):  # noqa: F811
    owner.goto(deployment.url)
    connect, login = owner.locator("#connect pre").first.inner_text().splitlines()
    servers, env = configured_by(connect, tmp_path), {"SSL_CERT_FILE": deployment.certificate}
    with codex_login(tmp_path / ".codex", servers, login.removeprefix("codex mcp login "), env) as address:
        allow(owner, address, "Codex")
    assert_connects(tmp_path, servers, env)
