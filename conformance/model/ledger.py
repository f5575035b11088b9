"""What each item of a run held when it was first read after its last write. Nothing may change that later."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from troth.conformance.model.events import Event, Kind, Write
from troth.conformance.model.items import ItemRules, is_foreseeable, written_over
from troth.contract.documents.values import Json, JsonObject


@dataclass(frozen=True)
class Entry:
    fields: JsonObject | None
    """None for an item that was deleted."""
    parent: Json
    written: Event
    is_confirmed: bool = False
    """A read has shown it so. Until then, `fields` are only what the write should have left."""


class Ledger:
    """It passes no verdict on a write: one that went wrong is the business of the check that made it."""

    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}
        self._busy_until: dict[str, float] = {}

    def confirmed(self) -> dict[str, Entry]:
        return {name: entry for name, entry in self.entries.items() if entry.is_confirmed}

    def forget(self, names: Iterable[str]) -> None:
        for name in list(names):
            self.entries.pop(name, None)

    def record_write(self, event: Event, write: Write) -> None:
        if write.rules.kind is Kind.CLEAR:
            self.forget(name for name, entry in self.entries.items() if entry.parent == write.parent)
        for name in write.names:
            self._busy_until[name] = max(event.ended, self._busy_until.get(name, 0))
            if name in self.entries:
                self.entries[name] = replace(self.entries[name], is_confirmed=False)
        for name, given in write.items if event.outcome.status == "ok" else ():
            earlier = self.entries.pop(name, None)
            stored, parent = (earlier.fields, earlier.parent) if earlier else (None, write.parent)
            if is_foreseeable(stored or {}, given, write.rules):
                self.entries[name] = Entry(None, parent, event)
                self.entries[write.new_name or name] = Entry(written_over(stored, given, write.rules), parent, event)

    def record_read(self, event: Event, rules: ItemRules) -> None:
        """For a read that shows all there is to see of its items."""
        outcome, parent = event.outcome, event.operation.parent
        # Nothing is known of an item that is stored twice.
        self.forget(name for name, count in Counter(each.name for each in outcome.views).items() if count > 1)
        missing = [n for n, e in self.entries.items() if e.parent == parent] if outcome.is_complete else outcome.absent
        for name, view in (dict.fromkeys(missing) | {each.name: each for each in outcome.views}).items():
            entry = self.entries.get(name)
            if not entry or entry.is_confirmed or event.started < self._busy_until.get(name, 0):
                continue
            if view and view.is_conclusive:
                self.entries[name] = replace(entry, fields=view.fields, is_confirmed=True)
            elif parent in (None, entry.parent) and not rules.mismatch(entry.fields, view):
                self.entries[name] = replace(entry, is_confirmed=True)
            elif parent in (None, entry.parent):
                del self.entries[name]
