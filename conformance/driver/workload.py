"""Random moves on a few items of any collection, for races and fuzzing. The model judges what comes of them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from troth.conformance.cases import changes, invalid
from troth.conformance.cases.examples import example_revision
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.driver.changes import given_for
from troth.conformance.driver.linearizability import look
from troth.conformance.driver.steps import in_new_parent
from troth.conformance.driver.store import Request, Store
from troth.conformance.model.events import NEW_NAME, Kind
from troth.conformance.model.items import written_over
from troth.conformance.operations.calls import Call
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.values import Json, JsonObject, canonical

SLOTS = 4
"""A slot holds one item at a time. The last lies in another parent, where there are parents."""
GET, LIST, RESEND = "(get)", "(list)", "(resend)"
PLAINEST, FULLEST = 0, 1
"""The shapes of the plain item, and of the fullest other one."""
_FAR_AHEAD = 10**15


@dataclass(frozen=True)
class Move:
    action: str
    """The name of a writing tool, or GET, LIST or RESEND."""
    entries: tuple[tuple[int, int], ...]
    """For each item, its slot and its shape."""
    text: str = ""
    behind: int = 0
    """How many revisions old the caller's view is. Below zero, it is one that has not been reached."""
    reuses_key: bool = False
    is_long: bool = False
    """Its text is as long as the schema allows."""


@cache
def shapes(subject: ToolUnderTest) -> tuple[list[JsonObject], list[JsonObject]]:
    """Valid items, the plainest and the fullest first, and invalid ones."""
    updates = (*changes.refused(subject), *changes.allowed(subject))
    items = [subject.items.plain, *reversed(subject.items.all)]
    items += [each.value.after for each in updates if each.value.level == "must"]
    return list({canonical(each): each for each in items}.values()), [e.value for e in invalid.bad_items(subject)]


def actions(subject: ToolUnderTest) -> list[str]:
    """The one that creates first. Each stands as often as it should be chosen."""
    roles = subject.roles
    tools = [t for t in roles.writers if t is roles.creator or not t.creates]
    writes = [t.name for t in sorted(tools, key=lambda t: not t.creates) for _ in range(3 if t.writer else 1)]
    return [*writes, GET, *([LIST] if roles.lister else []), *([RESEND] if any(t.key_error for t in tools) else [])]


