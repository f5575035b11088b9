"""Each faster path gives what the library, or the plain way, gives."""

import io
import json
import sys
from collections import OrderedDict
from copy import deepcopy
from dataclasses import replace
from http import HTTPMethod

import jsonpath_rfc9535
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.activities import PUBLISH, request, task
from tests.support.processes import troth
from troth.contract import load, validate
from troth.contract.documents.jsonfiles import Unreadable, read_documents
from troth.contract.documents.jsontext import NotJson
from troth.contract.documents.paths import Field, Query
from troth.contract.documents.schema import Schema
from troth.contract.documents.segments import common_segments
from troth.contract.documents.values import (
    MAX_DEPTH,
    TooDeep,
    byte_size,
    canonical,
    compact,
    normalized,
    replaced,
    walk,
)
from troth.contract.format.manifest import ByteLimit
from troth.contract.validation.payloads import judge_file
from troth.contract.validation.rules import item_problems, rule_problems


def json_values(leaves, names, most=12):
    def containers(inner):
        return st.lists(inner, max_size=4) | st.dictionaries(names, inner, max_size=4)

    return st.recursive(leaves, containers, max_leaves=most)


TEXT = st.text(st.characters() | st.sampled_from('"\\/\0\b\x1f\x7f\u2028\uffff\U0001f600\ud800'), max_size=4)
PLAIN = st.none() | st.booleans() | st.integers() | st.integers(-(2**70), 2**70) | TEXT
VALUES = json_values(PLAIN, TEXT) | json_values(PLAIN | st.floats() | st.integers().map(float), TEXT)
EVERY_CHARACTER = "".join(chr(each) for each in range(sys.maxunicode + 1) if not 0xD800 <= each <= 0xDFFF)


def spelled(value, **options):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), **options)


def whole_floats_as_integers(value):
    for location, each in walk(value):
        if isinstance(each, float) and each.is_integer() and abs(each) < 1e21:
            value = replaced(value, location, int(each))
    return value


@settings(max_examples=300)
@given(VALUES)
@example({"\U0001f600": 1, "\uffff": 2, "a": 3, "B": 4, "": 5, "aa": [2**63, -(2**63) - 1, 2**64, 10**30]})
@example([{"a": [1e21, 1e-7, 1.0, -0.0]}])
@example({2: "b", 1: "a"})
@example(OrderedDict(b=HTTPMethod.GET, a=1.0))
@example(EVERY_CHARACTER)
def test_values_are_spelled_as_the_standard_library_spells_them(value):
    normal = whole_floats_as_integers(value)
    assert compact(value) == spelled(value)
    assert byte_size(value) == len(spelled(value).encode(errors="surrogatepass"))
    assert canonical(value) == spelled(normal, sort_keys=True)
    assert spelled(normalized(value)) == spelled(normal)


@pytest.mark.parametrize("innermost", [[], {}, [1], {"a": "b"}])
def test_the_depth_limit_is_exact(innermost):
    value = innermost
    for _ in range(MAX_DEPTH - 1):
        value = [value]
    assert normalized(value) == value
    assert canonical(value) == spelled(value)
    for spell in (normalized, canonical):
        with pytest.raises(TooDeep):
            spell([value])


def test_a_value_that_holds_itself_is_refused():
    (value := []).extend([value, value])
    with pytest.raises(ValueError, match="Circular"):
        compact(value)
    with pytest.raises(TooDeep):
        canonical(value)


SEGMENTS = [".a", ".a", ".b", ".true", "['a']", "['b', 'a','a']", "['']", "['a,b']", "[*]", "[*]", ".*", "[0]", "[1]"]
SEGMENTS += ["[?@.a == 'a']", "[?@.a==$.b]", "[?@.a.b == $.a.a]", "[?@.b == '']"]
OTHER_SEGMENTS = ["..a", "[-1]", '["a"]', "[?@.a == 1]", "[?@.a != $.b]", "[0,1]"]
PATHS = st.lists(st.sampled_from(SEGMENTS * 3 + OTHER_SEGMENTS), max_size=3).map(lambda each: "$" + "".join(each))
LEAVES = st.sampled_from([None, True, 1, 1.0, 0, False, "a", "a", "b", ""])
NAMES = st.sampled_from(["a", "a", "a", "b", "b", "true", "", "a,b"])
PARTS = json_values(LEAVES, NAMES, most=8)
DOCUMENTS = st.fixed_dictionaries({"a": PARTS}, optional={"b": PARTS}) | PARTS


def by_library(path, document):
    return [(node.location, node.value) for node in jsonpath_rfc9535.finditer(path, document)]


@settings(max_examples=150)
@given(st.lists(PATHS, min_size=8, max_size=8), DOCUMENTS)
@example(["$.a[?@.a==$.b]"], {"a": [{"a": True}, {"a": 1}, {"a": "1"}, {}], "b": 1})
@example(["$.a[?@.a==$.b]"], {"a": [{"a": None}, {}, 3]})
def test_a_path_selects_what_the_library_selects(paths, document):
    for path in paths:
        expected = by_library(path, document)
        assert repr(Query(path).nodes(document)) == repr(expected)
        assert repr(Query(path).values(document)) == repr([value for _, value in expected])


@settings(max_examples=300)
@given(PATHS, st.integers(0, 20), st.sampled_from(["", *"$@.[]'\"\\*?=, \n01a-é"]), st.booleans())
def test_only_what_the_library_takes_is_a_path(path, place, character, overwrite):
    text = path[:place] + character + path[place + overwrite :]
    try:
        jsonpath_rfc9535.compile(text)
    except jsonpath_rfc9535.JSONPathError:
        assert common_segments(text) is None
    else:
        document = {"a": [{"a": "a", "b": ""}, {"a": "b"}], "b": "b"}
        assert Query(text).nodes(document) == by_library(text, document)


