import gzip
import json
from pathlib import Path

import pytest

from tests.support.activities import PUBLISH, READ, reply, request, task
from tests.support.processes import troth
from troth.contract.documents.jsonfiles import MAX_CHARACTERS

GOOD = request(task("a", title="Café {😀\u2028"), key="k")
BAD = request(task("a", title="Café"), task("b", title=""), key="k")
EMPTY_TITLE = "invalid-input: $.activities[1].title: must not be empty [minLength]"
RECEIPT = {"ok": True, "requestId": "k", "revision": 1, "activityIds": [], "receivedAt": "2026-03-14T09:30:00Z"}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def text_of(value, indent=None):
    return json.dumps(value, indent=indent, ensure_ascii=False)


def place_of(needle, text):
    before = text[: text.index(needle)].split("\n")
    return f"{len(before)}:{len(before[-1]) + 1}"


@pytest.fixture
def validate(run):
    def validate_file(content, *flags, name="p.json", tool=PUBLISH):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        done = run("validate", tool, name, *flags)
        return done.exit_code, done.output.splitlines()

    return validate_file


def test_a_valid_payload_exits_0(validate):
    assert validate(text_of(GOOD, 2)) == (0, ["1 payload, valid"])


def test_every_problem_has_its_file_line_path_and_rule(validate):
    text = text_of(request(reply("a", sources=[], nextAction=7), task("a", colour="red"), revision=-1), 2)
    status, lines = validate(text)
    expected = [
        ('"expectedRevision"', "$.expectedRevision", "minimum"),
        ('"nextAction": 7', "$.activities[0].nextAction", "type"),
        ('"sourceId"', "$.activities[0].reply.sourceId", "references"),
        ('"id": "a",\n      "title": "Mend the hose",\n      "nextAction": "Buy', "$.activities[1].id", "unique"),
        ('"colour"', "$.activities[1].colour", "additionalProperties"),
    ]
    assert (status, lines[-1]) == (1, "1 payload, 1 invalid")
    for line, (needle, path, rule) in zip(lines[:-1], expected, strict=True):
        assert line.startswith(f"p.json:{place_of(needle, text)}: invalid-input: {path}: ")
        assert line.endswith(f"[{rule}]")


def test_a_missing_field_is_placed_at_its_object(validate):
    _, lines = validate("\n\n " + text_of({"expectedRevision": 0, "activities": [task()]}))
    assert lines[0].startswith("p.json:3:2: invalid-input: $.requestId: is required")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_encodings_and_line_ends_change_neither_verdict_nor_place(validate, encoding, newline):
    for name, text in [("p.json", f"\n{text_of(BAD, 2)}\n\n"), ("p.jsonl", f"{text_of(GOOD)}\n\n \n{text_of(BAD)}")]:
        status, lines = validate(text.replace("\n", newline).encode(encoding), name=name)
        place = place_of('"title": ""', text)
        assert (status, lines[:-1]) == (1, [f"{name}:{place}: {EMPTY_TITLE}"])


@pytest.mark.parametrize(
    ("text", "count"),
    [
        pytest.param(f"{text_of(GOOD)}\n{text_of(GOOD)}\n", 2, id="lines"),
        pytest.param(f"\ufeff{text_of(GOOD)}\n" * 3, 3, id="joined-files"),
        pytest.param(f"{text_of(GOOD, 2)}\n{text_of(GOOD, 2)}", 2, id="jq"),
        pytest.param(text_of(GOOD, 0), 1, id="no-indent"),
        pytest.param(text_of(request(task())).replace("[{", "[\n{").replace("}]", "}\n]"), 1, id="item-per-line"),
    ],
)
def test_the_layout_is_told_from_the_text(validate, text, count):
    status, lines = validate(text, name="saved.txt")
    assert (status, lines[0].split()[0]) == (0, str(count))


@pytest.mark.parametrize("name", ["p.jsonl", "p.log"])
def test_a_broken_line_does_not_hide_the_lines_after_it(validate, name):
    status, lines = validate("\n".join([text_of(GOOD)[:-9], text_of(GOOD), "}{", text_of(BAD)]), name=name)
    assert [line.split(":")[1] for line in lines[:-1]] == ["1", "3", "4"]
    assert (status, lines[-1]) == (1, "4 payloads, 3 invalid")


