"""A collection as an app sees it. Changes are held until its transaction saves them."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice

from sqlalchemy import Connection

from troth.contract.documents.values import Json, JsonObject
from troth.server.codec import NotStorable
from troth.server.failures import Mistake
from troth.server.handlers.catalog import Shape, key_of
from troth.server.handlers.effects import Effects
from troth.server.storage.collections import Address, Record, StoredCollection, inside
from troth.server.storage.index import LARGEST_BACKLOG, Selection, StoredIndex

Change = tuple[Record | None, Record | None]
"""An item before and after, with None where it does not exist."""


class Collection:
    """docs/handlers.md lists the attributes that are public."""

    def __init__(
        self, connection: Connection, contract: str, shape: Shape, parent: str | None, effects: Effects
    ) -> None:
        self.contract, self.shape, self.inside, self._effects = contract, shape, parent, effects
        self.address: Address = contract, inside(shape.name, parent)
        self.stored = StoredCollection(connection, *self.address)
        self.named_parent: str | None = None
        """The parent that the call names, in a collection that spans them all."""
        self._wrong_place = shape.why_not_stored(parent)
        self._before: dict[str, Record | None] = {}
        self._after: dict[str, Record | None] = {}
        self._put_at: dict[str, tuple[str, int]] = {}
        self._documents: dict[str, JsonObject] = {}

    @cached_property
    def revision(self) -> int:
        """As it was before this transaction's changes."""
        return self.stored.revision()

    @property
    def revision_after(self) -> int:
        return self.revision + bool(self._after)

    @property
    def has_item_revisions(self) -> bool:
        return bool(self.shape.declared and self.shape.declared.revision_per == "item")

    def shown(self, revision: int) -> Json:
        """A revision as callers see it. Items draw on their collection's count, so none ever gets an old one."""
        is_opaque = self.has_item_revisions and self.shape.declared and not self.shape.declared.counts_revisions
        return f"r{revision}" if is_opaque else revision

    def load(self, ids: Iterable[str | int]) -> None:
        """Fetch several items in one query, ahead of `get`."""
        keys = (each if type(each) is str else key_of(each) or "" for each in ids)
        if wanted := [each for each in keys if each not in self._before]:
            self._before |= dict.fromkeys(wanted) | {record.id: record for record in self.stored.scan(wanted)}

    def get(self, item_id: str | int) -> Record | None:
        if (key := item_id if isinstance(item_id, str) else key_of(item_id) or "") not in self._before:
            self.load([key])
        return self._after.get(key, self._before[key])

    def get_in_named_parent(self, item_id: str | int) -> Record | None:
        record = self.get(item_id)
        return record if record is None or self.is_in_named_parent(record) else None

    def is_in_named_parent(self, record: Record) -> bool:
        return self.named_parent is None or self.shape.parent_of(record) in (self.named_parent, None)

    def all(self) -> list[Record]:
        """Every item, in id order. For small collections."""
        self._before |= {record.id: record for record in self.stored.scan()}
        return [record for _, record in sorted((self._before | self._after).items()) if record]

    def find(
        self,
        where: Mapping[str, Json] | None = None,
        words: str = "",
        *,
        parent: str | int | None = None,
        one_per: str | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Record]:
        """The stored items that match, newest first. With `one_per`, only the newest for each value of that filter."""
        wanted = self.selection((where or {}).items(), words, parent=key_of(parent))
        if one_per is None:
            records = self.index.newest(wanted)
        else:
            # The index only proposes the items that have some words, so it cannot tell which is the first that does.
            groups = None if words else self.shape.definition.terms_at(one_per)
            records = self._firsts(self.index.newest(wanted, one_per=groups), one_per)
        return list(islice(records, offset, None if limit is None else offset + limit))

    def count(self, where: Mapping[str, Json] | None = None, *, parent: str | int | None = None) -> int:
        return self.index.count(self.selection((where or {}).items(), parent=key_of(parent)))

    def selection(
        self,
        where: Iterable[tuple[str, Json]],
        words: str = "",
        searched: Sequence[str] = (),
        parent: str | None = None,
    ) -> Selection:
        parent = self.named_parent if parent is None else parent
        if parent is not None and not self.shape.spans_parents:
            raise Mistake(f"{self.shape.name} does not span parents; name the parent in collection() instead")
        # An item whose parent was never stored shows in each, rather than in none.
        parents = None if parent is None else [parent, None]
        return self.shape.definition.selection(where, words, searched, parents, self._document)

    @cached_property
    def index(self) -> StoredIndex:
        index = StoredIndex(self.stored, self.shape.definition.digest)
        self._note_backlog(index.backlog)
        return index

    def put(self, value: JsonObject, *, extra: JsonObject | None = None, parent: str | int | None = None) -> Record:
        """Create the item or replace its value. What is stored beside it stays, unless it is given."""
        if not (isinstance(value, dict) and (extra is None or isinstance(extra, dict))):
            kind = type(extra if isinstance(value, dict) else value).__name__
            raise Mistake(f"an item and its extra must be dicts, and put() got one of the type {kind}")
        if (key := key_of(self.shape.id.get(value))) is None:
            raise Mistake(f"an item of {self.shape.name} needs text or an integer at {self.shape.id}")
        if self._wrong_place:
            raise Mistake(self._wrong_place)
        old, revision = self.get(key), self.revision + 1
        if extra is None:
            extra = old.extra if old else {}
        parent_id = self._parent_for(value, old, key_of(parent)) if self.shape.spans_parents else None
        self._after[key] = record = Record(key, value, extra, revision, old.created if old else revision, parent_id)
        # A value is encoded only when it is saved, and by then the handler has returned.
        caller = sys._getframe(1)
        self._put_at[key] = caller.f_code.co_filename, caller.f_lineno
        return record

    def delete(self, item_id: str | int) -> None:
        if record := self.get(item_id):
            self._after[record.id] = None

    def save(self) -> list[Change]:
        """Write the changes so far, and give them."""
        if not self._after:
            return []
        changes = [(self._before[key], record) for key, record in self._after.items()]
        try:
            self.stored.save(changes, revision := self.revision + 1)
        except NotStorable as error:
            key = next(new.id for _, new in changes if new and (error.value is new.value or error.value is new.extra))
            raise Mistake(f"an item of {self.shape.name} {error}", "{}:{}".format(*self._put_at[key])) from None
        self._effects.written.add(self.address)
        self._note_backlog(len(changes))
        self._before |= self._after
        self._after, self._documents, self.revision = {}, {}, revision
        self.__dict__.pop("index", None)
        return changes

    def forget(self) -> None:
        """Free what was read. For work on more items than memory should hold."""
        self._before = {key: self._before[key] for key in self._after}

    def _parent_for(self, value: JsonObject, old: Record | None, given: str | None) -> str | None:
        field = self.shape.parent_field
        known = key_of(field.get(value)) if field else None, given, old and self.shape.parent_of(old)
        return next((each for each in known if each is not None), None if old else self.named_parent)

    def _note_backlog(self, count: int) -> None:
        if count and self.shape.definition:
            _, earlier = self._effects.unindexed.get(self.address, (None, 0))
            self._effects.unindexed[self.address] = self.shape.definition, earlier + count

    def _document(self, record: Record) -> JsonObject:
        """Kept, since a page's many queries each test the whole backlog."""
        if (found := self._documents.get(record.id)) is None:
            found = self.shape.definition.document(record)
            if len(self._documents) < LARGEST_BACKLOG:
                self._documents[record.id] = found
        return found

    def _firsts(self, records: Iterator[Record], path: str) -> Iterator[Record]:
        seen: set[str] = set()
        for record in records:
            if not seen.issuperset(values := self.shape.definition.values_at(path, self._document(record))):
                seen |= values
                yield record
