"""What a probe found out about a server before it checked it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from troth.contract.documents.values import JsonObject, compact


def operation_label(tool: str, when: JsonObject) -> str:
    return " ".join([tool, *(f"{name}={compact(each)}" for name, each in when.items())])


@dataclass(frozen=True)
class LearnedCollection:
    name: str
    fields: tuple[str, ...]
    id_fields: tuple[str, ...]
    """Empty where the server makes the ids."""
    parent: str | None


@dataclass(frozen=True)
class LearnedTool:
    tool: str
    when: JsonObject
    """The arguments that choose this operation of the tool."""
    evidence: str
    """Or, for one that was not understood, the reason."""
    operation: str | None = None
    collection: str | None = None
    entry: str | None = None
    """Its name in the contract."""

    @property
    def label(self) -> str:
        return operation_label(self.tool, self.when)


@dataclass(frozen=True)
class Learned:
    collections: tuple[LearnedCollection, ...]
    tools: tuple[LearnedTool, ...]
    notes: tuple[str, ...]
    is_durable: bool
    calls: int
    fault: str | None = None
    """One of Troth's own, which may have left something unlearned."""
    denied_write: str | None = None
    """What the server said when the sandbox kept it from writing."""

    def with_texts(self, changed: Callable[[str], str]) -> "Learned":
        """With a change to each text that may quote the server."""
        tools = tuple(replace(each, evidence=changed(each.evidence)) for each in self.tools)
        return replace(self, tools=tools, notes=tuple(map(changed, self.notes)))

    @property
    def offered(self) -> int:
        return len({each.tool for each in self.tools})

    @property
    def understood(self) -> int:
        """The tools of which at least one operation is."""
        return len({each.tool for each in self.tools if each.operation})
