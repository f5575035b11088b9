"""Which items are the run's own. Nothing else decides that."""

import math
import re

from troth.conformance.model.events import Kind, Outcome, Write
from troth.conformance.names import FreshNames
from troth.conformance.operations.collections import CollectionAdapter
from troth.contract.documents.values import Json, compact


class OwnedItems:
    """The run's items in one collection, by name. A name is the id, or the mark where the server makes ids."""

    def __init__(self, collection: CollectionAdapter, fresh: FreshNames) -> None:
        self.collection, self._fresh = collection, fresh
        self.stored: dict[str, Json] = {}
        """The items that the run made and has not deleted, each with the id of its parent."""
        self.originals: dict[str, str] = {}
        """For each further item that the server made under a mark which it had before, that mark."""
        self._ids: dict[str, Json] = {}
        self._names: dict[str, str] = {}
        self._confirmed: set[str] = set()
        self._made: set[str] = set()
        """Every item whose create was not refused."""
        self._by_parent: dict[str, dict[str, None]] = {}
        """For each parent's id, every item that was ever stored in it, or sent to be."""
        self._maybe_deleted: set[str] = set()
        """Their delete got no reply, or failed part-way."""
        self._marks: dict[str, str] = {}
        """For each name that was ever written, the text by which a reply shows the item."""
        self._sent_for: dict[str, set[str]] = {}
        """For each fresh text, the items that it was sent for."""

    def id_of(self, name: str) -> Json:
        """None where the server makes ids, and has none for this name."""
        return self._ids.get(name) if self.collection.has_server_ids else name

    def name_of(self, item_id: Json) -> str | None:
        """None for an id that is not the run's."""
        if self.collection.has_server_ids:
            return self._names.get(_key(item_id))
        return item_id if self._fresh.is_own(item_id) else None

    def is_confirmed(self, name: str) -> bool:
        """Whether its id is safe to write to.

        A server's word that it gave an id to the run's item is not enough, since a faulty one may name someone
        else's. A read must have shown the run's mark on it.
        """
        return not self.collection.has_server_ids or name in self._confirmed

    def may_be_dropped(self, name: str) -> bool:
        """Whether an item that should be there may have had to make room for newer ones.

        Calls that overlap land in any order, so once there are too many, any of them may be the oldest.
        """
        is_expected = name in self.stored or (name in self._made and self.id_of(name) is None)
        return is_expected and len(self._made) > (self.collection.keeps_latest or math.inf)

    def made_in(self, parent_id: Json) -> list[str]:
        """The items of one parent, whether or not they are still stored."""
        return list(self._by_parent.get(_key(parent_id), ()))

    def recognise(self, item: Json, parent: Json = None) -> str | None:
        """The name of an item that was read, if it is the run's."""
        item_id, mark = self.collection.id_in(item), self.collection.mark_in(item)
        name = self.name_of(item_id)
        # Where an id was given twice, the item that has it now may be the second.
        is_idless = isinstance(mark, str) and mark in self._marks and mark not in self._ids
        if not self.collection.has_server_ids or (name in self._confirmed and name in self.stored and not is_idless):
            return name
        if not isinstance(mark, str) or not (self._fresh.is_own(mark) or mark == name):
            return None
        if name is None or is_idless or (name not in self.stored and mark != self.originals.get(name, name)):
            name = self._adopt(mark, item_id, parent)
        self._confirmed.add(name)
        return name

    def named_in(self, text: str) -> list[str]:
        """The items, stored or not, whose id or mark stands in the text as a whole word."""
        marks = ((name, mark) for name, mark in self._marks.items() if mark in text and self._fresh.is_own(mark))
        return [name for name, mark in marks if re.search(rf"{re.escape(mark)}(?![A-Za-z0-9])", text)]

    def texts_of(self, name: str, text: str) -> tuple[str, ...]:
        """The fresh texts in some prose that can only have come from this item."""
        return tuple(each for each in self._fresh.texts_in(text) if self._sent_for.get(each) == {name})

    def confirm(self, name: str) -> None:
        """A read by its id has shown its mark."""
        self._confirmed.add(name)

    def record(self, write: Write, outcome: Outcome) -> None:
        kind = write.rules.kind
        self._marks |= {name: name for name in write.names if name not in self._marks}
        for name, given in write.items:
            for text in self._fresh.texts_in(str(given)):
                self._sent_for.setdefault(text, set()).add(name)
        self._made.update(write.names if kind.creates and outcome.status != "refused" else ())
        if kind.creates or write.new_name:
            self._by_parent.setdefault(_key(write.parent), {}).update(dict.fromkeys(write.names))
        if outcome.status != "ok":
            self._maybe_deleted.update(write.names if kind is Kind.DELETE else ())
            return
        for name, given in write.items if kind.updates and self.collection.has_server_ids else ():
            if isinstance(mark := self.collection.mark_in(given), str):
                self._marks[name] = mark
        if kind is Kind.CLEAR:
            self.stored = {name: parent for name, parent in self.stored.items() if parent != write.parent}
        elif kind is Kind.DELETE:
            for name in write.names:
                self.stored.pop(name, None)
        elif write.new_name:
            self.stored[write.new_name] = self.stored.pop(write.names[0], write.parent)
        elif kind.creates and not self.collection.has_server_ids:
            self.stored |= dict.fromkeys(write.names, write.parent)
        elif kind.creates:
            for (name, _), item_id in zip(write.items, outcome.ids, strict=False):
                holder = self.name_of(item_id)
                is_free = holder not in self.stored or holder in self._maybe_deleted
                if holder is None or (is_free and self.originals.get(holder, holder) != name):
                    self._adopt(name, item_id, write.parent)

    def _adopt(self, mark: str, item_id: Json, parent: Json) -> str:
        if earlier := self.name_of(item_id):
            # The server has given a deleted item's id to this one, so a call about that item would reach this.
            del self._ids[earlier]
            self.stored.pop(earlier, None)
        name = f"{mark} ({len(self.originals) + 2})" if mark in self._ids else mark
        if name != mark:
            self.originals[name] = mark
        self._ids[name], self.stored[name], self._names[_key(item_id)] = item_id, parent, name
        self._by_parent.setdefault(_key(parent), {})[name] = None
        return name


def _key(item_id: Json) -> str:
    """One reply may give an id as 7, and another as "7"."""
    return item_id if isinstance(item_id, str) else compact(item_id)
