"""Send one step of a scenario, a set-up or a tidying, as long as it touches nothing of anyone else's."""

from collections.abc import Mapping

from troth.conformance.calls import Call
from troth.conformance.cases.roles import with_revision
from troth.conformance.cases.subject import Subject
from troth.conformance.expect import NOTHING, assert_succeeded
from troth.conformance.findings import Breach, Undecided
from troth.conformance.run import OWNER, Run
from troth.conformance.store import Request, Store
from troth.contract.documents.values import Json, JsonObject
from troth.contract.format.manifest import Contract, Step, Tool
from troth.contract.format.scenarios import substituted, variables_in


async def send_step(run: Run, step: Step, variables: Mapping[str, Json], trail: list[Call]) -> Call:
    tool, arguments = run.contract.tools[step.tool], substituted(step.arguments, variables)
    store, lane = Store(run, Subject(run.contract, tool)), OWNER if step.as_owner else 0
    store.trail, store.variables = trail, None
    _require_own_items(run, tool, arguments)
    if tool.idempotency and not any(tool.idempotency.key.find(arguments)):
        arguments = tool.idempotency.key.put(arguments, run.fresh())
    if not tool.revision or any(tool.revision.expected.find(arguments)):
        return await store.call(tool, arguments, lane=lane)
    return await store.send(Request(tool, lambda current: with_revision(tool, arguments, current)), lane=lane)


def captured(step: Step, call: Call) -> dict[str, Json]:
    for query in step.capture.values():
        if not query.values(call.body):
            raise Breach(f"The result has nothing at {query}.", "a value", NOTHING, owners=["state", "cursor"])
    return {name: query.values(call.body)[0] for name, query in step.capture.items()}


def setup_steps(contract: Contract, given: Mapping[str, Json]) -> list[Step]:
    """Without those that would only make what the user has given."""
    used = ((step, variables_in(step.arguments) | step.capture.keys()) for step in contract.setup.steps)
    provided = ((step, step.capture.keys() or names) for step, names in used)
    return [step for step, names in provided if not names or not names <= given.keys()]


async def set_up(run: Run, trail: list[Call]) -> dict[str, Json]:
    """Make the contract's first calls under new names, and return its variables."""
    variables = {name: run.fresh() for name in run.contract.setup.fresh} | run.given
    for step in setup_steps(run.contract, run.given):
        call = assert_succeeded(run.contract, await send_step(run, step, variables, trail))
        await _require_own_ids(run, call)
        variables |= captured(step, call)
    return variables


async def _require_own_ids(run: Run, call: Call) -> None:
    """A faulty server may answer a create with the id of someone else's item, which would then serve as a parent."""
    writes = call.tool.writes
    if writes and writes.creates and writes.collection.marker and writes.ids:
        store = Store(run, Subject(run.contract, call.tool))
        names = [store.ledger.name_of(each) or "" for each in writes.ids.values(call.body)]
        if len(await store.read(names)) != len(names):
            raise Undecided(f"what {call.tool.name} made in the set-up does not read back")


async def elsewhere(store: Store) -> Store:
    """The same collection in another parent."""
    parent = store.ledger.collection.parent
    if parent and parent.variable in store.run.given:
        raise Undecided(f"it needs a second parent, and --var fixes {parent.variable}")
    other = Store(store.run, store.subject)
    other.trail, other.variables = store.trail, await set_up(store.run, store.trail)
    return other


def _require_own_items(run: Run, tool: Tool, arguments: JsonObject) -> None:
    def is_own(value: Json) -> bool:
        return run.owns(value) or value in run.given.values()

    if tool.effect == "read":
        return
    parents = []
    for name, field in tool.parents.items():
        parent, given = run.contract.collections[name].parent, field.get(arguments)
        assert parent
        parents.append(is_own(given) or run.ledgers[parent.collection].name_of(given) is not None)
    # A tool that says nothing of what it writes is aimed by its pinned arguments.
    aims = [field.get(arguments) for field, value in tool.pinned if variables_in(value) and not tool.parents]
    is_aimed = not aims or any(is_own(each) or any(e.name_of(each) for e in run.ledgers.values()) for each in aims)
    if not (all(parents) and is_aimed):
        raise Undecided(f"it calls {tool.name} on something that no fresh or captured variable names")
    if tool.writes and tool.writes.creates and not tool.writes.collection.marker and not parents:
        ids = (tool.writes.id.get(item) for item in tool.writes.items.get(arguments))
        if any(isinstance(each, str) and each and not run.owns(each) for each in ids):
            raise Undecided("it writes an id that does not start with a fresh variable, and may be someone's")
