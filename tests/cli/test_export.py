import json

import pytest

from tests.support.contracts import copy_of_activities, edit
from troth.contract import load
from troth.contract.documents.schema import Schema


@pytest.fixture
def bare(tmp_path):
    """No errors, one tool without an output, and one whose output demands nothing."""
    (tmp_path / "any.json").write_text('{"type": "object"}')
    tools = {"plain": {"input": "any.json"}, "loose": {"input": "any.json", "output": "any.json"}}
    (tmp_path / "contract.json").write_text(json.dumps({"troth": 1, "name": "bare", "version": "1", "tools": tools}))
    return tmp_path


def exported(run, contract, form):
    return json.loads(run("export", contract, "--as", form).stdout)


def test_models_get_only_their_tools_and_openapi_has_all(run):
    visible = ["publish_activities", "get_activity_context"]
    assert [each["name"] for each in exported(run, "activities", "mcp")["tools"]] == visible
    assert [each["name"] for each in exported(run, "activities", "anthropic")] == visible
    assert [path.rpartition("/")[2] for path in exported(run, "activities", "openapi")["paths"]] == list(load().tools)


def test_an_output_schema_is_left_out_or_takes_results_and_refusals(run, bare):
    plain, loose = exported(run, bare, "mcp")["tools"]
    assert "outputSchema" not in plain
    schema = Schema(loose["outputSchema"])
    assert schema.accepts({"any": 1})
    assert schema.accepts(load(bare).errors.body("invalid-input", "No."))


@pytest.mark.parametrize("form", ["openapi", "anthropic", "markdown"])
def test_a_bare_contract_exports(run, bare, form):
    assert "plain" in run("export", bare, "--as", form).stdout


def test_markdown_gives_guarantees_and_says_which_branch_has_a_field(run):
    page = run("export", "activities", "--as", "markdown").stdout
    assert "- A resent `$.requestId` gets its first result" in page
    row = next(line for line in page.splitlines() if line.startswith("| `$.activities[*].reply.draft`"))
    assert row.endswith('`$.activities[*].kind` is `"reply"` |')


def test_in_markdown_text_stays_text(run, tmp_path):
    folder = copy_of_activities(tmp_path)
    edit(folder / "contract.json", ("description",), "# Big\n<b>[a](b)</b> \u202e\n1. one")
    edit(folder / "schemas/query.json", ("properties", "a|`b"), {"description": "x | y\nz"})
    page = run("export", folder, "--as", "markdown").stdout
    assert "\\# Big\n\n\\<b\\>\\[a\\](b)\\</b\\> \\\\u202e\n\n1\\. one" in page
    assert '| \\$\\["a\\|\\`b"\\] | any | no |  | x \\| y z |  |' in page
