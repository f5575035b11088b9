"""The target's store as a check sees it: write, read back, and insist on a refusal."""

import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from typing import Literal

from troth.conformance.calls import Call
from troth.conformance.cases.changes import successors
from troth.conformance.cases.subject import Subject
from troth.conformance.expect import assert_code, assert_succeeded, difference
from troth.conformance.findings import Breach, Interference, Undecided
from troth.conformance.run import Ledger, Run
from troth.conformance.targets.messages import Spelling
from troth.contract.manifest import Tool
from troth.contract.paths import Field
from troth.contract.schema import declared_part
from troth.contract.values import Json, JsonObject, compact, same

Request = Callable[[int], JsonObject]
"""Arguments, given the current revision."""

_TRIES_AGAINST_OTHER_WRITERS = 8


class Store:
    """One attempt at one case. `trail` holds the calls that a reader needs in order to repeat it."""

    def __init__(self, run: Run, subject: Subject) -> None:
        self.run, self.subject = run, subject
        self.contract, self.tool = subject.contract, subject.tool
        self.trail: list[Call] = []
        self.is_retry = False
        """The last attempt was in doubt, so this one trusts no revision that it has not read."""

    @property
    def ledger(self) -> Ledger:
        if not self.subject.collection:
            raise Undecided(f"{self.tool.name} declares no collection")
        return self.run.ledgers[self.subject.collection.name]

    def new_item(self, template: JsonObject | None = None, item_id: str | None = None) -> JsonObject:
        if template is None and not self.subject.templates:
            raise Undecided(f"no valid item could be made for {self.subject.writer.name}; add an example")
        item = self.subject.with_id(template or self.subject.templates[0], item_id or self.run.fresh())
        return self.subject.stamped(item, self.run.fresh_text())

    def new_items(self, count: int) -> list[JsonObject]:
        return [self.new_item() for _ in range(count)]

    def changed(self, item: JsonObject) -> JsonObject:
        if (newer := self.subject.stamped(item, self.run.fresh_text())) is item:
            raise Undecided("an item has no plain text that could be changed")
        return newer

    def reshaped(self, item: JsonObject) -> JsonObject:
        """An allowed update that may differ in any field, at any depth."""
        return self.new_item(self.run.random.choice(successors(self.subject)), self.subject.id_of(item))

    def ids(self, items: Iterable[JsonObject]) -> list[str]:
        return [self.subject.id_of(item) for item in items]

    async def population(self, count: int) -> list[JsonObject]:
        """Stored items that checks share and may update, so that a run leaves fewer behind."""
        known = self.ledger.population
        while len(known) < count:
            size = min(count - len(known), self.subject.batch_size)
            batch = [self.new_item(item_id=self.run.fresh_and_first()) for _ in range(size)]
            await self.write(*batch)
            self.trail.pop()
            known += batch
        return known[:count]

    def request(self, *items: JsonObject, key: str | None = None, revision: int | None = None) -> Request:
        """A write of these items: by default under a fresh key, at the current revision."""
        writer = self.subject.writer
        arguments = self.subject.writes.items.put(self.subject.envelope, list(items))
        if writer.idempotency:
            arguments = writer.idempotency.key.put(arguments, key or self.run.fresh())
        if not (declared := writer.revision):
            return lambda _: arguments
        return lambda current: declared.expected.put(arguments, current if revision is None else revision)

    async def call(self, tool: Tool, arguments: Json, *, lane: int = 0, spelling: Spelling = compact) -> Call:
        self.trail.append(call := await self.run.call(tool, arguments, lane=lane, spelling=spelling))
        return call

    async def send(self, request: Request, tool: Tool | None = None, *, lane: int = 0) -> Call:
        """Send it. If it lost only because someone else wrote first, send it again at the new revision."""
        tool = tool or self.subject.writer
        if not tool.revision:
            return await self.call(tool, request(0), lane=lane)
        revision = await self.known_revision()
        for _ in range(_TRIES_AGAINST_OTHER_WRITERS):
            call = await self.call(tool, request(revision), lane=lane)
            if call.code != tool.revision.error or request(revision + 1) == call.arguments:
                return call
            if (current := await self.revision()) == revision:
                return call
            revision = current
            self.trail.remove(call)
        raise Interference

    async def write(self, *items: JsonObject, key: str | None = None) -> Call:
        call = assert_succeeded(self.contract, await self.send(self.request(*items, key=key)))
        self.ledger.first_write = self.ledger.first_write or call
        return call

    async def resend(self, call: Call, *, lane: int = 0, spelling: Spelling = compact) -> Call:
        return await self.call(call.tool, call.arguments, lane=lane, spelling=spelling)

    async def abandon(self, arguments: JsonObject) -> Call:
        """Send a write and go away without its reply."""
        started = time.monotonic()
        await (await self.run.link.session()).abandon(self.tool.name, arguments)
        response = {"lost": "the suite hung up after sending"}
        self.trail.append(call := Call(self.contract.errors, self.tool, arguments, response, started, time.monotonic()))
        return call

    async def restart(self) -> None:
        await self.run.link.restart()
        self.run.forget_state()

    def query(self, ids: list[str] | None = None, *, limit: int | None = None, cursor: Json = None) -> JsonObject:
        reader, arguments = self.subject.reader, self.subject.plain_query
        if ids is not None and self.subject.reads.by_ids:
            arguments = self.subject.reads.by_ids.put(arguments, ids)
        if reader.paging and reader.paging.limit and limit:
            arguments = reader.paging.limit.put(arguments, limit)
        return reader.paging.cursor.put(arguments, cursor) if reader.paging and cursor is not None else arguments

    async def fetch(self, arguments: JsonObject) -> Call:
        return assert_succeeded(self.contract, await self.call(self.subject.reader, arguments))

    async def revision(self) -> int:
        """Read the current revision. As bookkeeping, the call stays out of the trail unless it fails."""
        revision = self.revision_in(await self.fetch(self.query(limit=1)))
        self.trail.pop()
        self.ledger.revision = revision
        return revision

    async def known_revision(self) -> int:
        return await self.revision() if self.ledger.revision is None else self.ledger.revision

    def revision_in(self, call: Call) -> int:
        field = call.tool.revision.result if call.tool.revision else call.tool.reads and call.tool.reads[0].revision
        if not field:
            raise Undecided(f"{call.tool.name} gives no revision")
        if type(revision := field.get(call.body)) is not int:
            message = "The result has no revision."
            raise Breach(message, f"an integer at {field}", "none", owners=["state"], cause="no revision")
        return revision

    def values_in(self, call: Call) -> list[Json]:
        """The items of a read, as far as the writer's schema describes them."""
        reads, writer = self.subject.reads, self.subject.writer_or_none
        return [
            declared_part(writer and writer.item_schema, reads.value.get(each)) for each in reads.items.get(call.body)
        ]

    async def read(self, ids: Iterable[str]) -> dict[str, JsonObject]:
        """The items that exist. It asks again for those left out, so that a fault in paging stays a fault in paging."""
        if not (by_ids := self.subject.reads.by_ids):
            raise Undecided(f"{self.subject.reader.name} cannot read items by id")
        most = self.subject.reader.argument_schema(by_ids).get("maxItems")
        found: dict[str, JsonObject] = {}
        remaining = list(dict.fromkeys(ids))
        while remaining:
            asked = remaining[:most]
            values = self.values_in(await self.fetch(self.query(asked)))
            page = {self.subject.id_of(each): each for each in values if self.subject.id_of(each) in asked}
            if len(page) != len(values):
                message = "A read by id gave an item twice, or one that was not asked for."
                raise Breach(message, f"at most {len(page)}", f"{len(values)} items", owners=["state"], cause="filter")
            found |= page
            remaining = [each for each in remaining if each not in (page or asked)]
        return found

    async def assert_holds(self, *items: JsonObject, owners: Iterable[str] = ("state",)) -> None:
        wanted = dict(zip(self.ids(items), items, strict=True))
        found = await self.read(wanted)
        for item_id, item in wanted.items():
            if not same(found.get(item_id), declared_part(self.subject.writer.item_schema, item)):
                where, expected, actual = difference(item, found.get(item_id))
                message = f"The item {item_id} does not read back as it was written{where}."
                raise Breach(message, expected, actual, owners=tuple(owners), cause=f"read-back{where}")

    @asynccontextmanager
    async def unchanged(self, ids: list[str], by: Literal["refusal", "resend"]) -> AsyncIterator[None]:
        """What happens inside must change neither these items nor the revision."""
        stored = [each for each in ids if compact(each) in self.ledger.written]
        before = await self._quietly_read(stored)
        counts = self.subject.reads.revision is not None
        if counts:
            await (self.revision() if self.is_retry else self.known_revision())
        yield
        revision = self.ledger.revision
        after = await self.read(ids)
        for item_id in ids:
            if not same(before.get(item_id), after.get(item_id)):
                where, expected, actual = difference(before.get(item_id), after.get(item_id))
                owners = ["idempotency"] if by == "resend" else ["atomicity"] if len(ids) > 1 else []
                raise Breach(f"A {by} changed the item {item_id}{where}.", expected, actual, owners=owners)
        if ids and (missing := self.subject.reads.missing):
            self._assert_absent_are_missing(missing, [each for each in ids if each not in after], by)
        # The read-back gave the revision too. Only a difference is worth a read of its own.
        may_have_moved = counts and (not ids or self.revision_in(self.trail[-1]) != revision)
        if may_have_moved and (now := await self.revision()) != revision:
            message = f"A {by} moved the revision."
            owners = ["idempotency"] if by == "resend" else ["revision", "atomicity"]
            raise Breach(message, revision, now, owners=owners, cause=message, suspect=True)

    async def assert_refuses(self, request: Request, *codes: str, tool: Tool | None = None) -> Call:
        """A refusal counts only with one of these codes, and only if nothing changed."""
        tool = tool or self.subject.writer
        if not tool.writes or not self.subject.can_read_back:
            return assert_code(self.contract, await self.send(request, tool), *codes)
        items = tool.writes.items.get(request(0))
        ids = list(dict.fromkeys(each for each in self.ids(items) if self.subject.can_look_up(each)))
        async with self.unchanged(ids, "refusal"):
            if (call := await self.send(request, tool)).ok:
                assert_code(self.contract, call, *codes)
        return assert_code(self.contract, call, *codes)

    def _assert_absent_are_missing(self, field: Field, absent: list[str], by: str) -> None:
        last, by_ids = self.trail[-1], self.subject.reads.by_ids
        missing = field.get(last.body)
        for item_id in absent:
            if (
                by_ids
                and item_id in by_ids.get(last.arguments)
                and isinstance(missing, list)
                and item_id not in missing
            ):
                message = f"After a {by}, {item_id} is neither stored nor missing."
                raise Breach(
                    message, f"it is in {field}", "it is not", owners=["state", "atomicity"], cause="half there"
                )

    async def _quietly_read(self, ids: list[str]) -> dict[str, JsonObject]:
        length = len(self.trail)
        found = await self.read(ids)
        del self.trail[length:]
        return found
