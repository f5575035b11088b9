"""The order of checks that makes the most of a run which may be cut short."""

from dataclasses import replace
from enum import IntEnum, auto

from troth.conformance.checks.registry import Phase
from troth.conformance.engine.plan import Plan, Planned

_WITH_RESTARTS = (Phase.ORDERLY_RESTART, Phase.PROCESSES, Phase.RESTARTS)
_LAST_OF_PHASE = ("state/unusual-text", "state/significant-text", "durability/failed-write")
"""A plain text is commoner than a strange one, and a closed window than a full disk."""
_SUREST = ("concurrency/processes-in-turn", "durability/failed-write")
"""Of the checks with restarts, those that leave nothing to chance."""
_LONG = ("state/significant-text", "concurrency/no-lost-change", "concurrency/linearizable")


class _Turn(IntEnum):
    """A principal tool is the first of its kind in its collection. The busiest creator is that of the most used one."""

    CALLS_OF_PRINCIPAL_TOOLS = auto()
    RACES_AND_RESTARTS_OF_THE_BUSIEST = auto()
    PROCESSES_OF_OTHER_CREATORS = auto()
    OTHER_CALLS = auto()
    SUREST_RESTARTS = auto()
    RESTARTS_OF_OTHER_CREATORS = auto()
    RESTARTS_OF_PRINCIPAL_TOOLS = auto()
    THE_REST = auto()
    REVIEW = auto()


def most_harmful_first(plan: Plan) -> Plan:
    """Each kind of loss is tried once before any is tried with a further tool. Foundations still come first."""
    writers = [each for each in plan.adapter.tools.values() if each.kind]
    principal = {(each.collection, each.kind): each for each in reversed(writers)}.values()
    creators = {each.collection: each for each in reversed(writers) if each.creates}.values()
    busiest = max(
        reversed(creators), key=lambda one: sum(e.collection is one.collection for e in writers), default=None
    )

    def turn(planned: Planned) -> _Turn:
        tool, check, phase = planned.tool, planned.check, planned.check.phase
        is_principal = tool in principal or not tool.kind
        if phase in (Phase.REVIEW, Phase.LOOKING_BACK):
            return _Turn.REVIEW if phase is Phase.REVIEW else _Turn.THE_REST
        if tool is busiest or (is_principal and phase not in _WITH_RESTARTS and check.id not in _LONG):
            is_later = phase in _WITH_RESTARTS or phase is Phase.RACES
            return _Turn.RACES_AND_RESTARTS_OF_THE_BUSIEST if is_later else _Turn.CALLS_OF_PRINCIPAL_TOOLS
        if phase not in _WITH_RESTARTS:
            return _Turn.OTHER_CALLS
        if tool in creators and phase is Phase.PROCESSES and not check.id.endswith("comes-and-goes"):
            return _Turn.PROCESSES_OF_OTHER_CREATORS
        if is_principal and check.id in _SUREST:
            return _Turn.SUREST_RESTARTS
        if tool in creators:
            return _Turn.RESTARTS_OF_OTHER_CREATORS
        return _Turn.RESTARTS_OF_PRINCIPAL_TOOLS if is_principal else _Turn.THE_REST

    return replace(
        plan, checks=sorted(plan.checks, key=lambda e: (turn(e), e.check.phase, e.check.id in _LAST_OF_PHASE))
    )
