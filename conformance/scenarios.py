"""Run a scenario: steps as data."""

from troth.conformance.calls import Call
from troth.conformance.cases.roles import with_revision
from troth.conformance.cases.subject import Subject
from troth.conformance.expect import NOTHING, assert_code, assert_succeeded, difference
from troth.conformance.findings import Breach, Undecided
from troth.conformance.privacy import visible_body
from troth.conformance.registry import Check
from troth.conformance.run import OWNER
from troth.conformance.store import Request, Store
from troth.contract.manifest import Contract, Scenario, Step, Tool
from troth.contract.scenarios import substituted
from troth.contract.values import Json, JsonObject, same


def scenario_check(contract: Contract, scenario: Scenario) -> Check:
    tools = [contract.tools[step.tool] for step in scenario.steps]
    main = max(tools, key=lambda tool: (tool.effect != "read", tool.scope.owner_only))

    async def run(store: Store) -> None:
        await play(store, scenario)

    return Check(
        f"{scenario.guarantee}/{scenario.name}",
        scenario.requirement,
        run,
        applies=lambda subject: subject.tool is main,
        writes=main.effect != "read",
        builds_on="state/replace-whole" if scenario in contract.scenarios else None,
        gentle=scenario not in contract.scenarios,
        as_owner=any(step.as_owner for step in scenario.steps) or main.scope.owner_only,
    )


async def play(store: Store, scenario: Scenario) -> None:
    variables: dict[str, Json] = {name: store.run.fresh() for name in scenario.fresh}
    for step in scenario.steps:
        tool = store.contract.tools[step.tool]
        call = await _send(store, tool, substituted(step.arguments, variables), OWNER if step.as_owner else 0)
        _assert_outcome(store, step, call)
        _assert_body(store, step, call, variables)
        for name, query in step.capture.items():
            if not (found := query.values(call.body)):
                raise Breach(f"The result has nothing at {query}.", "a value", NOTHING, owners=["state", "cursor"])
            variables[name] = found[0]


async def _send(store: Store, tool: Tool, arguments: JsonObject, lane: int) -> Call:
    own = Store(store.run, Subject(store.contract, tool))
    own.trail = store.trail
    if tool.writes and tool.writes.creates and not tool.writes.collection.marker:
        ids = (tool.writes.id.get(item) for item in tool.writes.items.get(arguments))
        if any(isinstance(each, str) and each and not store.run.owns(each) for each in ids):
            raise Undecided("it writes an id that does not start with a fresh variable, and may be someone's")
    if tool.idempotency and not any(tool.idempotency.key.find(arguments)):
        arguments = tool.idempotency.key.put(arguments, store.run.fresh())
    if not tool.revision or any(tool.revision.expected.find(arguments)):
        return await own.call(tool, arguments, lane=lane)
    return await own.send(Request(tool, lambda current: with_revision(tool, arguments, current)), lane=lane)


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
