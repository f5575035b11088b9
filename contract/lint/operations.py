"""Operations of one tool that are not told apart as they should be."""

from collections.abc import Iterator

from troth.contract.documents.schema import schema_at
from troth.contract.documents.values import canonical
from troth.contract.format.manifest import Contract
from troth.contract.lint.findings import MANIFEST, Note


def confused_operations(contract: Contract) -> Iterator[Note]:
    first_with: dict[str, str] = {}
    for tool in contract.tools.values():
        at, when = ("tools", tool.name, "operation"), tool.operation.when if tool.operation else {}
        for name in (each for each in when if schema_at(tool.input.document, (each,)) is not None):
            message = f"{name!r} chooses the operation {tool.name}, and is in its input schema too"
            fix = "take it out of the schema; every call gets it from when"
            yield Note("operation-argument", (MANIFEST, (*at, "when", name)), message, fix)
        # A server may also go by which arguments are there, by a pinned one, or by whether the item is new.
        required, pins = sorted(tool.input.document.get("required", ())), {at.text: each for at, each in tool.pinned}
        creates = bool(tool.writes and tool.writes.mode == "create")
        # One entry has one way to read a text.
        call = canonical([tool.listed_name, when, required, pins, creates, repr(tool.text)])
        if (first := first_with.setdefault(call, tool.name)) != tool.name:
            message = f"{tool.name} and {first} are the same operation of {tool.listed_name}"
            yield Note("operation-twice", (MANIFEST, at), message, "tell them apart with when, or make them one entry")
