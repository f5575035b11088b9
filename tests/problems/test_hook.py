"""The digest as a client's start-up hook."""

import json
import subprocess

import pytest

from tests.problems.support import FLAGS, command, fill, lines_in, parked, problem
from tests.support.codex import run_codex
from tests.support.processes import PATIENCE, troth


@pytest.fixture
def hook(tmp_path, monkeypatch):
    """Printed for relative paths that a shell would trip over."""
    (folder := tmp_path / "it's $HOME & more").mkdir()
    (folder / "runs").write_text("one\n")
    fill(folder / "troth.db", [problem(1), parked(2, lines_in(folder / "runs"))])
    monkeypatch.chdir(folder)
    return command("troth.db", "digest", "--print-hook", "--allow-read", ".").stdout


def test_the_hook_runs_from_any_folder_with_no_environment(hook, tmp_path):
    [[handler]] = [each["hooks"] for each in json.loads(hook)["hooks"]["SessionStart"]]
    done = subprocess.run(
        handler["command"], shell=True, cwd=tmp_path, env={}, capture_output=True, timeout=PATIENCE, check=True
    )
    assert b"problem #2 Problem 2: The time is right (ripe)" in done.stdout


def test_codex_gives_the_digest_to_its_model(hook, tmp_path):
    requests, _ = run_codex(tmp_path / "codex", "", (call for call in ()), hooks=hook)
    assert "problem #2 Problem 2: The time is right (ripe)" in json.dumps(requests[0]["input"])


def test_a_clients_own_server_is_given_the_folders_that_it_may_read(root):
    entry = json.loads(troth("connect", "claude", "--stdio", *FLAGS, "--allow-read", ".", cwd=root).stdout)
    assert entry["mcpServers"]["troth"]["args"][-2:] == ["--allow-read", str(root)]
    assert "give it to `troth serve`" in troth("connect", "claude", "--allow-read", root).stderr
