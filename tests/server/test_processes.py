"""No guarantee rests on one process, or on a process ending well."""

import sqlite3
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from threading import Barrier, Timer

import httpx2

from tests.support.activities import PUBLISH, code, fresh, request, task
from tests.support.processes import PATIENCE, serving, troth
from tests.support.wire import Api, http, serving_stdio


def test_processes_that_start_together_on_a_new_file_have_one_winner_per_revision(tmp_path):
    with ExitStack() as stack, ThreadPoolExecutor(3) as pool:
        callers = [stack.enter_context(serving_stdio(tmp_path / "new" / "troth.db")) for _ in range(3)]
        start, winners = Barrier(3), []

        def race(caller, revision):
            start.wait(PATIENCE)
            return caller.call(PUBLISH, request(task(f"{revision:02}-{callers.index(caller)}"), revision=revision))

        for revision in range(40):
            results = list(pool.map(race, callers, [revision] * 3))
            assert sorted(map(code, results), key=bool) == [None, "revision-conflict", "revision-conflict"]
            winners += next(each["activityIds"] for each in results if each["ok"])
        for caller in callers:
            assert [each["id"] for each in caller.stored()] == winners


def test_a_page_and_its_revision_are_one_snapshot_while_another_process_writes(api, stdio):
    ids = [fresh() for _ in range(20)]

    def write(times):
        for _ in range(times):
            sent = stdio.request()
            items = [task(each, title=str(sent["expectedRevision"] + 1)) for each in ids]
            assert code(stdio.call(PUBLISH, sent | {"activities": items})) is None

    write(1)
    seen = set()
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write, 60)
        while not writing.done():
            page = api.read(activityIds=ids)
            assert {each["proposal"]["title"] for each in page["activities"]} == {str(page["revision"])}
            seen.add(page["revision"])
        writing.result()
    assert len(seen) > 1


def batch(revision):
    """Half of it overwrites, and half creates."""
    ids = [f"{prefix}-{n}" for prefix in ("kept", f"new-{revision}") for n in range(25)]
    return request(*(task(each, title=str(revision)) for each in ids), revision=revision, key=f"key-{revision}")


def write_until_killed(api, process, delay, receipts):
    # The first resend settles the write that was in flight at the last kill.
    receipts.append(api.call(PUBLISH, batch(len(receipts))))
    killer = Timer(delay, process.kill)
    killer.start()
    try:
        for _ in range(2000):
            receipts.append(api.call(PUBLISH, batch(len(receipts))))
    except httpx2.TransportError:
        assert process.wait(PATIENCE) == -9
    else:
        raise AssertionError("The server outlived its kill.")
    finally:
        killer.cancel()


def test_a_kill_during_writes_loses_no_acknowledged_write_and_leaves_no_half_batch(tmp_path):
    receipts = []
    for delay in (0.11, 0.07, 0.13, 0.05, None):
        with serving(tmp_path / "troth.db") as served, http(served.url) as client:
            api = Api(client)
            revision = api.read(limit=1)["revision"]
            assert revision in (len(receipts), len(receipts) + 1)
            expected = {each["id"]: each for n in range(revision) for each in batch(n)["activities"]}
            assert {each["id"]: each for each in api.stored()} == expected
            assert [api.call(PUBLISH, batch(n)) for n in range(len(receipts))] == receipts
            if delay:
                write_until_killed(api, served.process, delay, receipts)
    assert [each["revision"] for each in receipts] == list(range(1, len(receipts) + 1))


def test_a_held_write_lock_fails_writes_in_bounded_time_and_stalls_nothing_else(tmp_path):
    sent = [request(task(title="Not for the log")) for _ in range(8)]
    with serving(tmp_path / "troth.db") as served, http(served.url) as client, ThreadPoolExecutor(9) as pool:
        api = Api(client)
        with closing(sqlite3.connect(served.db, isolation_level=None)) as holder:
            holder.execute("BEGIN IMMEDIATE")
            writes = [pool.submit(api.post, PUBLISH, each) for each in sent]
            command = pool.submit(troth, "token", "add", "late", "--caller", "mcp", "--db", served.db)
            # Time for the writes to arrive, and far less than they will wait.
            assert not wait(writes, 0.5, FIRST_COMPLETED).done
            assert client.get("/health").status_code == 200
            assert api.read()["revision"] == 0
            assert not any(each.done() for each in writes)

            outcomes = {(each.result().status_code, code(each.result().json())) for each in writes}
            assert outcomes == {(500, "internal-error")}
            assert command.result().returncode == 2
            assert command.result().stderr == f"Error: Cannot use the store {served.db}: database is locked.\n"

        assert api.call(PUBLISH, sent[0])["revision"] == 1
        assert "SQLITE_BUSY" in served.log
        assert "Not for the log" not in served.log
        assert "Traceback" not in served.log
