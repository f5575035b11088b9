import asyncio
from datetime import timedelta

import pytest

from tests.support.activities import PUBLISH, READ, code, fresh, request, task
from tests.support.owner import Trail, calling, holding_the_lock, is_postgres, new_token, signed_in, sql, state
from tests.support.post import SEND, letter
from tests.support.processes import PATIENCE, serving
from tests.support.wire import Api, McpHttp, http, serving_stdio
from troth.server.clock import timestamp
from troth.server.handlers.callers import Caller
from troth.server.pipeline import audit
from troth.server.storage import database
from troth.server.storage.store import Store


def test_every_call_refusal_and_denial_is_one_row_with_the_ids_that_it_named(full, agent):
    sent = agent.request(task(item := fresh()))
    trail, ids = Trail(full.db), f'["{item}"]'
    for arguments in (sent, sent, sent | {"requestId": fresh()}, {}):
        agent.call(PUBLISH, arguments)
    agent.read(activityIds=[item])
    agent.call("scope_update", {})
    (agent.post if isinstance(agent, Api) else agent.answer)("no_such_tool", {})
    role = "http" if isinstance(agent, Api) else "mcp"
    trail.holds(
        "action outcome reason ids",
        [
            (PUBLISH, "ok", "", ids),
            (PUBLISH, "replayed", "", ids),
            (PUBLISH, "refused", "revision-conflict", ids),
            (PUBLISH, "refused", "invalid-input", "[]"),
            (READ, "ok", "", ids),
            ("scope_update", "denied", f"denied: {role} lacks workspace.admin", "[]"),
            ("(unknown tool)", "refused", "unknown tool", "[]"),
        ],
    )
    assert all(row["caller"] == role and row["duration_ms"] >= 0 for row in trail.rows())
    assert [row["outcome"] for row in trail.rows() if row["permanent"]] == ["ok"]


def test_a_row_names_the_token_and_the_surface_and_a_request_turned_away_has_one_too(full, stranger):
    secret, trail = new_token(full.db, "http", name := fresh()), Trail(full.db)
    with calling(full, secret) as client, calling(full, "unknown") as unknown:
        McpHttp(client).read(limit=1)
        Api(unknown).read()
    stranger.post(f"/api/actions/{READ}", headers={"Origin": "https://example.org"})
    stranger.post(f"/api/actions/{READ}", headers={"Host": "example.org"})
    reasons = ("unknown token", "another Origin", "unknown Host")
    turned_away = [("anonymous", None, "http", f"denied: {each}") for each in reasons]
    trail.holds("caller token surface reason", [("http", name, "mcp", ""), *turned_away])


def test_a_failure_is_a_row_and_its_write_is_not(full, owner, full_flags):
    arguments, trail = letter(), Trail(full.db)
    full_flags[-1].with_name(f"fail-{arguments['to']}").touch()
    owner.call(SEND, arguments)
    trail.holds("action outcome reason", [(SEND, "failed", "internal-error")])


def test_only_the_pages_own_reads_and_screen_reports_are_left_out(full, owner):
    report = {"route": "/", "selection": []}
    with signed_in(full) as client:
        trail = Trail(full.db)
        assert [client.get(path).status_code for path in ("/", "/audit", "/static/style.css")] == [200] * 3
        for caller in (Api(client), owner):
            caller.read(limit=1)
            caller.call("ui_state_update", report)
            caller.call("workspace_settings_update", {})
        Api(client).call("ui_state_update", {})
    by_token = [(each, "http", "ok") for each in (READ, "ui_state_update", "workspace_settings_update")]
    by_page = [("workspace_settings_update", "page", "ok"), ("ui_state_update", "page", "refused")]
    trail.holds("action surface outcome", by_token + by_page)


NO_ROOM = (
    (
        "CREATE TRIGGER no_room BEFORE INSERT ON audit WHEN new.permanent BEGIN SELECT raise(ABORT, ''); END",
        "DROP TRIGGER no_room",
    ),
    ("ALTER TABLE audit ADD CONSTRAINT no_room CHECK (NOT permanent)", "ALTER TABLE audit DROP CONSTRAINT no_room"),
)


