"""When the store fails, a call gets internal-error in bounded time, nothing is lost, and no restart is needed."""

import asyncio
import resource
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from threading import Event

import psycopg
import pytest

from tests.rooms.agents import PREFIX, InProcess, texts
from tests.support.activities import PUBLISH, READ, code, request, task
from tests.support.owner import calling, holding_the_lock, is_postgres, new_token, signed_in, sql
from tests.support.postgres import running_cluster
from tests.support.processes import PATIENCE, TROTH, serving, troth, until
from tests.support.stores import engines_led_by
from tests.support.wire import Api, McpHttp, http
from troth.server.failures import StoreError
from troth.server.storage import database, postgres, tokens
from troth.server.storage.store import Store, database_at


@pytest.fixture(scope="module")
def mortal_cluster():
    with running_cluster() as running:
        yield running


@engines_led_by("sqlite")
def test_a_held_write_lock_fails_writes_in_bounded_time_and_stalls_nothing_else(db):
    sent = [request(task(title="Not for the log")) for _ in range(8)]
    cause, logged = ("lock timeout", "55P03") if is_postgres(db) else ("database is locked", "SQLITE_BUSY")
    with serving(db) as served, http(served.url) as client, ThreadPoolExecutor(9) as pool:
        api = Api(client)
        with holding_the_lock(db):
            writes = [pool.submit(api.post, PUBLISH, each) for each in sent]
            command = pool.submit(troth, "token", "add", "late", "--caller", "mcp", "--db", db)
            # Time for the writes to arrive, and far less than they will wait.
            assert not wait(writes, 0.5, FIRST_COMPLETED).done
            assert client.get("/health").status_code == 200
            assert api.read()["revision"] == 0
            assert not any(each.done() for each in writes)

            outcomes = {(each.result().status_code, code(each.result().json())) for each in writes}
            assert outcomes == {(500, "internal-error")}
            assert command.result().returncode == 2
            [line] = command.result().stderr.splitlines()
            assert line.startswith("Error: Cannot use the store ")
            assert line.endswith(f"{cause}.")

        assert api.call(PUBLISH, sent[0])["revision"] == 1
        assert f"event=store-failed action={PUBLISH} code={logged}" in served.log
        assert "Not for the log" not in served.log
        assert "Traceback" not in served.log


def test_a_file_that_cannot_grow_loses_nothing_and_is_written_again_once_it_can(tmp_path, run):
    """The kernel refuses the server's writes past a size, as it does on a full disk."""
    # Started cold, so that the pid is the server's own.
    with serving(db := tmp_path / "troth.db", command=TROTH) as served, http(served.url) as client:
        api, kept = Api(client), []
        unlimited = resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, (500_000, unlimited[1]))
        for _ in range(100):
            batch = [task(f"{len(kept) + number:04}", nextAction="x" * 2000) for number in range(20)]
            if failed := code(api.call(PUBLISH, sent := api.request(*batch))):
                break
            kept += batch
        assert kept
        assert failed == code(api.call(PUBLISH, sent)) == "internal-error"
        assert api.stored() == kept

        resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, unlimited)
        assert code(api.call(PUBLISH, sent)) is None
        assert api.stored() == kept + batch
        served.process.kill()
    assert run("db", "check", "--db", db).exit_code == 0


def test_nothing_is_acknowledged_into_a_file_that_has_gone(tmp_path):
    (folder := tmp_path / "here").mkdir()
    with serving(folder / "troth.db") as served, http(served.url) as client:
        api = Api(client)
        api.publish(first := task("a"))
        folder.rename(tmp_path / "gone")
        assert code(api.call(PUBLISH, sent := request(second := task("b"), revision=1))) == "internal-error"
        assert not folder.exists()
        (tmp_path / "gone").rename(folder)
        assert api.call(PUBLISH, sent)["revision"] == 2
        assert api.stored() == [first, second]


def test_a_server_outlives_a_crash_of_its_database(mortal_cluster):
    db = mortal_cluster.new_database()
    with (
        serving(db, "--contract", "activities", "--contract", "rooms") as served,
        http(served.url) as client,
        calling(served, new_token(db, "mcp")) as with_token,
        signed_in(served) as browser,
        ThreadPoolExecutor(1) as pool,
    ):
        api, who = Api(client), {"roomName": "plot", "agentName": "ann"}
        receipt = api.call(PUBLISH, first := request(task("a")))
        api.call(PREFIX + "create_room", {"roomName": "plot"})
        for name in ("ann", "bob"):
            api.call(PREFIX + "enter_room", who | {"agentName": name})
        with browser.stream("GET", "/events") as stream:
            changes = (line for line in stream.iter_lines() if line.startswith("data:"))
            assert '"activities/activities": 1' in next(changes)

            mortal_cluster.crash()
            second = request(task("b"), revision=1)
            assert code(McpHttp(client).call(PUBLISH, second)) == code(api.read()) == "internal-error"
            for response in (Api(with_token).post(READ, {}), browser.get("/")):
                assert (response.status_code, code(response.json())) == (500, "internal-error")
            assert "Trying again" in browser.get("/", headers={"Accept": "text/html"}).text
            mortal_cluster.start()

            # Another process writes, so only a new LISTEN can tell the page.
            with serving(db) as other, http(other.url) as elsewhere:
                assert Api(elsewhere).call(PUBLISH, second)["revision"] == 2
            assert any('"activities/activities": 2' in line for line in changes)
        assert api.call(PUBLISH, first) == receipt
        waiting = pool.submit(api.call, PREFIX + "wait_for_messages", who)
        api.call(PREFIX + "send_message", who | {"agentName": "bob", "message": "Back"})
        assert texts(waiting.result()) == ["Back"]
        # The rows of the failed calls waited for the store.
        until(lambda: len(sql(db, "SELECT id FROM audit WHERE outcome = 'failed'")) == 2)
        assert mortal_cluster.password not in served.log
        assert "Traceback" not in served.log


