"""Call the target on a check's behalf, and read its store."""

from collections.abc import Iterable

from troth.conformance.calls import Call
from troth.conformance.cases.roles import id_places
from troth.conformance.cases.subject import Subject
from troth.conformance.client.messages import Spelling
from troth.conformance.expect import assert_succeeded, difference
from troth.conformance.findings import Breach, Interference, Undecided
from troth.conformance.ledger import Ledger
from troth.conformance.run import Run
from troth.contract.documents.paths import Field
from troth.contract.documents.schema import declared_part, fields, schema_at
from troth.contract.documents.values import Json, JsonObject, canonical, compact, replaced, same, value_at
from troth.contract.format.manifest import Reads, Tool
from troth.contract.format.scenarios import substituted, variables_in

_MOST_PAGES_SEARCHED = 30


def as_written(reads: Reads, item: Json) -> Json:
    """An item of a read, with its fields under the names that they are written with."""
    value = found = reads.value.get(item)
    for written, read in reads.fields if isinstance(found, dict) else ():
        value = written.put(value, read.get(found)) if any(read.find(found)) else value
    return value


def next_position(call: Call) -> Json:
    """The cursor or offset of the page after this one, or None."""
    if not (paging := call.tool.paging):
        return None
    if paging.next:
        return paging.next.get(call.body) or None
    count = len(call.tool.reads[0].items.get(call.body))
    return (paging.cursor.get(call.arguments) or 0) + count if count else None


