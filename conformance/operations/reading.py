"""A read as a tool's arguments, and what its reply shows."""

from typing import Literal

from troth.conformance.model.events import Outcome, Read, View
from troth.conformance.operations.collections import CollectionAdapter
from troth.conformance.operations.narrowing import Narrowing
from troth.conformance.operations.ownership import OwnedItems
from troth.conformance.operations.replies import Reply, scalar
from troth.contract.documents.values import Json, JsonObject, Location, walk
from troth.contract.format.manifest import Paging, Reads, Tool

SOMEONE_ELSES = "(someone else's item)"
HIDDEN_CURSOR = "(a cursor)"


class Pager:
    """How a tool pages."""

    def __init__(self, tool: Tool, paging: Paging) -> None:
        self._paging, self._items = paging, tool.reads[0].items
        self.by_cursor, self.order, self.stale_error = paging.next is not None, paging.order, paging.stale
        self.has_limit, self.tells_of_more, self.starts_behind = map(bool, (paging.limit, paging.more, paging.before))
        self.default_limit = tool.default_limit
        self.largest_limit: int | None = tool.argument_schema(paging.limit).get("maximum") if paging.limit else None
        self.position_place = paging.cursor.location

    def encode(self, read: Read, arguments: JsonObject) -> JsonObject:
        paging = self._paging
        for field, value in ((paging.limit, read.limit), (paging.cursor, read.position), (paging.before, read.before)):
            arguments = field.put(arguments, value) if field and value is not None else arguments
        return arguments

    def position_in(self, arguments: Json) -> Json:
        return scalar(self._paging.cursor.get(arguments))

    def without_position(self, arguments: JsonObject) -> JsonObject:
        first_page: JsonObject = self._paging.cursor.without(arguments)
        return first_page

    def starts_at_the_top(self, arguments: Json) -> bool:
        return not self.position_in(arguments) and not (self._paging.before and self._paging.before.get(arguments))

    def next_position(self, arguments: Json, body: Json) -> Json:
        """The cursor or offset of the page after this one, or None."""
        if self._paging.next:
            return scalar(self._paging.next.get(body)) or None
        offset, count = self.position_in(arguments), len(self._items.get(body))
        return (offset if isinstance(offset, int) else 0) + count if count else None

    def cursor_place(self, body: Json) -> Location | None:
        return self._paging.next.location if self._paging.next and self._paging.next.nodes(body) else None

    def says_more(self, body: Json) -> Json:
        return self._paging.more.get(body) if self._paging.more else None


