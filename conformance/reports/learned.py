"""What a probe learned, in words."""

from collections.abc import Iterator

from troth.conformance.learned import Learned, LearnedCollection, LearnedTool
from troth.conformance.reports.markup import as_code, as_plain

_DOES = {"create": "creates", "replace": "writes whole", "patch": "updates", "add": "adds to", "edit": "edits"}
_DOES |= {"set": "sets a field of", "rename": "renames", "delete": "deletes", "get": "gets", "list": "lists"}
_DOES |= {"search": "searches"}


def _role(tool: LearnedTool) -> str:
    return f"{_DOES[tool.operation]} {tool.collection}" if tool.operation else "not understood"


def _fields(collection: LearnedCollection) -> str:
    ids = f"named by {', '.join(collection.id_fields)}" if collection.id_fields else "with ids of its own making"
    return f"{', '.join(collection.fields)}; {ids}" + (f"; inside {collection.parent}" if collection.parent else "")


def learned_lines(learned: Learned) -> Iterator[str]:
    if learned.collections:
        yield f"It stores, {'on disk' if learned.is_durable else 'in memory'}:"
    yield from (f"  {each.name}: {_fields(each)}" for each in learned.collections)
    yield f"Understood {learned.understood} of {learned.offered} tools, in {learned.calls} calls:"
    width = min(max((len(each.label) for each in learned.tools), default=0), 40)
    for tool in sorted(learned.tools, key=lambda each: not each.operation):
        yield f"  {tool.label:<{width}}  {_role(tool)}" + ("" if tool.operation else f": {tool.evidence}")
    yield from (f"Note: {each}" for each in learned.notes)


def evidence_page(learned: Learned, server: str) -> str:
    """Markdown, to lie beside a saved contract."""
    rows = (
        f"| {as_plain(each.label)} | {as_plain(_role(each))} | {as_plain(each.evidence)} |" for each in learned.tools
    )
    lines = [
        "# A learned contract",
        "",
        f"`troth probe` learned it from {as_code(server)}. Correct it, and add the tools that were not understood.",
        "",
        "| Tool | Does | Evidence |",
        "|---|---|---|",
        *rows,
        *(line for each in learned.notes for line in ("", as_plain(each))),
    ]
    return "\n".join(lines) + "\n"
