"""The model, on histories that are written out by hand."""

import math
from dataclasses import replace

import pytest

from troth.conformance.model.events import Event, Kind, Outcome, Read, View, Write, WriteRules
from troth.conformance.model.history import History, broken_items, verify
from troth.conformance.model.items import ItemRules
from troth.conformance.model.state import State
from troth.conformance.model.step import Model

SCHEMA = {"properties": {"title": {}, "note": {}, "tags": {}, "kind": {"default": "memo"}}}
PLAIN = Model(ItemRules(SCHEMA))
COUNTED, ETAGGED = replace(PLAIN, revision_per="collection"), replace(PLAIN, revision_per="item")
FULL, TITLED = {"title": "one", "note": "kept"}, {"title": "two"}


def write(kind, items=None, answer="ok", *, key=None, expected=None, parent=None, rules=None, **outcome):
    """`answer` is ok, unknown, or the code of a refusal."""
    declared = WriteRules(Kind(kind), fields=frozenset({"title", "note"}), key_error="reused", **rules or {})
    declared = replace(declared, revision_error=None if expected is None else "conflict")
    operation = Write(declared, tuple((items or {}).items()), key, expected, parent, [kind, items, key, expected])
    status = answer if answer in ("ok", "unknown") else "refused"
    return Event(operation, Outcome(status, frozenset({answer}), **outcome))


def get(name, fields, extent="whole", item_revision=None, **outcome):
    views = () if fields is None else (View(name, fields, extent, item_revision),)
    return Event(Read((name,)), Outcome("ok", views=views, absent=() if views else (name,), **outcome))


def listing(items, parent=None, **outcome):
    views = tuple(View(name, fields) for name, fields in items.items())
    return Event(Read(parent=parent), Outcome("ok", views=views, **{"is_complete": True} | outcome))


def in_turn(events):
    ends = (math.inf if each.outcome.status == "unknown" else n + 0.5 for n, each in enumerate(events))
    return [replace(each, started=n, ended=end) for (n, each), end in zip(enumerate(events), ends, strict=True)]


def broken(*events, model=PLAIN):
    """The guarantee that the events break when they happen in turn, if any."""
    search = verify(model, in_turn(events), State())
    return search.stuck[0][1].guarantee if search.outcome == "impossible" else None


@pytest.mark.parametrize(
    ("kind", "after"),
    [("upsert", TITLED), ("replace", TITLED), ("patch", FULL | TITLED), ("delete", None), ("clear", None)],
)
def test_each_kind_of_write_leaves_one_thing_to_read(kind, after):
    model = Model(ItemRules(SCHEMA, replaces=True))
    writes = write("create", {"a": FULL}, parent="p"), write(kind, {"a": TITLED} if kind != "clear" else {}, parent="p")

    allowed = [e for e in (FULL, TITLED, FULL | TITLED, None) if not broken(*writes, get("a", e), model=model)]
    assert allowed == [after]


def test_an_item_shows_in_its_own_parent_and_a_clear_leaves_the_others():
    made = write("append", {"a": FULL}, parent="p"), write("append", {"b": FULL}, parent="q")

    assert not broken(*made, write("clear", parent="p"), listing({}, "p"), listing({"b": FULL}, "q"))
    assert broken(*made, write("clear", parent="p"), listing({}, "q")) == "state"
    assert broken(*made, listing({"a": FULL, "b": FULL}, "q")) == "state"


def test_only_a_complete_list_shows_that_an_item_is_missing():
    assert broken(write("create", {"a": FULL}), listing({})) == "state"
    assert not broken(write("create", {"a": FULL}), listing({}, is_complete=False))


@pytest.mark.parametrize(
    ("shown", "extent", "replaces", "agrees"),
    [
        (FULL | {"tags": ["new"]}, "whole", False, True),
        (FULL | {"tags": [], "kind": "memo"}, "whole", True, True),
        (FULL | {"tags": ["old"]}, "whole", True, False),
        (FULL | {"tags": []}, "exact", False, False),
        ({"title": "one"}, "whole", False, False),
        ({"title": "one"}, "part", False, True),
        ({"title": "two"}, "part", False, False),
    ],
)
def test_a_read_may_fill_in_defaults_or_show_a_part_as_far_as_it_is_declared_to(shown, extent, replaces, agrees):
    model = Model(ItemRules(SCHEMA, replaces=replaces))

    assert (broken(write("create", {"a": FULL}), get("a", shown, extent), model=model) is None) == agrees


def test_a_read_may_show_only_whether_a_text_occurs():
    def after_a_patch(text):
        writes = write("create", {"a": FULL}), write("patch", {"a": TITLED})
        view = View("a", {}, "text", covers=frozenset(FULL), text=text, traces=("one",) * ("one" in text))
        return broken(*writes, Event(Read(), Outcome("ok", views=(view,))))

    assert not after_a_patch("a: two, kept")
    assert after_a_patch("a: one, two, kept") == after_a_patch("a: one, kept") == after_a_patch("a: two") == "state"


def test_an_id_that_does_not_fit_is_refused_or_passed_over_as_declared():
    made, refuses, skips = write("create", {"a": FULL}), {"if_exists": "taken"}, {"skips": True}

    assert not broken(made, write("create", {"a": TITLED}, "taken", rules=refuses), get("a", FULL))
    assert broken(made, write("create", {"a": TITLED}, rules=refuses)) == "state"
    assert broken(write("create", {"a": TITLED}, "taken", rules=refuses)) == "state"
    assert broken(made, write("create", {"a": TITLED}, rules=skips), get("a", TITLED)) == "state"
    assert all(not broken(made, write("create", {"a": TITLED}), get("a", each)) for each in (FULL, TITLED))


