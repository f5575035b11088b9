"""Each further failure that the suite reports on these servers, shown with a few lines of JSON-RPC."""

import json
import os
import resource
import subprocess
import time
from contextlib import ExitStack

import pytest

from tests.public.servers import target

pytestmark = pytest.mark.thorough

NOTE = {"vault": "notes", "path": "a.md"}
CREATES = {
    "taskmanager": ("request_planning", lambda text: {"originalRequest": text, "tasks": []}, "tasks.json"),
    "ohno": ("create_task", lambda text: {"title": text}, "tasks.db"),
    "todo": ("task_create", lambda text: {"name": text}, ".local/share/todo/tasks.jsonl"),
}


class Server:
    def __init__(self, process):
        self.process = process
        self.send("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "t", "version": "1"})
        self.has_started = self.receive() is not None
        if self.has_started:
            self.process.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')

    def send(self, method, **params):
        self.process.stdin.write(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"
        )

    def receive(self):
        return next((each.get("result") for each in map(json.loads, self.process.stdout) if "id" in each), None)

    def call(self, tool, **arguments):
        self.send("tools/call", name=tool, arguments=arguments)
        return self.receive()

    def text(self, tool, **arguments):
        return self.call(tool, **arguments)["content"][0]["text"]

    def fill_the_disk(self):
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (8, resource.RLIM_INFINITY))


@pytest.fixture
def start(tmp_path):
    def started(name):
        how = target(name)
        argv = [each.replace("{tmp}", str(tmp_path)) for each in how.argv]
        env = os.environ | {key: value.replace("{tmp}", str(tmp_path)) for key, value in how.env.items()}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "bufsize": 0}
        process = running.enter_context(subprocess.Popen(argv, env=env | {"PYTHONDONTWRITEBYTECODE": "1"}, **pipes))
        running.callback(process.kill)
        return Server(process)

    with ExitStack() as running:
        yield started


def at_once(servers, tool, arguments):
    for server, each in zip(servers, arguments, strict=True):
        server.send("tools/call", name=tool, arguments=each)
    return [not server.receive().get("isError") for server in servers]


def test_memory_stores_twice_what_one_batch_repeats(start):
    server = start("memory")
    server.call("create_entities", entities=[{"name": "a", "entityType": "t", "observations": []}] * 2)
    server.call("create_relations", relations=[{"from": "a", "to": "a", "relationType": "t"}] * 2)

    assert list(map(len, json.loads(server.text("read_graph")).values())) == [2, 2]


def test_filesystem_overwrites_a_file_whose_name_differs_in_its_normal_form(start):
    server = start("filesystem")
    server.call("write_file", path="\u00e9", content="first")
    server.call("write_file", path="e\u0301", content="second")

    assert server.text("read_text_file", path="\u00e9") == "second"


def test_filesystem_changes_line_ends_in_an_edit_and_half_a_surrogate_pair_in_a_write(start, tmp_path):
    server = start("filesystem")
    server.call("write_file", path="a", content="old \ud800")
    server.call("edit_file", path="a", edits=[{"oldText": "old", "newText": "one\r\ntwo"}])

    assert (tmp_path / "a").read_bytes().decode() == "one\ntwo \ufffd"


def test_two_filesystem_processes_lose_edits(start, tmp_path):
    servers = [start("filesystem") for _ in range(2)]
    servers[0].call("write_file", path="a", content=" ".join(f"old{n:03}" for n in range(200)))
    edits = [{"path": "a", "edits": [{"oldText": f"old{n:03}", "newText": "new"}]} for n in range(200)]
    acknowledged = sum(sum(at_once(servers, "edit_file", edits[n : n + 2])) for n in range(0, 200, 2))

    assert (tmp_path / "a").read_text().count("new") < acknowledged


