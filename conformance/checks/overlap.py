"""Overlapping writes by the tools that change or remove what is stored."""

from collections.abc import Awaitable, Callable

from troth.conformance.cases.case import Case
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.amendments import BY_KIND, spares_its_target
from troth.conformance.checks.registry import check
from troth.conformance.checks.state import CREATE
from troth.conformance.driver import contests
from troth.conformance.driver.contests import Contest, hold
from troth.conformance.driver.races import raced
from troth.conformance.driver.store import Store
from troth.conformance.findings import Sign
from troth.conformance.model.events import Kind

_ROUNDS_OF_MANY, _ROUNDS_OF_FEW = 2, 6
_RENAMES = 10

Prepare = Callable[[Store], Awaitable[Contest]]


def unguarded(subject: ToolUnderTest) -> bool:
    """Where a tool expects a revision, other checks see that only one writer wins."""
    return subject.contract.concurrent and subject.tool.writer is not None and not subject.tool.revision_error


def on_one_item(subject: ToolUnderTest) -> list[Case[Prepare]]:
    cases: list[Case[Prepare]] = []
    if subject.tool.kind in (Kind.ADD, Kind.EDIT):
        cases += [Case(f"on one field, round {n + 1}", contests.on_one_field) for n in range(_ROUNDS_OF_MANY)]
    if contests.changes_part(subject.tool) and (others := contests.companions(subject)):
        names = ", ".join(each.name for each in others)
        cases += [Case(f"with {names}, round {n + 1}", contests.on_different_fields) for n in range(_ROUNDS_OF_FEW)]
    return cases


@check("concurrency/overlapping-changes", unguarded, cases=on_one_item, builds_on=CREATE, builds_on_own=BY_KIND)
@raced
async def overlapping_changes(store: Store, prepare: Prepare) -> None:
    """Of overlapping adds, edits and changes to different fields of one item, all that are acknowledged show."""
    for stalled in (False, True):
        await hold(store, await prepare(store), stalled=stalled)


@check(
    "concurrency/overlapping-renames",
    lambda subject: unguarded(subject) and spares_its_target(subject),
    cases=lambda _: [Case(f"round {n + 1}", None) for n in range(2)],
    builds_on=(CREATE, "state/rename-onto-an-item"),
    builds_on_own=BY_KIND,
    items=_RENAMES,
)
@raced
async def overlapping_renames(store: Store, _round: None) -> None:
    """Of several items that are renamed to one id at once, none is lost."""
    await hold(store, await contests.for_one_name(store, _RENAMES), stalled=False)


@check(
    "concurrency/no-lost-change",
    lambda subject: unguarded(subject) and subject.tool.kind not in (Kind.CREATE, Kind.APPEND),
    builds_on=CREATE,
    builds_on_own=BY_KIND,
    finds_only=Sign.RACE,
    items=contests.WRITES,
)
@raced
async def no_lost_change(store: Store) -> None:
    """Of many overlapping changes or deletes, each of another item, every one that is acknowledged takes effect."""
    for stalled, count in ((False, contests.WRITES), (True, contests.STALLED_WRITES)):
        await hold(store, await contests.on_separate_items(store, is_new=False, count=count), stalled=stalled)
