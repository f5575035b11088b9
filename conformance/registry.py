"""What a check is, and the list of them all."""

import inspect
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from troth.conformance.cases.case import Case
from troth.conformance.cases.subject import Subject
from troth.contract.format.manifest import Scenario

Function = TypeVar("Function", bound=Callable[..., Awaitable[None]])
Applies = Callable[[Subject], object]

CHECKS: "list[Check]" = []


@dataclass(frozen=True)
class Check:
    """One requirement. Its function takes a Store, and a case's value if it has cases.

    applies: whether a tool declares what it checks.
    writes: "own" if it writes only when the tool under check does.
    builds_on: a plainer check. If that failed, this one would only repeat it.
    gentle: it is part of the short list for shared servers.
    as_owner: it needs the owner's URL and token. Only such a check runs for the owner's tools.
    across_replicas: it needs several URLs. With one, it is planned only if it is asked for by its id.
    stage: below 0 goes first, 1 looks back on the calls before it, 2 restarts the server, 3 looks back on everything.
    items, batches: about how many single items, and full batches, each case leaves behind.
    """

    id: str
    requirement: str
    function: Callable[..., Awaitable[None]]
    applies: Applies
    cases: Callable[[Subject], Iterable[Case[Any]]] | None = None
    writes: bool | Literal["own"] = True
    builds_on: str | None = None
    gentle: bool = False
    as_owner: bool = False
    across_replicas: bool = False
    stage: int = 0
    items: float = 1
    batches: float = 0
    scenario: Scenario | None = None

    @property
    def guarantee(self) -> str:
        return self.id.partition("/")[0]


def check(check_id: str, applies: Applies, requirement: str = "", **traits: Any) -> Callable[[Function], Function]:
    """Register a function as a check. Its docstring is the requirement that reports and docs show."""

    def register(function: Function) -> Function:
        documented = " ".join((inspect.getdoc(function) or "").split())
        CHECKS.append(Check(check_id, requirement or documented, function, applies, **traits))
        return function

    return register


def any_tool(_: Subject) -> bool:
    return True


def creator(subject: Subject) -> object:
    return subject.tool.writes and subject.tool.writes.creates


def updater(subject: Subject) -> object:
    return subject.tool.writes and subject.tool.writes.updates and subject.writer_or_none


def writer(subject: Subject) -> object:
    return creator(subject) or updater(subject)


def upserter(subject: Subject) -> object:
    return subject.upserts
