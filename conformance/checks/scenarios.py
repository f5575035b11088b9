"""A scenario as a check: steps as data."""

from dataclasses import replace

from troth.conformance.checks.registry import Check
from troth.conformance.driver.expect import assert_code, assert_succeeded
from troth.conformance.driver.linearizability import Checkpoint, assert_linearizable, assert_sequential
from troth.conformance.driver.races import LANES, all_refused, together
from troth.conformance.driver.steps import captured, send_step
from troth.conformance.driver.store import Store
from troth.conformance.findings import Undecided, Violation
from troth.conformance.model.events import Kind, Write
from troth.conformance.model.items import NOTHING, difference
from troth.conformance.operations.calls import Call
from troth.conformance.operations.redaction import visible_body
from troth.contract.documents.values import Json, same
from troth.contract.format.manifest import Contract, Scenario, Step
from troth.contract.format.scenarios import pattern_with, substituted


def scenario_check(contract: Contract, scenario: Scenario, check_id: str) -> Check:
    tools = [contract.tools[step.tool] for step in scenario.steps]
    main = max(tools, key=lambda tool: (tool.effect != "read", tool.scope.owner_only, tool.effect == "wait"))
    is_the_contracts = any(scenario is each for each in contract.scenarios)

    async def run(store: Store) -> None:
        await _play(store, scenario)

    return Check(
        check_id,
        scenario.requirement,
        run,
        applies=lambda subject: subject.tool.name == main.name,
        writes=main.effect != "read",
        builds_on="state/replace-whole" if is_the_contracts else (),
        gentle=not is_the_contracts,
        as_owner=any(step.as_owner for step in scenario.steps) or main.scope.owner_only,
        scenario=scenario,
    )


async def _play(store: Store, scenario: Scenario) -> None:
    variables: dict[str, Json] = {name: store.fresh.name() for name in scenario.fresh}
    for steps in _groups(scenario):
        sending = [send_step(store.run, each, variables, store.recording, n % LANES) for n, each in enumerate(steps)]
        calls = await together(store, sending) if steps[1:] else [await sending[0]]
        for step, call in zip(steps, calls, strict=True):
            if step.errors or step.capture or not scenario.is_judged_by_model:
                _assert_outcome(step, call)
            _assert_body(store, step, call, variables)
            _assert_text(store, step, call, variables)
            variables |= captured(step, call)
    assert_allowed = assert_linearizable if any(each.with_previous for each in scenario.steps) else assert_sequential
    writers = {call.tool.collection: call.tool for call in reversed(store.recording.calls) if call.tool.kind}
    if scenario.is_judged_by_model:
        _require_that_no_parent_is_deleted(store)
    for tool in writers.values() if scenario.is_judged_by_model else ():
        judge = Store(store.run, store.run.subject(tool), None, store.recording)
        assert_allowed(judge, Checkpoint(), "A call has an outcome that the calls before it do not allow.")
    if scenario.is_judged_by_model:
        _require_a_write_that_shows_something(store)


def _require_a_write_that_shows_something(store: Store) -> None:
    """The model allows a refusal whose grounds the contract does not state, so a server that cannot write fits it."""
    events = (event for call in store.recording.calls for event in call.events.values())
    writes = [(each.operation, each.outcome) for each in events if isinstance(each.operation, Write)]
    if all(outcome.status != "ok" for _, outcome in writes) and any(
        not write.input_error and (outcome.is_excused or not outcome.codes or outcome.codes & write.rules.other_errors)
        for write, outcome in writes
    ):
        raise all_refused("start the server as it was when the scenario was saved, with each --env")


def _require_that_no_parent_is_deleted(store: Store) -> None:
    """The model follows one collection at a time, so it knows nothing of what a delete does to another."""
    calls, adapter = store.recording.calls, store.run.adapter
    deleting = (each.tool.collection for each in calls if each.tool.kind is Kind.DELETE and each.tool.collection)
    inside = {child.name for each in deleting for child in adapter.contract.descendants(each.name)}
    if any(inside & each.events.keys() for each in calls):
        remedy = "leave `judge` out, and say in each step what must come of it"
        raise Undecided("the model cannot judge the delete of a parent together with its children", remedy=remedy)


def _groups(scenario: Scenario) -> list[list[Step]]:
    """The steps of each are sent at once."""
    groups: list[list[Step]] = []
    for step in scenario.steps:
        groups += [] if step.with_previous else [[]]
        groups[-1].append(step)
    return groups


def _assert_text(store: Store, step: Step, call: Call, variables: dict[str, Json]) -> None:
    for pattern, is_wanted in (*((each, True) for each in step.matches), *((each, False) for each in step.lacks)):
        if bool(pattern_with(pattern, variables).search(call.text)) != is_wanted:
            actual = call.text if store.run.holds_only_own_data else "no match" if is_wanted else "a match"
            message = f"The reply's text {'lacks what it must' if is_wanted else 'has what it must not'} have."
            expected = f"{'a' if is_wanted else 'no'} match for {substituted(pattern, variables)}"
            raise Violation(message, expected, actual, explained_by=["state"])


def _assert_outcome(step: Step, call: Call) -> None:
    tool = call.tool
    try:
        assert_code(call, *step.errors) if step.errors else assert_succeeded(call, has_control=True)
    except Violation as violation:
        is_shared = tool.collection is not None and tool.collection.revision_per == "collection"
        moved = (is_shared and call.has(tool.revision_error)) or call.has(
            tool.pager.stale_error if tool.pager else None
        )
        raise replace(violation, may_be_interference=moved) from None


def _assert_body(store: Store, step: Step, call: Call, variables: dict[str, Json]) -> None:
    def shown() -> Json:
        return call.body if store.run.holds_only_own_data else visible_body(call, store.run.owned, store.fresh)

    counters = (each for each in call.tool.readers.values() if each.gives_revision)
    revisions = [each.revision_places(call.body)[:1] for each in counters]
    for query, template in step.expect:
        expected, found = substituted(template, variables), query.nodes(call.body)
        if len(found) != 1 or not same(_as_far_as(expected, found[0][1]), expected):
            where, wanted, actual = difference(expected, _as_far_as(expected, [*query.values(shown()), NOTHING][0]))
            message, is_revision = f"The result differs in {query}{where}.", [at for at, _ in found] in revisions
            raise Violation(message, wanted, actual, explained_by=["state"], may_be_interference=is_revision)
    for query in step.absent:
        if query.values(call.body):
            actual = [*query.values(shown()), "a value"][0]
            raise Violation(f"The result has something at {query}.", NOTHING, actual, explained_by=["state"])


def _as_far_as(expected: Json, actual: Json) -> Json:
    """The actual value without the fields that the expected one does not mention."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return {name: _as_far_as(expected[name], each) for name, each in actual.items() if name in expected}
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        return list(map(_as_far_as, expected, actual))
    return actual
