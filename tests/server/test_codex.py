"""The real Codex CLI, configured by `troth connect codex`."""

import json
from itertools import pairwise

import pytest

from tests.support.activities import PUBLISH, READ, code, fresh, reply, request, task
from tests.support.codex import run_codex
from tests.support.processes import serving, troth
from tests.support.stores import only_on
from troth.contract import load
from troth.contract.documents.values import walk

# These are about the client, which never sees the engine.
pytestmark = only_on("sqlite")

TOOLS = {name: load().tools[name] for name in (PUBLISH, READ)}
# Past this, Codex drops every description of an input schema.
SCHEMA_BUDGET = 5000


def direct_call(tool, arguments):
    output = yield {
        "type": "function_call",
        "namespace": "mcp__troth",
        "name": tool,
        "arguments": json.dumps(arguments),
    }
    return json.loads(output.partition("Output:\n")[2])


def run_code(expression):
    output = yield {"type": "custom_tool_call", "name": "exec", "input": f"text(JSON.stringify({expression}))"}
    return json.loads(output[-1]["text"])


def call_in_code(tool, arguments):
    return run_code(f"(await tools.mcp__troth__{tool}({json.dumps(arguments)})).structuredContent")


def configuration(*flags):
    return troth("connect", "codex", *flags).stdout


def descriptions(schema):
    return {at: value for at, value in walk(schema) if at[-1:] == ("description",)}


@pytest.mark.parametrize("call", [direct_call, call_in_code])
@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_codex_reads_publishes_meets_a_conflict_and_recovers(served, api, tmp_path, transport, call):
    first, second = task(f"a{fresh()}"), reply(f"b{fresh()}", title="Café 😀")

    def script():
        page = yield from call(READ, {"limit": 1})
        receipt = yield from call(PUBLISH, request(first, revision=page["revision"]))
        api.publish(task())
        refusal = yield from call(PUBLISH, request(second, revision=receipt["revision"]))
        assert code(refusal) == "revision-conflict"
        assert "read again" in refusal["error"]["message"]
        page = yield from call(READ, {"activityIds": [second["id"]]})
        assert page["missingActivityIds"] == [second["id"]]
        yield from call(PUBLISH, request(second, revision=page["revision"]))

    flags = ["--url", served.mcp_url] if transport == "http" else ["--stdio", "--db", served.db]
    _, calls = run_codex(tmp_path / "codex", configuration(*flags), script(), code_mode=call is call_in_code)

    assert [each["status"] for each in calls] == ["completed", "completed", "failed", "completed", "completed"]
    assert api.stored(first["id"], second["id"]) == [first, second]


def test_codex_sends_the_token_from_the_named_variable(tmp_path):
    with serving(tmp_path / "troth.db", "--allow-host", "inbox.example.org") as served:
        secret = troth("token", "add", "codex", "--caller", "mcp", "--db", served.db).stdout.strip()
        servers = configuration("--url", served.mcp_url, "--token-env", "INBOX_TOKEN")
        _, calls = run_codex(tmp_path / "codex", servers, direct_call(READ, {}), env={"INBOX_TOKEN": secret})
    assert [each["status"] for each in calls] == ["completed"]


def test_schemas_reach_the_model_with_every_description_and_union_branch(served, tmp_path):
    requests, _ = run_codex(tmp_path / "codex", configuration("--url", served.mcp_url), direct_call(READ, {"limit": 1}))
    offered = next(each["tools"] for each in requests[0]["tools"] if each.get("name") == "mcp__troth")
    seen = {each["name"]: each for each in offered}
    assert seen.keys() == TOOLS.keys()

    for name, tool in TOOLS.items():
        assert seen[name]["description"] == tool.description
        assert descriptions(seen[name]["parameters"]) == descriptions(tool.input.document) != {}
        assert len(json.dumps(seen[name]["parameters"], separators=(",", ":"))) <= SCHEMA_BUDGET
    kinds = [value for at, value in walk(seen[PUBLISH]["parameters"]) if at[-2:] == ("kind", "enum")]
    assert sorted(kinds) == [["life"], ["life"], ["message"], ["message"], ["reply"], ["task"]]


def test_code_mode_declares_every_field_with_its_description_and_every_union_branch(served, tmp_path):
    declared = {}

    def script():
        declared.update((yield from run_code("Object.fromEntries(ALL_TOOLS.map(t => [t.name, t.description]))")))

    run_codex(tmp_path / "codex", configuration("--url", served.mcp_url), script(), code_mode=True)

    for name, tool in TOOLS.items():
        text = declared[f"mcp__troth__{name}"]
        assert tool.description in text
        lines = [line.strip() for line in text.splitlines()]
        pairs = {(comment, field.split(":")[0].rstrip("?")) for comment, field in pairwise(lines)}
        # Code mode has a place for a field's description only, not for that of a union's branch.
        wanted = {
            (f"// {each}", at[-2]) for at, each in descriptions(tool.input.document).items() if at[-3] == "properties"
        }
        assert wanted
        assert wanted <= pairs
    for kind, times in {"task": 1, "reply": 1, "message": 2, "life": 2}.items():
        assert declared[f"mcp__troth__{PUBLISH}"].count(f'kind: "{kind}";') == times
