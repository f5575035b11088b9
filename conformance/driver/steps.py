"""Send one step of a scenario, a set-up or a tidying, as long as it touches nothing of anyone else's."""

from collections.abc import Mapping
from itertools import count

from troth.conformance.driver.expect import assert_succeeded
from troth.conformance.driver.recording import Recording
from troth.conformance.driver.run import OWNER, Run
from troth.conformance.driver.store import Request, Store
from troth.conformance.findings import Undecided, Violation, judged_elsewhere
from troth.conformance.model.items import NOTHING
from troth.conformance.operations.calls import Call
from troth.conformance.operations.collections import CollectionAdapter
from troth.conformance.operations.roles import Roles
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.schema import Schema
from troth.contract.documents.segments import named
from troth.contract.documents.values import Json, JsonObject, value_at
from troth.contract.format.manifest import Contract, Step
from troth.contract.format.scenarios import substituted, variables_in

_USE_VARIABLES = "name what it writes by a fresh or a captured variable"


async def send_step(run: Run, step: Step, variables: Mapping[str, Json], recording: Recording, lane: int = 0) -> Call:
    tool, arguments = run.adapter.tools[step.tool], substituted(step.arguments, variables)
    _require_own_items(run, tool, arguments)
    if not tool.key_places(arguments):
        arguments = tool.with_key(arguments, run.fresh.name())
    store, lane = Store(run, run.subject(tool), None, recording), OWNER if step.as_owner else lane
    is_given = tool.has_revision(arguments)
    if not is_given and tool.revision_error:
        return await store.send(Request(tool, lambda current: tool.with_revision(arguments, current)), lane)
    await store.confirm(tool, arguments)
    return await store.call(tool, arguments, lane)


def captured(step: Step, call: Call) -> dict[str, Json]:
    for query in step.capture.values():
        if not query.values(call.body):
            raise Violation(f"The result has nothing at {query}.", "a value", NOTHING, explained_by=["state", "cursor"])
    return {name: query.values(call.body)[0] for name, query in step.capture.items()}


def setup_steps(contract: Contract, given: Mapping[str, Json]) -> list[Step]:
    """Without those that would only make what the user has given."""
    used = ((step, variables_in(step.arguments) | step.capture.keys()) for step in contract.setup.steps)
    provided = ((step, step.capture.keys() or names) for step, names in used)
    return [step for step, names in provided if not names or not names <= given.keys()]


async def set_up(run: Run, recording: Recording, chosen: Mapping[str, Json] | None = None) -> dict[str, Json]:
    """Make the contract's first calls under new names, and return its variables."""
    variables = {name: run.fresh.name() for name in run.contract.setup.fresh} | dict(chosen or {}) | run.given
    for step in setup_steps(run.contract, run.given):
        call = assert_succeeded(await send_step(run, step, variables, recording), has_control=True)
        # A faulty server may answer a create with the id of someone else's item, which would then serve as a parent.
        if call.tool.creates and call.tool.collection and call.tool.collection.has_server_ids:
            looker = Store(run, run.subject(call.tool), variables)
            names = [looker.owned.name_of(each) or "" for each in call.outcome.ids]
            if len(await looker.reads.get(names)) != len(names):
                raise judged_elsewhere(f"what {call.tool.name} made in the set-up does not read back")
        variables |= captured(step, call)
    run.setups.append(variables)
    return variables


async def set_up_alike(store: Store, children: CollectionAdapter) -> dict[str, Json]:
    """A set-up whose parent of these children has an id that begins with that of the store's, where it can.

    A server that finds children by the start of a key then takes the one parent for the other.
    """
    if children.parent and (longer := _longer_id(store, children)):
        try:
            return await set_up(store.run, store.recording, {children.parent.variable: longer})
        except Violation as violation:
            # Whether the server may refuse that id is judged with other input.
            if not violation.refused:
                raise
    return await set_up(store.run, store.recording)


def _longer_id(store: Store, children: CollectionAdapter) -> str | None:
    run, parent = store.run, children.parent
    assert parent
    roles = Roles(run.adapter, run.adapter.collections[parent.collection], store.tool)
    if parent.variable not in {*run.contract.setup.fresh} & {*(store.variables or {})} or not roles.any_creator:
        return None
    taken = [each.get(parent.variable) for each in run.setups]
    options = (f"{(store.variables or {})[parent.variable]}{number}" for number in count())
    longer = next(each for each in options if each not in taken)
    return longer if Schema(roles.writer.name_schema).accepts(longer) else None


async def in_new_parent(store: Store, *, alike: bool = False) -> Store:
    """The same collection in another parent, with the same recording. For `alike`, see `set_up_alike`."""
    parent = store.roles.collection.parent
    if parent and parent.variable in store.run.given:
        raise Undecided(f"it needs a second parent, and --var fixes {parent.variable}", remedy="leave that --var out")
    variables = await (set_up_alike(store, store.roles.collection) if alike else set_up(store.run, store.recording))
    return Store(store.run, store.subject, variables, store.recording)


def _require_own_items(run: Run, tool: ToolAdapter, arguments: JsonObject) -> None:
    def is_own(value: Json, collections: list[str]) -> bool:
        is_made = any(run.owned[each].name_of(value) is not None for each in collections)
        return is_made or run.fresh.is_own(value) or value in run.given.values()

    if tool.effect == "read":
        return
    parents = {run.adapter.collections[name].parent: given for name, given in tool.parents_in(arguments).items()}
    # A tool that says nothing of what it writes is aimed by its pinned arguments.
    aims = [named(arguments, at) for at, value in tool.pins(None).items() if variables_in(value) and not parents]
    is_aimed = not aims or any(is_own(each, list(run.owned)) for each in aims)
    if not is_aimed or not all(parent and is_own(given, [parent.collection]) for parent, given in parents.items()):
        message = f"it calls {tool.name} on something that no fresh or captured variable names"
        raise Undecided(message, remedy=_USE_VARIABLES)
    if (writer := tool.writer) and not writer.collection.has_server_ids and not parents:
        ids = (value_at(arguments, place) for place in writer.name_places(arguments))
        if any(isinstance(each, str) and each and not run.fresh.is_own(each) for each in ids):
            raise Undecided("it writes an id that has no fresh variable, and may be someone's", remedy=_USE_VARIABLES)
