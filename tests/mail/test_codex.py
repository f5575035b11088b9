"""The real Codex CLI starts a server for the mailbox, as `troth connect` tells it to."""

import json
from urllib.parse import urlsplit

import pytest

from tests.mail.letters import SEARCH, letter
from tests.support.codex import run_codex
from tests.support.processes import troth


@pytest.mark.slow
def test_codex_passes_the_account_and_the_stores_password_to_its_own_server(world, mailbox, new_db, tmp_path):
    mailbox.add(letter("Sunday"))
    db, env = str(new_db()), world.environment()
    if password := urlsplit(db).password:
        db, env = db.replace(f":{password}@", "@"), env | {"PGPASSWORD": password}
    servers = troth("connect", "codex", "--stdio", "--contract", "mail", "--contract", "rooms", "--db", db).stdout
    # Codex refuses a setting that it does not know.
    assert "tool_timeout_sec" in servers

    def script():
        output = yield {"type": "function_call", "namespace": "mcp__troth", "name": SEARCH, "arguments": "{}"}
        assert [each["subject"] for each in json.loads(output.partition("Output:\n")[2])["threads"]] == ["Sunday"]

    _, calls = run_codex(tmp_path / "codex", servers, script(), env=env)
    assert [each["status"] for each in calls] == ["completed"]
