"""A collection as a handler sees it. Changes are held until the pipeline saves them."""

from collections.abc import Iterable
from functools import cached_property

from sqlalchemy import Connection

from troth.contract.documents.paths import Field
from troth.contract.documents.values import Json, JsonObject
from troth.contract.format import manifest
from troth.server.storage.collections import Record, StoredCollection, inside

_PLAIN_ID = Field("$.id")


class ItemWithoutId(Exception):
    """A handler stored a value that has no text or integer where its collection declares the id."""


def key_of(item_id: Json) -> str | None:
    """The text under which an id is stored, if it is one. Whole numbers are padded, so that they sort by value."""
    return item_id if isinstance(item_id, str) else f"{item_id:020}" if type(item_id) is int else None


class Collection:
    """A name that the contract does not declare is the handlers' own, and its items have their id at `$.id`."""

    def __init__(self, connection: Connection, contract: manifest.Contract, name: str, parent: Json = None) -> None:
        self._address = (contract, name, parent)
        self._declared = contract.collections.get(name)
        self._id = self._declared.id if self._declared else _PLAIN_ID
        self.stored = StoredCollection(connection, contract.name, inside(name, key_of(parent)))
        self._before: dict[str, Record | None] = {}
        self._after: dict[str, Record | None] = {}

    @cached_property
    def revision(self) -> int:
        """As it was before this call."""
        return self.stored.revision()

    @property
    def revision_after(self) -> int:
        return self.revision + bool(self._after)

    @property
    def has_item_revisions(self) -> bool:
        return bool(self._declared and self._declared.revision_per == "item")

    def on(self, connection: Connection) -> "Collection":
        """The same collection, as a transaction finds it."""
        return Collection(connection, *self._address)

    def shown(self, revision: int) -> Json:
        """A revision as callers see it. Items draw on their collection's count, so none ever gets an old one."""
        is_opaque = self.has_item_revisions and self._declared and not self._declared.counts_revisions
        return f"r{revision}" if is_opaque else revision

    def load(self, ids: Iterable[str]) -> None:
        """Fetch several items in one query, ahead of `get`."""
        if wanted := [each for each in ids if each not in self._before]:
            self._before |= dict.fromkeys(wanted) | {record.id: record for record in self.stored.scan(wanted)}

    def get(self, item_id: str | int) -> Record | None:
        if (key := key_of(item_id) or "") not in self._before:
            self.load([key])
        return self._after.get(key, self._before[key])

    def all(self) -> list[Record]:
        """Every item, in id order. For small collections."""
        self._before |= {record.id: record for record in self.stored.scan()}
        return [record for _, record in sorted((self._before | self._after).items()) if record]

    def put(self, value: JsonObject, *, extra: JsonObject | None = None, tags: Iterable[str] | None = None) -> Record:
        """Create the item or replace its value. What is stored beside it stays, unless it is given."""
        item_id, revision = key_of(self._id.get(value)), self.revision + 1
        if item_id is None:
            raise ItemWithoutId
        record = self.get(item_id) or Record(item_id, value, created=revision)
        extra, listed = record.extra if extra is None else extra, record.tags if tags is None else tuple(tags)
        self._after[item_id] = record = Record(item_id, value, extra, listed, revision, record.created)
        return record

    def delete(self, item_id: str | int) -> None:
        if record := self.get(item_id):
            self._after[record.id] = None

    def undo(self, connection: Connection) -> None:
        """In a later transaction, put back what this one changed."""
        later = self.on(connection)
        for key in self._after:
            if old := self._before[key]:
                later.put(old.value, extra=old.extra, tags=old.tags)
            else:
                later.delete(key)
        later.save()

    def save(self) -> None:
        if self._after:
            self.stored.save([(self._before[each], record) for each, record in self._after.items()], self.revision + 1)
