"""No guarantee rests on one process, or on a process ending well."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Barrier, Timer

import httpx2

from tests.support.activities import PUBLISH, code, fresh, request, task
from tests.support.processes import PATIENCE, serving
from tests.support.wire import Api, http, serving_stdio


def test_processes_that_start_together_on_a_new_store_have_one_winner_per_revision(db):
    with ExitStack() as stack, ThreadPoolExecutor(3) as pool:
        callers = [stack.enter_context(serving_stdio(db)) for _ in range(3)]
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


def test_a_kill_during_writes_loses_no_acknowledged_write_and_leaves_no_half_batch(db):
    receipts = []
    for delay in (0.11, 0.07, 0.13, 0.05, None):
        with serving(db) as served, http(served.url) as client:
            api = Api(client)
            revision = api.read(limit=1)["revision"]
            assert revision in (len(receipts), len(receipts) + 1)
            expected = {each["id"]: each for n in range(revision) for each in batch(n)["activities"]}
            assert {each["id"]: each for each in api.stored()} == expected
            assert [api.call(PUBLISH, batch(n)) for n in range(len(receipts))] == receipts
            if delay:
                write_until_killed(api, served.process, delay, receipts)
    assert [each["revision"] for each in receipts] == list(range(1, len(receipts) + 1))
