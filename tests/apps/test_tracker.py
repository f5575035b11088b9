"""The example as its user runs it, and that the bundled apps have no door which it lacks."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import troth.server
from tests.apps.tracker import FLAGS, FOLDER
from tests.support.activities import fresh
from tests.support.owner import approvals, signed_in
from tests.support.processes import FORKED_TROTH, ROOT, serving
from tests.support.processes import troth as run_troth
from tests.support.stores import engines_led_by
from tests.support.wire import Api, http
from troth.conformance import Target, run_suite
from troth.server import apps


def target(db):
    return Target(command=[*FORKED_TROTH, "serve", "--stdio", "--db", str(db), *map(str, FLAGS)])


@engines_led_by("sqlite")
def test_it_keeps_the_rules_for_parents_and_queries(db):
    only = ["state/filter", "state/own-parent", "state/delete-cascades", "state/parent-made-again", "cursor/other-*"]
    report = run_suite(target(db), FOLDER, allow_writes=True, only=only, seed=1)
    assert (report.failures, len({each.id for each in report.checks if each.status == "pass"})) == ([], 6)


@pytest.mark.thorough
def test_it_passes_the_whole_suite_and_fuzzing(db):
    report = run_suite(target(db), FOLDER, allow_writes=True, fuzz_seconds=10, processes=2, seed=1)
    assert [each for each in report.checks if each.status in ("fail", "warn")] == []
    passed = {each.guarantee for each in report.checks if each.status == "pass"}
    assert passed >= {"state", "cursor", "delivery", "concurrency", "durability", "model"}


@contextmanager
def webhook(posted):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@engines_led_by("sqlite")
def test_a_ticket_is_announced_once_and_only_when_approved_and_its_command_counts_it(db, monkeypatch):
    with webhook(posted := []) as url:
        monkeypatch.setenv("TRACKER_WEBHOOK", url)
        with serving(db, *FLAGS) as served, http(served.url) as client, signed_in(served) as owner:
            agent, fields = Api(client), {"project": "inbox", "title": "Mend", "status": "open"}
            ticket = agent.call("open_ticket", fields | {"requestId": fresh()})
            announcing = ticket | {"requestId": fresh()}
            assert (agent.post("announce_ticket", announcing).status_code, posted) == (428, [])
            Api(owner).call("approval_decide", {"id": approvals(db)[0]["id"], "approve": True})
            assert [agent.call("announce_ticket", announcing) for _ in range(2)] == [{"outcome": "posted"}] * 2
            assert posted == [fields | ticket]
    counted = run_troth("app", FOLDER / "handlers.py", "count", "inbox", "--db", db)
    assert json.loads(counted.stdout) == {"open": 1, "doing": 0, "done": 0}


def test_codex_is_told_to_pass_on_its_variable():
    assert 'env_vars = ["TRACKER_WEBHOOK"]' in run_troth("connect", "codex", "--stdio", *FLAGS).stdout


def test_every_public_name_is_documented():
    listed = (ROOT / "docs/api.md").read_text().partition("## troth.server")[2].partition("\n## ")[0]
    assert set(re.findall(r"`(\w+)`", listed)) == set(troth.server.__all__)
    assert all(getattr(troth.server, name) for name in troth.server.__all__)


def test_nothing_outside_an_app_names_one_of_their_tools():
    """Imports are import-linter's to check. This is for the names in strings, templates and scripts."""
    tools = {
        name
        for contract in ROOT.glob("contract/*/contract.json")
        for name in json.loads(contract.read_text()).get("tools", ())
    }
    own = ROOT / "server/apps"
    files = (each for top in ("server", "cli") for each in (ROOT / top).rglob("*") if own not in each.parents)
    text = "".join(each.read_text() for each in files if each.suffix in (".py", ".html", ".js"))
    assert (tools & set(re.findall(r"\w+", text)), len(tools) > 30) == (set(), True)
    assert set(apps.with_commands()) == {"problems", "rooms"}