def test_taskmanager_ignores_an_empty_description_and_refuses_a_call_without_arguments(start):
    server = start("taskmanager")
    server.call("request_planning", originalRequest="a", tasks=[{"title": "t", "description": "old"}])
    updated = json.loads(server.text("update_task", requestId="req-1", taskId="task-1", description=""))
    server.send("tools/call", name="list_requests")

    assert (updated["status"], updated["task"]["description"], server.receive()["isError"]) == (
        "task_updated",
        "old",
        True,
    )


def test_ohno_drops_a_byte_order_mark(start):
    server = start("ohno")
    task = json.loads(server.text("create_task", title="t", description="\ufeffa"))["task_id"]

    assert json.loads(server.text("get_task", task_id=task))["description"] == "a"


def test_obsidian_refuses_a_move_while_another_note_is_being_deleted(start):
    server, replies = start("obsidian"), []
    for number in range(40):
        server.call("obsidian_create_note", vault="notes", path=f"a{number}.md", content="a")
        server.call("obsidian_create_note", vault="notes", path=f"z{number}.md", content="z")
        move = {"vault": "notes", "source": f"a{number}.md", "destination": f"b{number}.md"}
        server.send("tools/call", name="obsidian_delete_note", arguments={"vault": "notes", "path": f"z{number}.md"})
        server.send("tools/call", name="obsidian_move_note", arguments=move)
        replies += [server.receive()["content"][0]["text"] for _ in range(2)]

    assert any(each.startswith("NOTE_NOT_FOUND") for each in replies)


def test_obsidian_drops_a_byte_order_mark(start):
    server = start("obsidian")
    server.call("obsidian_create_note", **NOTE, content="\ufeffa")

    assert server.call("obsidian_read_note", **NOTE)["structuredContent"]["data"]["content"] == "a"


@pytest.mark.parametrize("name", CREATES)
def test_a_full_disk_destroys_the_store(start, tmp_path, name):
    server, (tool, arguments, file) = start(name), CREATES[name]
    server.call(tool, **arguments("earlier"))
    assert b"earlier" in (tmp_path / file).read_bytes()
    server.fill_the_disk()
    server.call(tool, **arguments("later"))

    assert b"earlier" not in (tmp_path / file).read_bytes()


def test_a_full_disk_leaves_obsidian_a_lock_that_stops_its_next_start(start):
    server = start("obsidian")
    server.fill_the_disk()
    server.call("obsidian_create_note", **NOTE, content="a")
    server.process.kill()

    assert not start("obsidian").has_started


def test_a_kill_cuts_the_file_of_todo_short(start, tmp_path):
    server, (tool, arguments, file) = start("todo"), CREATES["todo"]
    for _ in range(8):
        server.call(tool, **arguments("x" * 2**19))
    size, deadline = (tmp_path / file).stat().st_size, time.monotonic() + 20
    server.send("tools/call", name=tool, arguments=arguments("later"))
    while (tmp_path / file).stat().st_size >= size and time.monotonic() < deadline:
        pass
    server.process.kill()
    server.process.wait()

    assert (tmp_path / file).stat().st_size < size


def test_two_excel_processes_both_create_one_workbook(start):
    servers = [start("excel") for _ in range(2)]

    assert any(all(at_once(servers, "create_workbook", [{"path": f"{n}.xlsx"}] * 2)) for n in range(40))


@pytest.mark.parametrize(
    ("tool", "naming", "more"), [("create_sheet", "new_name", {}), ("set_defined_name", "name", {"refers_to": "=1"})]
)
def test_two_excel_processes_lose_changes_to_one_workbook(start, tool, naming, more):
    servers, lost = [start("excel") for _ in range(2)], []
    for path in (f"{n}.xlsx" for n in range(20)):
        servers[0].call("create_workbook", path=path)
        answers = at_once(servers, tool, [{"path": path, naming: each, **more} for each in ("first", "second")])
        shown = servers[0].text("describe_workbook", path=path)
        assert "first" in shown or "second" in shown
        lost.append(all(answers) and not ("first" in shown and "second" in shown))

    assert any(lost)
