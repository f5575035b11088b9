"""One tool call: what was sent, what came back, and the events that this is to the model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from troth.conformance.client.replica import Replica
from troth.conformance.model.events import Event, Outcome, Write
from troth.conformance.operations.ownership import OwnedItems
from troth.conformance.operations.replies import Reply
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.values import Json


@dataclass(eq=False)
class Call(Reply):
    tool: ToolAdapter
    arguments: Json
    started: float
    ended: float
    lane: int = 0
    replica: Replica | None = None
    """None for a call as the owner."""
    events: dict[str, Event] = field(default_factory=dict)
    """By collection."""
    made_up: tuple[str, ...] = ()
    """For a refusal, the paths of the arguments that the suite invented, and that may be what the server minds."""

    def interpret(self, owned: Mapping[str, OwnedItems]) -> None:
        """Fill in `events`, and tell `owned` what the call made, deleted or showed."""
        # A write that got no reply may still be under way.
        ended = math.inf if self.status == "unknown" else self.ended
        for name, (operation, outcome) in self.tool.interpret(self.arguments, self, owned).items():
            outcome = replace(outcome, is_excused=True) if self.made_up else outcome
            self.events[name] = Event(operation, outcome, self.started, ended, self)

    @property
    def outcome(self) -> Outcome:
        """In the tool's own collection."""
        return next((each.outcome for each in self.events.values()), Outcome(self.status))

    @property
    def write(self) -> Write:
        [write] = (each.operation for each in self.events.values() if isinstance(each.operation, Write))
        return write
