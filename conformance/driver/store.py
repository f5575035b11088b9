"""The server's store as a check sees it in one attempt at a case: make items, and write them."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, partial

from troth.conformance.cases.changes import Update
from troth.conformance.cases.items import ItemTemplates
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.client.replica import Replica
from troth.conformance.driver.caller import Caller
from troth.conformance.driver.convoy import Turn, alone, pooled, traveller
from troth.conformance.driver.expect import assert_succeeded
from troth.conformance.driver.lookup import Lookup
from troth.conformance.driver.recording import Recording
from troth.conformance.driver.run import Remembered, Run
from troth.conformance.findings import Interference, Sign, Symptom, Undecided, Violation
from troth.conformance.operations.calls import Call
from troth.conformance.operations.ownership import OwnedItems
from troth.conformance.operations.roles import Roles
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.values import Json, JsonObject, byte_size

_TRIES_AGAINST_OTHER_WRITERS = 8
# For a tool that declares no limit. Web frameworks have their own, from 100 kB up.
_SAFE_BYTES = 90_000


@dataclass(frozen=True)
class Request:
    tool: ToolAdapter
    at: Callable[[Json], JsonObject]
    """The arguments, given the current revision."""


class Store(Caller):
    def __init__(
        self, run: Run, subject: ToolUnderTest, variables: Mapping[str, Json] | None, recording: Recording | None = None
    ) -> None:
        super().__init__(run, subject, variables, recording or Recording())
        self.tool, self.fresh, self.invalid_error = subject.tool, run.fresh, run.contract.errors.invalid
        self.random = run.random
        self.takes_turns = False
        """It is the control of a race, in which no calls overlap."""

    @property
    def roles(self) -> Roles:
        return self.subject.roles

    @property
    def items(self) -> ItemTemplates:
        return self.subject.items

    @property
    def owned(self) -> OwnedItems:
        return self.run.owned[self.roles.collection.name]

    @property
    def remembered(self) -> Remembered:
        return self.run.remembered[self.roles.collection.name]

    @property
    def is_in_own_parent(self) -> bool:
        """Whether its calls go to a parent that the run made, so that nobody else writes there."""
        parent = self.roles.collection.parent
        parent_id = (self.variables or {}).get(parent.variable) if parent else None
        return parent is not None and self.run.fresh.is_own(self.run.owned[parent.collection].name_of(parent_id))

    @cached_property
    def reads(self) -> Lookup:
        return Lookup(self)

    def names(self, items: Iterable[JsonObject]) -> list[str]:
        return list(map(self.items.name_of, items))

    def new_item(self, template: JsonObject | None = None, name: str | None = None) -> JsonObject:
        item = self.items.named(template or self.items.plain, name or self.fresh.name())
        return self.items.stamped(item, self.fresh.text())

    def new_items(self, count: int) -> list[JsonObject]:
        return [self.new_item() for _ in range(count)]

    def new_pair(self, change: Update) -> tuple[JsonObject, JsonObject]:
        """Both sides of an update, exactly as they are, under one new name."""
        name = self.fresh.name()
        return self.items.named(change.before, name), self.items.named(change.after, name)

    def changed(self, item: JsonObject) -> JsonObject:
        text = self.fresh.text()
        if (newer := self.items.stamped(item, text)) is not item:
            return newer
        fuller = self.items.plain | item
        if (newer := self.items.stamped(fuller, text)) is fuller and (number := self.items.plain_number):
            newer = fuller | {number[0]: number[1].get("minimum", 0) + self.fresh.number()}
        if newer is fuller or not self.items.accepts(newer):
            newer = self.items.remarked(item, text)
        if newer is item:
            raise Undecided("an item has no plain text that could be changed", remedy="cover updates in a scenario")
        return newer

    def competing_version(self, item: JsonObject) -> JsonObject:
        """Another version of the item. Where items are never updated and are only an id, the same one will do."""
        return self.changed(item) if self.tool.updates or any(self.items.plain_texts(self.items.plain)) else item

    async def next_item(self, template: JsonObject | None = None) -> JsonObject:
        """An item that the tool under test would write: a new one, or one that is stored now, changed if it updates."""
        item = self.new_item(template)
        if not self.tool.creates:
            await self.write(item)
        return self.changed(item) if self.tool.updates and not self.tool.creates else item

    async def population(self, count: int, *, to_read: bool = False) -> list[JsonObject]:
        """Stored items that checks share, so that a run leaves fewer behind. They may update those not `to_read`.

        In a convoy no two cases update the same one, and what a case only reads may change.
        """
        known, case = self.remembered.population, traveller()
        lent = case.convoy.lent if case and not to_read else set()
        found = [each for each in known if self.items.name_of(each) not in lent][:count]
        lent.update(self.names(found))
        while len(found) < count:
            batch = self.newcomers(min(count - len(found), self.roles.writer.batch_size))
            lent.update(self.names(batch))
            with self.recording.bookkeeping():
                await self.put(*batch)
            known += batch
            found += batch
        return found

    def newcomers(self, count: int) -> list[JsonObject]:
        """New items that may join the population once they are stored."""
        return [self.new_item(name=self.fresh.early_name()) for _ in range(count)]

    def request(
        self, *items: JsonObject, key: str | None = None, revision: Json = None, by: ToolAdapter | None = None
    ) -> Request:
        """A write of these items: by default with the tool that fits, under a fresh key, at the current revision."""
        tool = by or self._tool_for(items)
        arguments = tool.with_key(self.items.arguments_for(tool, items), key or self.fresh.name())
        return Request(tool, lambda current: tool.with_revision(arguments, current if revision is None else revision))

    def names_written(self, request: Request) -> list[str]:
        writer = request.tool.writer
        return writer.decode(request.at(0), self.owned).names if writer else []

    async def current_revision(self, request: Request) -> Json:
        """The one that the request has to expect, as far as it is known."""
        if not request.tool.revision_error:
            return None
        if self.roles.collection.revision_per == "collection":
            return await self.reads.known_revision()
        names = self.names_written(request)
        return await self.reads.item_revision(names[0]) if names else None

    async def ready(self, request: Request) -> JsonObject:
        """Its arguments at the current revision."""
        arguments = request.at(await self.current_revision(request))
        await self.confirm(request.tool, arguments)
        return arguments

    async def confirm(self, tool: ToolAdapter, arguments: JsonObject) -> None:
        """Read the items that a write names, unless they have been seen to be the run's own."""
        for name in self.names_in(tool, arguments).values() if tool.writer else ():
            if name is not None and not self.owned.is_confirmed(name):
                await self.in_parent_of(name).reads.get([name])

    async def send(self, request: Request, lane: int = 0) -> Call:
        """Send it. If it lost only because someone else wrote first, send it again at the new revision."""
        async with alone() if request.tool.effect != "read" else nullcontext():
            return await self._send(request, lane)

    async def _send(self, request: Request, lane: int) -> Call:
        tool, arguments = request.tool, await self.ready(request)
        for _ in range(_TRIES_AGAINST_OTHER_WRITERS):
            call = await self.call(tool, arguments, lane)
            is_conflict = call.has(tool.revision_error) and self.roles.collection.revision_per == "collection"
            if not is_conflict or request.at(0) == request.at(1):
                return call
            if (newer := request.at(await self.reads.revision())) == arguments:
                return call
            arguments = newer
            self.recording.show_only(each for each in self.recording.shown if each is not call)
        raise Interference

    async def write(self, *items: JsonObject, key: str | None = None, by: ToolAdapter | None = None) -> Call:
        call = assert_succeeded(await self.send(self.request(*items, key=key, by=by)))
        self.remembered.first_writes.setdefault(call.tool, (call, self.remembered.acknowledged))
        if call.tool.writer and not call.tool.writer.gives_ids:
            await self._find_ids(self.names(items))
        if any(self.owned.id_of(each) is None for each in self.names(items)):
            ids = list(call.outcome.ids)
            message = f"The result gives {'an id that another item has' if ids else 'no id'} for the new item."
            symptom = Symptom(Sign.ID_REUSED if ids else Sign.WRONG_ITEMS)
            raise Violation(message, "a new id", ids or "none", symptom=symptom, explained_by=["state"])
        return call

    async def put(self, *items: JsonObject) -> None:
        """Write the items, where it does not matter by which call. In a convoy they may share a batch."""
        if not (traveller() and await self._send_with_others(self.request(*items))):
            await self.write(*items)

    async def offer(self, request: Request) -> Call:
        """Send what may be refused. In a convoy, a call that succeeds may hold other cases' items too."""
        return await self._send_with_others(request) or await self.send(request)

    async def _send_with_others(self, request: Request) -> Call | None:
        """The call that has stored the request's items along with other cases'. None if it has yet to be sent."""
        tool, writer = request.tool, request.tool.writer
        if not (traveller() and writer and writer.is_batched and self.run.subject(tool).upserts):
            return None
        arguments = request.at(0)
        # A key that is odd in some way is what the case is about.
        if not writer.items_in(arguments) or (tool.key_error and not self.fresh.is_plain(tool.key_in(arguments))):
            return None
        arguments = tool.with_key(arguments, self.fresh.prefix)
        most_bytes = tool.max_bytes.limit * 9 // 10 if tool.max_bytes else _SAFE_BYTES
        share = max(len(writer.items_in(arguments)) / writer.batch_size, byte_size(arguments) / most_bytes)
        pool = (tool.name, writer.envelope(arguments))
        return await pooled(Turn.ALONE, pool, arguments, share, partial(self._send_joined, tool))

    async def _send_joined(self, tool: ToolAdapter, parts: list[JsonObject]) -> list[Call | None]:
        """A batch that is refused is halved, so that one odd item costs the others little."""
        assert tool.writer
        if len(parts) == 1:
            return [None]
        batch = tool.with_key(tool.writer.joined(parts, lambda item, _: item) or {}, self.fresh.name())
        if tool.judge(batch).valid and (call := await self.send(Request(tool, partial(tool.with_revision, batch)))).ok:
            self.remembered.first_writes.setdefault(tool, (call, self.remembered.acknowledged))
            return [call] * len(parts)
        half = len(parts) // 2
        return await self._send_joined(tool, parts[:half]) + await self._send_joined(tool, parts[half:])

    async def _find_ids(self, names: list[str]) -> None:
        """Where a create does not tell the ids that the server made, a listing does."""
        if unknown := [each for each in names if self.owned.id_of(each) is None]:
            if not self.roles.lister:
                message = f"no result gives the id of a new item, and no tool lists all of {self.roles.collection.name}"
                raise Undecided(message, remedy="declare `ids` in the `writes` of the tool that creates")
            for name in set(unknown) - (await self.reads.get(unknown)).keys():
                message, symptom = f"The new item {name} is not listed.", Symptom(Sign.READ_BACK, "")
                raise Violation(message, name, "no such item", symptom=symptom, explained_by=["state"])

    def in_parent_of(self, name: str) -> "Store":
        """A store inside the parent that holds this item, whose calls are not recorded here."""
        parent = self.roles.collection.parent
        inside = {parent.variable: self.owned.stored.get(name)} if parent else {}
        return self._like(self.subject, {**(self.variables or {}), **inside}, None, self.process)

    def inside(self, parent_id: Json) -> "Store | None":
        """The store of the earlier set-up that made this parent, if one did. It has the same recording."""
        if not (parent := self.roles.collection.parent):
            return self
        setups = (each for each in self.run.setups if each.get(parent.variable) == parent_id)
        return next((self._like(self.subject, each, self.recording, self.process) for each in setups), None)

    def using(self, tool: ToolAdapter) -> "Store":
        """The same store and recording, with another tool under test."""
        subject = self.subject if tool is self.tool else self.run.subject(tool)
        return self._like(subject, self.variables, self.recording, self.process)

    def at(self, process: Replica) -> "Store":
        """The same store and recording, with every call going to this process."""
        return self._like(self.subject, self.variables, self.recording, process)

    def _like(
        self,
        subject: ToolUnderTest,
        variables: Mapping[str, Json] | None,
        recording: Recording | None,
        process: Replica | None,
    ) -> "Store":
        other = Store(self.run, subject, variables, recording)
        other.process = process
        return other

    def _tool_for(self, items: tuple[JsonObject, ...]) -> ToolAdapter:
        creator, updater = self.roles.creator, self.roles.updater
        stored = [name in self.owned.stored for name in self.names(items) if isinstance(name, str)]
        if not any(stored) or updater is creator:
            return creator
        if updater is None or not all(stored):
            remedy = "declare `writes` on a tool that updates"
            raise Undecided("no tool that the suite may call can make this update", remedy=remedy)
        return updater
