"""Send a check's calls, inside the run's own parent and about the run's own items."""

from collections.abc import Mapping

from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.client.messages import Spelling
from troth.conformance.client.replica import Replica
from troth.conformance.driver.recording import Recording
from troth.conformance.driver.run import Run
from troth.conformance.findings import Undecided
from troth.conformance.operations.calls import Call
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.values import Json, Location, compact, replaced, value_at
from troth.contract.format.scenarios import substituted, variables_in


class Caller:
    """`variables` are those of the set-up. With None, nothing is pinned."""

    def __init__(
        self, run: Run, subject: ToolUnderTest, variables: Mapping[str, Json] | None, recording: Recording
    ) -> None:
        self.run, self.subject, self.variables, self.recording = run, subject, variables, recording
        self.process: Replica | None = None
        """The one that gets every call, if the choice is not left to the router."""

    async def call(self, tool: ToolAdapter, arguments: Json, lane: int = 0, spelling: Spelling = compact) -> Call:
        return self.recording.add(
            await self.run.call(tool, self.completed(tool, arguments), lane, spelling, self.process)
        )

    async def resend(self, call: Call, lane: int = 0, spelling: Spelling = compact) -> Call:
        """Exactly the same arguments, though they may be from an earlier check's set-up."""
        return self.recording.add(await self.run.call(call.tool, call.arguments, lane, spelling, self.process))

    async def abandon(self, tool: ToolAdapter, arguments: Json) -> Call:
        return self.recording.add(await self.run.abandon(tool, self.completed(tool, arguments)))

    def completed(self, tool: ToolAdapter, arguments: Json) -> Json:
        """The arguments with their pinned values, and the server's ids in place of names.

        No call gets through that could touch an item of someone else's.
        """
        for place, name in self.names_in(tool, arguments).items():
            owned = self.run.owned[tool.collection.name if tool.collection else ""]
            if name is not None and (owned.is_confirmed(name) or not tool.writer):
                item_id = tool.typed_id(place, owned.id_of(name)) if owned.collection.has_server_ids else name
                arguments = replaced(arguments, place, item_id)
            elif tool.writer or owned.collection.has_server_ids:
                remedy = "let the item that a create names read back with its marker; scenarios use captured ids"
                raise Undecided(f"{tool.name} would be given an id that is not known to be this run's", remedy=remedy)
        return self.pinned(tool, arguments)

    def pinned(self, tool: ToolAdapter, arguments: Json) -> Json:
        for place, value in self._pins(tool).items() if isinstance(arguments, dict) else ():
            if not variables_in(value) <= (self.variables or {}).keys():
                raise Undecided(f"{tool.name} needs the contract's set-up", remedy="cover it in a scenario")
            arguments = replaced(arguments, place, substituted(value, self.variables or {}))
        return arguments

    def names_in(self, tool: ToolAdapter, arguments: Json) -> dict[Location, str | None]:
        """The items that the arguments refer to, by name or by id. None is one that is not the run's."""
        places = [each for each in tool.id_places(arguments) if each not in self._pins(tool)]
        if not (places and tool.collection):
            return {}
        owned = self.run.owned[tool.collection.name]

        def name(given: Json) -> str | None:
            is_name = owned.collection.has_server_ids and isinstance(given, str) and owned.id_of(given) is not None
            return given if is_name else owned.name_of(given)

        return {place: name(value_at(arguments, place)) for place in places}

    def _pins(self, tool: ToolAdapter) -> dict[Location, Json]:
        return {} if self.variables is None else tool.pins(self.subject.collection)
