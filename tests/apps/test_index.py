"""The index gives what a scan would, however far behind it is, and follows the writes by itself."""

import asyncio
import random
from functools import partial
from itertools import islice

import pytest

from tests.apps.tracker import GONE, HANDLERS
from tests.support.apps import with_data
from tests.support.lengths import short_and_long
from tests.support.owner import sql
from tests.support.processes import PATIENCE
from troth.server import open_store
from troth.server.pipeline import upkeep
from troth.server.storage import collections
from troth.server.storage.checking import contradictions
from troth.server.storage.collections import Position
from troth.server.storage.indexing import Indexer

STATUSES, LABELS, WORDS = (
    ("open", "doing", "done"),
    "xyzw",
    ("hose", "house", "gate", "更新", "更に", "東京都", "東京京都", "rare"),
)
IN_ID_ORDER = ("contract.json", ("tools", "list_tickets", "paging", "order"), "id")


@pytest.fixture
def _tiny(monkeypatch):
    """So that a few dozen items fill many blocks and batches, and overflow the backlog."""
    for module in ("postings", "indexing", "index", "checking"):
        monkeypatch.setattr(f"troth.server.storage.{module}.BLOCK", 8)
    for name, value in {
        "indexing._BATCH": 5,
        "index._FETCH": 3,
        "postings._LONGEST_LIST": 2,
        "collections._IDS_IN_A_NOTE": 2,
        "indexing._NOTES_FETCHED": 3,
        "index.LARGEST_BACKLOG": 12,
    }.items():
        monkeypatch.setattr(f"troth.server.storage.{name}", value)


def change_some(chance, data):
    tickets = data.collection("tickets")
    for key in (f"t{chance.randrange(60)}" for _ in range(chance.choice([1, 2, 7, 15]))):
        if chance.random() < 0.3:
            tickets.delete(key)
        if chance.random() < 0.8:
            words = " ".join(chance.choices(WORDS, [9, 9, 9, 9, 9, 9, 9, 1], k=2))
            fields = {"status": chance.choice(STATUSES), "labels": chance.sample(LABELS, chance.randrange(3))}
            tickets.put({"id": key, "project": chance.choice("ab"), "title": words, **fields})


def take_in_batch(data):
    tickets = data.collection("tickets")
    return Indexer(tickets.stored, tickets.shape.definition.digest, tickets.shape.definition.terms_of).take_in_batch()


def assert_as_a_scan(chance, data):
    tickets, parent = data.collection("tickets"), chance.choice(["a", "b", None])
    statuses, label = chance.sample(STATUSES, chance.randrange(4)), chance.choice([None, *LABELS])
    where, word = {"$.status": statuses or None, "$.labels": label}, chance.choice(["", "", "ho", "更", *WORDS])
    filtered = [
        each
        for each in tickets.all()
        if parent in (None, each.value["project"])
        and each.value["status"] in (statuses or STATUSES)
        and label in (None, *each.value["labels"])
    ]
    by_id = [each for each in filtered if word in each.value["title"]]
    newest = sorted(by_id, key=lambda each: -each.created)
    assert tickets.count(where, parent=parent) == len(filtered)
    assert tickets.find(where, word, parent=parent) == newest
    firsts = {each.value["status"]: each for each in reversed(newest)}.values()
    assert tickets.find(where, parent=parent, words=word, one_per="$.status") == [e for e in newest if e in firsts]
    # The item that a cursor names may be gone, or never have matched.
    wanted, after = tickets.selection(where.items(), word, parent=parent), f"t{chance.randrange(60)}"
    assert list(tickets.index.by_id(wanted, after)) == [each for each in by_id if each.id > after]
    created = chance.randrange(tickets.revision + 1)
    later = [each for each in newest if (-each.created, each.id) > (-created, after)]
    assert list(tickets.index.newest(wanted, Position(created, after))) == later