def test_json_lines_may_be_longer_in_all_than_any_one_document(validate):
    padded = text_of(GOOD) + " " * (MAX_CHARACTERS // 16) + "\n"
    assert validate(padded * 17, name="p.jsonl") == (0, ["17 payloads, all valid"])
    status, lines = validate("{\n" + padded * 17)
    assert status == 2
    assert f"longer than the limit of {MAX_CHARACTERS:,}" in lines[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_dash_reads_standard_input(encoding):
    done = troth("validate", PUBLISH, "-", stdin=f"{text_of(GOOD)}\r\n{text_of(BAD)}\r\n".encode(encoding))
    assert done.returncode == 1
    assert done.stdout.startswith("<stdin>:2:")
    assert done.stdout.endswith(f"{EMPTY_TITLE}\n2 payloads, 1 invalid\n")


def test_a_whole_request_or_its_params_is_unwrapped(validate):
    params = {"name": PUBLISH, "arguments": BAD}
    for wrapped in (params, {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}):
        text = text_of(wrapped, 2)
        place = place_of('"title": ""', text)
        assert validate(text)[1][0] == f"p.json:{place}: {EMPTY_TITLE}"
        assert f"this is not a call of {READ}" in validate(text, tool=READ)[1][0]
    assert validate(text_of({"method": "tools/call", "params": {"name": READ}}), tool=READ)[0] == 0


@pytest.mark.parametrize(
    "wrap",
    [
        pytest.param(lambda body: body, id="bare"),
        pytest.param(lambda body: {"content": [{"type": "text", "text": text_of(body)}]}, id="text"),
        pytest.param(lambda body: {"jsonrpc": "2.0", "id": 1, "result": {"structuredContent": body}}, id="response"),
    ],
)
def test_results_are_judged_by_the_output_or_the_error_schema(validate, wrap):
    assert validate(text_of(wrap(RECEIPT)), "--result")[0] == 0
    assert validate(text_of(wrap({"ok": False, "error": {"code": "stale-cursor", "message": ""}})), "--result")[0] == 0
    status, lines = validate(text_of(wrap(RECEIPT | {"revision": "1"})), "--result")
    assert status == 1
    assert lines[0].endswith(" $.revision: must be an integer, not a string [type]")


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ('{\n  // why\n  "limit": 1\n}', "2:3", "no comments"),
        ('{\n  "limit": 1 /* why */\n}', "2:14", "no comments"),
        ('{\n  "limit": 1,\n}', "2:13", "trailing comma"),
        ('{"activityIds": ["a",]}', "1:21", "trailing comma"),
        ('{\n  "limit": 1,\n  "\\u006cimit": 2\n}', "3:3", "duplicate key at $.limit"),
        ('{"limit": NaN}', "1:2", "no NaN"),
        ('{"activityIds": [-Infinity]}', "1:18", "no -Infinity"),
        ('{"limit": 1e999}', "1:2", "finite number"),
        pytest.param('{"limit": ' + "9" * 5000 + "}", "1:1", "too many digits", id="digits"),
        pytest.param("[" * 65 + "]" * 65, "1:65", "limit of 64 levels", id="deep"),
        pytest.param("[" * 100_000, "1:65", "limit of 64 levels", id="bottomless"),
        ("{'limit': 1}", "1:2", "double quotes"),
        ("{“limit”: 1}", "1:2", "curly"),
        ('{"cursor": None}', "1:12", "Python"),
        ('{"cursor":\u00a0""}', "1:11", "non-breaking"),
        ('{"cursor": "C:\\Users"}', "1:15", "backslash"),
        ('{"cursor": "\\ud800"}', "1:2", "surrogate"),
        ('{\n  "limit": 1\n', "2:13", "cut off"),
        ("```json\n{}\n```", "1:1", "code fence"),
        ('{\n  "cursor": "café"\n}'.encode("cp1252"), "2:17", "not UTF-8"),
    ],
)
def test_text_that_is_not_json_is_told_the_cause_and_its_place(validate, text, place, cause):
    status, lines = validate(text, tool=READ)
    assert status == 1
    assert lines[0].startswith(f"p.json:{place}: ")
    assert cause in lines[0]


def test_a_payload_over_the_byte_limit_gets_the_servers_code_and_its_other_problems(validate):
    status, lines = validate(text_of(request(task(title="é" * 131_072))))
    assert (status, len(lines)) == (1, 3)
    assert lines[0].startswith("p.json:1:1: payload-too-large: $: is 262")
    assert lines[1].endswith("[maxLength]")


def test_the_json_format_is_one_document_with_problems_and_totals(validate):
    status, lines = validate(f"{text_of(GOOD)}\n{text_of(BAD)}", "--format", "json")
    place = {"file": "p.json", "line": 2, "column": text_of(BAD).index('"title": ""') + 1}
    what = {"path": "$.activities[1].title", "rule": "minLength", "message": "must not be empty"}
    totals = {"valid": False, "checked": 2, "invalid": 1, "unreadable": []}
    assert (status, json.loads("".join(lines))) == (
        1,
        {"problems": [place | what | {"code": "invalid-input"}]} | totals,
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b" \n", "it is empty"),
        (gzip.compress(b"{}", mtime=0), "unpack it first"),
        ("{}".encode("utf-16")[:-1], "save the file as UTF-8"),
    ],
    ids=["absent", "empty", "gzip", "half-a-character"],
)
def test_an_unreadable_file_exits_2_after_the_others_are_judged(run, content, cause):
    Path("bad.json").write_text(json.dumps(BAD))
    if content is not None:
        Path("other.json").write_bytes(content)
    done = run("validate", PUBLISH, "other.json", "bad.json", "--format", "json")
    report = json.loads(done.stdout)
    assert (done.exit_code, report["invalid"], report["unreadable"][0]["file"]) == (2, 1, "other.json")
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [(["publish", "-"], PUBLISH), ([PUBLISH], "FILE"), ([PUBLISH, "-", "--contract", "absent"], "activities")],
)
def test_a_mistaken_command_exits_2_with_what_is_possible(run, arguments, hint):
    done = run("validate", *arguments)
    assert done.exit_code == 2
    assert hint in done.stderr