def test_a_restart_between_calls_fails_none(mortal_cluster):
    with Store(mortal_cluster.new_database()) as store:
        store.run(lambda connection: tokens.add(connection, "before", "mcp"), write=True)
        mortal_cluster.crash()
        mortal_cluster.start()
        store.run(lambda connection: tokens.add(connection, "after", "mcp"), write=True)
        assert [each.name for each in store.run(tokens.listed, write=False)] == ["after", "before"]


def test_a_database_that_answers_nothing_fails_a_whole_queue_of_calls(mortal_cluster, monkeypatch):
    monkeypatch.setattr(postgres, "ANSWER_SECONDS", 0.5)
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.3)

    async def many_calls(store):
        calls = [store.read(tokens.listed) for _ in range(500)] + [store.write(tokens.listed) for _ in range(500)]
        # One after another, their failures would take far longer than this.
        return await asyncio.wait_for(asyncio.gather(*calls, return_exceptions=True), PATIENCE)

    with Store(mortal_cluster.new_database() + "?connect_timeout=2") as store:
        store.run(tokens.listed, write=True)
        with mortal_cluster.frozen():
            assert {type(each) for each in asyncio.run(many_calls(store))} == {StoreError}
        monkeypatch.undo()
        assert asyncio.run(store.write(tokens.listed)) == asyncio.run(store.read(tokens.listed)) == []


def test_a_read_that_gives_up_leaves_no_session_waiting(cluster, monkeypatch):
    with Store(db := cluster.new_schema()), psycopg.connect(db) as holder:
        monkeypatch.setattr(postgres, "ANSWER_SECONDS", 0.5)
        holder.execute("LOCK TABLE tokens")
        with closing(database_at(db)) as impatient, pytest.raises(StoreError):
            impatient.run(tokens.listed, write=False)
        until(lambda: not cluster.execute("SELECT pid FROM pg_locks WHERE NOT granted"))


@pytest.mark.parametrize("does_commit", [True, False])
def test_a_wait_whose_commit_is_in_doubt_loses_no_message(db, monkeypatch, does_commit):
    with Store(db) as store, asyncio.Runner() as runner:
        agents, run, failures = InProcess(store, runner), store.run, []
        room = agents.room("ann", "bob")
        agents.say(room, "ann", "Once")

        def unsteady(work, *, write):
            """The first write's answer is lost, and the store is away for the next one too."""
            if not write or len(failures) == 2:
                return run(work, write=write)
            if not failures:
                with suppress(ZeroDivisionError):
                    run(lambda connection: (work(connection), 1 / does_commit), write=True)
            failures.append(StoreError(store.name, "08006", "the connection was lost"))
            raise failures[-1]

        monkeypatch.setattr(store, "run", unsteady)
        assert code(agents.wait(room, "bob")) == "STORAGE_ERROR"
        assert texts(agents.wait(room, "bob", timeout=5)) == ["Once"]
        agents.say(room, "ann", "Next")
        assert texts(agents.wait(room, "bob")) == ["Next"]
        runner.run(agents.pipeline.close())


def test_a_replica_that_freezes_in_a_write_loses_the_lock_and_its_write(cluster, monkeypatch):
    db, begun, thawed = cluster.new_database(), Event(), Event()

    def freezing(connection):
        tokens.add(connection, "frozen", "mcp")
        begun.set()
        thawed.wait(PATIENCE)

    with Store(db) as frozen, Store(db) as other, ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(postgres, "ANSWER_SECONDS", 1)
        writing = pool.submit(frozen.run, freezing, write=True)
        assert begun.wait(PATIENCE)
        monkeypatch.undo()
        other.run(lambda connection: tokens.add(connection, "other", "mcp"), write=True)
        thawed.set()
        with pytest.raises(StoreError):
            writing.result()
        assert [each.name for each in frozen.run(tokens.listed, write=False)] == ["other"]


def test_a_failed_statement_spoils_no_other_write_of_its_group(db):
    def failing(connection):
        tokens.add(connection, "half", "mcp")
        connection.exec_driver_sql("SELECT * FROM nowhere")

    async def together(store):
        good = [store.write(lambda each, name=name: tokens.add(each, name, "mcp")) for name in "ab"]
        return await asyncio.gather(good[0], store.write(failing), good[1], return_exceptions=True)

    with Store(db) as store:
        assert [type(each) for each in asyncio.run(together(store))] == [str, StoreError, str]
        assert [each.name for each in store.run(tokens.listed, write=False)] == ["a", "b"]