class Workload:
    def __init__(self, store: Store) -> None:
        self._store, self._elsewhere = store, store
        self._slots: dict[int, str] = {}
        self._homes: dict[str, Store] = {}
        self._written: dict[str, JsonObject] = {}
        self._keyed: list[Call] = []
        self._revisions = defaultdict[str | None, list[Json]](list)
        """Those that were current at each write: by item, or under None for the collection."""
        self._next_page: tuple[int | None, Json] | None = None
        """A limit, and the position that a page of that size gave. A cursor may be good for that limit alone."""
        self._stamps = 0

    async def play(self, move: Move, lane: int = 0) -> None:
        """A move that makes no sense just now, such as an update of nothing, is passed over."""
        roles, (slot, shape) = self._store.roles, move.entries[0]
        store = await self._store_for(slot)
        if move.action == RESEND:
            for call in self._keyed[shape % len(self._keyed) :][:1] if self._keyed else ():
                if self._is_safe(call.write.names) or call.tool.creates:
                    await store.resend(call, lane)
        elif move.action == LIST and roles.lister:
            (limit, position), self._next_page = self._next_page or (shape % 3 or None, None), None
            call = await self._store.call(
                roles.lister, store.reads.query(roles.lister, limit=limit, position=position), lane
            )
            if not position and (following := store.reads.outcome(call).next):
                self._next_page = limit, following
        elif move.action == GET:
            if (name := self._slots.get(slot)) and store.owned.id_of(name) is not None:
                await store.call(roles.finder, store.reads.query(roles.finder, [name]), lane)
        else:
            await self._write(store, next(t for t in roles.writers if t.name == move.action), move, lane)

    async def look_at_everything(self) -> None:
        for store in dict.fromkeys([self._store, self._elsewhere]):
            names = [name for name, home in self._homes.items() if home is store]
            await look(store, names)
            if names and (lister := store.roles.lister) and lister is not store.roles.finder:
                await store.reads.fetch(lister)

    async def _store_for(self, slot: int) -> Store:
        store, collection = self._store, self._store.roles.collection
        # Whether parents share a collection's revision is not declared.
        is_possible = collection.parent and collection.revision_per != "collection"
        if slot < SLOTS - 1 or not is_possible or (collection.parent and collection.parent.variable in store.run.given):
            return store
        if self._elsewhere is store:
            self._elsewhere = await in_new_parent(store)
        return self._elsewhere

    async def _write(self, store: Store, tool: ToolAdapter, move: Move, lane: int) -> None:
        parent = store.roles.collection.parent
        if tool.kind is Kind.CLEAR and parent and parent.variable in store.run.given:
            return
        entries = {slot: shape for slot, shape in move.entries if await self._store_for(slot) is store}
        chosen = list(entries.items())[: tool.writer.batch_size if tool.writer else 0]
        items = {slot: item for slot, shape in chosen if (item := self._item(tool, slot, shape, move))}
        if tool.writer and not items:
            return
        new_names = [each[NEW_NAME] for each in items.values() if NEW_NAME in each]
        self._homes |= dict.fromkeys([*store.names(items.values()), *new_names], store)
        reused = self._keyed[-1].write.key if move.reuses_key and self._keyed and self._keyed[-1].tool is tool else None
        request = store.request(*items.values(), key=reused, by=tool)
        call = await store.call(tool, await self._aged(store, request, move.behind), lane)
        self._keyed += [call] if tool.key_error else []
        for slot, item in items.items() if call.ok else ():
            name = store.items.name_of(item)
            stored, self._slots[slot] = self._written.get(name, {}), item.get(NEW_NAME) or name
            if tool.amends:
                item = written_over(stored, dict(call.write.items)[name], call.write.rules) or {}
                item = store.items.named(item, self._slots[slot])
            self._written[self._slots[slot]] = item if tool.creates else stored | item

    def _item(self, tool: ToolAdapter, slot: int, shape: int, move: Move) -> JsonObject | None:
        store, (valid, bad) = self._store, shapes(self._store.subject)
        has_server_ids = store.roles.collection.has_server_ids
        if not has_server_ids:
            self._slots.setdefault(slot, store.items.name_of(store.new_item()))
        name = self._slots.get(slot)
        if has_server_ids and tool.creates:
            name = store.fresh.name().ljust(store.roles.writer.name_schema.get("maxLength", 0) * move.is_long, "x")
        if name is None or tool.rules is None or not (tool.creates or self._is_safe([name])):
            return None
        misfit = tool.kind is not Kind.UPSERT and tool.creates == (name in store.owned.stored)
        if misfit and not (tool.rules.skips or tool.rules.if_exists or tool.rules.if_missing):
            return None
        if shape >= len(valid) and tool.creates:
            return store.items.named(bad[(shape - len(valid)) % len(bad)], name)
        # Whether a write that changes nothing raises the revision is free, so each one changes something.
        self._stamps += 1
        template = valid[shape % len(valid)]
        stamp = f"{self._stamps}{move.text}"
        if tool.amends:
            return given_for(store, tool, self._written.get(name) or store.new_item(name=name), f"({stamp})")
        for _, schema in list(store.items.plain_texts(template))[:1] if move.is_long else ():
            stamp = str(self._stamps).ljust(schema.get("maxLength", 0), "x")
        if (stamped := store.items.stamped(template, stamp)) is template and not move.is_long:
            stamped = store.items.remarked(template, stamp)
        item = store.items.named(stamped, name)
        if tool.creates or not tool.updates:
            return item
        # What `null` does in an update is not declared, nor what becomes of one that leaves the item invalid.
        item = {field: each for field, each in item.items() if each is not None}
        given = {field: each for field, each in item.items() if field in tool.rules.fields}
        if tool.kind is Kind.PATCH and tool.writer and shape == PLAINEST:
            # The less that a patch gives, the more it can lose.
            needed = tool.writer.item_schema.get("required", ())
            given = {field: each for field, each in given.items() if field in needed or each != template.get(field)}
        after = written_over(self._written.get(name, item), given, tool.rules) or {}
        return store.items.named(given, name) if store.items.accepts(store.items.named(after, name)) else None

    def _is_safe(self, names: list[str]) -> bool:
        """The id of a deleted item may have been given to someone else's since."""
        owned = self._store.owned
        return not owned.collection.has_server_ids or all(name in owned.stored for name in names)

    async def _aged(self, store: Store, request: Request, behind: int) -> JsonObject:
        """The arguments at the current revision, or at one that was current before."""
        arguments, collection = await store.ready(request), store.roles.collection
        if not request.tool.revision_error:
            return arguments
        seen = self._revisions[store.names_written(request)[0] if collection.revision_per == "item" else None]
        if (current := request.tool.revision_in(arguments)) is None:
            return arguments if request.tool.creates else request.at(example_revision(request.tool))
        seen += [] if current in seen[-1:] else [current]
        if behind < 0 and collection.counts_revisions:
            return request.at(min(_FAR_AHEAD, request.tool.revision_schema.get("maximum", _FAR_AHEAD)))
        return request.at(seen[max(len(seen) - 1 - abs(behind), 0)])
