"""The first part of the tutorial, run as it is written."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.processes import FORKED_TROTH, ROOT, free_port, stop
from troth.cli.init import init

TUTORIAL = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
COMMAND_AND_OUTPUT = re.compile(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


@pytest.fixture
def path(tmp_path_factory):
    """A PATH on which `troth` is forked. test_install.py runs the command that pip installs."""
    script = tmp_path_factory.mktemp("bin") / "troth"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(FORKED_TROTH)} "$@"\n')
    script.chmod(0o700)
    return os.pathsep.join([str(script.parent), str(Path(sys.executable).parent), os.environ["PATH"]])


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("sed")), reason="its commands need curl and sed")
def test_the_commands_print_what_the_tutorial_shows(tmp_path, path):
    first_part = TUTORIAL.split("\n## ")[1].replace("8765", str(free_port()))
    shell = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "text": True, "stdin": subprocess.DEVNULL}
    exits = []
    with ExitStack() as running:
        for command, shown in COMMAND_AND_OUTPUT.findall(first_part):
            if command.startswith("troth serve"):
                server = subprocess.Popen(["sh", "-c", f"exec {command}"], stderr=subprocess.PIPE, **shell)
                running.enter_context(server)
                running.callback(stop, server)
                assert any(line.startswith("Serving bookmarks") for line in server.stderr)
                continue
            done = subprocess.run(["sh", "-ec", command], capture_output=True, timeout=300, check=False, **shell)
            pieces = [each.strip() for each in re.split("[\n…]", shown) if each.strip()]
            assert re.search(".*?".join(map(re.escape, pieces)), done.stdout, re.DOTALL), done.stdout + done.stderr
            exits.append(done.returncode)
    assert exits == [0, 1, 0, 0, 0, 1, 0, 0]


def test_every_flag_of_init_is_explained():
    flags = {flag for each in init.params for flag in each.opts if flag.startswith("--")}
    assert set(re.findall(r"^\| `(--[a-z-]+)", TUTORIAL, re.MULTILINE)) == flags