class Reader:
    """One attempt at one case. `trail` holds the calls that a person needs in order to repeat it."""

    def __init__(self, run: Run, subject: Subject) -> None:
        self.run, self.subject = run, subject
        self.contract, self.tool = subject.contract, subject.tool
        self.trail: list[Call] = []
        self.variables: dict[str, Json] | None = run.variables
        """What the set-up gave. With None, arguments are sent as they are."""

    @property
    def ledger(self) -> Ledger:
        if not self.subject.collection:
            raise Undecided(f"{self.tool.name} declares no collection")
        return self.run.ledgers[self.subject.collection.name]

    def ids(self, items: Iterable[JsonObject]) -> list[str]:
        return [self.subject.id_of(item) for item in items]

    async def call(self, tool: Tool, arguments: Json, *, lane: int = 0, spelling: Spelling = compact) -> Call:
        arguments = self.pinned(tool, await self.with_own_ids(tool, arguments))
        self.trail.append(call := await self.run.call(tool, arguments, lane=lane, spelling=spelling))
        return call

    def pinned(self, tool: Tool, arguments: Json) -> Json:
        for field, value in self._pins(tool) if isinstance(arguments, dict) else ():
            if not variables_in(value) <= (self.variables or {}).keys():
                raise Undecided(f"{tool.name} needs the contract's set-up")
            arguments = field.put(arguments, substituted(value, self.variables or {}))
        return arguments

    def _pins(self, tool: Tool) -> list[tuple[Field, Json]]:
        return [] if self.variables is None else self.subject.pins(tool)

    async def with_own_ids(self, tool: Tool, arguments: Json) -> Json:
        """Put the server's ids in place of names. No call gets through that could touch an item of someone else's."""
        pinned = [field.location for field, _ in self._pins(tool)]
        for place in (each for each in id_places(tool, arguments) if each not in pinned):
            ledger = self.run.ledgers[(tool.writes or tool.reads[0]).collection.name]
            given = value_at(arguments, place)
            is_name = ledger.collection.marker and isinstance(given, str) and ledger.id_of(given) is not None
            name = given if is_name else ledger.name_of(given)
            if tool.writes and name is not None and not ledger.is_confirmed(name):
                await self._confirm(name)
            if name is not None and (ledger.is_confirmed(name) or not tool.writes):
                arguments = replaced(arguments, place, ledger.id_of(name))
            elif tool.writes or ledger.collection.marker:
                raise Undecided(f"{tool.name} would be given an id that is not known to be this run's")
        return arguments

    async def _confirm(self, name: str) -> None:
        """Read an item where it was made, which shows whether it carries the run's mark."""
        looker, parent = Reader(self.run, self.subject), self.ledger.collection.parent
        inside = {parent.variable: self.ledger.parents.get(name)} if parent else {}
        looker.variables = (self.variables or self.run.variables) | inside
        await looker.read([name])

    def query(
        self, ids: list[str] | None = None, *, limit: int | None = None, cursor: Json = None, tool: Tool | None = None
    ) -> JsonObject:
        tool = tool or self.subject.reader
        arguments, reads = self.subject.plain_query(tool), self.subject.reads_of(tool)
        if ids is not None and reads.by_ids:
            arguments = reads.by_ids.put(arguments, ids)
        elif ids and reads.by_id:
            arguments = reads.by_id.put(arguments, ids[0])
        if tool.paging and tool.paging.limit and limit:
            arguments = tool.paging.limit.put(arguments, limit)
        return tool.paging.cursor.put(arguments, cursor) if tool.paging and cursor is not None else arguments

    async def fetch(self, arguments: JsonObject, tool: Tool | None = None) -> Call:
        return assert_succeeded(self.contract, await self.call(tool or self.subject.reader, arguments))

    async def revision(self) -> int:
        """Read the collection's revision. As bookkeeping, the call stays out of the trail unless it fails."""
        revision = self.revision_in(await self.fetch(self.query(limit=1)))
        self.trail.pop()
        self.ledger.revision = revision
        return revision

    async def known_revision(self) -> int:
        return await self.revision() if self.ledger.revision is None else self.ledger.revision

    async def item_revision(self, name: str) -> Json:
        """For an item that is gone, the last one that it had."""
        if name in self.ledger.stored:
            await self.quietly_read([name])
            if self.ledger.item_revisions.get(name) is None:
                raise Undecided("no read gave the item's revision")
        return self.ledger.item_revisions.get(name)

    async def pulse(self) -> str:
        """Something that differs after anyone's write: the revision, or else which items there are."""
        if self.subject.reads.revision:
            return str(await self.revision())
        return canonical([self.ids_in(call) for call in await self.listing()]) if self.subject.lister else ""

    def revision_in(self, call: Call) -> int:
        field = call.tool.revision.result if call.tool.revision else call.tool.reads and call.tool.reads[0].revision
        if not field:
            raise Undecided(f"{call.tool.name} gives no revision")
        if type(revision := field.get(call.body)) is not int:
            message = "The result has no revision."
            raise Breach(message, f"an integer at {field}", "none", owners=["state"], cause="no revision")
        return revision

    def ids_in(self, call: Call) -> list[Json]:
        """For each item of a read: the run's name for it, or else its id."""
        reads = self.subject.reads_of(call.tool)
        values = (as_written(reads, each) for each in reads.items.get(call.body))
        return [self.ledger.recognise(each) or reads.collection.id.get(each) for each in values]

    def own_items_in(self, call: Call) -> list[tuple[str, JsonObject]]:
        """The run's items in a read, by name, as far as the writer's schema describes them."""
        reads, found = self.subject.reads_of(call.tool), []
        for item in reads.items.get(call.body):
            if name := self.ledger.recognise(value := as_written(reads, item)):
                if reads.parent:
                    self.ledger.parents.setdefault(name, reads.parent.get(call.arguments))
                if reads.item_revision:
                    self.ledger.item_revisions[name] = reads.item_revision.get(item)
                value = value if reads.collection.marker else self.subject.with_id(value, name)
                found.append((name, declared_part(self.subject.item_schema, value)))
        return found

    async def read(self, names: Iterable[str]) -> dict[str, JsonObject]:
        """Those of the items that exist."""
        if not (finder := self.subject.finder):
            raise Undecided("no tool that the suite may call reads this collection back")
        reads, wanted = self.subject.reads_of(finder), list(dict.fromkeys(names))
        by_id = [each for each in wanted if self.ledger.id_of(each) is not None and (reads.by_ids or reads.by_id)]
        found = await self._looked_up(finder, by_id)
        # An item that the server never acknowledged has no id to ask for, but a listing shows its marker.
        if (others := [each for each in wanted if each not in by_id]) and self.subject.lister:
            found |= await self.search(others)
        return found

    async def quietly_read(self, names: Iterable[str]) -> dict[str, JsonObject]:
        length = len(self.trail)
        found = await self.read(names)
        del self.trail[length:]
        return found

    def comparable(self, stored: Json, written: JsonObject) -> Json:
        """What was read, without what a server may fill in for a field that was left out."""
        finder = self.subject.finder
        if not isinstance(stored, dict) or (finder and self.subject.reads_of(finder).value.location):
            return stored
        writes = (self.subject.updater or self.subject.writer).writes
        replaces, schemas = writes and writes.mode == "replace", fields(self.subject.item_schema)

        def is_filled_in(name: str) -> bool:
            blanks: tuple[Json, ...] = (None, "", [], {}, (schema_at(schemas.get(name), ()) or {}).get("default"))
            return name not in written and (not replaces or stored[name] in blanks)

        return {name: each for name, each in stored.items() if not is_filled_in(name)}

    def matches(self, stored: Json, written: JsonObject) -> bool:
        return same(self.comparable(stored, written), declared_part(self.subject.item_schema, written))

    async def assert_holds(self, *items: JsonObject, owners: Iterable[str] = ("state",)) -> None:
        await self.assert_reads(dict(zip(self.ids(items), items, strict=True)), owners)

    async def assert_reads(self, wanted: dict[str, JsonObject], owners: Iterable[str] = ("state",)) -> None:
        found = await self.read(wanted)
        for name, item in wanted.items():
            if not self.matches(found.get(name), item):
                where, expected, actual = difference(item, self.comparable(found.get(name), item))
                message = f"The item {name} does not read back as it was written{where}."
                raise Breach(message, expected, actual, owners=tuple(owners), cause=f"read-back{where}")

    async def _looked_up(self, finder: Tool, names: list[str]) -> dict[str, JsonObject]:
        """It asks again for the items that a page left out, so that a fault in paging stays a fault in paging."""
        reads = self.subject.reads_of(finder)
        most = finder.argument_schema(reads.by_ids).get("maxItems") if reads.by_ids else 1
        found: dict[str, JsonObject] = {}
        while asked := names[:most]:
            call = await self.call(finder, self.query(asked, tool=finder))
            absent = reads.if_missing is not None and call.has(reads.if_missing)
            count = 0 if absent else len(reads.items.get(assert_succeeded(self.contract, call).body))
            page = {} if absent else {name: value for name, value in self.own_items_in(call) if name in asked}
            if len(page) != count:
                message = "A read by id gave an item twice, or one that was not asked for."
                raise Breach(message, f"{len(page)} of the items", f"{count} items", owners=["state"], cause="filter")
            found |= page
            names = [each for each in names if each not in (page or asked)]
        return found

    async def search(self, names: list[str]) -> dict[str, JsonObject]:
        """Those of the items that a listing shows."""
        pages = await self.listing()
        listed = [(name, value) for call in pages for name, value in self.own_items_in(call) if name in names]
        found = dict(listed)
        if len(found) != len(listed):
            raise Breach(
                "A listing gave an item twice.", "each item once", "a repeat", owners=["state", "cursor"], suspect=True
            )
        if next_position(pages[-1]) is not None and any(
            each in self.ledger.stored for each in set(names) - found.keys()
        ):
            raise Undecided("the store is too large to search, and no tool reads an item by its id")
        return found

    async def listing(self) -> list[Call]:
        lister = self.subject.lister
        assert lister
        paging, pages, position = lister.paging, list[Call](), None
        limit = lister.argument_schema(paging.limit).get("maximum") if paging and paging.limit else None
        while not pages or (position is not None and len(pages) < _MOST_PAGES_SEARCHED):
            call = await self.call(lister, self.query(limit=limit, cursor=position, tool=lister))
            if pages and paging and paging.stale and call.has(paging.stale):
                raise Interference
            pages.append(assert_succeeded(self.contract, call))
            position = next_position(call)
        return pages
