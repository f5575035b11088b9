"""A confined server cannot get out, and does not outlive the run."""

import asyncio
import json
import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.probe.support import FOLDER, cards, probe, with_status
from tests.support.processes import TROTH, troth, until
from troth.conformance import Target
from troth.conformance.client.deployment_client import DeploymentClient
from troth.conformance.client.first_start import confined
from troth.conformance.client.snapshots import restore

ONE_CHECK = ("--only", "state/create")


class Outside:
    """A file, a port and a socket of the test's, for the server to try."""

    def __init__(self, folder):
        self.file, self.path = folder / "outside.txt", folder / "socket"
        self.listeners = [socket.create_server(("127.0.0.1", 0), backlog=1000), socket.socket(socket.AF_UNIX)]
        self.listeners[1].bind(str(self.path))
        self.listeners[1].listen(1000)

    def command(self, *habits):
        port = self.listeners[0].getsockname()[1]
        return [sys.executable, "-S", str(FOLDER / "wanderer.py"), str(self.file), str(port), str(self.path), *habits]

    def connections(self):
        counts = [0, 0]
        for number, listener in enumerate(self.listeners):
            while select.select([listener], [], [], 0)[0]:
                listener.accept()[0].close()
                counts[number] += 1
        return counts

    def processes(self):
        found = []
        for each in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                words = each.read_bytes().split(b"\0")
                found += [words] if os.fsencode(self.file) in words and b"probe" not in words else []
        return found


@pytest.fixture
def outside(tmp_path_factory):
    yield (made := Outside(tmp_path_factory.mktemp("out")))
    for each in made.listeners:
        each.close()


def test_the_server_reaches_neither_a_file_nor_a_listener_outside(outside):
    report = probe(outside.command(), *ONE_CHECK)

    assert with_status(report, "pass") == {"state/create [put]"}
    assert (outside.file.exists(), outside.connections()) == (False, [0, 0])


def test_unconfined_it_reaches_all_three(outside):
    report = probe(outside.command(), "--unconfined", *ONE_CHECK)

    assert with_status(report, "pass") == {"state/create [put]"}
    assert outside.file.exists()
    assert all(outside.connections())


def test_only_a_first_start_that_needs_it_has_the_network(outside):
    report = probe(outside.command("fetches"), *ONE_CHECK)

    assert with_status(report, "pass") == {"state/create [put]"}
    assert outside.connections() == [1, 0]


def test_its_surroundings_are_its_own_and_its_processes_share_them(outside, monkeypatch):
    monkeypatch.setenv("A_SECRET_OF_THE_USERS", "x")

    async def look(server):
        async with DeploymentClient(server) as client:
            await client.start_other_process()
            sessions = [await each.session() for each in (*client.replicas, *client.other_processes)]
            return [
                json.loads((await each.call("surroundings", {}))["result"]["content"][0]["text"]) for each in sessions
            ]

    with confined(Target(command=outside.command(), env={"PLACE": "{tmp}/x"}), print) as server:
        first, second = asyncio.run(look(server))

    assert first["writable"] == ["/troth/home", "/troth/data", "/tmp"]
    assert (first["env"]["PLACE"], "A_SECRET_OF_THE_USERS" in first["env"]) == ("/troth/data/x", False)
    # With equal ids, a lock file or a temporary file that is named after one would mislead them.
    assert first["pid"] != second["pid"]


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL], ids=lambda each: each.name)
def test_no_process_is_left_when_the_probe_is_ended(outside, sent, tmp_path):
    command, env = [*TROTH, "probe", "--", *outside.command("lingers")], os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=env) as running:
        next(line for line in running.stdout if line.startswith("Running"))
        until(lambda: len(outside.processes()) >= 2)
        running.send_signal(sent)
        running.communicate()

    until(lambda: not outside.processes())
    if sent == signal.SIGINT:
        assert (running.returncode, list(tmp_path.iterdir())) == (2, [])


@pytest.mark.parametrize(
    ("script", "said"),
    [(None, "apt install bubblewrap"), ("echo 'bwrap: No permissions' >&2; exit 1", "No permissions")],
)
def test_without_a_sandbox_it_says_how_to_get_one_and_starts_nothing(script, said, outside, tmp_path):
    if script:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bwrap").chmod(0o755)

    done = troth("probe", "--", *outside.command("fetches"), env={"PATH": str(tmp_path)})

    assert done.returncode == 2
    assert said in done.stderr
    assert "--unconfined" in done.stderr
    assert outside.connections() == [0, 0]


def test_a_script_is_found_from_the_users_folder_and_nothing_is_written_there(tmp_path):
    for name in ("cards.py", "wire.py"):
        (tmp_path / name).write_text((FOLDER / name).read_text())

    report = probe([*cards()[:2], "cards.py", "named"], *ONE_CHECK, cwd=tmp_path)

    assert with_status(report, "pass") == {"state/create [add_card]"}
    assert sorted(each.name for each in tmp_path.iterdir()) == ["cards.py", "wire.py"]


def test_restoring_a_folder_follows_no_link_that_the_server_left(tmp_path):
    snapshot, folder, elsewhere = (tmp_path / each for each in ("snapshot", "folder", "elsewhere"))
    (snapshot / "inner").mkdir(parents=True)
    (snapshot / "inner/kept").write_text("as it was")
    (snapshot / "changed").write_text("as it was")
    restore(snapshot, folder)
    (folder / "inner").rename(elsewhere)
    (elsewhere / "theirs").write_text("not ours")
    (folder / "inner").symlink_to(elsewhere)
    (folder / "changed").write_text("other")
    (folder / "added").write_text("new")

    restore(snapshot, folder)

    files = {str(each.relative_to(folder)): each.read_text() for each in folder.rglob("*") if each.is_file()}
    assert files == {"inner/kept": "as it was", "changed": "as it was"}
    assert (elsewhere / "theirs").exists()
