"""troth rooms import, and troth rooms export."""

import gzip
import json
import subprocess

import pytest
from click.testing import CliRunner

from tests.rooms.agents import ROOMS, texts
from tests.support.processes import FORKED_TROTH, PATIENCE, stop, until
from tests.support.stores import only_on
from troth.cli.main import main
from troth.server import AppStore
from troth.server.apps.rooms.app import app
from troth.server.apps.rooms.exporting import Export
from troth.server.storage.database import Database

# These are about files and wording, which no engine changes.
pytestmark = only_on("sqlite")

TIME = "2025-03-02T09:15:04.120Z"
TORN = b'{"id":"torn","agentName":"ann","mess'


def message(number, agent="ann", **changes):
    fields = {"id": f"m{number}", "agentName": agent, "message": f"Text {number}", "timestamp": TIME, "mentions": []}
    return fields | changes


def lines(*messages):
    return "".join(json.dumps(each, ensure_ascii=False, separators=(",", ":")) + "\n" for each in messages).encode()


def write(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return directory


def log(directory, room="dev"):
    return directory / "rooms" / room / "messages.jsonl"


MESSAGES = [
    message(1),
    message(2, "system", metadata={"type": "system"}),
    message(3, message="@bob 日本語 😀\n\u2028\0", mentions=["bob"], metadata={"n": [1.5, None]}),
    message(4, "bob", timestamp="2025-03-02T09:15:04.119Z"),
]
USERS = {
    "ann": {"status": "offline", "messageCount": 0, "joinedAt": TIME, "profile": {"role": "Lead"}},
    "bob": {"status": "online", "messageCount": 0, "joinedAt": TIME},
}
ORIGINAL = {
    "rooms.json": {"rooms": {"dev": {"description": "Work", "createdAt": TIME}, "unused": {"createdAt": TIME}}},
    "rooms/dev/messages.jsonl": lines(*MESSAGES) + TORN,
    "rooms/dev/presence.json": {"roomName": "dev", "users": USERS},
    "rooms/dev/read_status.json": {"bob": {"lastReadMessageId": "m1"}, "ann": {"lastReadMessageId": "cleared"}},
    "rooms/dev/waiting_agents.json": [{"agentName": "ann", "startTime": TIME, "timeout": 120000}],
    "rooms/dev/messages.jsonl.lock": b"4242",
}


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(db):
    def invoke(command, directory):
        return CliRunner().invoke(main, ["rooms", command, str(directory), "--db", str(db)], catch_exceptions=False)

    return invoke


def test_a_torn_line_is_reported_and_every_message_exports_again_byte_for_byte(run, agents, data, out):
    done = run("import", write(data, ORIGINAL))
    assert done.exit_code == 1
    (problem,) = done.stderr.splitlines()
    assert problem.startswith(f"{log(data)}:5:")
    assert "cut off" in problem
    assert done.stdout == "Added rooms: 2, members: 2, cursors: 1, messages: 4. Messages already there: 0.\n"
    assert run("export", out).exit_code == 0
    assert log(out).read_bytes() == lines(*MESSAGES)
    assert agents.call("get_status", roomName="dev")["rooms"][0]["storageSize"] == log(out).stat().st_size


def test_agents_go_on_where_they_were(run, agents, data):
    run("import", write(data, ORIGINAL))
    listed = {"name": "dev", "description": "Work", "createdAt": TIME, "messageCount": 4, "userCount": 1}
    assert agents.call("list_rooms")["rooms"][0] == listed
    assert agents.call("list_room_users", roomName="dev")["users"] == [
        {"name": "ann", "status": "offline", "messageCount": 2, "profile": {"role": "Lead"}},
        {"name": "bob", "status": "online", "messageCount": 1},
    ]
    mentions = agents.call("get_messages", roomName="dev", agentName="bob", mentionsOnly=True)
    assert mentions["messages"] == agents.wait("dev", "bob")["messages"] == [MESSAGES[2] | {"roomName": "dev"}]
    assert texts(agents.wait("dev", "ann")) == ["Text 4"]


def test_a_repeated_import_adds_what_is_new_and_changes_nothing_else(run, agents, data):
    run("import", write(data, ORIGINAL))
    agents.wait("dev", "bob")
    agents.call("enter_room", roomName="dev", agentName="ann")
    log(data).write_bytes(lines(*MESSAGES, message(5)))
    done = run("import", data)
    assert (done.exit_code, done.stderr) == (0, "")
    assert done.stdout == "Added rooms: 0, members: 0, cursors: 0, messages: 1. Messages already there: 4.\n"
    assert texts(agents.wait("dev", "bob")) == ["Text 5"]
    assert agents.call("list_room_users", roomName="dev")["onlineCount"] == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (TORN + b"\n", "cut off"),
        (b'{"id":"x","message":"\xe6\x97\n', "UTF-8"),
        (b"[]\n", "object"),
        (lines(message(9, timestamp="yesterday")), "$.timestamp"),
        (lines(message(9, metadata=None)), "$.metadata"),
        (lines(message(1, message="Other")), "same id"),
        (json.dumps(message(9, message="\ud83d")).encode() + b"\n", "surrogate"),
        (lines(message(9, metadata={"n": 7})).replace(b":7", b":1e999"), "infinite"),
        (b"[" * 100_000 + b"\n", "nesting"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_line_is_named_and_those_around_it_are_kept(run, agents, data, line, cause):
    done = run("import", write(data, {"rooms/dev/messages.jsonl": lines(message(1)) + line + lines(message(2))}))
    assert done.exit_code == 1
    assert done.stderr.startswith(f"{log(data)}:2:")
    assert cause in done.stderr
    assert [each["message"] for each in agents.history("dev")] == ["Text 1", "Text 2"]


@pytest.mark.parametrize("tear", [TORN, b"{", b"{\n", bytes(4096), TORN + TORN], ids=lambda each: f"{len(each)} bytes")
def test_a_tear_at_the_start_costs_no_whole_message_and_makes_no_export_repeat_itself(run, agents, data, tear):
    content = tear + lines(message(1), message(2))
    done = run("import", write(data, {"rooms/dev/messages.jsonl": content}))
    (problem,) = done.stderr.splitlines()
    assert problem.startswith(f"{log(data)}:1:")
    assert [each["message"] for each in agents.history("dev")] == ["Text 1", "Text 2"]
    assert (run("export", data).exit_code, log(data).read_bytes()) == (0, content)


def test_damaged_files_cost_only_what_they_held(run, agents, data):
    users = {"cy": None, "system": {}, "a b": {}, "ann": {"profile": {"role": 7}, "joinedAt": "never"}}
    files = {
        "rooms.json": b"",
        "rooms/dev/messages.jsonl": lines(message(1)),
        "rooms/dev/presence.json": {"users": users},
        "rooms/dev/read_status.json": [],
        "rooms/old/messages.jsonl": gzip.compress(lines(message(1))),
        "rooms/old/presence.json/inner": b"",
    }
    done = run("import", write(data, files))
    causes = [
        "no JSON here",
        "'cy'",
        "'system'",
        "'a b'",
        "profile of ann",
        "read_status.json:1",
        "gzip",
        "is not a file",
    ]
    assert all(cause in line for cause, line in zip(causes, done.stderr.splitlines(), strict=True)), done.stderr
    assert agents.call("list_room_users", roomName="dev")["users"] == [
        {"name": "ann", "status": "offline", "messageCount": 1}
    ]


def test_a_large_import_is_many_bounded_transactions(run, agents, data, out, monkeypatch):
    content = lines(*map(message, range(2500)), *(message(f"big{n}", message="x" * 600_000) for n in range(4)))
    totals, real = [0], Database.run

    def counting(store, work, *, write):
        result = real(store, work, write=write)
        totals.append(real(store, lambda db: db.exec_driver_sql("SELECT count(*) FROM entries").scalar(), write=False))
        return result

    with monkeypatch.context() as patch:
        patch.setattr(Database, "run", counting)
        assert run("import", write(data, {"rooms/dev/messages.jsonl": content})).exit_code == 0
    assert sorted(set(totals)) == [0, 1000, 2000, 2502, 2504]
    run("export", out)
    assert log(out).read_bytes() == content


def test_no_name_or_link_leads_an_import_out_of_its_directory(run, agents, data, tmp_path):
    outside = write(tmp_path / "outside", {"messages.jsonl": lines(message(1))})
    names = ["../../outside", str(outside), "", "\x1b[2J\0", "x" * 5000]
    write(data, {"rooms.json": {"rooms": {name: {} for name in names}}, "rooms/inner/other": b""})
    (data / "rooms/linked").symlink_to(outside)
    log(data, "inner").symlink_to(outside / "messages.jsonl")
    done = run("import", data)
    assert (done.exit_code, len(done.stderr.splitlines())) == (1, 7)
    assert "\x1b" not in done.stderr
    status = agents.call("get_status")
    assert (status["totalRooms"], status["totalMessages"]) == (1, 0)


def test_no_link_leads_an_export_out_of_its_directory(run, agents, out, tmp_path):
    outside = write(tmp_path / "outside", {"kept": b"Mine"})
    for name in ("folder", "file", "plain"):
        agents.say(agents.room("ann", name=name), "ann", "Hello")
    (out / "rooms/file").mkdir(parents=True)
    (out / "rooms/folder").symlink_to(outside)
    log(out, "file").symlink_to(outside / "kept")
    done = run("export", out)
    assert (done.exit_code, done.stderr.count("leads out"), done.stdout) == (1, 2, "Messages appended: 1.\n")
    assert {each.name: each.read_bytes() for each in outside.iterdir()} == {"kept": b"Mine"}


def test_rooms_that_differ_in_case_never_share_a_file(run, agents, out):
    for name in ("dev", "Dev"):
        agents.say(agents.room("ann", name=name), "ann", name)
    # Two names for one folder, as on a file system that ignores case.
    (out / "rooms/dev").mkdir(parents=True)
    if not (out / "rooms/Dev").exists():
        (out / "rooms/Dev").symlink_to("dev")
    done = run("export", out)
    assert (done.exit_code, done.stderr.count("tells case apart")) == (1, 1)
    assert json.loads(log(out).read_bytes())["message"] == "dev"


def test_an_export_appends_only_what_is_missing_and_never_to_a_torn_line(run, agents, data):
    run("import", write(data, ORIGINAL))
    assert run("export", data).stdout == "Messages appended: 0.\n"
    assert log(data).read_bytes() == ORIGINAL["rooms/dev/messages.jsonl"]
    agents.say("dev", "ann", "New")
    assert [run("export", data).stdout for _ in range(2)] == ["Messages appended: 1.\n", "Messages appended: 0.\n"]
    *_, torn, new = log(data).read_bytes().splitlines()
    assert (torn, json.loads(new)["message"]) == (TORN, "New")


def test_a_log_saved_as_utf_16_is_read_but_not_appended_to(run, agents, data):
    content = lines(message(1)).decode().replace("\n", "\r\n").encode("utf-16")
    assert run("import", write(data, {"rooms/dev/messages.jsonl": content})).exit_code == 0
    assert agents.history("dev") == [message(1, roomName="dev")]
    assert "save it as UTF-8" in run("export", data).stderr
    assert log(data).read_bytes() == content


def test_a_folder_that_is_no_data_directory_is_refused_before_a_store_is_made(run, db, tmp_path):
    done = run("import", tmp_path)
    assert (done.exit_code, db.exists()) == (2, False)
    assert "neither rooms.json" in done.stderr


def test_an_export_from_a_store_that_is_not_there_makes_none(run, db, out):
    done = run("export", out)
    assert (done.exit_code, db.exists()) == (2, False)
    assert "There is no store" in done.stderr


def test_a_room_that_could_not_be_written_is_reported_once_and_tried_again(agents, out):
    agents.say(agents.room("ann", name="dev"), "ann", "One")
    log(out).mkdir(parents=True)
    exporting = Export(AppStore(agents.store, ROOMS, app), out, (problems := []).append)
    exporting.run()
    exporting.run()
    log(out).rmdir()
    exporting.run()
    assert (len(problems), exporting.written) == (1, 1)


def test_follow_appends_new_rooms_and_messages_across_a_clear_until_it_is_stopped(agents, db, out):
    def exported():
        whole_lines = log(out).read_bytes().split(b"\n")[:-1] if log(out).exists() else []
        return [json.loads(each)["message"] for each in whole_lines]

    agents.room(name="early")
    with subprocess.Popen(
        [*FORKED_TROTH, "rooms", "export", out, "--follow", "--db", db], stdout=subprocess.PIPE
    ) as process:
        try:
            until(log(out, "early").exists)
            agents.say(agents.room("ann", name="dev"), "ann", "One")
            until(lambda: exported() == ["One"])
            agents.call("clear_room_messages", roomName="dev", confirm=True)
            agents.say("dev", "ann", "Two")
            until(lambda: exported() == ["One", "Two"])
        finally:
            stop(process)
        assert (process.wait(PATIENCE), process.stdout.read()) == (0, b"Messages appended: 2.\n")
