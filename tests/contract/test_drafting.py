import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from troth.cli.init import TEMPLATE
from troth.contract import load
from troth.contract.draft.files import draft
from troth.contract.export.mcp import mcp_tool

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def an_object(*required, **fields):
    return {"type": "object", "properties": fields, "required": list(required)}


def many(schema):
    return {"type": "array", "items": schema}


def drafted(folder, **tools):
    found = draft("My Server", {name: {"name": name} | each for name, each in tools.items()})
    for name, text in found.files().items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return found, load(folder)


def tool(arguments, result=None, **hints):
    return {"inputSchema": arguments, "outputSchema": result, "annotations": hints}


def test_the_template_is_guessed_back_from_what_it_advertises(tmp_path):
    original, written = load(TEMPLATE), json.loads((TEMPLATE / "contract.json").read_text())
    found, _ = drafted(tmp_path, **{name: mcp_tool(original, each) for name, each in original.tools.items()})
    assert found.manifest["collections"] == {"bookmarks": {"id": "$.id", "revision": {"per": "item", "type": "opaque"}}}
    for name, guessed in found.manifest["tools"].items():
        truth = written["tools"][name]
        words = [each for each in ("writes", "reads", "idempotency", "revision", "paging") if each in truth]
        assert set(guessed["guessed"]) == {"effect", "input", "output", *words}
        assert guessed["effect"] == truth["effect"]
        for word in words:
            mine, theirs = (each[word][0] if word == "reads" else each[word] for each in (guessed, truth))
            assert mine.items() <= theirs.items()


def test_ids_made_by_the_server_offsets_and_filters(tmp_path):
    note = an_object(id=TEXT, title=TEXT, version=NUMBER)
    found, contract = drafted(
        tmp_path,
        notesCreate=tool(an_object(title=TEXT), an_object(note=note)),
        notesEdit=tool(an_object(note_id=TEXT, if_version=NUMBER, changes=an_object(title=TEXT)), note),
        notesDelete=tool(an_object(ids=many(TEXT))),
        notesList=tool(an_object(offset=NUMBER, limit=NUMBER), an_object(items=many(note))),
        notesSearch=tool(an_object("text", text=TEXT), an_object(items=many(note))),
        get_and_bill=tool(an_object(), readOnlyHint=False),
        frobnicate=tool(an_object()),
    )
    tools, revision = found.manifest["tools"], {"per": "item", "type": "counter"}
    assert found.manifest["collections"] == {"notes": {"id": "$.id", "marker": "$.title", "revision": revision}}
    assert tools["notesCreate"]["writes"]["ids"] == "$.note.id"
    assert tools["notesEdit"]["writes"].items() >= {"id": "$.note_id", "value": "$.changes", "mode": "patch"}.items()
    assert tools["notesDelete"]["writes"].items() >= {"items": "$.ids[*]", "id": "$"}.items()
    assert tools["notesList"]["paging"] == {"offset": "$.offset", "limit": "$.limit"}
    assert not contract.tool("notesSearch").reads
    assert [contract.tool(each).effect for each in ("get_and_bill", "frobnicate")] == ["write", None]


@pytest.mark.parametrize(
    ("part", "note"),
    [
        ({"$ref": "#"}, "recursive"),
        ({"$ref": "http://127.0.0.1:1/other.json"}, "remote"),
        ({"$ref": "../contract.json"}, "remote"),
        ({"$ref": "#/nowhere"}, "dangling"),
        ({"pattern": "("}, "broken 'pattern'"),
        ({"required": True}, "broken 'required'"),
        ({"maximum": float("inf")}, "broken 'maximum'"),
    ],
)
def test_a_part_that_cannot_be_used_is_opened_and_the_rest_is_kept(tmp_path, part, note):
    found, contract = drafted(tmp_path, t=tool(an_object(odd=part, plain=TEXT)))
    assert [note in each for each in found.notes] == [True]
    assert contract.tool("t").input.accepts({"odd": 7})
    assert not contract.tool("t").input.accepts({"plain": 7})


def test_schemas_that_explode_or_nest_without_end_still_load(tmp_path):
    doubling = {f"d{n}": an_object(**{each: {"$ref": f"#/$defs/d{n + 1}"} for each in "abcd"}) for n in range(40)}
    deep = TEXT
    for _ in range(200):
        deep = an_object(inner=deep)
    found, _ = drafted(tmp_path, wide=tool({"$ref": "#/$defs/d0", "$defs": doubling}), deep=tool(deep))
    assert [each.partition(":")[0] for each in found.notes] == ["wide", "deep"]


def test_names_from_the_server_never_choose_a_path(tmp_path):
    valid = ["..", ".", "Get", "get", "GET", "get-2", "get2", "con", "9", "x" * 128]
    found, contract = drafted(tmp_path, **{name: tool({"title": name}) for name in [*valid, "../out", "a\n", ""]})
    assert [each.input.document["title"] for each in contract.tools.values()] == valid
    assert {Path(name).parent for name in found.schemas} == {Path("schemas")}
    assert len({name.casefold() for name in found.schemas}) == len(valid)
    assert len(found.notes) == 3


KEYWORDS = "type properties items required $ref oneOf allOf const id dependencies exclusiveMinimum not note notes etag"
JUNK = st.recursive(
    st.sampled_from([None, True, False, 1, "#", "object", "array", "string", "\ud800", TEXT]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYWORDS.split()), inner, max_size=4),
    max_leaves=10,
)


@settings(max_examples=60)
@given(JUNK, JUNK)
def test_any_listing_gives_a_draft_that_loads(tmp_path_factory, first, second):
    schema = an_object(id=TEXT, note=first, notes=second)
    odd = {"inputSchema": first, "outputSchema": second, "description": first, "annotations": second}
    tools = {"add_note": tool(schema, second), "get_note": tool(first, schema), "edit_note": odd}
    assert drafted(tmp_path_factory.mktemp("draft"), **tools)[1].tools.keys() == tools.keys()
