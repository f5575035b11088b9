"""What a check is, and the list of them all."""

import inspect
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import Any, Literal, TypeVar

from troth.conformance.cases.case import Case
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.findings import Sign
from troth.conformance.model.events import Kind
from troth.contract.format.manifest import Scenario

Function = TypeVar("Function", bound=Callable[..., Awaitable[None]])
Applies = Callable[[ToolUnderTest], bool]

CHECKS: "list[Check]" = []


class Phase(IntEnum):
    """The parts of a run, in their order."""

    UNTOUCHED_STORE = auto()
    REPLICAS_AGREE = auto()
    HINTS = auto()
    MAIN = auto()
    AFTER_MANY_WRITES = auto()
    ORDERLY_RESTART = auto()
    RACES = auto()
    PROCESSES = auto()
    LOOKING_BACK = auto()
    RESTARTS = auto()
    REVIEW = auto()
    """Its checks make no call, and look back on those of the others."""

    @property
    def can_damage(self) -> bool:
        """Whether a violation in it may leave the store unfit for the next check."""
        return self in (Phase.RACES, Phase.PROCESSES, Phase.RESTARTS)


class Travel(Enum):
    """How a check's cases may go in a convoy, where other cases write between any two of their calls."""

    WITH_OTHERS = auto()
    APART = auto()
    """Only with each other: they need much for themselves, or could damage the store, which must point to them."""


@dataclass(frozen=True)
class Check:
    """One requirement. Its function takes a Store, and a case's value if it has cases."""

    id: str
    requirement: str
    function: Callable[..., Awaitable[None]]
    applies: Applies
    """Whether a tool declares what it checks. What is only needed to run it is no part of this, but a skip."""
    cases: Callable[[ToolUnderTest], Iterable[Case[Any]]] | None = None
    writes: bool | Literal["as the tool does"] = True
    builds_on: str | tuple[str, ...] = ()
    """A plainer check, or several. If one failed on the same tool or collection, this one would only repeat it."""
    builds_on_own: tuple[str, ...] = ()
    """The same for checks that count only if they failed on this very tool."""
    phase: Phase = Phase.MAIN
    travels: Travel | None = None
    gentle: bool = False
    """It is part of the short list for shared servers."""
    as_owner: bool = False
    """It needs the owner's URL and token. Only such a check runs for the owner's tools."""
    across_replicas: bool = False
    """It needs several URLs. With one, it is planned only if it is asked for by its id."""
    across_processes: bool = False
    """It needs a server on stdio. For any other, it is planned only if it is asked for by its id."""
    met_by: str = ""
    """What a user must do to meet its violation, if not what is usual for its guarantee."""
    finds_only: Sign | None = None
    """The one symptom that it can show. Where restarts are dear, it is left out once that has been reported."""
    whole_collection: bool = False
    """It exercises every tool that writes the collection."""
    with_children: bool = False
    """It also writes and reads the collections that live inside the tool's."""
    vouches_for_tool: bool = False
    """Unless it passes, the tool is not trusted to tidy up with, or to wait on."""
    even_if_unlisted: bool = False
    items: float = 1
    """About how many single items each case leaves behind."""
    batches: float = 0
    """About how many full batches each case leaves behind."""
    scenario: Scenario | None = None

    @property
    def guarantee(self) -> str:
        return self.id.partition("/")[0]

    @property
    def foundations(self) -> tuple[str, ...]:
        return (self.builds_on,) if isinstance(self.builds_on, str) else self.builds_on


def check(check_id: str, applies: Applies, requirement: str = "", **traits: Any) -> Callable[[Function], Function]:
    """Register a function as a check. Its docstring is the requirement that reports and docs show."""

    def register(function: Function) -> Function:
        documented = " ".join((inspect.getdoc(function) or "").split())
        traits.setdefault("phase", Phase.RACES if check_id.startswith("concurrency/") else Phase.MAIN)
        CHECKS.append(Check(check_id, requirement or documented, function, applies, **traits))
        return function

    return register


def any_tool(_: ToolUnderTest) -> bool:
    return True


def validates_input(subject: ToolUnderTest) -> bool:
    return subject.is_held_to_its_schema


def creates(subject: ToolUnderTest) -> bool:
    return subject.tool.creates


def updates(subject: ToolUnderTest) -> bool:
    return subject.tool.updates


def stores(subject: ToolUnderTest) -> bool:
    return subject.tool.creates or subject.tool.updates


def upserts(subject: ToolUnderTest) -> bool:
    return subject.upserts


def deletes(subject: ToolUnderTest) -> bool:
    return subject.tool.kind is Kind.DELETE


def takes_patches(subject: ToolUnderTest) -> bool:
    return subject.tool.kind is Kind.PATCH


def leads_workload(subject: ToolUnderTest) -> bool:
    """Random moves run once for each tool that creates. Where none does, the first that writes is there to skip."""
    tools = [t for t in subject.adapter.callable_tools("write") if t.kind and t.collection is subject.collection]
    return subject.tool in ([each for each in tools if each.creates] or tools[:1])
