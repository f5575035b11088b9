"""A violation as a scenario, with which a maintainer can make it happen again."""

from pathlib import Path

from troth.conformance.checks.registry import Phase
from troth.conformance.checks.scenarios import scenario_check
from troth.conformance.driver.replay import as_scenario
from troth.conformance.driver.run import Run
from troth.conformance.engine.execute import Execution, Found, is_damage, violations_in
from troth.conformance.engine.plan import Planned
from troth.conformance.findings import Violation
from troth.conformance.operations.calls import Call
from troth.contract import ContractError
from troth.contract.documents.values import JsonObject
from troth.contract.format.scenarios import parse_scenario

_PLAYS_OF_A_RACE = 5


def staged_scenario(run: Run, planned: Planned, found: Found) -> JsonObject:
    """One that leaves it to the check to bring the calls about. Its steps are there to be read."""
    staging = {"stagedBy": {"check": planned.check.id, "tool": planned.tool.name}}
    scenario = _scenario(run, planned, found, found.calls)
    del scenario["judge"]
    return scenario | staging | ({} if scenario["steps"] else {"steps": [{"call": planned.tool.name}]})


async def working_scenario(run: Run, planned: Planned, found: Found) -> JsonObject | None:
    """One whose steps alone have been seen to fail, if there is any. It may leave the store damaged."""
    if planned.check.phase not in (Phase.MAIN, Phase.RACES) or planned.check.scenario or not found.calls:
        return None
    if isinstance(found.finding, Violation) and is_damage(found.finding):
        await run.start_afresh()
    plays = _PLAYS_OF_A_RACE if planned.check.phase is Phase.RACES else 1
    for calls in (found.calls, found.recorded):
        scenario = _scenario(run, planned, found, calls)
        if all([await _fails(run, planned, scenario) for _ in range(plays)]):
            return scenario
    return None


def _scenario(run: Run, planned: Planned, found: Found, calls: list[Call]) -> JsonObject:
    recorded = sorted(dict.fromkeys([*found.calls, *found.recorded]), key=lambda each: each.started)
    guarantee = (isinstance(found.finding, Violation) and found.finding.guarantee) or planned.check.guarantee
    return as_scenario(run, calls, recorded) | {"guarantee": guarantee, "requirement": planned.check.requirement}


async def _fails(run: Run, planned: Planned, declared: JsonObject) -> bool:
    try:
        scenario = parse_scenario(declared, Path("found"), run.contract.tools)
    except ContractError:
        return False
    playing = Planned(scenario_check(run.contract, scenario, planned.check.id), planned.subject, planned.options)
    return bool(violations_in(await Execution(run, playing, ()).findings()))
