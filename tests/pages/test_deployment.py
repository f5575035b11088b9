"""Real clients sign in through nginx and TLS, and the owner consents in Chromium."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect

from tests.pages.accessibility import assert_usable
from tests.pages.owner import WAIT_MS, button
from tests.server.test_codex import configuration, direct_call
from tests.support.activities import PUBLISH, READ, fresh, request, task
from tests.support.codex import CodexFailed, codex_login, run_codex
from tests.support.lengths import thorough
from tests.support.nginx import running_nginx
from tests.support.oauth import expire
from tests.support.owner import new_link, sql
from tests.support.processes import FORKED_TROTH, PATIENCE, ROOT, free_port, serving, stop, until
from tests.support.programs import NODE_MODULES, require, require_node_package
from tests.support.wire import Caller


class Deployment:
    def __init__(self, stack, folder):
        self._stack, self._port, self.db = stack.enter_context(ExitStack()), free_port(), folder / "troth.db"
        self.url = f"https://127.0.0.1:{(public_port := free_port())}"
        self.certificate = str(stack.enter_context(running_nginx(folder, public_port, self._port)))
        self.restart()

    def restart(self):
        self._stack.close()
        self._stack.enter_context(serving(self.db, "--port", self._port, "--public-url", self.url))

    def exchanges(self):
        return len(sql(self.db, "SELECT id FROM audit WHERE action = '/token' AND outcome = 'ok'"))


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    with ExitStack() as stack:
        yield Deployment(stack, tmp_path_factory.mktemp("deployment"))


@pytest.fixture(scope="module")
def owner(new_browser, deployment):
    with new_browser() as browser:
        page = browser.new_page(ignore_https_errors=True)
        page.set_default_timeout(WAIT_MS)
        page.goto(deployment.url + new_link(deployment.db))
        yield page


def allow(owner, address, name):
    owner.goto(address)
    expect(owner.get_by_role("heading", level=1)).to_contain_text(name)
    expect(owner.get_by_role("heading", name="It returns to a program on this computer")).to_be_visible()
    expect(owner.get_by_role("listitem")).to_have_count(2)
    button(owner, "Allow").click()
    owner.wait_for_url(re.compile(r"^http://"))


def revoke(owner, deployment, name):
    owner.goto(f"{deployment.url}/settings")
    (control := owner.get_by_role("button", name=f"Revoke {name}")).click()
    expect(control).to_have_count(0)


@contextmanager
def talking_to(command, env):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | env, text=True, **pipes) as process:
        try:
            yield process
        finally:
            stop(process)


class TypeScript(Caller):
    def __init__(self, process):
        self._process = process

    def answer(self):
        return json.loads(self._process.stdout.readline())

    def at_once(self, times, tool, arguments):
        print(json.dumps([{"name": tool, "arguments": arguments}] * times), file=self._process.stdin, flush=True)
        return self.answer()

    def call(self, tool, arguments):
        return self.at_once(1, tool, arguments)[0]


@pytest.mark.parametrize("in_flight", [1, thorough(4)])
def test_the_typescript_client_signs_in_refreshes_outlasts_a_restart_and_is_cut_off(deployment, owner, axe, in_flight):
    require_node_package("@modelcontextprotocol/sdk", "run `make tools`")
    command = [require("node", "install Node.js"), ROOT / "tests/pages/oauth_client.cjs", f"{deployment.url}/mcp"]
    env = {"NODE_PATH": str(NODE_MODULES), "NODE_EXTRA_CA_CERTS": deployment.certificate}
    with talking_to(command, env) as process:
        address = (client := TypeScript(process)).answer()["signInAt"]
        owner.goto(address)
        assert_usable(owner, axe)
        allow(owner, address, "TypeScript")
        owner.goto(deployment.url)
        title = fresh()
        assert client.publish(task(title=title))["ok"]
        expect(owner.get_by_role("heading", name=title)).to_be_visible()

        before = deployment.exchanges()
        expire(deployment.db, "access")
        answers = client.at_once(in_flight, READ, {"limit": 1})
        assert {isinstance(each, dict) or "Send the call again" in each for each in answers} == {True}
        assert client.publish(task())["ok"]
        deployment.restart()
        assert client.publish(task())["ok"]
        assert deployment.exchanges() == before + 1

        owner.goto(f"{deployment.url}/settings")
        assert_usable(owner, axe)
        revoke(owner, deployment, "TypeScript")
        assert list(client.at_once(1, READ, {})) == ["signInAt"]


def test_codex_signs_in_refreshes_outlasts_a_restart_and_is_cut_off(deployment, owner, tmp_path):
    home, servers = tmp_path / "codex", configuration("--url", f"{deployment.url}/mcp")
    env = {"SSL_CERT_FILE": deployment.certificate}
    with codex_login(home, servers, "troth", env) as address:
        allow(owner, address, "Codex")

    def publish():
        page = yield from direct_call(READ, {"limit": 1})
        receipt = yield from direct_call(PUBLISH, request(task(), revision=page["revision"]))
        assert receipt["ok"]

    def script():
        yield from publish()
        before = deployment.exchanges()
        expire(deployment.db, "access")
        yield from publish()
        deployment.restart()
        yield from publish()
        assert deployment.exchanges() == before + 1

    _, calls = run_codex(home, servers, script(), env=env)
    assert [each["status"] for each in calls] == ["completed"] * 6
    revoke(owner, deployment, "Codex")
    with pytest.raises(CodexFailed, match=r"(?i)auth|log ?in"):
        run_codex(home, servers, publish(), env=env)


@pytest.mark.parametrize("only", [["--only", "idempotency"], thorough([])], ids=str)
def test_troth_check_signs_in_refreshes_in_mid_run_and_passes(deployment, owner, tmp_path, only):
    flags = ["--oauth", "--allow-writes", "--json", report := tmp_path / "report.json", *only]
    env = os.environ | {"SSL_CERT_FILE": deployment.certificate, "BROWSER": "true"}
    command, before = [*FORKED_TROTH, "check", f"{deployment.url}/mcp", *flags], deployment.exchanges()

    def expire_the_first_token():
        until(lambda: deployment.exchanges() > before)
        expire(deployment.db, "access")

    with subprocess.Popen(command, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as check:
        try:
            address = next(line for line in check.stderr if line.startswith("https://"))
            with ThreadPoolExecutor(1) as pool:
                expiring = pool.submit(expire_the_first_token)
                allow(owner, address.strip(), "Troth")
                expiring.result()
            printed = "".join(check.communicate(timeout=10 * PATIENCE))
        finally:
            stop(check)
    assert (check.returncode, deployment.exchanges()) == (0, before + 2), printed
    assert "pass" in {each["status"] for each in json.loads(report.read_text())["checks"]}
    assert not re.search(r"troth_\w+\.", printed + report.read_text())
