"""The official MCP conformance suite, against a real server, in both protocol eras.

Most of its scenarios call fixtures of its own. Every one is either run here, or excluded with the reason.
"""

import json
import re
import subprocess
from fnmatch import fnmatch

import pytest

from tests.support.node import node_22
from tests.support.processes import PATIENCE, serving
from tests.support.programs import require, require_node_package

LEGACY, MODERN = "2025-11-25", "2026-07-28"

RUN = {
    LEGACY: ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"],
    MODERN: [
        "server-stateless",
        "tools-list",
        "caching",
        "http-header-validation",
        "server-sse-multiple-streams",
        "dns-rebinding-protection",
        "input-required-result-unsupported-methods",
    ],
}
EXCLUDED = {
    "it calls a tool of the suite's own": [
        "tools-call-*",
        "elicitation-*",
        "json-schema-2020-12",
        "input-required-result-*",
    ],
    "it needs a tool with an x-mcp-header argument": ["http-custom-header-server-validation"],
    "it needs a session, and the server is stateless": [
        "server-session-lifecycle",
        "server-sse-polling",
        "server-sse-multiple-streams",
    ],
    "it needs a capability or an extension that the server does not declare": [
        "resources-*",
        "sep-2164-resource-not-found",
        "prompts-*",
        "completion-complete",
        "logging-set-level",
        "tasks-*",
        "sep-2640-skills-*",
    ],
}

_NO_FIXTURE, _NO_METHOD = "Not testable: server does not list the diagnostic tool", "-32601: Method not found"
_NO_SUBSCRIPTIONS = "advertises no subscription-delivered capability"
# Two scenarios mix checks that apply with ones that do not. Each of these has to give just this reason.
INAPPLICABLE = {
    "server-stateless": {
        "sep-2575-server-rejects-undeclared-capability": _NO_FIXTURE,
        "sep-2575-missing-capability-http-400": _NO_FIXTURE,
        "sep-2575-http-server-no-independent-requests-on-stream": _NO_FIXTURE,
        "sep-2575-server-no-log-without-loglevel": _NO_FIXTURE,
        "sep-2575-server-sends-subscription-ack": _NO_SUBSCRIPTIONS,
        "sep-2575-server-tags-subscription-id": _NO_SUBSCRIPTIONS,
        "sep-2575-server-honors-notification-filter": _NO_SUBSCRIPTIONS,
        "sep-2575-server-sends-prompts-list-changed-on-subscription": "did not declare prompts.listChanged",
        "sep-2575-server-sends-tools-list-changed-on-subscription": "did not declare tools.listChanged",
    },
    "caching": {
        "sep-2549-prompts-list-caching-hints": _NO_METHOD,
        "sep-2549-resources-list-caching-hints": _NO_METHOD,
        "sep-2549-resources-templates-list-caching-hints": _NO_METHOD,
        "sep-2549-resources-read-caching-hints": "resources/read was not exercised",
    },
}


@pytest.fixture(scope="module")
def suite():
    node = node_22() or require("node-22", "run `make tools`")
    script = require_node_package("@modelcontextprotocol/conformance", "run `make tools`") / "dist/index.js"
    return lambda *words: subprocess.run([node, script, *words], capture_output=True, text=True, timeout=PATIENCE)


@pytest.fixture(scope="module")
def listed(suite):
    """The eras of each server scenario. An extension has none."""
    found = re.findall(r"^  - (\S+) \[(.*)\]$", (printed := suite("list", "--server").stdout), re.MULTILINE)
    assert len(found) == len(printed.splitlines()) - 1 > 0
    return {name: eras.split(",") for name, eras in found}


def test_every_scenario_is_run_or_excluded(listed):
    patterns = [pattern for each in EXCLUDED.values() for pattern in each]
    for era, names in RUN.items():
        assert all(era in listed[name] for name in names)
    left = {
        name
        for name, eras in listed.items()
        if any(name not in RUN[era] for era in RUN if era in eras) or not RUN.keys() & eras
    }
    assert [name for name in left if not any(fnmatch(name, each) for each in patterns)] == []
    assert [each for each in patterns if not any(fnmatch(name, each) for name in left)] == []


@pytest.mark.parametrize("era", RUN)
def test_the_applicable_scenarios_pass(suite, era, tmp_path):
    # One run of them all costs less than starting Node for each of those that apply.
    with serving(tmp_path / "store.db") as served:
        done = suite("server", "--url", served.mcp_url, "--suite", "all", "--spec-version", era, "-o", tmp_path)
    for name in RUN[era]:
        reports = list(tmp_path.glob(f"server-{name}-2*/checks.json"))
        assert len(reports) == 1, f"{name} did not run:\n{done.stderr}"
        checks = [each for each in json.loads(reports[0].read_text()) if each["status"] != "INFO"]
        # The suite checks each message's shape too, which alone would not show that the scenario ran.
        assert any(each["status"] == "SUCCESS" and not each["id"].startswith("wire-") for each in checks), checks
        excused = INAPPLICABLE.get(name, {})
        unmet = [each for each in checks if each["status"] != "SUCCESS"]
        assert [each for each in unmet if each["id"] not in excused] == []
        assert {each["id"] for each in unmet} == excused.keys()
        assert [each for each in unmet if excused[each["id"]] not in json.dumps(each)] == []
