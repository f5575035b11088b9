"""The words of the format that no bundled contract uses, kept by the pipeline for handlers that only store."""

import asyncio
import json
import random
from itertools import count
from types import SimpleNamespace

import pytest

from tests.support.apps import pipeline_for
from tests.support.owner import is_postgres
from troth.contract import load, validate
from troth.server.failures import SetupError
from troth.server.handlers.callers import Caller
from troth.server.storage.store import Store

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
TEXTS = {"type": "array", "items": TEXT}
FIELDS = {"title": TEXT, "kind": TEXT, "tags": TEXTS, "mainTag": TEXT}
MISSING = {"ifMissing": {"error": "not-found"}}
GUARDED = {"revision": {"expected": "$.etag", "result": "$.etag", "error": "stale"}}


def closed(**fields):
    return {"type": "object", "properties": fields, "additionalProperties": False}


def writer(schema, mode, items="$", beside=None, **writes):
    declared = {"collection": "notes", "items": items, "mode": mode, **writes}
    return {"input": schema, "effect": "write", "writes": declared, **(beside or {})}


def reader(schema, items, beside=None, **reads):
    declared = {"collection": "notes", "items": items, "itemRevision": "$.etag", **reads}
    return {"input": schema, "effect": "read", "reads": [declared], **(beside or {})}


def notes(revision="opaque", **collection):
    etag = TEXT if revision == "opaque" else NUMBER
    rules = {
        "unique": ["$.tags[*]"],
        "references": [{"from": "$.mainTag", "to": "$.tags[*]"}],
        "immutable": {"error": "fixed", "paths": ["$.kind"]},
    }
    batch = closed(notes={"type": "array", "items": closed(id=TEXT, **FIELDS)})
    keyed = {"idempotency": {"key": "$.key", "error": "reused"}, "unknownFields": "ignored"}
    nested = closed(noteId=TEXT, etag=etag, changes=closed(**FIELDS))
    tools = {
        "add": writer(closed(id=TEXT, key=TEXT, **FIELDS), "create", beside=keyed, ids="$.ids[*]"),
        "add_all": writer(batch, "create", "$.notes[*]", ifExists="skip", ids="$.ids[*]"),
        "edit": writer(closed(noteId=TEXT, etag=etag, **FIELDS), "patch", beside=GUARDED, id="$.noteId", **MISSING),
        "edit_nested": writer(nested, "patch", beside=GUARDED, id="$.noteId", value="$.changes"),
        "drop": writer(closed(ids=TEXTS), "delete", "$.ids[*]", id="$", ifMissing="skip"),
        "get": reader(closed(id=TEXT), "$", byId="$.id", **MISSING),
        "get_by_hand": reader(closed(id=TEXT), "$.note", byId="$.id", **MISSING),
        "page": reader(closed(at=NUMBER, n=NUMBER), "$.notes[*]", {"paging": {"offset": "$.at", "limit": "$.n"}}),
    }
    declared = {"id": "$.id", "revision": {"per": "item", "type": revision}, **rules, **collection}
    return {"troth": 1, "name": "notes", "version": "1", "collections": {"notes": declared}, "tools": tools}


def handlers():
    made = count(1)

    def store(request, call):
        return {"ids": [call.collection().put({"id": f"made-{next(made)}"} | each).id for each in call.items]}

    def drop(request, call):
        for each in call.items:
            call.collection().delete(each["id"])

    def read(request, call):
        return call.page()

    def get_by_hand(request, call):
        return {"note": call.collection().get(request["id"]).value}

    writing = dict.fromkeys(("add", "add_all", "edit", "edit_nested"), store)
    return SimpleNamespace(**writing, drop=drop, get=read, page=read, get_by_hand=get_by_hand)


@pytest.fixture
def loaded(tmp_path):
    def write(manifest):
        for name, tool in manifest["tools"].items():
            (tmp_path / f"{name}.json").write_text(json.dumps(tool["input"]))
            tool["input"] = f"{name}.json"
        (tmp_path / "contract.json").write_text(json.dumps(manifest))
        return load(tmp_path)

    return write


@pytest.fixture
def serve(loaded, db):
    """Gives a function that calls a tool, and returns its result or the code of its refusal."""
    with Store(db) as store, asyncio.Runner() as runner:

        def start(manifest):
            contract = loaded(manifest)
            pipeline = pipeline_for(store, contract, own=[handlers()])

            def call(tool, **arguments):
                outcome = runner.run(pipeline.call(pipeline.actions[tool], arguments, Caller("mcp", "stdio")))
                return outcome.error or outcome.body

            return call

        yield start


