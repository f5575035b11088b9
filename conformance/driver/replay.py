"""Write recorded calls down as a scenario that makes them again, on any server."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise

from troth.conformance.driver.run import Run
from troth.conformance.operations.calls import Call
from troth.contract.documents.segments import named
from troth.contract.documents.values import Json, JsonObject, Location, compact, path_text, replaced, same, value_at


def as_scenario(run: Run, calls: list[Call], recorded: list[Call]) -> JsonObject:
    """The calls, and those of the recorded ones that gave an id, a revision or a cursor which they pass back."""
    steps: dict[Call, JsonObject] = {}
    variables: dict[tuple[Call, Location], str] = {}

    def add(call: Call) -> JsonObject:
        if call not in steps:
            step = steps[call] = {"call": call.tool.name, "arguments": call.arguments}
            for place, source, given_at in _passed_back(call, recorded[: recorded.index(call)]):
                variable = variables.setdefault((source, given_at), f"v{len(variables) + 1}")
                add(source).setdefault("capture", {})[variable] = path_text(given_at)
                step["arguments"] = replaced(step["arguments"], place, f"${{{variable}}}")
        return steps[call]

    for each in calls:
        add(each)
    in_order = [each for each in recorded if each in steps]
    for earlier, call in pairwise(in_order):
        steps[call] |= {"withPrevious": True} if call.started < earlier.ended else {}
    fresh: dict[str, str] = {}
    text = compact([steps[each] for each in in_order])
    text = re.sub(f"{run.fresh.prefix}[0-9]*", lambda m: fresh.setdefault(m[0], f"${{name{len(fresh) + 1}}}"), text)
    return {
        "guarantee": "model",
        "requirement": "Each call has an outcome that the contract's declarations allow.",
        "judge": "model",
        "fresh": [each[2:-1] for each in fresh.values()],
        "steps": json.loads(text),
    }


def _passed_back(call: Call, earlier: list[Call]) -> Iterator[tuple[Location, Call, Location]]:
    """Each argument that a server gave, with the call that gave it and its place in that result."""
    tool, arguments = call.tool, call.arguments
    for place in (*tool.id_places(arguments), *tool.pins(None)):
        yield from _given(place, call, [each for each in earlier if each.tool.creates and each.outcome.ids])
    if tool.revision_place and named(arguments, tool.revision_place) is not None:
        is_shared = tool.collection and tool.collection.revision_per == "collection"
        about = [each for each in earlier if is_shared or set(call.write.names) & set(each.outcome.listed)]
        yield from _given(tool.revision_place, call, about)
    if tool.pager and tool.pager.by_cursor and tool.pager.position_in(arguments):
        yield from _given(tool.pager.position_place, call, earlier)


def _given(place: Location, call: Call, sources: list[Call]) -> list[tuple[Location, Call, Location]]:
    value: Json = value_at(call.arguments, place)
    found = ((each, at) for each in sources if each.ok for at in each.tool.given_places(each.body))
    return [(place, each, at) for each, at in found if same(value_at(each.body, at), value)][:1]