@pytest.mark.usefixtures("_tiny")
@short_and_long("steps", 120, 1500)
def test_it_answers_as_a_scan_would_after_any_writes_and_any_part_of_its_backlog(db, steps):
    chance = random.Random(steps)
    with open_store(str(db), HANDLERS.app) as store:
        for step in range(steps):
            store.write(lambda data: change_some(chance, data))
            # Now and then it falls far behind.
            for _ in range(chance.randrange(3) if step % 40 > 10 else 0):
                store.write(take_in_batch)
            store.read(lambda data: assert_as_a_scan(chance, data))
        assert store.read(lambda data: list(contradictions(data.transaction.connection))) == []


def settled(tracker):
    async def done():
        async with asyncio.timeout(PATIENCE):
            await tracker.pipeline.transactions.upkeep._task

    tracker.run(done())


@pytest.mark.parametrize("changes", [[], [IN_ID_ORDER]], ids=["newest", "by-id"])
def test_a_page_decodes_few_items_once_a_start_has_built_the_index(start, db, monkeypatch, changes):
    def fill(data):
        data.collection("projects").put({"name": "a"})
        for number in range(upkeep.BACKLOG_DUE):
            title, status = ("Rare word", "done") if number % 500 == 7 else ("Common", "open")
            data.collection("tickets").put({"id": str(number), "project": "a", "title": title, "status": status})

    with_data(db, HANDLERS.app, fill)
    tracker, decoded, decode = start(*changes), [], collections.from_stored
    monkeypatch.setattr(collections, "from_stored", lambda text: decoded.append(text) or decode(text))
    assert tracker.titles("a", words="WORD rare") == tracker.titles("a", status="done") == ["Rare word"] * 4
    assert len(tracker("list_tickets", project="a", status="open", limit=5)["tickets"]) == 5
    assert len(decoded) < 100


def test_sqlite_does_about_the_same_work_for_a_page_among_ten_times_the_items(tmp_path):
    def fill(size, data):
        for number in range(size):
            title = "Rare" if number % (size // 20) == 0 else "Common"
            data.collection("tickets").put({"id": str(number), "project": "a", "title": title, "status": "open"})

    def steps(data):
        tickets, counted = data.collection("tickets"), []
        data.transaction.connection.connection.set_progress_handler(lambda: counted.append(1), 10)
        for word in ("rare", "common"):
            assert len(tickets.find({"$.status": "open"}, word, parent="a", limit=20)) == 20
            assert len(list(islice(tickets.index.by_id(tickets.selection((), word)), 20))) == 20
        return len(counted)

    def work_among(size):
        with open_store(str(tmp_path / f"{size}.db"), HANDLERS.app) as store:
            store.write(partial(fill, size))
            while store.write(take_in_batch):
                pass
            return store.read(steps)

    assert work_among(4000) < 1.5 * work_among(400)


def test_a_cursor_belongs_to_its_filters_and_its_query(start):
    tracker = start()
    for title in ("Mend one", "Mend two", "Mend three"):
        tracker.open("a", title)
    asked = {"project": "a", "status": "open", "words": "mend", "limit": 1}
    asked["cursor"] = tracker("list_tickets", **asked)["next"]
    for other in ({"status": "done"}, {"words": "two"}, {"label": "x"}):
        assert tracker("list_tickets", **asked | other) == "invalid-input"
    assert tracker("list_tickets", **asked)["tickets"][0]["title"] == "Mend two"


def test_a_changed_contract_gets_a_new_index_and_the_older_process_still_answers(start, db, monkeypatch):
    monkeypatch.setattr(upkeep, "QUIET_SECONDS", 0.01)
    older = start(
        older_contract := ("contract.json", ("tools", "list_tickets", "reads", 0, "filters", "$.label"), GONE)
    )
    ticket = older.open("a", "Secret", labels=["x"])
    settled(older)
    # This one has only seen the first index, and has never added to it.
    older, newer = start(older_contract), start()
    assert newer.titles("a", label="x") == ["Secret"]
    settled(newer)
    older("update_ticket", id=ticket, title="Plain", labels=["y"])
    settled(older)
    assert older.titles("a", words="plain") == newer.titles("a", label="y") == ["Plain"]
    settled(newer)
    assert sql(db, "SELECT id FROM indexes") == [{"id": 2}]
    assert "secret" not in str(sql(db, "SELECT term FROM index_postings") + sql(db, "SELECT terms FROM index_entries"))
