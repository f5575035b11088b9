"""Valid arguments for a tool: its examples, and samples of its schema, under names that a run can make its own."""

from collections.abc import Iterator
from functools import cache

from troth.conformance.findings import Undecided
from troth.conformance.names import STEM, fitted
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.samples import samples
from troth.contract.documents.schema import schema_at
from troth.contract.documents.values import Json, JsonObject, byte_size, canonical, replaced, value_at


@cache
def valid_arguments(tool: ToolAdapter) -> list[JsonObject]:
    """The plainest first. Raises Undecided if there are none."""
    verdicts = [(each, tool.judge(each)) for each in _candidates(tool)]
    if valid := {canonical(each): each for each, verdict in verdicts if verdict.valid}:
        return list(valid.values())
    place = next((f" at {verdict.problems[0].path}" for _, verdict in verdicts), "")
    remedy = f"add a valid example, and let ids and keys hold a name like {STEM}"
    raise Undecided(f"no valid arguments could be made for {tool.name}{place}", remedy=remedy)


def example_revision(tool: ToolAdapter) -> Json:
    """A revision of the right type, for an item that has none."""
    return tool.revision_in(valid_arguments(tool)[0])


def with_run_ids(tool: ToolAdapter, arguments: JsonObject) -> JsonObject:
    """The arguments with each id and key made one of this run's own. Equal ids stay equal."""
    names: dict[str, str] = {}
    for place in tool.name_places(arguments):
        if isinstance(name := value_at(arguments, place), str) and name:
            # An example that is about an id's length keeps it.
            own = names.setdefault(name, f"{STEM}n{len(names)}".ljust(len(name), "x"))
            arguments = replaced(arguments, place, fitted(own, schema_at(tool.input.document, place) or {}))
    return arguments


def _candidates(tool: ToolAdapter) -> Iterator[JsonObject]:
    wanted = (tool.name, "arguments", True, "must")
    given = [e.payload for e in tool.contract.examples if (e.tool, e.part, e.valid, e.level) == wanted]
    # Sampled ones come after the examples, to reach the fields that those leave out.
    sampled = {canonical(each): each for each in samples(tool.input.document) if isinstance(each, dict)}
    for arguments in (*sorted(given, key=byte_size), *sampled.values()):
        arguments = tool.writer.with_an_item(arguments) if tool.writer else arguments
        arguments = with_run_ids(tool, tool.without_scenario_arguments(arguments))
        # Only the server can make a valid cursor.
        yield tool.pager.without_position(arguments) if tool.pager else arguments
