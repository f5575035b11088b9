"""A log as an app sees it."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection

from troth.contract.documents.values import JsonObject
from troth.server.codec import NotStorable
from troth.server.failures import Mistake
from troth.server.handlers.catalog import key_of
from troth.server.handlers.effects import Effects
from troth.server.storage.collections import Address
from troth.server.storage.logs import StoredLog


class Log(StoredLog):
    """Entries in the order of their commits. Each can be found by its id, and by each of its tags."""

    def __init__(self, connection: Connection, address: Address, effects: Effects, *, may_write: bool) -> None:
        super().__init__(connection, *address)
        self._address, self._effects, self._may_write = address, effects, may_write

    def append(self, entry_id: str | int, value: JsonObject, tags: Iterable[str] = ()) -> None:
        self.extend([(entry_id, value, tags)])

    def extend(self, new: Sequence[tuple[str | int, JsonObject, Iterable[str]]]) -> None:
        self._note_write()
        for _, value, tags in new:
            if not isinstance(value, dict) or isinstance(tags, str):
                raise Mistake("an entry must be a dict, and its tags a list")
        try:
            super().extend([(_key(entry_id), value, tags) for entry_id, value, tags in new])
        except NotStorable as error:
            raise Mistake(f"an entry {error}") from None

    def position_of(self, entry_id: str | int) -> int | None:
        return super().position_of(_key(entry_id))

    def clear(self) -> int:
        self._note_write()
        self._effects.has_cleared = True
        return super().clear()

    def _floor(self) -> int:
        floor = super()._floor()
        # Whoever cleared it may have ended before its rows were gone.
        self._effects.has_cleared |= bool(floor)
        return floor

    def _note_write(self) -> None:
        if not self._may_write:
            raise Mistake("a log can be changed only by a tool whose effect is write or external")
        self._effects.written.add(self._address)


def _key(entry_id: str | int) -> str:
    if (key := key_of(entry_id)) is None:
        raise Mistake("the id of an entry must be text or an integer")
    return key
