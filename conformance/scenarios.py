"""Run a scenario: steps as data."""

from troth.conformance.calls import Call
from troth.conformance.expect import NOTHING, assert_code, assert_succeeded, difference
from troth.conformance.findings import Breach
from troth.conformance.privacy import visible_body
from troth.conformance.registry import Check
from troth.conformance.steps import captured, send_step
from troth.conformance.store import Store
from troth.contract.documents.values import Json, same
from troth.contract.format.manifest import Contract, Scenario, Step
from troth.contract.format.scenarios import substituted


def scenario_check(contract: Contract, scenario: Scenario) -> Check:
    tools = [contract.tools[step.tool] for step in scenario.steps]
    main = max(tools, key=lambda tool: (tool.effect != "read", tool.scope.owner_only, bool(tool.waits)))

    async def run(store: Store) -> None:
        await play(store, scenario)

    return Check(
        f"{scenario.guarantee}/{scenario.name}",
        scenario.requirement,
        run,
        applies=lambda subject: subject.tool.name == main.name,
        writes=main.effect != "read",
        builds_on="state/replace-whole" if scenario in contract.scenarios else None,
        gentle=scenario not in contract.scenarios,
        as_owner=any(step.as_owner for step in scenario.steps) or main.scope.owner_only,
        scenario=scenario,
    )


async def play(store: Store, scenario: Scenario) -> None:
    variables: dict[str, Json] = {name: store.run.fresh() for name in scenario.fresh}
    for step in scenario.steps:
        call = await send_step(store.run, step, variables, store.trail)
        _assert_outcome(store, step, call)
        _assert_body(store, step, call, variables)
        variables |= captured(step, call)


def _assert_outcome(store: Store, step: Step, call: Call) -> None:
    try:
        if step.errors:
            assert_code(store.contract, call, *step.errors)
        else:
            assert_succeeded(store.contract, call)
    except Breach as breach:
        tool = call.tool
        shared = tool.writes and tool.writes.collection.revision_per == "collection"
        moved = (tool.revision.error if shared and tool.revision else None, tool.paging.stale if tool.paging else None)
        breach.suspect = any(code and call.has(code) for code in moved)
        raise


def _assert_body(store: Store, step: Step, call: Call, variables: dict[str, Json]) -> None:
    revisions = {reads.revision.location for reads in call.tool.reads if reads.revision}
    for query, template in step.expect:
        expected, found = substituted(template, variables), list(query.find(call.body))
        if len(found) != 1 or not same(_as_far_as(expected, found[0][1]), expected):
            shown = next(iter(query.values(visible_body(store.run, call))), NOTHING)
            where, wanted, actual = difference(expected, _as_far_as(expected, shown))
            suspect = bool(found) and found[0][0] in revisions
            raise Breach(f"The result differs in {query}{where}.", wanted, actual, owners=["state"], suspect=suspect)
    for query in step.absent:
        if query.values(call.body):
            shown = next(iter(query.values(visible_body(store.run, call))), "a value")
            raise Breach(f"The result has something at {query}.", NOTHING, shown, owners=["state"])


def _as_far_as(expected: Json, actual: Json) -> Json:
    """The actual value without the fields that the expected one does not mention."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return {name: _as_far_as(expected[name], each) for name, each in actual.items() if name in expected}
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        return list(map(_as_far_as, expected, actual))
    return actual
