import asyncio
import json
import os
import shutil
import subprocess
import tomllib

import pytest
from mcp import Client, StdioServerParameters

from tests.support.activities import READ
from tests.support.contracts import edit
from tests.support.processes import FORKED_TROTH
from troth.contract import load

URL = "http://127.0.0.1:8765/mcp"


def entries(run, *flags):
    """Codex's and Claude Code's."""
    codex, claude = (run("connect", client, *flags).stdout for client in ("codex", "claude"))
    return tomllib.loads(codex)["mcp_servers"]["troth"], json.loads(claude)["mcpServers"]["troth"]


def test_codex_gets_toml_that_can_be_appended_to_a_file_without_a_last_newline(run):
    config = tomllib.loads('model = "any"' + run("connect", "codex").stdout)
    assert config["mcp_servers"] == {"troth": {"url": URL, "required": True, "default_tools_approval_mode": "approve"}}


def test_a_token_is_named_by_its_variable_and_never_printed(run, monkeypatch):
    monkeypatch.setenv("INBOX_TOKEN", "troth_secret")
    flags = ["--token-env", "INBOX_TOKEN", "--name", "inbox", "--url", "https://inbox.example.org/mcp"]
    codex, claude = (run("connect", client, *flags).output for client in ("codex", "claude"))
    assert tomllib.loads(codex)["mcp_servers"]["inbox"]["bearer_token_env_var"] == "INBOX_TOKEN"
    assert json.loads(claude)["mcpServers"]["inbox"] == {
        "type": "http",
        "url": "https://inbox.example.org/mcp",
        "headers": {"Authorization": "Bearer ${INBOX_TOKEN}"},
    }
    assert "troth_secret" not in codex + claude


def test_the_stdio_command_works_from_any_folder_with_any_store_path(run, tmp_path):
    db = 'my "inbox" \\ é😀\x7f.db'
    claude = json.loads(run("connect", "claude", "--stdio", "--db", db).stdout)["mcpServers"]["troth"]
    codex = tomllib.loads(run("connect", "codex", "--stdio", "--db", db).stdout)["mcp_servers"]["troth"]
    assert (codex["command"], codex["args"]) == (claude["command"], claude["args"])

    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    (elsewhere / "click.py").write_text("raise SystemExit('A module of the working folder was imported.')")

    async def read():
        async with Client(
            StdioServerParameters(command=claude["command"], args=claude["args"], cwd=elsewhere)
        ) as client:
            return await client.call_tool(READ, {})

    assert asyncio.run(read()).structured_content["revision"] == 0
    assert (tmp_path / db).is_file()


@pytest.mark.parametrize(
    "flags",
    [
        ["--stdio", "--url", URL],
        ["--name", "a.b"],
        ["--token-env", "not-a-name"],
        ["--token-env", "troth_" + "a" * 43],
        ["--url", "localhost:8765"],
        ["--stdio", "--db", ":memory:"],
    ],
    ids=lambda flags: " ".join(flags)[:24],
)
def test_nothing_is_printed_that_would_not_work(run, flags):
    done = run("connect", "codex", *flags)
    assert (done.exit_code, done.stdout) == (2, "")
    assert flags[-2] in done.stderr


@pytest.mark.parametrize("transport", [[], ["--stdio"]], ids=["http", "stdio"])
def test_the_time_out_outlasts_the_longest_wait_of_any_contract(run, transport):
    codex, claude = entries(run, *transport, "--contract", "workspace", "--contract", "rooms")
    assert (codex["tool_timeout_sec"], claude["timeout"]) == (150, 150_000)
    codex, claude = entries(run, *transport, "--contract", "workspace")
    assert not {"tool_timeout_sec", "timeout", "env_vars"} & {*codex, *claude}


@pytest.mark.parametrize(
    ("seconds", "timeout"),
    [
        ({"maximum": 30}, None),
        ({"exclusiveMaximum": 90.5}, 121),
        ({"enum": [10, 300, None]}, 330),
        ({"anyOf": [{"type": "integer", "maximum": 600}, {"type": "null"}]}, 630),
        ({"maximum": 900, "allOf": [{"maximum": 200}]}, 230),
        ({"type": "integer"}, 3630),
        ({"maximum": 2**53}, 24 * 24 * 3600),
    ],
    ids=str,
)
def test_the_time_out_follows_the_schema_of_the_wait(run, tmp_path, seconds, timeout):
    rooms = load("rooms")
    folder = shutil.copytree(rooms.folder, tmp_path / "own", ignore=shutil.ignore_patterns("examples", "scenarios"))
    edit(
        folder / next(tool.input.file for tool in rooms.tools.values() if tool.waits),
        ("properties", "timeout"),
        seconds,
    )
    entry = tomllib.loads(run("connect", "codex", "--contract", folder).stdout)["mcp_servers"]["troth"]
    assert entry.get("tool_timeout_sec") == timeout


def test_codex_is_told_the_names_of_the_variables_that_its_own_server_needs(run, monkeypatch):
    for name in ("PGPASSWORD", "PGCHANNELBINDING", "TROTH_MAIL_PASSWORD"):
        monkeypatch.setenv(name, "sesame")
    codex, claude = entries(run, "--stdio", "--contract", "mail", "--db", "postgresql://127.0.0.1/troth")
    assert {"TROTH_MAIL_PASSWORD", "TROTH_MAIL_TOKEN", "PGPASSWORD", "PGHOST", "PGCHANNELBINDING"} <= {
        *codex["env_vars"]
    }
    assert "sesame" not in f"{codex}{claude}"
    assert "env_vars" not in claude
    assert "PGPASSWORD" not in entries(run, "--stdio", "--contract", "mail")[0]["env_vars"]
    assert "env_vars" not in entries(run, "--contract", "mail")[0]


@pytest.mark.parametrize(
    "flags", [["--db", "troth.db"], ["--handlers", __file__], ["--contract", "elsewhere"]], ids=lambda flags: flags[0]
)
def test_an_option_without_effect_gets_a_warning_and_the_same_entry(run, flags):
    done = run("connect", "claude", *flags)
    assert (done.exit_code, done.stdout) == (0, run("connect", "claude").stdout)
    assert done.stderr.startswith("Warning: ")
    assert flags[0] in done.stderr


def test_neither_a_store_in_the_environment_nor_a_known_contract_gets_a_warning(run, monkeypatch):
    monkeypatch.setenv("TROTH_DB", "troth.db")
    done = run("connect", "claude", "--contract", "activities")
    assert (done.exit_code, done.stderr) == (0, "")


def test_codex_is_not_given_a_second_entry_of_one_name(tmp_path):
    config = tmp_path / "config.toml"

    def append(*flags, to=config):
        with to.open("ab") as output:
            command, env = [*FORKED_TROTH, "connect", "codex", *flags], os.environ | {"CODEX_HOME": str(tmp_path)}
            return subprocess.run(command, stdout=output, stderr=subprocess.PIPE, env=env, text=True, check=False)

    assert append().returncode == 0
    before, again = config.read_text(), append("--stdio")
    assert (again.returncode, config.read_text()) == (2, before)
    assert "already has [mcp_servers.troth]" in again.stderr
    assert append(to=tmp_path / "notes.toml").returncode == append("--name", "other").returncode == 0
    assert list(tomllib.loads(config.read_text())["mcp_servers"]) == ["troth", "other"]
