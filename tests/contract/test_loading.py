import re
import select
import socket

import pytest

from tests.support.activities import PUBLISH, READ
from tests.support.contracts import copy_of_activities, edit
from troth.contract import ContractError, load, validate

MANIFEST, QUERY, EXAMPLES = "contract.json", "schemas/query.json", "examples/read.json"
SCENARIO = "scenarios/receipt-names-the-request.json"
WRITER, CURSOR = ("tools", PUBLISH), ("properties", "cursor")


@pytest.fixture
def folder(tmp_path):
    return copy_of_activities(tmp_path)


def complaint(folder):
    with pytest.raises(ContractError) as caught:
        load(folder)
    return str(caught.value)


def test_a_contract_loads_by_its_folder_or_its_manifest(folder):
    names = [PUBLISH, READ, "update_activity", "create_activity"]
    assert list(load(folder).tools) == list(load(folder / MANIFEST).tools) == names
    assert not load(folder).is_bundled


def test_an_unknown_name_is_told_the_bundled_ones():
    assert "neither a bundled contract (activities" in complaint("activites")


@pytest.mark.parametrize(
    ("file", "location", "value", "expected"),
    [
        (MANIFEST, ("troth",), 99, r"format 99.*upgrade"),
        (MANIFEST, ("durible",), True, r":\d+:3: \$\.durible: is not a known field"),
        (MANIFEST, (*WRITER, "effect"), "delete", r":\d+:7: \$\.tools\.publish_activities\.effect: must be "),
        (MANIFEST, (*WRITER, "effect"), "read", r"publish_activities has the effect read"),
        (MANIFEST, (*WRITER, "writes", "collection"), "notes", r"publish_activities uses the collection 'notes'"),
        (MANIFEST, (*WRITER, "unique"), ["$.a[?"], r"\$\.a\[\? is not a JSONPath"),
        (MANIFEST, (*WRITER, "idempotency", "key"), "$..key", r"\$\.\.key must name one field"),
        (MANIFEST, (*WRITER, "input"), "schemas/absent.json", r"'schemas/absent.json' is not there"),
        (MANIFEST, ("tools", "other"), [], r":\d+:5: \$\.tools\.other: must be an object"),
        (MANIFEST, (), [], r":1:1: \$: must be an object"),
        (QUERY, (*CURSOR, "type"), "text", r":\d+:7: \$\.properties\.cursor\.type: is not JSON Schema 2020-12"),
        (QUERY, (*CURSOR, "pattern"), "(", r":\d+:7: \$\.properties\.cursor\.pattern: is not JSON Schema"),
        (QUERY, CURSOR, {"$ref": "#/$defs/absent"}, r"'#/\$defs/absent' points at nothing"),
        (QUERY, CURSOR, {"$ref": "#"}, r"refers to itself"),
        (QUERY, CURSOR, {"$ref": 7}, r":\d+:7: .*is not JSON Schema"),
        (QUERY, CURSOR, {"$ref": "x" * 300}, r"is not there"),
        (QUERY, CURSOR, {"$ref": "#/properties/limit", "allOf": 7}, r"not JSON Schema 2020-12"),
        (QUERY, (), [], r"a schema must be an object"),
        ("schemas/source.json", ("$defs", "lifeSource", "required"), "id", r":\d+:\d+: .*lifeSource\.required"),
        (EXAMPLES, (0, "valid"), "yes", r":\d+:5: \$\[0\]\.valid: must be true or false"),
        (EXAMPLES, (0, "tool"), "absent", r"is for a tool or collection that the contract does not have"),
        (SCENARIO, ("steps", 0, "call"), "absent", r"step 1: the contract has no tool 'absent'"),
        (SCENARIO, ("fresh",), ["task"], r"step 1: \$\{key\} has no value"),
        (SCENARIO, ("steps", 0, "expect"), {"$.[": 1}, r"step 1: .* is not a JSONPath"),
        (SCENARIO, ("steps", 0, "expects"), {}, r":\d+:7: \$\.steps\[0\]\.expects: is not a known field"),
    ],
)
def test_a_mistake_is_reported_with_its_file_and_place(folder, file, location, value, expected):
    edit(folder / file, location, value)
    assert re.search(f"^{re.escape(str(folder / file))}.*{expected}", complaint(folder), re.MULTILINE)


@pytest.mark.parametrize("file", [MANIFEST, QUERY, EXAMPLES, SCENARIO])
def test_a_file_that_is_not_json_is_reported_with_its_line(folder, file):
    (folder / file).write_text('{\n  "a": 1,\n}\n')
    assert complaint(folder) == f"{folder / file}:2:9: JSON allows no trailing comma; remove it"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_load_alike(folder, encoding):
    for path in folder.rglob("*.json"):
        path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    assert load(folder).tool(PUBLISH).input.document == load().tool(PUBLISH).input.document
    assert load(folder).examples == load().examples


@pytest.mark.parametrize(
    "reference", ["../../outside.json", "%2e%2e/%2e%2e/outside.json", "{path}", "{uri}", "link.json"]
)
def test_a_reference_never_leaves_the_folder(folder, reference):
    outside = folder.parent / "outside.json"
    outside.write_text('{"type": "string"}')
    (folder / "schemas/link.json").symlink_to(outside)
    edit(folder / QUERY, CURSOR, {"$ref": reference.format(path=outside, uri=outside.as_uri())})
    assert re.search("outside the contract's folder|Troth fetches nothing", complaint(folder))


def test_a_linked_example_never_leaves_the_folder(folder):
    (folder.parent / "outside.json").write_text("[]")
    (folder / "examples/link.json").symlink_to(folder.parent / "outside.json")
    assert "outside the contract's folder" in complaint(folder)


def test_a_loop_of_links_is_reported(folder):
    (folder / "examples/loop.json").symlink_to("loop.json")
    assert "loop.json" in complaint(folder)


def test_nothing_is_fetched(folder):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/schema.json"
        edit(folder / QUERY, CURSOR, {"$id": url, "$schema": url, "type": "string"})
        assert validate(load(folder), READ, {"cursor": ""}).valid
        edit(folder / QUERY, CURSOR, {"$ref": url})
        assert "Troth fetches nothing" in complaint(folder)
        edit(folder / QUERY, CURSOR, {"$dynamicRef": url})
        assert QUERY in complaint(folder)
        assert select.select([listener], [], [], 0)[0] == []


@pytest.mark.parametrize(("levels", "uses"), [(20, 2), (2000, 1)], ids=["doubling", "chain"])
def test_references_that_expand_without_measure_are_refused(folder, levels, uses):
    chain = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * uses} for n in range(levels)}
    edit(folder / QUERY, ("$defs",), chain | {f"d{levels}": {}})
    edit(folder / QUERY, CURSOR, {"$ref": "#/$defs/d0"})
    assert re.search(f"{QUERY}: the schema (expands|nests) past", complaint(folder))
