"""Export of the words for prose, partial changes and operations."""

import json

import pytest

from tests.contract.desk import GONE, SIGNS, desk, gives, tool
from troth.contract.documents.schema import Schema

NAMES = ["todo", "tag", "find", "write", "append", "remark", "pin", "edit", "move", "list_notes", "link", "graph"]


@pytest.fixture
def export(run, tmp_path):
    def exported(form, *changes):
        text = run("export", desk(tmp_path, *changes).folder, "--as", form).stdout
        if form == "markdown":
            return text
        found = json.loads(text)
        if form == "openapi":
            return {path.rpartition("/")[2]: each["post"] for path, each in found["paths"].items()}
        return {each["name"]: each for each in (found["tools"] if form == "mcp" else found)}

    return exported


@pytest.mark.parametrize(
    ("form", "schema_of"),
    [
        ("mcp", lambda it: it["inputSchema"]),
        ("anthropic", lambda it: it["input_schema"]),
        ("openapi", lambda it: it["requestBody"]["content"]["application/json"]["schema"]),
    ],
)
def test_operations_become_one_tool_that_takes_just_their_calls(export, form, schema_of):
    tools = export(form)
    schema = Schema(schema_of(tools["todo"]))
    calls = [{"action": "add", "title": "Mend"}, {"action": "complete", "id": 1}, {"action": "list"}]
    mixed = [{"title": "Mend"}, {"action": "add"}, {"action": "list", "id": 1}, {"action": "drop"}, []]
    assert list(tools) == NAMES
    assert [each for each in calls + mixed if schema.accepts(each)] == calls
    assert 'With {"action":"complete"}: complete' in tools["todo"]["description"]


def test_models_get_every_field_at_the_root_and_no_union_there(export):
    schema = export("anthropic")["todo"]["input_schema"]
    assert not schema.keys() & {"oneOf", "anyOf", "allOf"}
    assert (list(schema["properties"]), schema["required"]) == (["action", "title", "id"], ["action"])
    assert schema["properties"]["action"] == {"type": "string", "enum": ["add", "complete", "list"]}


def test_a_hidden_operation_is_left_out_but_counts_for_the_annotations(export):
    todo = export("mcp", *((tool(name, "agentVisible"), False) for name in ("add_task", "complete")))["todo"]
    assert todo["inputSchema"]["properties"] == {"action": {"type": "string", "const": "list"}}
    assert not todo["annotations"]["readOnlyHint"]


def test_annotations_follow_the_mode(export):
    hints = {name: each["annotations"] for name, each in export("mcp").items()}
    assert [name for name in NAMES if hints[name]["readOnlyHint"]] == ["find", "list_notes", "graph"]
    assert [name for name in NAMES if hints[name]["destructiveHint"]] == ["todo", "write", "pin", "edit", "move"]
    assert [name for name in NAMES if hints[name]["idempotentHint"]] == ["tag", "find", "pin", "list_notes", "graph"]


def test_only_a_result_that_is_always_a_described_object_has_an_output_schema(export):
    outputs = [(tool(name, "output"), gives(id={})) for name in ("add_task", "complete", "list_tasks")]
    assert [name for name, each in export("mcp", *outputs).items() if "outputSchema" in each] == []
    assert [name for name, each in export("mcp", *outputs, (SIGNS, GONE)).items() if "outputSchema" in each] == [
        "graph"
    ]


def test_openapi_completes_examples_and_says_what_is_prose(export):
    example = {"name": "one", "reason": "A task.", "tool": "add_task", "valid": True, "arguments": {"title": "Mend"}}
    todo = export("openapi", (("examples",), [example]))["todo"]
    assert todo["requestBody"]["content"]["application/json"]["examples"]["one"]["value"] == {
        "action": "add",
        "title": "Mend",
    }
    assert list(todo["responses"]["200"]["content"]) == ["application/json", "text/plain"]


def test_markdown_puts_each_word_into_words(export):
    whole_text = (tool("find", "text"), {"field": "all"})
    lines = export("markdown", whole_text, ((*SIGNS, 1), {"path": "$.error"})).splitlines()
    lines += export("markdown").splitlines()
    expected = [
        "Its guarantees hold only while one process has the store",
        "An argument of another type may be converted instead of refused",
        "Null in an optional argument is the same as leaving it out",
        "A result is a refusal, flagged or not, if its text begins with a match of `No such`",
        "A result is a refusal, flagged or not, if `$.success` is `false`",
        "A result is a refusal, flagged or not, if it has a value at `$.error`",
        "An item's id is made of `$.from`, `$.to`",
        r"The server completes an id: the written one is the first group of `^(.*)\.md$`",
        "White space at the ends may come or go in `$.title`",
        'It is an operation of the tool `todo`, chosen by the arguments `{"action":"add"}`',
        "The result is text, and all of it is read as the field `all`",
        r"The result is text, which is read as an object, from the first match of `Saved as number (?<id>\d+)`",
        "`id` is a number",
        r"`tags` is an array of the matches of `#(\w+)`",
        'In `done`, `"x"` stands for `true`',
        "The text at `$.tags[*]` is added to `$.tags`, a set that holds each text once",
        'The text at `$.line` is added to `$.body`, at its end, after `"\\n"`',
        "The text at `$.old`, which occurs once in `$.body`, gives way to that at `$.new`, "
        "for each edit at `$.edits[*]`",
        "`$.done` becomes `true`",
        "The item gets the id at `$.target`",
        "A new id that is in use gives `taken`",
        "Shows items of `tasks`, as text: each one's id or marker occurs, and so do the texts of `$.tags`",
        "It finds the items that have the word at `$.word` in any of `$.title`",
        "Each holds its id at `$.name`",
        "The array `$.comments` is gathered from `$.remarks[*].text`",
    ]
    assert [each for each in expected if f"- {each}." not in lines] == []
