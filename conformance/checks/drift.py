"""Where the schemas that a server advertises contradict its contract."""

import jsonschema_rs

from troth.conformance.operations.tools import ToolAdapter
from troth.contract.diff.schemas import schema_changes
from troth.contract.documents.schema import branches
from troth.contract.documents.values import Json, JsonObject


def drift(tool: ToolAdapter, listed: JsonObject) -> list[str]:
    """A constraint that is merely left out is no drift, since many servers advertise less than they enforce."""
    found = []
    if advertised := _comparable(listed.get("inputSchema")):
        changes = schema_changes(tool.input.document, advertised, "input")
        found += [f"input {c.path}: {c.message}" for c in changes if c.verdict != "unknown" and not c.dropped]
    if tool.output.file and (advertised := _comparable(listed.get("outputSchema"))):
        # It may be a union of the result and the refusal. The result is the branch that fits best.
        per_branch = (
            schema_changes(tool.output.document, each, "output") for each in (advertised, *branches(advertised))
        )
        breaks = ([c for c in changes if c.verdict == "breaking" and not c.dropped] for changes in per_branch)
        found += [f"output {change.path}: {change.message}" for change in min(breaks, key=len)]
    return found


def _comparable(schema: Json) -> JsonObject | None:
    """The schema with its own references resolved, or None if it describes no fields."""
    try:
        inlined = jsonschema_rs.dereference(schema, offline=True)
        return (
            inlined if isinstance(inlined, dict) and any(each.get("properties") for each in branches(inlined)) else None
        )
    except (ValueError, TypeError, AttributeError, jsonschema_rs.ReferencingError):
        return None
