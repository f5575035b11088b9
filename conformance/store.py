"""The target's store as a check sees it: write, read back, and insist on a refusal."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Literal

from troth.conformance.calls import Call
from troth.conformance.cases.changes import successors
from troth.conformance.cases.roles import with_revision, written_values
from troth.conformance.cases.subject import Subject
from troth.conformance.client.messages import Spelling
from troth.conformance.client.replica import Replica
from troth.conformance.expect import assert_code, assert_succeeded, difference
from troth.conformance.findings import Breach, Interference, Undecided
from troth.conformance.reading import Reader
from troth.conformance.run import Run
from troth.contract.documents.values import Json, JsonObject, compact, same
from troth.contract.format.manifest import Tool

_TRIES_AGAINST_OTHER_WRITERS = 8


@dataclass(frozen=True)
class Request:
    tool: Tool
    at: Callable[[Json], JsonObject]
    """The arguments, given the current revision."""

    def __call__(self, revision: Json) -> JsonObject:
        return self.at(revision)


class Store(Reader):
    def __init__(self, run: Run, subject: Subject) -> None:
        super().__init__(run, subject)
        self.is_retry = False
        """The last attempt was in doubt, so this one trusts no revision that it has not read."""

    def new_item(self, template: JsonObject | None = None, item_id: str | None = None) -> JsonObject:
        item = self.subject.with_id(template or self.subject.plain_item, item_id or self.run.fresh())
        return self.subject.stamped(item, self.run.fresh_text())

    def new_items(self, count: int) -> list[JsonObject]:
        return [self.new_item() for _ in range(count)]

    async def next_item(self, template: JsonObject | None = None) -> JsonObject:
        """An item that the tool under check would write: a new one, or a change to one that is made now."""
        item = self.new_item(template)
        if self.tool is self.subject.writer:
            return item
        await self.write(item)
        return self.changed(item)

    def changed(self, item: JsonObject) -> JsonObject:
        text = self.run.fresh_text()
        if (newer := self.subject.stamped(item, text)) is not item:
            return newer
        fuller = self.subject.plain_item | item
        if (newer := self.subject.stamped(fuller, text)) is fuller and (number := self.subject.plain_number):
            newer = fuller | {number[0]: number[1].get("minimum", 0) + self.run.fresh_number()}
        if newer is fuller or not self.subject.accepts_item(newer):
            raise Undecided("an item has no plain text that could be changed")
        return newer

    def reshaped(self, item: JsonObject) -> JsonObject:
        """An allowed update that may differ in any field, at any depth."""
        return self.new_item(self.run.random.choice(successors(self.subject)), self.subject.id_of(item))

    async def population(self, count: int) -> list[JsonObject]:
        """Stored items that checks share and may update, so that a run leaves fewer behind."""
        known, length = self.ledger.population, len(self.trail)
        while len(known) < count:
            size = min(count - len(known), self.subject.batch_size)
            await self.write(*(batch := [self.new_item(item_id=self.run.fresh_and_first()) for _ in range(size)]))
            del self.trail[length:]
            known += batch
        return known[:count]

    def request(
        self, *items: JsonObject, key: str | None = None, revision: Json = None, by: Tool | None = None
    ) -> Request:
        """A write of these items: by default with the tool that fits, under a fresh key, at the current revision."""
        tool = by or self._tool_for(items)
        arguments = self.subject.arguments_for(tool, items)
        if tool.idempotency:
            arguments = tool.idempotency.key.put(arguments, key or self.run.fresh())
        return Request(tool, lambda current: with_revision(tool, arguments, current if revision is None else revision))

    def names_in(self, tool: Tool, arguments: Json) -> list[str]:
        """The run's items that a write is about."""
        assert tool.writes
        if tool.writes.creates:
            names = [self.subject.id_of(each) for each in written_values(tool, arguments)]
        else:
            ids = (tool.writes.id.get(item) for item in tool.writes.items.get(arguments))
            names = [self.ledger.name_of(each) or each for each in ids]
        return list(dict.fromkeys(each for each in names if self._can_look_up(each)))

    async def current(self, request: Request) -> Json:
        """The revision that the request has to expect, as far as it is known."""
        if not request.tool.revision:
            return None
        if self.ledger.collection.revision_per == "collection":
            return await self.known_revision()
        names = self.names_in(request.tool, request(0))
        return await self.item_revision(names[0]) if names else None

    async def send(self, request: Request, *, lane: int = 0) -> Call:
        """Send it. If it lost only because someone else wrote first, send it again at the new revision."""
        tool, revision = request.tool, await self.current(request)
        for _ in range(_TRIES_AGAINST_OTHER_WRITERS):
            call = await self.call(tool, request(revision), lane=lane)
            shared = tool.revision and self.ledger.collection.revision_per == "collection"
            if not (shared and tool.revision and call.has(tool.revision.error)) or request(revision + 1) == request(
                revision
            ):
                return call
            if (current := await self.revision()) == revision:
                return call
            revision = current
            self.trail.remove(call)
        raise Interference

    async def write(self, *items: JsonObject, key: str | None = None, by: Tool | None = None) -> Call:
        call = assert_succeeded(self.contract, await self.send(self.request(*items, key=key, by=by)))
        self.ledger.first_write = self.ledger.first_write or call
        if any(self.ledger.id_of(each) is None for each in self.ids(items)):
            message = "The result does not give the new item's id."
            raise Breach(message, "a new id", "none, or one that it gave before", owners=["state"], cause="filter")
        return call

    async def resend(self, call: Call, *, lane: int = 0, spelling: Spelling = compact) -> Call:
        """Exactly the same arguments, though they may be from an earlier check's set-up."""
        self.trail.append(again := await self.run.call(call.tool, call.arguments, lane=lane, spelling=spelling))
        return again

    async def abandon(self, arguments: JsonObject) -> Call:
        """Send a request and go away without its reply."""
        started, arguments = time.monotonic(), self.pinned(self.tool, arguments)
        # Hanging up is the cancellation, so it reaches the replica that holds the call.
        with self.run.spread.sending(self.tool, arguments) as replica, self.run.link.naming(replica):
            await (await replica.session()).abandon(self.tool.name, arguments)
        response = {"lost": "the suite hung up after sending"}
        call = Call(self.contract.errors, self.tool, arguments, response, started, time.monotonic(), replica=replica)
        self.trail.append(call)
        return call

    async def restart(self, replica: Replica) -> None:
        await self.run.link.restart(replica)
        self.run.forget_state()

    @asynccontextmanager
    async def unchanged(self, ids: list[str], by: Literal["refusal", "resend", "skip"]) -> AsyncIterator[None]:
        """What happens inside must change neither these items nor a revision."""
        before = await self.quietly_read([each for each in ids if each in self.ledger.stored])
        item_revisions = {each: self.ledger.item_revisions.get(each) for each in before}
        # Whether a call that passes over its items takes a revision is free.
        counts = self.subject.reads.revision is not None and by != "skip"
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
        self._assert_absent_are_missing([each for each in ids if each not in after], by)
        message, owners = (
            f"A {by} moved the revision.",
            ["idempotency"] if by == "resend" else ["revision", "atomicity"],
        )
        for item_id, old in item_revisions.items():
            if by != "skip" and not same(old, new := self.ledger.item_revisions.get(item_id)):
                raise Breach(message, old, new, owners=owners, cause=message)
        # The read-back may have given the revision too. Only a difference is worth a read of its own.
        read_back = bool(ids) and self.trail[-1].tool is self.subject.reader and self.trail[-1].ok
        may_have_moved = counts and (not read_back or self.revision_in(self.trail[-1]) != revision)
        if may_have_moved and (now := await self.revision()) != revision:
            raise Breach(message, revision, now, owners=owners, cause=message, suspect=True)

    async def assert_refuses(self, request: Request, *codes: str) -> Call:
        """A refusal counts only with one of these codes, and only if nothing changed."""
        if not (request.tool.writes and self.subject.can_read_back and self.subject.writer_or_none):
            return assert_code(self.contract, await self.send(request), *codes)
        async with self.unchanged(self.names_in(request.tool, request(0)), "refusal"):
            if (call := await self.send(request)).ok:
                assert_code(self.contract, call, *codes)
        return assert_code(self.contract, call, *codes)

    def _tool_for(self, items: tuple[JsonObject, ...]) -> Tool:
        writer, updater = self.subject.writer, self.subject.updater
        stored = [name in self.ledger.stored for name in self.ids(items) if isinstance(name, str)]
        if not any(stored) or (updater is writer):
            return writer
        if updater is None or not all(stored):
            raise Undecided("no tool that the suite may call can make this update")
        return updater

    def _can_look_up(self, name: Json) -> bool:
        finder = self.subject.finder
        if not (isinstance(name, str) and name and finder):
            return False
        is_marker = self.ledger.collection.marker is not None
        return is_marker or finder.input.accepts(self.query([name], tool=finder))

    def _assert_absent_are_missing(self, absent: list[str], by: str) -> None:
        last = self.trail[-1] if absent else None
        reads = self.subject.reads_of(last.tool) if last and last.tool is self.subject.finder else None
        if not (last and reads and reads.by_ids and reads.missing):
            return
        asked, missing = reads.by_ids.get(last.arguments) or (), reads.missing.get(last.body)
        for item_id in absent:
            if item_id in asked and isinstance(missing, list) and item_id not in missing:
                message, expected = (
                    f"After a {by}, {item_id} is neither stored nor missing.",
                    f"it is in {reads.missing}",
                )
                raise Breach(message, expected, "it is not", owners=["state", "atomicity"], cause="half there")
