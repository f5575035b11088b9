"""The JSON that a tool's result paths see, which for a result in prose is what `text` makes of it."""

from collections.abc import Iterator

from troth.contract.documents.values import JsonObject
from troth.contract.format.manifest import Contract, Tool
from troth.contract.format.prose import Group, TextForm
from troth.contract.lint.findings import MANIFEST, Note


def result_shape(tool: Tool) -> tuple[JsonObject, str]:
    """Its schema, and what a finding calls it."""
    if not tool.text:
        return tool.output.document, f"the result of {tool.name}"
    one = {"type": "object", "properties": _fields(tool.text), "additionalProperties": False}
    return {"type": "array", "items": one} if tool.text.is_list else one, f"what is read from the text of {tool.name}"


def unfit_outputs(contract: Contract) -> Iterator[Note]:
    """Output schemas that nothing read from the tool's text can fit, such as a drafted one that was left in."""
    for tool in contract.tools.values():
        if tool.text and (cause := _misfit(tool.text, tool.output.document)):
            place = MANIFEST, ("tools", tool.name, "output")
            fix = "describe the JSON that is read from the text, or remove output"
            yield Note("text-output", place, f"the output schema of {tool.name} {cause}", fix)


def _misfit(text: TextForm, output: JsonObject) -> str | None:
    kind = "array" if text.is_list else "object"
    allowed = output.get("type", kind)
    if kind not in ([allowed] if isinstance(allowed, str) else allowed):
        return f"allows no {kind}, and its text is read as one"
    one = output.get("items") if text.is_list else output
    required = one.get("required", ()) if isinstance(one, dict) else ()
    return next(
        (f"requires {name!r}, which its text never gives" for name in required if name not in _fields(text)), None
    )


def _fields(text: TextForm) -> JsonObject:
    names = text.pattern.groupindex if text.pattern else [str(text.field)]
    return {name: _group_shape(text.groups.get(name)) for name in names}


def _group_shape(group: Group | None) -> JsonObject:
    if group and group.values:
        # A listed text may stand for any value.
        return {}
    one = {"type": ["number", "string"] if group and group.is_number else "string"}
    return {"type": "array", "items": one} if group and group.each else one
