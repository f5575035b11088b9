"""A parent that the run makes in order to delete it, with items inside it."""

from contextlib import suppress
from dataclasses import dataclass, replace

from troth.conformance.cases.criteria import Way
from troth.conformance.driver.assortment import Assortment
from troth.conformance.driver.expect import answered, as_a_control
from troth.conformance.driver.steps import captured, send_step, set_up, set_up_alike, setup_steps
from troth.conformance.driver.store import Store
from troth.conformance.driver.tidy import remove_inside
from troth.conformance.findings import Finding, NotApplicable, Undecided, Violation, judged_elsewhere
from troth.conformance.operations.calls import Call
from troth.conformance.operations.collections import CollectionAdapter
from troth.conformance.operations.roles import Roles
from troth.contract.documents.values import Json
from troth.contract.format.scenarios import variables_in

Line = tuple[CollectionAdapter, ...]
"""A collection inside the parent's, and those further down, each inside the one before."""


@dataclass(frozen=True)
class Family:
    store: Store
    """That of the tool which deletes the parent."""
    name: str
    line: Line
    items: Assortment
    children: list[str]
    """The items at the end of the line."""

    @classmethod
    async def made(cls, store: Store, line: Line, way: Way | None, like: "Family | None" = None) -> "Family":
        """With a set-up of its own, and children that this way of reading shows. By default that is the usual way.

        Where callers choose it, the parent's id begins with that of `like`.
        """
        run = store.run
        with as_a_control("a parent with children could not be made"):
            variables = await (set_up_alike(like.store, line[0]) if like else set_up(run, store.recording))
            name = _parent_made_by(store, variables, line)
            family = await cls._filled(Store(run, store.subject, variables, store.recording), name, line, way)
            with store.recording.bookkeeping():
                # Other children could be why a delete is refused, or be left out of reach by it.
                await remove_inside(family.store, name, lambda e: e not in line and e.on_parents_delete != "cascade")
                await family._require_shown()
        return family

    async def with_others(self, collection: CollectionAdapter) -> "Family":
        """The same parent, with new children of another of its collections."""
        with as_a_control("a parent with children could not be made"):
            family = await self._filled(self.store, self.name, (collection,), None)
            with self.store.recording.bookkeeping():
                await family._require_shown()
        return family

    @classmethod
    async def _filled(cls, store: Store, name: str, line: Line, way: Way | None) -> "Family":
        roles = Roles(store.run.adapter, line[-1], store.tool)
        inside = Store(store.run, store.run.subject(roles.creator), store.variables, store.recording)
        items = await Assortment.of(inside, way or Way(roles.finder), fewest_values=1)
        return cls(store, name, line, items, await items.add(items.first, items.first))

    async def _require_shown(self) -> None:
        if len(await self.items.shown(self.children)) != len(self.children):
            raise judged_elsewhere("a read does not give the items that were written")

    async def grown_to(self, count: int) -> "Family":
        """With this many children, for a way of reading that nothing narrows. A report shows one write of them."""
        inside, recording = self.items.store, self.store.recording
        further, size = inside.new_items(max(count - len(self.children), 1)), inside.roles.writer.batch_size
        try:
            with recording.bookkeeping():
                writes = [await inside.write(*further[start : start + size]) for start in range(0, len(further), size)]
        except Violation:
            message = f"a parent could not be given {count} children"
            raise Undecided(message, remedy="let the server take that many, or cover it in a scenario") from None
        children = [*self.children, *inside.names(further)]
        recording.show_only([*recording.shown, writes[0]])
        recording.notes[writes[0]] = f"and so on, until there are {len(children)}"
        return replace(self, children=children)

    async def delete(self) -> Call:
        store = self.store
        return answered(await store.send(store.request(store.items.addressed({}, self.name), by=store.tool)))

    def others_holding(self) -> list[CollectionAdapter]:
        """The collections outside the line whose items, left by the set-up, may be why a delete is refused."""
        run = self.store.run
        inside = run.items_inside(self.store.roles.collection.name, [self.name], reached_by_delete=True)
        holding = (run.adapter.collections[name] for name, items in inside.items() if items)
        return [each for each in holding if each not in self.line and each.may_hold_its_parent]

    async def shown(self) -> list[str] | None:
        """The children that the read gives. None if it is refused as it may be once their parent is gone."""
        try:
            return await self.items.shown(self.children)
        except Violation as violation:
            refusal, tool = self.store.recording.calls[-1], self.items.tool
            is_missing = any(each.parent and refusal.has(each.parent.error) for each in self.line)
            if violation.refused == "read" and (is_missing or self.items.store.roles.names_parent(tool)):
                return None
            raise

    async def make_again(self) -> None:
        """Repeat the set-up from the step that made the parent, whose id callers choose."""
        run, variables, parent = self.store.run, dict(self.store.variables or {}), self.line[0].parent
        assert parent
        steps = setup_steps(run.contract, run.given)
        tools = [run.adapter.tools[each.tool] for each in steps]
        makers = (
            number
            for number, (step, tool) in enumerate(zip(steps, tools, strict=True))
            if tool.creates and tool.collection is self.store.roles.collection
            if parent.variable in variables_in(step.arguments) | step.capture.keys()
        )
        if (first := next(makers, None)) is None:
            raise Undecided("no step of the set-up is seen to make the parent", remedy="cover it in a scenario")
        for number, (step, tool) in enumerate(zip(steps[first:], tools[first:], strict=True)):
            # With its first key, a step would be answered from a receipt.
            step = replace(step, arguments=tool.with_key(step.arguments, run.fresh.name()))
            call = answered(await send_step(run, step, variables, self.store.recording))
            if not call.ok and not number:
                raise NotApplicable("the server does not take a deleted parent's id again")
            # A later step may meet what it made the first time, but the ids that it gave then are not to be used.
            if not call.ok and step.capture:
                return
            with suppress(Finding):
                variables |= captured(step, call)


def _parent_made_by(store: Store, variables: dict[str, Json], line: Line) -> str:
    """The name of the parent at the top of the line, if this set-up made it and each one below it."""
    run, inner = store.run, None
    for collection in reversed(line):
        assert collection.parent
        variable, owned = collection.parent.variable, run.owned[collection.parent.collection]
        if variable in run.given:
            raise Undecided(f"it deletes a parent, and --var fixes {variable}", remedy="leave that --var out")
        name = owned.name_of(variables[variable])
        is_new = all(each.get(variable) != variables[variable] for each in run.setups[:-1])
        if not (name and name in owned.stored and run.fresh.is_own(name) and is_new):
            remedy = "let a step of the set-up create it under a fresh name, with a tool that declares `writes`"
            raise Undecided(f"the set-up's {variable} is not seen to be an item that it made", remedy=remedy)
        if inner and inner not in run.owned[collection.name].made_in(variables[variable]):
            message = f"the set-up does not make its item of {collection.name} inside its {variable}"
            raise Undecided(message, remedy="cover it in a scenario")
        inner = name
    assert inner
    return inner