@pytest.mark.parametrize("path", ["$.a['b c']", '$.a["b c"]', "$[ 'a' ]['b\\u0020c']"])
def test_a_field_is_the_same_however_it_is_spelled(path):
    assert Field(path).location == ("a", "b c")


@pytest.mark.parametrize("path", ["$.a[0]", "$.*", "$['a','b']", '$["a","b"]', "$..a", "$[-1]"])
def test_a_field_is_one_name_after_another(path):
    with pytest.raises(ValueError, match="must name one field"):
        Field(path)


@settings(max_examples=150)
@given(st.lists(PATHS, min_size=8, max_size=8), DOCUMENTS, st.integers(0, 20), LEAVES)
@example(["$.a", "$.a[*]"], {"a": [1]}, 2, True)
@example(["$.a[?@.a==$.b]"], {"a": [{"a": 1}], "b": 1}, 4, True)
@example(["$.a.b"], {"a": {"b": None}}, 1, None)
def test_documents_that_are_surely_the_same_select_the_same(paths, before, place, leaf):
    locations = [location for location, _ in walk(before)]
    after = replaced(before, locations[place % len(locations)], leaf)
    for path in paths:
        assert Query(path).surely_same(before, deepcopy(before))
        if Query(path).surely_same(before, after):
            assert repr(by_library(path, before)) == repr(by_library(path, after))


SOURCES = st.fixed_dictionaries({"kind": st.sampled_from(["message", "life"])}, optional={"id": LEAVES})
ITEMS = st.fixed_dictionaries(
    {"sources": st.lists(SOURCES, max_size=3)}, optional={"reply": st.fixed_dictionaries({"sourceId": LEAVES})}
)
ACTIVITIES = load()


@given(ITEMS)
def test_the_first_look_at_an_item_misses_no_problem(item):
    tool = ACTIVITIES.tool(PUBLISH)
    located = item_problems(tool.writes.collection, item, ("activities", 0))
    assert list(rule_problems(tool, {"activities": [item]})) == list(located)


@pytest.mark.parametrize(("title", "rule"), [("\ud83d", "unicode"), (float("nan"), "number")])
def test_what_is_not_json_is_still_refused(title, rule):
    assert [each.rule for each in validate(ACTIVITIES, PUBLISH, request(task(title=title))).problems] == [rule]


def test_validating_imports_no_library_that_it_does_not_need():
    done = troth("validate", PUBLISH, "-", stdin=json.dumps(request(task())), env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert imported & {"jsonschema_rs", "jsonpath_rfc9535", "pydantic_core", "mcp", "sqlalchemy"} == {"jsonschema_rs"}


def _read(raw, name):
    try:
        return [
            vars(each) if isinstance(each, NotJson) else (each.value, each.text.positions(each.offset, [("a",)]))
            for each in read_documents(io.BufferedReader(raw), name)
        ]
    except Unreadable as error:
        return str(error)


PIECES = [
    b"{",
    b"}",
    b'"a":',
    b"1",
    b",",
    b"[",
    b'{"a":1}',
    b" ",
    b"\n",
    b"\r\n",
    b"\r",
    b"\0",
    b"\xff",
    b"\xef\xbb\xbf",
]


@settings(max_examples=300)
@given(
    st.sampled_from([b'{"a":', b'{"a":1}', b"{\n", b'{\r\n"a":1}', b'{\n\r\n \n"a":1\r}', b"{"]),
    st.lists(st.sampled_from(PIECES), max_size=6),
    st.sampled_from(["x.json", "x.jsonl"]),
)
@example(b'{\n"a":', [b" " * 2**16, b"1}"], "x.json")
def test_a_file_that_is_read_in_one_go_gives_what_a_stream_gives(tmp_path, start, pieces, name):
    (tmp_path / name).write_bytes(data := start + b"".join(pieces))
    with io.FileIO(tmp_path / name) as file:
        assert _read(file, name) == _read(io.BytesIO(data), name)


SPELLINGS = [
    '"a"',
    '"\U0001f600\U0001f600"',
    r'"\ud83d"',
    r'"\uDE00"',
    r'"\ud83d\ude00"',
    r'"\\ud83d"',
    "1e20",
    "1e999",
    "1.0",
    "-0",
]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(SPELLINGS), max_size=6), st.integers(1, 120), st.booleans())
@example(["1e20"] * 6, 130, False)
@example(['"' + "\U0001f600" * 40 + '"'], 160, False)
def test_a_payload_in_a_file_gets_the_verdict_that_it_gets_in_a_call(spellings, limit, as_ids):
    items = ",".join(f'{{"id":{each}}}' if as_ids else each for each in spellings)
    text = f'{{"activities":[{items}]}}' if as_ids else f"[{items}]"
    schema = Schema({"maxItems": 5} if len(set(spellings)) > 1 else {})
    tool = replace(
        ACTIVITIES.tool(PUBLISH), input=schema, max_bytes=ByteLimit(limit * (5 if as_ids else 1), "too-large")
    )
    contract = replace(ACTIVITIES, tools={PUBLISH: tool})
    (judged,) = judge_file(contract, tool, io.BufferedReader(io.BytesIO(text.encode())), "x.json", results=False)
    verdict = validate(contract, PUBLISH, json.loads(text))
    assert (judged.code, {each.problem for each in judged.findings}) == (verdict.code, set(verdict.problems))
