"""What the owner is shown of a call's arguments."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from troth.contract import load
from troth.server.apps.workspace.labelled import arguments_of


def spelled(runs):
    return "".join(f"[{run['text']}]" if run["isCode"] else run["text"] for run in runs)


def shown(arguments, tool=None):
    return [(spelled(each["label"]), spelled(each["value"])) for each in arguments_of(tool, arguments)]


@pytest.mark.parametrize(
    "text",
    [
        "Dear Ann,\n\n\tYes.\r\nBye",
        "山田\u3000様",
        "10\u00a0€",
        "👩\u200d👧 ❤\ufe0f\u200d🔥 1\ufe0f\u20e3",
        "می\u200cشود",
    ],
)
def test_writing_reads_as_it_is(text):
    assert shown({"a": text}) == [("['a']", text)]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("pay\u202e01", "pay[U+202E]01"),
        ("ok\U000e0041\U000e0042", "ok[U+E0041 U+E0042]"),
        ("an\u200dn@example.org", "an[U+200D]n@example.org"),
        ("👩\u200d\u200d👧", "👩[U+200D U+200D]👧"),
        ("❤\ufe0f\ufe0f\ufe01", "❤\ufe0f[U+FE0F U+FE01]"),
        ("a\u3164b\u2028c\rd\x00", "a[U+3164]b[U+2028]c[U+000D]d[U+0000]"),
        (" ", "[U+0020]"),
        ("", "[empty]"),
        (None, "[null]"),
        ([], "[[]]"),
        (3, "[3]"),
        ("3", "3"),
    ],
)
def test_what_would_not_show_is_named(value, expected):
    assert shown({"a": value})[0][1] == expected


@given(st.text(min_size=1))
def test_every_character_is_shown_or_named(text):
    def meant(run):
        return "".join(chr(int(each[2:], 16)) for each in run["text"].split()) if run["isCode"] else run["text"]

    assert "".join(map(meant, arguments_of(None, {"a": text})[0]["value"])) == text


def test_fields_follow_the_schema_with_the_bookkeeping_last_and_a_made_up_name_stands_out():
    tool = load("activities").tools["update_activity"]
    arguments = {
        "Id\u200b": {"x": [1, "two"]},
        "state": "completed",
        "requestId": "r",
        "id": "t",
        "expectedRevision": 4,
    }
    assert shown(arguments, tool) == [
        ("Id", "t"),
        ("State", "completed"),
        ("['Id\\u200b'] / ['x'] / 1", "[1]"),
        ("['Id\\u200b'] / ['x'] / 2", "two"),
        ("Request id", "r"),
        ("Expected revision", "[4]"),
    ]
