import json
import shlex
import sys

import pytest

from tests.support.processes import TROTH, serving, troth
from troth.contract import load
from troth.server.pipeline.loading import run_file

LISTING_SERVER = """
import json, os, sys
for line in sys.stdin:
    request = json.loads(line)
    print(request["method"], file=open("methods", "a"), flush=True)
    if "id" in request:
        result = {"protocolVersion": "2025-11-25", "tools": json.loads(os.environ["TOOLS"])}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def listing(*tools):
    return ["--from-stdio", shlex.join([sys.executable, "-c", LISTING_SERVER]), "--env", f"TOOLS={json.dumps(tools)}"]


def test_the_shipped_models_are_the_generated_ones_whatever_the_folder_is_called(run):
    assert run("init", "My Links/v2").exit_code == 0
    assert run("generate", "--check", "--contract", "My Links/v2").exit_code == 0


def test_the_template_lints_clean(run):
    run("init", "links")
    assert "warning:" not in (linted := run("lint", "links")).output
    assert linted.exit_code == 0


def test_a_folder_named_like_a_bundled_contract_is_not_taken_for_it(run):
    assert "--contract ./activities " in run("init", "activities").output


def test_a_folder_that_is_not_empty_is_left_alone(run, tmp_path):
    (tmp_path / ".keep").touch()
    refused = run("init", ".")
    assert (refused.exit_code, "not empty" in refused.output) == (2, True)
    assert [each.name for each in tmp_path.iterdir()] == [".keep"]


def test_python_in_the_folder_runs_only_when_it_is_named(run, tmp_path, monkeypatch):
    run("init", "links")
    ran = tmp_path / "ran"
    for name in ("handlers.py", "models.py"):
        (tmp_path / "links" / name).write_text(f"open({str(ran)!r}, 'w').close()")
    assert run("validate", "list_bookmarks", "-", "--contract", "links", stdin="{}").exit_code == 0
    assert run("generate", "--check", "--contract", "links").exit_code == 1
    # This starts `troth serve`, and from within the folder, where a stray import would find the files.
    # A forked process would have done its imports already.
    refused = troth("check", "--contract", ".", cwd="links", command=TROTH)
    assert (refused.returncode, "--handlers" in refused.stderr, ran.exists()) == (2, True, False)
    monkeypatch.setattr(sys, "path", [*sys.path])
    run_file(tmp_path / "links/handlers.py")
    assert ran.exists()


def test_a_draft_calls_no_tool_and_shows_no_control_character(run, tmp_path):
    nasty = "\x1b]0;title\x07\x9b2J\u202e"
    schema = {"properties": {nasty: {"$ref": nasty}}}
    done = run("init", "out", *listing({"name": "get_a", "description": nasty, "inputSchema": schema}, {"name": nasty}))
    assert (tmp_path / "methods").read_text().split() == ["initialize", "notifications/initialized", "tools/list"]
    assert "get_a: effect read" in done.output
    assert load("out").tool("get_a").description == nasty
    written = "".join(each.read_text(encoding="utf-8") for each in (tmp_path / "out").rglob("*.json"))
    assert (done.output + written).replace("\n", "").isprintable()


def test_a_draft_over_http_has_every_tool_and_shows_no_secret(run, tmp_path, monkeypatch):
    run("init", "links")
    flags = ("--contract", tmp_path / "links", "--handlers", tmp_path / "links/handlers.py")
    monkeypatch.setenv("SECRET", run("token", "add", "t", "--caller", "mcp", "--db", "troth.db").stdout.strip())
    with serving(tmp_path / "troth.db", *flags) as served:
        done = run("init", "out", "--from", served.mcp_url, "--token-env", "SECRET", "--header", "X-Key: hush-hush")
    assert load("out").tools.keys() == load("links").tools.keys()
    assert "--header 'X-Key: ***'" in done.output


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--from", "http://127.0.0.1:1", "--from-stdio", "x"], "not both"),
        (["--env", "A=b"], "--from-stdio"),
        (["--from-stdio", "x", "--header", "A: b"], "--from URL"),
        (["--from", "localhost"], "The URL must be like"),
        (["--from-stdio", "./no-such-server"], "no-such-server"),
        (listing(), "no tool"),
    ],
)
def test_when_it_cannot_draft_it_writes_nothing(run, tmp_path, flags, message):
    refused = run("init", "out", *flags)
    assert (refused.exit_code, message in refused.output, (tmp_path / "out").exists()) == (2, True, False)
