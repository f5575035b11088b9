"""Nothing outside a contract knows the names of its tools and fields."""

import codecs
import json
import re
import shlex
import shutil
import sys

import pytest

from tests.conformance.second import COMMAND
from tests.support.lengths import thorough
from tests.support.processes import troth
from troth.contract import load
from troth.contract.documents.schema import branches, fields

# It gives the second implementation the new names on its way in and out.
TRANSLATOR = """
import json, subprocess, sys, threading

names = json.loads(sys.argv[1])
server = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

def renamed(value, table):
    if isinstance(value, dict):
        return {table.get(name, name): renamed(each, table) for name, each in value.items()}
    return [renamed(each, table) for each in value] if isinstance(value, list) else value

def replies():
    for message in map(json.loads, server.stdout):
        result = message.get("result", {})
        if "tools" in result:
            result["tools"] = [{"name": names[e["name"]], "annotations": e["annotations"]} for e in result["tools"]]
        if "structuredContent" in result:
            result.update(structuredContent=renamed(result["structuredContent"], names), content=[])
        print(json.dumps(message), flush=True)

threading.Thread(target=replies).start()
back = {new: old for old, new in names.items()}
for message in map(json.loads, sys.stdin):
    params = message.get("params", {})
    if "arguments" in params:
        params["arguments"] = renamed(params["arguments"], back)
    if "name" in params:
        params["name"] = back[params["name"]]
    print(json.dumps(message), file=server.stdin, flush=True)
server.stdin.close()
"""


def field_names(schema):
    for branch in branches(schema):
        for name, part in fields(branch).items():
            yield from (name, *field_names(part))
        yield from field_names(branch["items"]) if "items" in branch else ()


def with_keys(value, names):
    if isinstance(value, dict):
        return {names.get(name, name): with_keys(each, names) for name, each in value.items()}
    return [with_keys(each, names) for each in value] if isinstance(value, list) else value


def rewritten(value, names, word=None):
    """One of a contract's files, in which payloads, schemas' fields, paths and tools have their new names."""
    if word in ("arguments", "before", "after") or (word == "result" and isinstance(value, dict)):
        return with_keys(value, names)
    if isinstance(value, list):
        return [names[each] if word == "required" else rewritten(each, names) for each in value]
    if isinstance(value, dict) and word in ("properties", "tools"):
        return {names[name]: rewritten(each, names) for name, each in value.items()}
    if isinstance(value, dict) and word == "expect":
        return {rewritten(path, names): with_keys(each, names) for path, each in value.items()}
    if isinstance(value, dict):
        return {name: rewritten(each, names, name) for name, each in value.items()}
    if isinstance(value, str) and value.startswith("$"):
        return re.sub(r"(?<=\.)\w+|(?<=[\[,]')\w+", lambda found: names[found[0]], value)
    return names[value] if word in ("tool", "call") else value


@pytest.fixture(scope="module")
def renamed(tmp_path_factory):
    contract = load()
    schemas = [
        contract.errors.schema,
        *(each for tool in contract.tools.values() for each in (tool.input, tool.output)),
    ]
    old = sorted({*contract.tools, *(name for each in schemas for name in field_names(each.document))})
    # Of the same length, so that both sides agree on the size of a request.
    names = {name: codecs.encode(name, "rot13") for name in old}
    folder = shutil.copytree(contract.folder, tmp_path_factory.mktemp("renamed") / "contract")
    for path in folder.rglob("*.json"):
        path.write_text(json.dumps(rewritten(json.loads(path.read_text()), names)))
    return folder, names


def test_validate_gives_each_example_its_verdict(renamed):
    folder, names = renamed
    tool = names["publish_activities"]
    examples = [each for each in load(folder).examples if (each.tool, each.part) == (tool, "arguments")]
    lines = "\n".join(json.dumps(each.payload) for each in examples)
    report = json.loads(troth("validate", tool, "-", "--contract", folder, "--format", "json", stdin=lines).stdout)

    assert {each["line"] for each in report["problems"]} == {n for n, each in enumerate(examples, 1) if not each.valid}
    assert "requestId" not in lines


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "failed"), [([], set()), thorough(["--fault", "account-id-mutable"], {"immutability"})]
)
def test_check_runs_the_same_checks_with_the_same_outcome(renamed, check, flags, failed):
    folder, names = renamed
    second = [*COMMAND, "--stdio", "--shared", "--data", "{tmp}", *flags]
    command = shlex.join([sys.executable, "-S", "-c", TRANSLATOR, json.dumps(names), *second])
    done = check("--stdio", command, "--contract", folder, "--allow-writes")

    assert done.statuses.keys() == {
        e.split()[0] for e in troth("check", "--list", "--stdio", "any").stdout.splitlines()
    }
    assert {name.partition("/")[0] for name, status in done.statuses.items() if status == "fail"} == failed
    assert failed or {name.partition("/")[0] for name, status in done.statuses.items() if status != "pass"} == {"owner"}