def test_an_id_is_stored_whole_or_refused_as_too_long_for_the_engine(serve, db):
    call, letters = serve(notes("counter")), random.Random(1)
    for length, is_refused in ((2600, False), (20_000, is_postgres(db))):
        long_id = letters.randbytes(length // 2).hex()
        assert (call("add", id=long_id) == "invalid-input") is is_refused
        assert (call("get", id=long_id) == "not-found") is is_refused


@pytest.mark.parametrize(("revision", "kind"), [("opaque", str), ("counter", int)])
def test_each_item_has_a_revision_that_never_comes_back(serve, revision, kind):
    call = serve(notes(revision))
    call("add", id="a", title="One")
    first = call("get", id="a")["etag"]
    call("add", id="b")
    second = call("edit", noteId="a", etag=first, title="Two")["etag"]
    assert type(second) is kind
    assert call("edit", noteId="a", etag=first, title="Three") == "stale"
    assert call("get", id="a") == {"id": "a", "title": "Two", "etag": second}
    assert call("get_by_hand", id="a") == {"note": call("get", id="a")}

    assert call("drop", ids=["a", "b", "never"]) == {}
    assert call("get", id="a") == call("get_by_hand", id="a") == call("edit", noteId="a", etag=second) == "not-found"
    call("add", id="a", title="One")
    assert [call("edit", noteId="a", etag=each) for each in (first, second)] == ["stale", "stale"]


@pytest.mark.parametrize("nested", [False, True])
def test_rules_hold_for_a_patch_together_with_the_stored_fields(serve, nested):
    call = serve(notes())
    call("add", id="a", kind="list", tags=["x", "y"], mainTag="x")

    def edit(**changes):
        return call("edit_nested", noteId="a", changes=changes) if nested else call("edit", noteId="a", **changes)

    assert edit(kind="prose") == "fixed"
    assert edit(tags=["x", "x"]) == edit(tags=["y"]) == edit(mainTag="z") == "invalid-input"
    etag = edit(mainTag="y")["etag"]
    assert call("get", id="a") == {"id": "a", "kind": "list", "tags": ["x", "y"], "mainTag": "y", "etag": etag}


def test_a_create_never_overwrites(serve):
    call = serve(notes())
    call("add", id="a", title="First")
    batch = [{"id": "a", "title": "Second"}, {"id": "b", "title": "First"}, {"id": "b", "title": "Second"}]
    assert call("add_all", notes=batch) == {"ids": ["b"]}
    assert call("add", id="b", title="Third") == call("add", title="No id") == "invalid-input"
    assert [each["title"] for each in call("page")["notes"]] == ["First", "First"]


def test_the_handler_makes_the_id_once_per_key(serve):
    call = serve(notes(marker="$.title"))
    assert [call("add", key=key, title="Same")["ids"] for key in "kkl"] == [["made-1"], ["made-1"], ["made-2"]]
    assert call("get", id="made-2").keys() == {"id", "title", "etag"}


def test_pages_by_offset(serve):
    call = serve(notes())
    call("add_all", notes=[{"id": each} for each in "edcba"])
    pages = [call("page", at=at, n=2)["notes"] for at in (-1, 2, 4, 10**20)]
    assert ["".join(each["id"] for each in page) for page in pages] == ["ab", "cd", "e", ""]


def test_a_field_is_read_under_its_other_name(serve):
    manifest = notes()
    manifest["tools"]["get"]["reads"][0]["fields"] = {"$.title": "$.name"}
    call = serve(manifest)
    call("add", id="a", title="Mend")
    assert call("get", id="a").items() >= {"name": "Mend"}.items()
    assert "title" not in call("get", id="a")


def test_ignored_fields_are_neither_refused_nor_stored(serve, tmp_path):
    call = serve(notes())
    assert call("add", id="a", colour="red") == {"ids": ["a"]}
    assert "colour" not in call("get", id="a")
    contract = load(tmp_path)
    assert validate(contract, "add", {"id": "a", "colour": "red"}).valid
    assert not validate(contract, "add", {"id": 7, "colour": "red"}).valid
    assert not validate(contract, "edit", {"noteId": "a", "colour": "red"}).valid


def test_words_that_only_allow_things_are_served_and_not_made_use_of(serve):
    call = serve(notes(trimmed=["$.title"]) | {"singleProcess": True, "lenient": ["unknownFields", "types", "nulls"]})
    assert call("add", id="a", title=" Mend ") == {"ids": ["a"]}
    assert call("get", id="a", colour="red")["title"] == " Mend "
    assert call("add", id="b", title=1) == "invalid-input"


def amending(mode, **words):
    return lambda manifest: manifest["tools"].update(amend=writer(closed(id=TEXT, **FIELDS), mode, **words))


def reading(**words):
    look = {"input": closed(word=TEXT), "effect": "read", "reads": [{"collection": "notes", **words}]}
    return lambda manifest: manifest["tools"].update(look=dict(look))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda it: it.update(errors={"codes": {"stale": {"pattern": "old"}}}), "told by patterns"),
        (lambda it: it["tools"]["get"].update(input=closed(id={"type": "boolean"})), "get takes an id of a type"),
        (lambda it: it["tools"]["get"].pop("effect"), "get declares no effect"),
        (lambda it: it.update(errors={"inSuccess": [{"pattern": "No"}]}), "declares errors.inSuccess"),
        (lambda it: it["collections"].update(links={"id": ["$.a", "$.b"]}), "id of links has several parts"),
        (lambda it: it["collections"]["notes"].update(readId="(.*).md"), "notes declares readId"),
        (lambda it: it["tools"]["get"].update(operation={"of": "note"}), "get declares operation"),
        (lambda it: it["tools"]["get"].update(text={"field": "title"}), "get declares text"),
        (amending("add", field="$.tags", added="$.title", to="set"), "amend writes in the mode add"),
        (amending("edit", field="$.title", old="$.title", new="$.kind"), "amend writes in the mode edit"),
        (amending("set", sets={"$.kind": "done"}), "amend writes in the mode set"),
        (amending("rename", newId="$.title"), "amend writes in the mode rename"),
        (reading(occurs=[]), "look declares reads.occurs"),
        (reading(items="$.all[*]", id="$.key"), "look declares reads.id"),
        (reading(items="$.all[*]", fields={"$.tags": "$.labels[*].name"}), "look gathers .* in reads.fields"),
    ],
)
def test_what_cannot_be_kept_stops_the_start_with_one_line(serve, change, reason):
    change(manifest := notes())
    with pytest.raises(SetupError, match=rf"\ACannot serve notes: .*{reason}.*\Z"):
        serve(manifest)
