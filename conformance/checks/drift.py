"""Where the schemas that a server advertises contradict its contract."""

import jsonschema_rs

from troth.conformance.operations.results import WRAPPER
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.diff.schemas import schema_changes
from troth.contract.documents.schema import branches, fields
from troth.contract.documents.values import Json, JsonObject


def drift(tool: ToolAdapter, listed: JsonObject) -> list[str]:
    """A constraint that is merely left out is no drift, since many servers advertise less than they enforce."""
    found = []
    if advertised := _comparable(listed.get("inputSchema")):
        changes = schema_changes(tool.input.document, _as_far_as(tool.input.document, advertised), "input")
        found += [f"input {c.path}: {c.message}" for c in changes if c.verdict != "unknown" and not c.dropped]
    advertised = _comparable(listed.get("outputSchema")) if tool.output.file and not tool.form.text else None
    if advertised and fields(advertised).keys() == {WRAPPER} and not tool.form.names_wrapper:
        # A wrapped string may hold any JSON.
        advertised = (
            inner if isinstance(inner := fields(advertised)[WRAPPER], dict) and inner.get("type") != "string" else None
        )
    if advertised:
        # It may be a union of the result and the refusal. The result is the branch that fits best.
        per_branch = (
            schema_changes(tool.output.document, each, "output") for each in (advertised, *branches(advertised))
        )
        breaks = ([c for c in changes if c.verdict == "breaking" and not c.dropped] for changes in per_branch)
        found += [f"output {change.path}: {change.message}" for change in min(breaks, key=len)]
    return found


def _as_far_as(declared: Json, advertised: Json) -> Json:
    """Where the contract leaves an object open, what the server says of further optional fields is no drift."""
    if not (isinstance(declared, dict) and isinstance(advertised, dict)):
        return advertised
    if "items" in advertised:
        return advertised | {"items": _as_far_as(declared.get("items"), advertised["items"])}
    if "additionalProperties" in declared or not isinstance(parts := advertised.get("properties"), dict):
        return advertised
    wanted = [*fields(declared), *(required if isinstance(required := advertised.get("required"), list) else ())]
    kept = {name: _as_far_as(fields(declared).get(name), part) for name, part in parts.items() if name in wanted}
    return {word: each for word, each in advertised.items() if word != "additionalProperties"} | {"properties": kept}


def _comparable(schema: Json) -> JsonObject | None:
    """The schema with its own references resolved, or None if it describes no fields."""
    try:
        inlined = jsonschema_rs.dereference(schema, offline=True)
        return (
            inlined if isinstance(inlined, dict) and any(each.get("properties") for each in branches(inlined)) else None
        )
    except (ValueError, TypeError, AttributeError, jsonschema_rs.ReferencingError):
        return None
