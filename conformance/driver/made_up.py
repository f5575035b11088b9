"""Tell a refusal that the server is wrong to give from one of a value that the suite made up.

A schema seldom says all: "string" may be a date, or the id of something that must exist.
"""

from collections import defaultdict
from collections.abc import Iterator

from troth.conformance.findings import Undecided
from troth.conformance.operations.calls import Call
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.schema import described
from troth.contract.documents.values import Json, path_text

_MOST_CALLS_KEPT = 300


class MadeUpValues:
    def __init__(self) -> None:
        self._accepted = defaultdict[ToolAdapter, list[Json]](list)
        self._taken = defaultdict[ToolAdapter, set[str]](set)
        """The paths at which each tool has accepted a value of the suite's making."""

    def observe(self, call: Call) -> tuple[str, ...]:
        """For a refusal of valid arguments, the paths at which the tool has never accepted what the suite makes up."""
        tool = call.tool
        if call.ok and len(self._accepted[tool]) < _MOST_CALLS_KEPT:
            self._accepted[tool].append(call.arguments)
        if not call.rejects_input or not tool.judge(call.arguments).valid:
            return ()
        # Looking through arguments is slow, so it waits until there is a refusal to explain.
        has_worked = bool(self._accepted[tool]) or tool in self._taken
        examples = _in_examples(tool)
        for arguments in self._accepted.pop(tool, ()):
            self._taken[tool].update(_invented(tool, arguments, examples))
        # A tool that takes nothing like its examples is at fault itself.
        trusted = self._taken[tool] if has_worked else {path for path, _ in examples}
        return tuple(dict.fromkeys(each for each in _invented(tool, call.arguments, examples) if each not in trusted))


def needs_example(call: Call) -> Undecided:
    message = f"{call.tool.name} refuses what the suite made up for {', '.join(call.made_up)}"
    remedy = "give the tool an example, and let its schema say what the argument takes: a format, a pattern or an enum"
    return Undecided(message, remedy=remedy)


def _invented(tool: ToolAdapter, arguments: Json, examples: set[tuple[str, Json]]) -> Iterator[str]:
    return (path for path, value in _free_values(tool, arguments) if (path, value) not in examples)


def _in_examples(tool: ToolAdapter) -> set[tuple[str, Json]]:
    examples = (e for e in tool.contract.examples if (e.tool, e.part, e.valid) == (tool.name, "arguments", True))
    return {found for each in examples for found in _free_values(tool, each.payload)}


def _free_values(tool: ToolAdapter, arguments: Json) -> Iterator[tuple[str, Json]]:
    """The texts and numbers that neither the schema nor an earlier reply dictates, each with its path."""
    given = {*tool.pins(None), *tool.id_places(arguments), tool.revision_place}
    given |= {tool.pager.position_place} if tool.pager else set()
    for location, value, schema in described(tool.input.document, arguments):
        if type(value) in (str, int, float) and location not in given and not schema.keys() & {"const", "enum"}:
            yield (
                path_text(tuple(0 if isinstance(step, int) else step for step in location)).replace("[0]", "[*]"),
                value,
            )