def test_a_write_and_its_row_commit_together_or_not_at_all(db):
    with serving(db) as served, http(served.url) as client:
        sql(db, NO_ROOM[is_postgres(db)][0])
        before = state(db)
        assert code(Api(client).call(PUBLISH, sent := request(task("kept")))) == "internal-error"
        assert state(db) == before
        sql(db, NO_ROOM[is_postgres(db)][1])
        assert code(Api(client).call(PUBLISH, sent)) is None
        served.process.kill()
    assert sql(db, "SELECT action, ids FROM audit WHERE outcome = 'ok'") == [{"action": PUBLISH, "ids": '["kept"]'}]


@pytest.fixture
def slow_batches(tmp_path):
    """Flags under which only the stop can save a batch."""
    (file := tmp_path / "slow.py").write_text("from troth.server.pipeline import audit\naudit._BATCH_SECONDS = 3600\n")
    return "--handlers", file


@pytest.mark.parametrize("ending", ["http signal", "stdio signal", "stdio end of input"])
def test_a_clean_stop_saves_the_rows_that_wait(tmp_path, slow_batches, ending):
    db, over_http = tmp_path / "troth.db", ending.startswith("http")
    with (serving if over_http else serving_stdio)(db, *slow_batches) as running:
        with http(running.url if over_http else "") as client:
            caller = Api(client) if over_http else running
            caller.read()
            caller.read(limit=0)
        assert sql(db, "SELECT * FROM audit") == []
        (running.process.terminate if ending.endswith("signal") else running.process.stdin.close)()
        assert running.process.wait(PATIENCE) == 0
    assert [row["outcome"] for row in sql(db, "SELECT outcome FROM audit ORDER BY id")] == ["ok", "refused"]


def row(action, *, days_old=0, permanent=False):
    entry = audit.Entry(action, Caller("mcp", "stdio"), at=timestamp(-timedelta(days=days_old)))
    return entry.row("ok", permanent=permanent)


def actions_after(db, work):
    with Store(db) as store:
        asyncio.run(work(audit.AuditLog(store)))
    return [each["action"] for each in sql(db, "SELECT action FROM audit ORDER BY id")]


def test_rows_last_thirty_days_and_those_of_writes_for_good(db):
    async def work(log):
        for each in (row("old", days_old=31), row("recent", days_old=29), row("write", days_old=999, permanent=True)):
            log.record(each)
        await log.close()

    assert actions_after(db, work) == ["recent", "write"]


def test_a_backlog_of_old_rows_goes_a_few_at_a_time(db, monkeypatch):
    monkeypatch.setattr(audit, "_MOST_PRUNED", 2)

    async def work(log):
        for _ in range(5):
            log.record(row("old", days_old=31))
        for left in (3, 1, 0):
            log.record(row("new"))
            await log.flush()
            assert len(sql(db, "SELECT id FROM audit WHERE action = 'old'")) == left

    assert actions_after(db, work) == ["new"] * 3


def test_a_batch_that_meets_a_locked_store_is_saved_later_and_once(db, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.1)

    async def work(log):
        log.record(row("first"))
        with holding_the_lock(db):
            assert not await log.flush()
        monkeypatch.undo()
        log.record(row("second"))
        await log.close()

    assert actions_after(db, work) == ["first", "second"]


def test_a_stop_waits_for_the_batch_in_hand(db):
    async def work(log):
        log.record(row("only"))
        with holding_the_lock(db):
            in_hand = asyncio.create_task(log.flush())
            await asyncio.sleep(0.01)
            in_hand.cancel()
            stopping = asyncio.create_task(log.close())
            assert not (await asyncio.wait([stopping], timeout=0.1))[0]
        await stopping

    assert actions_after(db, work) == ["only"]


def test_rows_beyond_what_may_wait_are_counted_in_the_log(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(audit, "_MOST_WAITING", 2)

    async def work(log):
        for number in range(5):
            log.record(row(str(number)))
        await log.close()

    assert actions_after(tmp_path / "troth.db", work) == ["0", "1"]
    assert [(each.msg, each.fields) for each in caplog.records] == [("audit-rows-dropped", {"rows": 3})]
