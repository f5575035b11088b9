import json

import pytest

from tests.support.activities import code, fresh, task
from tests.support.processes import serving
from tests.support.wire import Api, McpHttp, http


def ids_of(*pages):
    return [each["id"] for page in pages for each in page["activities"]]


def size(page):
    return len(json.dumps(page, ensure_ascii=False, separators=(",", ":")).encode())


@pytest.fixture
def ids(api):
    made = sorted(fresh() for _ in range(6))
    api.publish(*map(task, reversed(made)))
    return made


@pytest.mark.parametrize(("limit", "lengths"), [(1, [1] * 6), (3, [3, 3]), (4, [4, 2]), (6, [6]), (100, [6])])
def test_pages_give_each_item_once_and_never_end_on_an_empty_one(surface, ids, limit, lengths):
    pages = surface.pages(activityIds=ids, limit=limit)
    assert ids_of(*pages) == ids
    assert [len(page["activities"]) for page in pages] == lengths


def test_a_page_holds_fifty_unless_told_otherwise(api, ids):
    api.publish(*(task() for _ in range(50)))
    assert len(api.read()["activities"]) == 50


def test_ids_come_in_the_order_of_their_utf8_bytes(api):
    # In UTF-16 the emoji would come before U+FF5E.
    prefix = fresh()
    ordered = [prefix + end for end in ["", "\0", "\0a", "10", "9", "B", "a", "e\u0301", "é", "\uff5e", "😀"]]
    api.publish(*map(task, reversed(ordered)))
    assert ids_of(*api.pages(activityIds=ordered[::-1], limit=1)) == ordered


def test_missing_ids_are_listed_once_on_every_page(api, ids):
    pages = api.pages(activityIds=["absent", *ids, "absent", ids[0]], limit=4)
    assert ids_of(*pages) == ids
    assert [page["missingActivityIds"] for page in pages] == [["absent"], ["absent"]]


def test_an_empty_filter_selects_nothing(api, ids):
    assert api.read(activityIds=[])["activities"] == []


@pytest.mark.parametrize("kind", ["create", "update"])
def test_any_write_makes_a_cursor_stale(api, ids, kind):
    cursor = api.read(limit=1)["nextCursor"]
    assert code(api.read(limit=1, cursor=cursor)) is None
    api.publish(task(ids[0] if kind == "update" else None))
    assert code(api.read(limit=1, cursor=cursor)) == "stale-cursor"


def test_a_cursor_outlives_a_refusal_and_works_in_another_process_with_another_limit(api, stdio, ids):
    cursor = api.read(activityIds=ids, limit=2)["nextCursor"]
    assert code(api.publish(task(title=""))) == "invalid-input"
    assert ids_of(stdio.read(activityIds=ids, limit=3, cursor=cursor)) == ids[2:5]


def test_a_cursor_is_refused_with_another_filter(api, ids):
    cursor = api.read(activityIds=ids, limit=1)["nextCursor"]
    assert code(api.read(cursor=cursor)) == "invalid-input"
    assert code(api.read(cursor=cursor, activityIds=ids[1:])) == "invalid-input"
    assert code(api.read(cursor=api.read(limit=1)["nextCursor"], activityIds=[])) == "invalid-input"


def test_a_damaged_cursor_is_refused(api, ids):
    cursor = api.read(limit=1)["nextCursor"]
    altered = [cursor[:at] + ("B" if each == "A" else "A") + cursor[at + 1 :] for at, each in enumerate(cursor)]
    for damaged in [*altered, cursor[:-1], cursor + "A", cursor + " ", "é", "\0", "W1tb" * 5000]:
        assert code(api.read(cursor=damaged)) == "invalid-input"


def test_only_a_single_item_takes_an_mcp_page_past_page_bytes(db):
    # Long ids that need escapes make the cursor as large as it gets.
    items = [task(f"{n:02}" + "\1" * (n % 3 * 63), detail="é" * (n * 37 % 300)) for n in range(49)]
    items.insert(25, task("24z", detail="x" * 8000))
    with serving(db, "--page-bytes", 6000) as served, http(served.url) as client:
        Api(client).publish(*items)
        pages = McpHttp(client).pages()
        assert len(Api(client).pages()) == 1

    assert ids_of(*pages) == [each["id"] for each in items]
    assert [ids_of(page) for page in pages if size(page) > 6000] == [["24z"]]
    assert len(pages) < len(items) * 0.7


def test_mcp_pages_stop_at_32_kib_by_default(api, stdio):
    items = [task(detail="x" * 4000) for _ in range(10)]
    api.publish(*items)
    pages = stdio.pages(activityIds=[each["id"] for each in items])
    assert len(ids_of(*pages)) == 10
    assert 24 * 1024 < max(map(size, pages)) <= 32 * 1024