def test_a_write_without_a_reply_may_or_may_not_have_happened_but_not_both():
    lost = write("create", {"a": FULL}, "unknown")

    assert not broken(lost, get("a", None), get("a", FULL))
    assert not broken(lost, get("a", None), get("a", None))
    assert broken(lost, get("a", FULL), get("a", None)) == "state"


@pytest.mark.parametrize(("atomic", "verdict"), [(True, "state"), (False, None)])
def test_only_a_batch_that_is_not_atomic_may_be_cut_in_half(atomic, verdict):
    cut = write("upsert", {"a": FULL, "b": FULL}, "unknown", rules={"atomic": atomic})

    assert broken(cut, listing({"a": FULL})) == verdict
    assert broken(cut, listing({"a": TITLED})) == "state"


@pytest.mark.parametrize("atomic", [True, False])
def test_a_batch_that_got_no_reply_replays_at_its_old_revision(atomic):
    def batch(answer, key, **outcome):
        return write("upsert", {"a": FULL, "b": FULL}, answer, key=key, expected=0, rules={"atomic": atomic}, **outcome)

    stored = batch("unknown", "k"), listing({"a": FULL, "b": FULL}, revision=1)

    assert not broken(*stored, batch("ok", "k", revision=1), model=COUNTED)
    assert broken(*stored, batch("ok", "another", revision=2), model=COUNTED) == "revision"


def test_a_resend_gets_the_first_result_and_changes_nothing():
    first, later = write("upsert", {"a": FULL}, key="k", result=1), write("upsert", {"a": TITLED})

    assert not broken(first, later, first, get("a", TITLED))
    assert broken(first, later, first, get("a", FULL)) == "state"
    assert broken(first, write("upsert", {"a": FULL}, key="k", result=2)) == "idempotency"
    assert broken(first, write("upsert", {"b": FULL}, key="k")) == "idempotency"
    assert not broken(write("upsert", {"a": FULL}, "unknown", key="k"), get("a", FULL), first)


def test_the_server_gives_no_id_twice_and_makes_one_item_of_one_request():
    model, made = replace(PLAIN, has_server_ids=True), write("create", {"a": FULL}, ids=(7,))
    twice = Event(Read(), Outcome("ok", views=(View("a", FULL), View("a (2)", FULL, copy_of="a"))))

    assert broken(made, write("delete", {"a": {}}), write("create", {"b": FULL}, ids=(7,)), model=model) == "state"
    assert broken(made, twice, model=model) == "state"


def test_a_conflict_at_the_current_revision_means_that_someone_else_has_moved_it():
    made, refused = (
        write("upsert", {"a": FULL}, expected=0, revision=1),
        write("upsert", {"a": TITLED}, "conflict", expected=1),
    )

    assert not broken(made, refused, get("a", FULL, revision=2), model=COUNTED)
    assert broken(made, refused, get("a", FULL, revision=1), model=COUNTED) == "revision"
    assert broken(made, refused, model=replace(COUNTED, is_alone=True))
    assert broken(made, write("upsert", {"a": TITLED}, expected=0, revision=2), model=COUNTED) == "revision"
    assert broken(made, write("upsert", {"a": TITLED}, expected=1, revision=1), model=COUNTED) == "revision"


def test_an_item_has_a_revision_of_its_own_which_each_change_renews():
    start = write("create", {"a": FULL}), get("a", FULL, item_revision="x"), write("patch", {"a": TITLED}, expected="x")

    assert not broken(*start, write("delete", {"a": {}}, "conflict", expected="x"), model=ETAGGED)
    assert broken(*start, write("delete", {"a": {}}, expected="x"), model=ETAGGED) == "revision"
    assert broken(*start, get("a", FULL | TITLED, item_revision="x"), model=ETAGGED) == "revision"


def test_a_log_keeps_its_order_and_a_cursor_goes_stale_with_a_change():
    model, appended = replace(PLAIN, keeps_order=True), [write("append", {name: FULL}) for name in "ab"]
    gives, uses = (Event(Read(position=at, stale_error="stale"), Outcome("ok", next="c")) for at in (None, "c"))

    assert not broken(*appended, listing({"b": FULL, "a": FULL}, order="newest"), model=model)
    assert broken(*appended, listing({"b": FULL, "a": FULL}, order="oldest"), model=model) == "cursor"
    assert not broken(gives, uses)
    assert broken(gives, appended[0], uses) == "cursor"


def test_overlapping_writes_may_land_in_either_order_but_in_one():
    first, second = (replace(write("upsert", {"a": each}), started=0, ended=1) for each in (FULL, TITLED))

    def outcome(*seen):
        reads = [replace(get("a", each, "exact"), started=2 + n, ended=2.5 + n) for n, each in enumerate(seen)]
        return verify(PLAIN, [first, second, *reads], State()).outcome

    assert [outcome(FULL), outcome(TITLED), outcome(FULL, TITLED)] == ["linearizable", "linearizable", "impossible"]


def test_writes_lost_among_many_overlapping_ones_are_found_item_by_item():
    creates = [replace(write("create", {f"n{n:02}": FULL}), started=0, ended=1) for n in range(40)]
    events = [*creates, replace(listing({"n00": FULL}), started=2, ended=3)]

    assert verify(PLAIN, events, State()).placed[0].operation.names == ["n01"]
    assert len(list(broken_items(PLAIN, events, State()))) == 39


def test_a_history_only_grows():
    history, events = History(), [write("create", {"a": FULL}), get("a", FULL)]
    for each in events:
        history.append(each)
    history.since(0).clear()

    assert (len(history), history.since(0), history.since(1)) == (2, events, events[1:])
