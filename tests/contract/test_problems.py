from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.activities import PUBLISH, READ, message, reply, request, task
from troth.contract import load, validate, validate_result
from troth.contract.documents.explain import schema_problems
from troth.contract.documents.schema import Schema
from troth.contract.documents.values import removed, replaced, walk

CONTRACT = load()
SECRET = "Zq81"
LIFE = {"kind": "life", "id": "note", "path": "a.md", "contentHash": "0" * 64, "observedAt": "2026-03-14T09:30:00Z"}
FULL = request(
    reply("a", sources=[message(), LIFE], detail="", recommendation={"section": "focus"}), task("b"), key="k"
)
PLACES = [location for location, _ in walk(FULL)]


def found(arguments, tool=PUBLISH):
    return [(each.path, each.rule) for each in validate(CONTRACT, tool, arguments).problems]


def test_every_problem_is_listed_from_the_branch_that_kind_selects():
    broken = reply("a", title="", sources=[LIFE | {"path": "../a", "id": "ask"}, message(id="m", observedAt="Sunday")])
    assert found(request(broken, task("a", reply={}), revision=-1)) == [
        ("$.expectedRevision", "minimum"),
        ("$.activities[0].title", "minLength"),
        ("$.activities[0].sources[0].path", "not"),
        ("$.activities[0].sources[1].observedAt", "format"),
        ("$.activities[1].reply", "additionalProperties"),
        ("$.activities[1].id", "unique"),
        ("$.activities[0].reply.sourceId", "references"),
    ]


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        (task(kind="errand"), '.kind: must be "task" or "reply" [enum]'),
        (removed(task(), ("kind",)), '.kind: is required; add it as "task" or "reply" [required]'),
        (task(details=""), ".details: is not a known field here; did you mean detail? [additionalProperties]"),
        (task(userState="completed"), ".userState: is not a known field here; remove it [additionalProperties]"),
        (task(recommendation={"section": 1}), ".recommendation.section: must be a string, not a number [type]"),
        ('{"kind": "task"}', ": an object was sent as a string; send it as JSON itself, without the quotes [type]"),
    ],
)
def test_one_mistake_is_one_problem_that_says_what_to_do(item, expected):
    assert list(map(str, validate(CONTRACT, PUBLISH, request(item)).problems)) == [f"$.activities[0]{expected}"]


@pytest.mark.parametrize(
    "value",
    [SECRET, SECRET * 5000, [SECRET], {f"{SECRET} as a key": SECRET}, 10**17 + 81],
    ids=lambda each: type(each).__name__,
)
def test_a_problem_never_repeats_the_value(value):
    problems = [each for at in PLACES for each in validate(CONTRACT, PUBLISH, replaced(FULL, at, value)).problems]
    assert len(problems) > 10
    assert [each for each in map(str, problems) if SECRET in each or "00081" in each] == []


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(exclude_categories=()), max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["kind", "id", "0", ""]), inner),
    max_leaves=6,
)


@settings(max_examples=300)
@given(st.sampled_from(PLACES), ANY_JSON)
def test_whatever_the_schema_refuses_has_a_problem_and_nothing_raises(location, value):
    arguments = replaced(FULL, location, value)
    verdict = validate(CONTRACT, PUBLISH, arguments)
    assert verdict.code == (None if verdict.valid else "invalid-input")
    if verdict.valid:
        assert CONTRACT.tool(PUBLISH).input.accepts(arguments)


@pytest.mark.parametrize(
    ("schema", "value", "expected"),
    [
        ({"anyOf": [{"type": "null"}, {"type": "string", "maxLength": 1}]}, "ab", [("$", "maxLength")]),
        ({"anyOf": [{"type": "string"}, {}], "minLength": 3}, "ab", [("$", "minLength")]),
        ({"oneOf": [{"type": "string"}, {}]}, "ab", [("$", "oneOf")]),
        ({"allOf": [{"required": ["a"]}, {"required": ["b"]}]}, {}, [("$.a", "required"), ("$.b", "required")]),
        ({"prefixItems": [{"type": "string"}], "items": False}, ["a", "b"], [("$[1]", "falseSchema")]),
        ({"additionalProperties": False}, {"a": 1}, [("$.a", "additionalProperties")]),
        ({"additionalProperties": {"anyOf": [{"minimum": 2}]}}, {"a": 1}, [("$.a", "minimum")]),
        ({"additionalProperties": {"type": "string"}}, {"+1": 1, "007": 1, "": 1}, [("$", "type")] * 3),
        ({"patternProperties": {"^a": {"minimum": 2}}}, {"ab": 1, "b": 1}, [("$.ab", "minimum")]),
        ({"unevaluatedProperties": False, "patternProperties": {"^a": {}}}, {"ab": 1}, []),
        (
            {"if": {}, "then": {"additionalProperties": {"items": False}}},
            {"": [1], "007": [1]},
            [("$", "falseSchema")] * 2,
        ),
        ({"propertyNames": {"maxLength": 1}}, {"ab": 1}, [("$", "propertyNames")]),
        ({"dependentRequired": {"a": ["b"]}}, {"a": 1}, [("$.b", "required")]),
        ({"if": {"required": ["a"]}, "then": {"required": ["b"]}}, {"a": 1}, [("$.b", "required")]),
        ({"contains": {"type": "string"}}, [1], [("$", "contains")]),
        (
            {"allOf": [{"properties": {"a": True}}], "unevaluatedProperties": False},
            {"a": 1, "b": 1},
            [("$.b", "unevaluatedProperties")],
        ),
    ],
)
def test_keywords_that_other_contracts_use_are_explained(schema, value, expected):
    assert [(each.path, each.rule) for each in schema_problems(Schema(schema), value)] == expected


def test_the_first_problems_of_a_flood_are_found_without_looking_at_the_rest():
    # The validator raises on meeting a value that is not JSON.
    flood = request(task(sources=[*[{}] * 10, message(excerpt=object())]))
    problems = islice(schema_problems(CONTRACT.tool(PUBLISH).input, flood), 10)
    assert [each.path for each in problems] == [f"$.activities[0].sources[{n}].kind" for n in range(10)]


def test_a_result_may_have_more_fields_and_a_refusal_is_judged_as_one():
    page = {"ok": True, "revision": 0, "activities": [], "missingActivityIds": [], "nextCursor": None}
    assert validate_result(CONTRACT, READ, page | {"clock": 1}).valid
    refusal = {"ok": False, "error": {"code": "stale-cursor"}}
    assert [each.path for each in validate_result(CONTRACT, READ, refusal).problems] == ["$.error.message"]