class Reader:
    """A tool that reads the items of one collection."""

    def __init__(self, tool: Tool, reads: Reads, collection: CollectionAdapter, pager: Pager | None) -> None:
        self._tool, self._reads, self.collection, self.pager = tool, reads, collection, pager
        wanted = reads.by_id or reads.by_ids
        self.takes_one_id, self.takes_ids, self.gets = bool(reads.by_id), bool(reads.by_ids), bool(wanted)
        needs_ids = wanted is not None and wanted.location[0] in tool.input.document.get("required", ())
        self.narrowing = Narrowing(tool, reads)
        self.lists = reads.items.many and not needs_ids and not self.narrowing.is_always
        """Whether it gives the whole list, when nothing narrows it."""
        self.searched = [str(each.location[0]) for each in reads.search.fields] if reads.search else []
        """The fields in which it looks, if it is a search."""
        self.is_prose = reads.occurs is not None or bool(tool.text and tool.text.pattern)
        self._covers = _covered_fields(tool, reads)
        self.most_ids: int | None = tool.argument_schema(reads.by_ids).get("maxItems") if reads.by_ids else 1
        self.partial_from = reads.partial_from
        self.if_missing, self.names_missing = reads.if_missing, bool(reads.by_ids and reads.missing)
        self.gives_revision, self.gives_item_revisions = bool(reads.revision), bool(reads.item_revision)
        self.extent: Literal["exact", "whole", "part"] = "part"

    def promise_whole_items(self) -> None:
        """Make this the read that must show every written field. The others may show fewer."""
        self.extent = "exact" if self._reads.value.location else "whole"

    def can_show(self, field: str, value: Json) -> bool:
        """Whether a reply would differ if the field did not hold this value."""
        has_text = any(isinstance(each, str) for _, each in walk(value))
        return self._covers is None or (field in self._covers and (has_text or self._reads.occurs is None))

    def encode(self, read: Read, example: JsonObject) -> JsonObject:
        """The arguments of the read. An example supplies the required rest, and ids are still the run's names."""
        arguments = {name: example[name] for name in self._tool.input.document.get("required", ()) if name in example}
        if read.names is not None and self._reads.by_ids:
            arguments = self._reads.by_ids.put(arguments, list(read.names))
        elif read.names and self._reads.by_id:
            arguments = self._reads.by_id.put(arguments, read.names[0])
        arguments = self.narrowing.encode(arguments, read.narrowed_by)
        if read.word is not None and self._reads.search:
            arguments = self._reads.search.query.put(arguments, read.word)
        return self.pager.encode(read, arguments) if self.pager else arguments

    def decode(self, arguments: Json, owned: OwnedItems) -> Read:
        ids = [each for _, each in self.ids_in(arguments)]
        is_get = bool(ids) or bool(self._reads.by_ids and self._reads.by_ids.nodes(arguments))
        return Read(
            names=tuple(owned.name_of(each) or scalar(each) for each in ids) if is_get else None,
            position=self.pager.position_in(arguments) if self.pager else None,
            parent=self._reads.parent.get(arguments) if self._reads.parent else None,
            stale_error=self.pager.stale_error if self.pager else None,
        )

    def outcome(self, read: Read, arguments: Json, reply: Reply, owned: OwnedItems) -> Outcome:
        reads, pager, body = self._reads, self.pager, reply.body
        if not reply.ok:
            return Outcome(reply.status, absent=(read.names or ()) if reply.has(reads.if_missing) else ())
        views, listed, text = [], [], reply.text if self.is_prose else None
        asked = reads.by_id.get(arguments) if reads.by_id and not reads.items.many else None
        for entry in reads.items.get(body) if reads.occurs is None else ():
            name = owned.recognise(item := self._as_written(entry, owned, asked), read.parent)
            listed.append(name or self.collection.id_in(item))
            if name:
                revision = scalar(reads.item_revision.get(entry)) if reads.item_revision else None
                fields = item if isinstance(item, dict) else {}
                views.append(View(name, fields, self.extent, revision, owned.originals.get(name), self._covers, text))
        for name in self._named_in_text(read, reply.text, owned) if self.is_prose else ():
            if name not in listed:
                listed.append(name)
                traces = owned.texts_of(name, reply.text) if reads.occurs else ()
                views.append(View(name, {}, "text", covers=self._covers, text=text, traces=traces))
        following = pager.next_position(arguments, body) if pager else None
        is_all = not pager or (
            pager.starts_at_the_top(arguments) and (following is None or pager.says_more(body) is False)
        )
        may_omit = reads.partial_from is not None and len(listed) >= reads.partial_from
        # A wait gives only what is new.
        is_all = is_all and self._tool.effect == "read" and not self.narrowing.narrows(arguments) and not may_omit
        shown = {each.name for each in views}
        return Outcome(
            "ok",
            revision=scalar(reads.revision.get(body)) if reads.revision else None,
            views=tuple(views),
            listed=tuple(listed),
            absent=tuple(each for each in read.names or () if is_all and each not in shown),
            is_complete=is_all and read.names is None,
            order=pager.order if pager and pager.order != "id" else None,
            next=following,
            may_omit=may_omit,
        )

    def _named_in_text(self, read: Read, text: str, owned: OwnedItems) -> list[str]:
        """The items that prose shows, whether or not a pattern can pick them out."""
        if self._reads.items.many:
            return [each for each in owned.named_in(text) if read.names is None or each in read.names]
        if self._reads.occurs is None or not read.names:
            return []
        if not self.collection.has_server_ids:
            return list(filter(owned.name_of, read.names))
        for name in (shown := [each for each in owned.named_in(text) if each in read.names]):
            owned.confirm(name)
        return shown

    def missing_ids(self, body: Json) -> list[Json] | None:
        """The ids that a reply says do not exist, or None if it has no such list."""
        missing = self._reads.missing.get(body) if self._reads.missing else None
        return missing if isinstance(missing, list) else None

    def ids_in(self, arguments: Json) -> list[tuple[Location, Json]]:
        """The ids that the arguments ask for, with their places."""
        found = self._reads.by_id.nodes(arguments) if self._reads.by_id else []
        if self._reads.by_ids and isinstance(ids := self._reads.by_ids.get(arguments), list):
            found += [((*self._reads.by_ids.location, index), each) for index, each in enumerate(ids)]
        return found

    def is_among_ids(self, place: Location) -> bool:
        return self._reads.by_ids is not None and place[:-1] == self._reads.by_ids.location

    def is_the_id(self, place: Location) -> bool:
        return self._reads.by_id is not None and place == self._reads.by_id.location

    def revision_places(self, body: Json) -> list[Location]:
        """Where a reply gives the collection's revision, or those of its items."""
        reads = self._reads
        places = [at for at, _ in reads.revision.find(body)] if reads.revision else []
        for index, entry in enumerate(reads.items.get(body)):
            found = reads.item_revision.find(entry) if reads.item_revision else ()
            places += [reads.items.location(index) + at for at, _ in found]
        return places

    def copy_own_part(self, body: Json, visible: Json, owned: OwnedItems) -> Json:
        """`visible`, with as much of a reply's body as shows nothing of anyone else's."""
        reads = self._reads
        entries = reads.items.get(body)
        items = [each if owned.recognise(self._as_written(each, owned)) else SOMEONE_ELSES for each in entries]
        visible = reads.items.put(visible, items) if items or reads.items.many else visible
        if not isinstance(visible, dict):
            return visible
        if reads.revision and isinstance(revision := reads.revision.get(body), int):
            visible = reads.revision.put(visible, revision)
        if reads.missing and (missing := self.missing_ids(body)) is not None:
            visible = reads.missing.put(visible, [each if owned.name_of(each) else "(another id)" for each in missing])
        return visible

    @property
    def is_whole_body(self) -> bool:
        """Whether the result is just the item or items, so that its top fields may be someone else's."""
        return not self._reads.items.field.location

    def _as_written(self, entry: Json, owned: OwnedItems, asked: Json = None) -> Json:
        """An item of a read, with its id and fields as they are written. One with no id is the one `asked` for."""
        reads, collection = self._reads, self.collection
        found = reads.value.get(entry)
        if not isinstance(item := found, dict) and not reads.id:
            return item
        item = item if isinstance(item, dict) else {}
        for written, read in reads.fields:
            item = written.put(item, read.get(found)) if read.nodes(found) else item
        for written, parts in reads.gathered:
            item = written.put(item, parts.values(found))
        shown = reads.id.get(entry) if reads.id else collection.id_in(item)
        item_id = asked if shown is None else shown if scalar(shown) in owned.stored else collection.as_written(shown)
        return item if item_id is None or (item_id is shown and not reads.id) else collection.with_id(item, item_id)


def _covered_fields(tool: Tool, reads: Reads) -> frozenset[str] | None:
    """The written fields that a result in prose can show."""
    if reads.occurs is not None:
        return frozenset(str(each.location[0]) for each in reads.occurs)
    if not tool.text:
        # An item that is just its id has no fields to show.
        return frozenset() if reads.id and not reads.id.location else None
    groups = tool.text.pattern.groupindex if tool.text.pattern else [str(tool.text.field)]
    return frozenset([*groups, *(str(written.location[0]) for written, _ in (*reads.fields, *reads.gathered))])
