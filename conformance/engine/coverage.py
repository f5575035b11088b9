"""What a run checked, what it left out, and why."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from troth.conformance.checks import rank
from troth.conformance.engine.plan import Plan, Planned
from troth.conformance.engine.results import Coverage, Extent, Gap
from troth.conformance.findings import NotApplicable, Undecided
from troth.conformance.learned import Learned
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.format.guarantees import declarations

_UNSELECTED = Undecided("not selected", remedy="run without --only, --skip and --scenario")


class _Claim(NamedTuple):
    """One thing that a whole run would establish."""

    guarantee: str
    tools: list[ToolAdapter]
    check: str | None
    obstacle: Undecided | None


@dataclass
class _Tally:
    checked: int = 0
    left_out: int = 0

    @property
    def extent(self) -> Extent:
        return "not checked" if not self.checked else "in part" if self.left_out else "checked"


def coverage(plan: Plan, obstacles: Mapping[Planned, Undecided], learned: Learned | None = None) -> Coverage:
    """`obstacles` has the selected checks that reached no verdict."""
    planned = {each: obstacles.get(each) for each in plan.checks} | dict.fromkeys(plan.unselected, _UNSELECTED)
    claims = [
        _Claim(each.check.guarantee, each.exercised, each.check.id, obstacle)
        for each, obstacle in planned.items()
        if not isinstance(obstacle, NotApplicable)
    ]
    claims += _without_a_check(plan, claims)

    tools = {name: _Tally() for name in plan.adapter.tools}
    # That a tool is listed says nothing of what it does.
    for claim in (each for each in claims if each.guarantee != "protocol"):
        for tool in claim.tools:
            _count(tools.setdefault(tool.name, _Tally()), claim)
    guarantees: dict[str, _Tally] = {}
    for claim in sorted(claims, key=lambda each: rank(each.guarantee)):
        tally = guarantees.setdefault(claim.guarantee, _Tally())
        # A tool that the suite cannot call is named as such, and not again under each guarantee.
        if not claim.obstacle or any(tools[t.name].checked or not _is_out_of_reach(t) for t in claim.tools):
            _count(tally, claim)
    extents = ({name: tally.extent for name, tally in each.items()} for each in (guarantees, tools))
    found = Coverage(next(extents), next(extents), _gaps(claims))
    return _with_what_was_not_learned(found, learned) if learned else found


def _with_what_was_not_learned(found: Coverage, learned: Learned) -> Coverage:
    if not learned.is_durable:
        reason, remedy = "nothing that it stores outlasts it", "if something should, point its data at {tmp}"
        gap = Gap(reason=reason, remedy=remedy, guarantees=("durability",), tools=tuple(found.tools), checks=())
        found = replace(found, guarantees=found.guarantees | {"durability": "not checked"}, gaps=(gap, *found.gaps))
    if unknown := tuple(each.label for each in learned.tools if not each.operation):
        remedy = "describe them in the contract that --save writes"
        gap = Gap(reason="they were not understood", remedy=remedy, guarantees=("state",), tools=unknown, checks=())
        found = replace(found, tools=found.tools | dict.fromkeys(unknown, "not checked"), gaps=(gap, *found.gaps))
    return found


def _count(tally: _Tally, claim: _Claim) -> None:
    tally.checked += claim.obstacle is None
    tally.left_out += claim.obstacle is not None


def _is_out_of_reach(tool: ToolAdapter) -> bool:
    return tool.is_owners or tool.reason_not_to_call is not None


def _without_a_check(plan: Plan, claims: list[_Claim]) -> list[_Claim]:
    """The declarations, and the tools, that no check is about."""
    tools = plan.adapter.tools
    covered = {(claim.guarantee, tool.name) for claim in claims for tool in claim.tools}
    declared = [(each.guarantee, t.name) for each in declarations(plan.adapter.contract) for t in each.tools]
    called = {name for guarantee, name in (*covered, *declared) if guarantee != "protocol"}
    declared += [("state", name) for name in tools if name not in called]
    # A batch of one cannot be stored in part.
    wanted = [(each, tools[name]) for each, name in declared if each != "atomicity" or _takes_several(tools[name])]
    return [_Claim(each, [tool], None, _why_none(tool)) for each, tool in wanted if (each, tool.name) not in covered]


def _takes_several(tool: ToolAdapter) -> bool:
    return tool.writer is not None and tool.writer.batch_size > 1


def _why_none(tool: ToolAdapter) -> Undecided:
    if tool.is_owners:
        remedy = 'write a scenario under that guarantee, with steps "as": "owner"'
        return Undecided("derived checks do not call the owner's tools", remedy=remedy)
    remedy = "write a scenario under that guarantee"
    return tool.reason_not_to_call or Undecided("no derived check fits the tool's declarations", remedy=remedy)


def _gaps(claims: Iterable[_Claim]) -> tuple[Gap, ...]:
    by_reason: dict[tuple[str, str], list[_Claim]] = {}
    for claim in claims:
        if claim.obstacle:
            by_reason.setdefault((claim.obstacle.message, claim.obstacle.remedy), []).append(claim)
    return tuple(
        Gap(
            reason=reason,
            remedy=remedy,
            guarantees=tuple(sorted(dict.fromkeys(each.guarantee for each in group), key=rank)),
            tools=tuple(dict.fromkeys(tool.name for each in group for tool in each.tools)),
            checks=tuple(dict.fromkeys(each.check for each in group if each.check)),
        )
        for (reason, remedy), group in by_reason.items()
    )
