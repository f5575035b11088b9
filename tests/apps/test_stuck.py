"""A handler that does not end."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from tests.apps.tracker import FLAGS
from tests.support.owner import sql
from tests.support.processes import PATIENCE, TROTH, serving, until
from tests.support.stores import engines_led_by
from tests.support.wire import MODERN, Api, http, serving_stdio, tool_call
from troth.server import StoreError
from troth.server.storage import lanes, tokens
from troth.server.storage.store import Store

STUCK = """
import time
from pathlib import Path
from troth.server.storage import lanes

lanes.STUCK_SECONDS = 0.3

def delete_project(request, call):
    call.collection().delete(request["name"])
    while not Path(__file__).with_name("go-on").exists(): time.sleep(0.01)
"""


def stuck_flags(tmp_path):
    (tmp_path / "stuck.py").write_text(STUCK)
    return "--handlers", tmp_path / "stuck.py", *FLAGS


@engines_led_by("sqlite")
def test_other_writes_fail_the_log_and_ready_tell_and_it_recovers_if_the_handler_ends(db, tmp_path):
    with serving(db, *stuck_flags(tmp_path)) as served, http(served.url) as client, ThreadPoolExecutor(1) as pool:
        api = Api(client)
        assert client.get("/ready").json() == {"ok": True}
        deleting = pool.submit(api.call, "delete_project", {"name": "inbox"})
        until(lambda: client.get("/ready").status_code == 503)
        assert f"event=call-stuck action=delete_project at={tmp_path}/stuck.py:10" in served.log
        assert api.post("create_project", {"name": "other"}).status_code == 500
        assert api.call("list_projects", {}) == {"projects": [{"name": "inbox"}]}

        (tmp_path / "go-on").touch()
        assert (deleting.result(), client.get("/ready").status_code) == ({}, 200)
        assert api.call("list_projects", {}) == {"projects": []}


def test_sigterm_stops_the_process_over_http(tmp_path):
    with serving(db := tmp_path / "db", *stuck_flags(tmp_path), command=TROTH) as served, http(served.url) as client:
        with ThreadPoolExecutor(1) as pool:
            deleting = pool.submit(Api(client).post, "delete_project", {"name": "inbox"})
            until(lambda: "call-stuck" in served.log)
            served.process.terminate()
            assert (deleting.result().status_code, served.process.wait(PATIENCE)) == (500, 0)
        assert len(sql(db, "SELECT id FROM items WHERE collection = 'projects'")) == 1


def test_sigterm_stops_the_process_on_stdio(tmp_path):
    with serving_stdio(tmp_path / "db", *map(str, stuck_flags(tmp_path)), command=TROTH) as stdio:
        stdio.send(tool_call("delete_project", {"name": "inbox"}, MODERN))
        until(lambda: "call-stuck" in stdio.log)
        stdio.process.terminate()
        assert (stdio.receive()["result"]["isError"], stdio.process.wait(PATIENCE)) == (True, 0)


def test_writes_that_share_its_commit_fail_and_are_not_saved_later(db, monkeypatch):
    monkeypatch.setattr(lanes, "STUCK_SECONDS", 0.1)
    begun, gate, go_on = Event(), Event(), Event()

    async def together(store):
        holding = asyncio.create_task(store.write(lambda _: (begun.set(), gate.wait(PATIENCE))))
        await asyncio.to_thread(begun.wait)
        works = (lambda each: tokens.add(each, "mate", "mcp"), lambda _: go_on.wait(PATIENCE))
        group = asyncio.gather(*map(store.write, works), return_exceptions=True)
        await asyncio.sleep(0)
        gate.set()
        await holding
        return await group

    with Store(db) as store:
        assert [type(each) for each in asyncio.run(together(store))] == [StoreError] * 2
        go_on.set()
        assert store.run(tokens.listed, write=True) == []
