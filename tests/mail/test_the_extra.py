"""Without troth[mail], or without credentials, everything else works and the way to get them is shown."""

import subprocess
import sys

import pytest

from tests.support.activities import code, task
from tests.support.owner import signed_in
from tests.support.processes import serving
from tests.support.wire import Api
from troth.server.apps.assistant.provider import setup_advice

# With None in their place, Python finds none of these packages, and importing one fails.
WITHOUT = """
import sys
sys.modules |= dict.fromkeys(["anthropic", "imapclient", "nh3"])
from troth.cli.main import main
main()
"""
BARE_TROTH = (sys.executable, "-P", "-c", WITHOUT)
INSTALL = "pip install '.[mail]'"


def test_without_the_extra_the_other_contracts_and_their_pages_work(tmp_path):
    flags = [word for name in ("activities", "workspace", "rooms", "problems") for word in ("--contract", name)]
    with serving(tmp_path / "troth.db", *flags, command=BARE_TROTH) as served, signed_in(served) as client:
        assert Api(client).publish(task())["ok"]
        for path in ("/", "/messages", "/rooms", "/problems", "/audit", "/settings"):
            assert "needs the extra troth[mail]" in client.get(path).raise_for_status().text
        refusal = client.post("/assistant/ask", json={"id": "a", "text": "Hello"}).json()
        assert (code(refusal), INSTALL in refusal["error"]["message"]) == ("no-model", True)


def test_asking_for_mail_without_the_extra_says_how_to_install_it():
    command = [*BARE_TROTH, "serve", "--port", "0", "--contract", "mail"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    [line] = done.stderr.splitlines()
    assert (done.returncode, INSTALL in line) == (2, True)


@pytest.mark.parametrize(
    ("environment", "advice"),
    [
        ({}, "ANTHROPIC_API_KEY"),
        ({"TROTH_BEDROCK_MODEL": "any"}, "AWS_REGION"),
        ({"TROTH_BEDROCK_MODEL": "any", "AWS_REGION": "any"}, "AWS_BEARER_TOKEN_BEDROCK"),
    ],
)
def test_the_advice_names_what_is_missing(monkeypatch, environment, advice):
    monkeypatch.setattr("troth.server.apps.assistant.provider._is_installed", lambda package: package != "boto3")
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert advice in setup_advice()
