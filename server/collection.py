"""A collection as a handler sees it. Changes are held until the pipeline saves them."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from sqlalchemy import Connection

from troth.contract import manifest
from troth.contract.values import Json, JsonObject
from troth.server.storage.collections import Record, StoredCollection


class ItemWithoutId(Exception):
    """A handler stored a value that has no text where its collection declares the id."""


class Collection:
    def __init__(self, connection: Connection, contract: manifest.Contract, name: str) -> None:
        self.declared = contract.collections[name]
        self.stored = StoredCollection(connection, contract.name, name)
        self._before: dict[str, Record | None] = {}
        self._after: dict[str, Record | None] = {}

    @cached_property
    def revision(self) -> int:
        """As it was before this call."""
        return self.stored.revision()

    @property
    def revision_after(self) -> int:
        return self.revision + bool(self._after)

    def shown(self, revision: int) -> Json:
        """A revision as callers see it. Items draw on their collection's count, so none ever gets an old one."""
        is_opaque = self.declared.revision_per == "item" and not self.declared.counts_revisions
        return f"r{revision}" if is_opaque else revision

    def load(self, ids: Iterable[str]) -> None:
        """Fetch several items in one query, ahead of `get`."""
        if wanted := [each for each in ids if each not in self._before]:
            self._before |= dict.fromkeys(wanted) | {record.id: record for record in self.stored.scan(wanted)}

    def get(self, item_id: str) -> Record | None:
        self.load([item_id])
        return self._after.get(item_id, self._before[item_id])

    def all(self) -> list[Record]:
        """Every item, in id order. For small collections."""
        self._before |= {record.id: record for record in self.stored.scan()}
        return [record for _, record in sorted((self._before | self._after).items()) if record]

    def put(self, value: JsonObject, *, extra: JsonObject | None = None, tags: Iterable[str] | None = None) -> Record:
        """Create the item or replace its value. What is stored beside it stays, unless it is given."""
        item_id, revision = self.declared.id.get(value), self.revision + 1
        if not isinstance(item_id, str):
            raise ItemWithoutId
        record = self.get(item_id) or Record(item_id, value, created=revision)
        extra, listed = record.extra if extra is None else extra, record.tags if tags is None else tuple(tags)
        self._after[item_id] = record = replace(record, value=value, extra=extra, tags=listed, revision=revision)
        return record

    def delete(self, item_id: str) -> None:
        if self.get(item_id):
            self._after[item_id] = None

    def save(self) -> None:
        if self._after:
            self.stored.save([(self._before[each], record) for each, record in self._after.items()], self.revision + 1)
