"""A file of known failures."""

import json
from collections.abc import Mapping
from pathlib import Path

from troth.conformance.engine.results import Report
from troth.contract.documents.jsonfiles import read_json
from troth.contract.documents.schema import Schema

Baseline = Mapping[tuple[str, str], bool]
"""Whether each known failure, by check and tool, is flaky."""

_TEXT = {"type": "string"}
_ENTRY = {
    "type": "object",
    "properties": {"id": _TEXT, "tool": _TEXT, "flaky": {"type": "boolean"}, "note": _TEXT},
    "required": ["id", "tool"],
    "additionalProperties": False,
}
_SCHEMA = Schema(
    {"type": "object", "properties": {"failures": {"type": "array", "items": _ENTRY}}, "required": ["failures"]}
)


def read_baseline(path: Path) -> Baseline:
    """Raises ContractError."""
    return {(each["id"], each["tool"]): each.get("flaky", False) for each in read_json(path, _SCHEMA)["failures"]}


def as_baseline(report: Report, replacing: Path) -> str:
    """This run's failures. Of the file that it replaces, notes stay, and so do entries that the run cannot rule out."""
    old = read_json(replacing, _SCHEMA)["failures"] if replacing.is_file() and replacing.stat().st_size else []
    passed = {(each.id, each.tool) for each in report.checks if each.status in ("pass", "warn")}
    entries = {(each.id, each.tool): {"id": each.id, "tool": each.tool, "flaky": False} for each in report.failures}
    entries |= {key: each for each in old if (key := (each["id"], each["tool"])) not in passed or each.get("flaky")}
    return json.dumps({"failures": [entries[key] for key in sorted(entries)]}, indent=2) + "\n"
