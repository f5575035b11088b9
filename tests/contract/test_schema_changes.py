import pytest

from tests.support.lengths import short_and_long
from troth.contract import load
from troth.contract.diff.schemas import schema_changes
from troth.contract.documents.schema import Schema
from troth.contract.documents.values import replaced, walk

TEXT, NUMBER, WHOLE = {"type": "string"}, {"type": "number"}, {"type": "integer"}


def record(required=(), closed=True, **parts):
    return {"type": "object", "properties": parts, "required": list(required), "additionalProperties": not closed}


def tagged(tag, **parts):
    return record(["kind"], kind={"type": "string", "const": tag}, **parts)


def array(items, **words):
    return {"type": "array", "items": items} | words


def changes(old, new, direction):
    old, new = record(x=old), record(x=new)
    found = schema_changes(old, new, direction)
    source, target = (old, new) if direction == "input" else (new, old)
    for each in (each for each in found if each.witness is not None):
        assert Schema(source).accepts(each.witness)
        assert not Schema(target).accepts(each.witness)
    return found


@pytest.mark.parametrize(
    ("wide", "narrow", "path", "dropped"),
    [
        (TEXT, TEXT | {"maxLength": 3}, "$.x", True),
        (TEXT | {"minLength": 1}, TEXT | {"minLength": 2}, "$.x", False),
        (NUMBER | {"minimum": 0}, NUMBER | {"exclusiveMinimum": 0}, "$.x", False),
        (WHOLE | {"maximum": 9}, WHOLE | {"maximum": 8}, "$.x", False),
        (NUMBER, WHOLE, "$.x", False),
        ({}, TEXT, "$.x", True),
        ({"type": ["string", "null"]}, TEXT, "$.x", False),
        ({"enum": ["a", "b"]}, {"const": "a"}, "$.x", False),
        (TEXT, {"enum": ["a"]}, "$.x", True),
        (TEXT, TEXT | {"format": "date"}, "$.x", True),
        (TEXT, TEXT | {"pattern": "^a"}, "$.x", True),
        (array(TEXT), array(TEXT, uniqueItems=True), "$.x", True),
        (array(TEXT, maxItems=3), array(TEXT, maxItems=2), "$.x", False),
        (array(record(a=TEXT)), array(record(["a"], a=TEXT)), "$.x[*].a", True),
        (record(a=TEXT), record(), "$.x.a", False),
        (record(closed=False), record(), "$.x.*", True),
        ({"oneOf": [tagged("a"), tagged("b")]}, tagged("b"), "$.x", False),
        (
            {"oneOf": [tagged("a"), tagged("b", n=NUMBER)]},
            {"anyOf": [tagged("b", n=WHOLE), tagged("a")]},
            "$.x.n",
            False,
        ),
        ({"allOf": [TEXT, {"maxLength": 5}]}, TEXT | {"maxLength": 4}, "$.x", False),
    ],
)
def test_inputs_may_only_widen_and_outputs_only_narrow(wide, narrow, path, dropped):
    for old, new, direction in ((wide, narrow, "input"), (narrow, wide, "output")):
        [change] = changes(old, new, direction)
        assert (change.path, change.verdict, change.dropped) == (path, "breaking", dropped and new is wide)
        assert change.witness is not None
        assert [each.verdict for each in changes(new, old, direction)] == ["compatible"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (TEXT | {"const": "a"}, {"enum": ["a"]}),
        (TEXT, TEXT | {"minLength": 0, "description": "d", "default": "a", "x-order": 1}),
        ({"oneOf": [tagged("a"), tagged("b")]}, {"anyOf": [tagged("b"), tagged("a")]}),
        ({"type": ["string", "null"]}, {"anyOf": [{"type": "null"}, TEXT]}),
        (WHOLE | {"minimum": 1}, WHOLE | {"exclusiveMinimum": 0}),
    ],
)
def test_another_spelling_is_no_change(old, new):
    assert changes(old, new, "input") == changes(old, new, "output") == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (TEXT | {"pattern": "^q+z$"}, TEXT | {"pattern": "^qq*z$"}),
        (TEXT, TEXT | {"not": {"pattern": "qz"}}),
        ({"oneOf": [TEXT | {"pattern": "q"}]}, {"oneOf": [TEXT | {"pattern": "q"}, TEXT | {"pattern": "z"}]}),
    ],
)
def test_what_cannot_be_decided_is_unknown(old, new):
    assert {each.verdict for each in changes(old, new, "input")} - {"compatible"} == {"unknown"}


def test_an_open_output_may_gain_a_field_but_not_lose_one():
    less, more = record(closed=False), record(closed=False, a=TEXT)
    assert [each.verdict for each in changes(less, more, "output")] == ["compatible"]
    assert [each.verdict for each in changes(more, less, "output")] == ["breaking"]


def test_a_witness_fits_a_pattern():
    key = TEXT | {"pattern": "^k-[0-9]{4}$"}
    [change] = schema_changes(record(["key"], key=key, n=NUMBER), record(["key"], key=key, n=WHOLE), "input")

    assert change.witness == {"key": "k-0000", "n": 0.5}


def test_an_example_supplies_what_a_look_ahead_demands():
    key = TEXT | {"pattern": "^k-(?!0)[0-9]{4}$"}
    old, new = record(["key"], key=key, n=NUMBER), record(["key"], key=key, n=WHOLE)
    assert schema_changes(old, new, "input")[0].witness is None
    assert schema_changes(old, new, "input", [{"key": "k-1234"}])[0].witness == {"key": "k-1234", "n": 0.5}


@short_and_long("stride", 5, 1)
def test_every_tightened_length_of_a_real_schema_has_a_witness(stride):
    old = load().tools["publish_activities"].input.document
    limits = [(at, value) for at, value in walk(old) if at[-1:] == ("maxLength",) and value < 5000]
    assert limits
    for at, value in limits[::stride]:
        [change] = schema_changes(old, replaced(old, at, value - 1), "input")
        assert (change.verdict, change.witness is not None) == ("breaking", True), at


@pytest.mark.parametrize(
    "odd",
    [{"type": 7}, {"properties": []}, {"required": 1}, {"oneOf": 3}, {"items": [TEXT]}, {"$ref": "#/no"}, {"enum": 1}],
)
def test_an_odd_schema_is_a_change_and_not_an_exception(odd):
    assert schema_changes(record(a=TEXT), odd, "input")
    assert schema_changes(odd, record(a=TEXT), "output")


def test_another_default_breaks_the_callers_who_leave_the_field_out():
    old, new = (record(tasks=array(record(done={"type": "boolean", "default": each}))) for each in (False, True))

    assert [(each.path, each.verdict) for each in schema_changes(old, new, "input")] == [
        ("$.tasks[*].done", "breaking")
    ]
    assert schema_changes(old, new, "output") == []
