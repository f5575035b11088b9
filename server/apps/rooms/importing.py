"""Read a data directory into the store. What the store has already stays as it is."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TypeGuard

from troth.contract import validate
from troth.contract.documents.explain import schema_problems
from troth.contract.documents.jsonfiles import Document, read_json
from troth.contract.documents.jsontext import NotJson
from troth.contract.documents.schema import Schema
from troth.contract.documents.values import Json, JsonObject, same
from troth.server import AppStore, Data, SetupError, timestamp
from troth.server.apps.rooms import room
from troth.server.apps.rooms.layout import LOG, Report, file_in, folder_of, is_name, passed_over, read_log

# Each batch is one transaction, and a running server's writes wait for no more than that.
_BATCH_MESSAGES, _BATCH_BYTES = 1000, 2**20

_TEXT, _KEY = {"type": "string"}, {"type": "string", "minLength": 1, "maxLength": 128}
_TIME = Schema(_TEXT | {"format": "date-time"})
_FIELDS = {"id": _KEY, "agentName": _KEY, "message": _TEXT, "timestamp": _TIME.document}
_MESSAGE = Schema(
    {
        "type": "object",
        "properties": _FIELDS | {"mentions": {"type": "array", "items": _TEXT}, "metadata": {"type": "object"}},
        "required": [*_FIELDS, "mentions"],
    }
)
_BY_NAME: JsonObject = {"type": "object"}

_strict_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


class Import:
    def __init__(self, store: AppStore, directory: Path, report: Report) -> None:
        self._store, self._directory, self._report = store, directory, report
        self._counts: Counter[str] = Counter()

    def run(self) -> Counter[str]:
        """How many rooms, members, cursors and messages were added, and how many messages were `known`."""
        index, folders = self._directory / "rooms.json", self._directory / "rooms"
        listed = self._by_name(index, "rooms")
        # A kill can leave the index empty, and an export has none.
        with passed_over(folders, self._report):
            found = sorted(folders.iterdir()) if folders.is_dir() else []
            listed |= {each.name: {} for each in found if each.name not in listed and each.is_dir()}
        for name, about in listed.items():
            with passed_over(folders, self._report):
                folder = folder_of(self._directory, name)
                self._add_room(index, name, about)
                self._add_messages(folder / LOG, name)
                self._add_members(folder / "presence.json", name)
                self._add_cursors(folder / "read_status.json", name)
        return self._counts

    def _add_room(self, path: Path, name: str, about: JsonObject) -> None:
        value = self._as_call(path, "agent_communication_create_room", {"roomName": name}, about, "description")
        self._add(room.ROOMS, None, {name: (value, {"createdAt": _time(about.get("createdAt"))})})

    def _add_members(self, path: Path, name: str) -> None:
        members = {}
        for agent, about in self._by_agent(path, "users"):
            given = {"agentName": agent, "roomName": name}
            value = self._as_call(path, "agent_communication_enter_room", given, about, "profile")
            status = "online" if about.get("status") == "online" else "offline"
            members[agent] = value, {"status": status, "joinedAt": _time(about.get("joinedAt"))}
        self._add(room.MEMBERS, name, members)

    def _add_cursors(self, path: Path, name: str) -> None:
        last_read = {agent: about.get("lastReadMessageId") for agent, about in self._by_agent(path, None)}

        def positions(data: Data) -> dict[str, int | None]:
            log = data.log(room.MESSAGES, name)
            return {agent: log.position_of(each) for agent, each in last_read.items() if _is_text(each)}

        # A cursor at a message that was cleared leaves the whole history unread, as no cursor does.
        found = self._store.read(positions)
        self._add(room.CURSORS, name, {who: ({"id": who, "position": at}, {}) for who, at in found.items() if at})

    def _add(self, kind: str, parent: str | None, items: dict[str, tuple[JsonObject, JsonObject]]) -> None:
        def add(data: Data) -> int:
            collection = data.collection(kind, parent)
            new = [each for key, each in items.items() if not collection.get(key)]
            for value, extra in new:
                collection.put(value, extra=extra)
            return len(new)

        self._counts[kind] += self._store.write(add) if items else 0

    def _add_messages(self, path: Path, name: str) -> None:
        for batch in self._batches(path):
            added, clashes = self._store.write(partial(_append_new, name, batch))
            self._counts.update({room.MESSAGES: added, "known": len(batch) - added - len(clashes)})
            for line in clashes:
                self._report(f"{_place(path, line)}: another message of this room has the same id")

    def _batches(self, path: Path) -> Iterator[list[Document]]:
        batch: list[Document] = []
        used = 0
        for line, size in self._lines(path):
            batch.append(line)
            if (used := used + size) >= _BATCH_BYTES or len(batch) == _BATCH_MESSAGES:
                yield batch
                batch, used = [], 0
        if batch:
            yield batch

    def _lines(self, path: Path) -> Iterator[tuple[Document, int]]:
        with passed_over(path, self._report):
            if not file_in(self._directory, path).exists():
                return
            for each in read_log(path):
                if isinstance(each, NotJson):
                    self._report(f"{path}:{each.line}:{each.column}: {each.cause}")
                elif not (size := _size(each.value)):
                    self._report(f"{_place(path, each)}: holds half of a surrogate pair, or an infinite number")
                elif problem := next(schema_problems(_MESSAGE, each.value), None):
                    self._report(f"{_place(path, each)}: {problem}")
                else:
                    yield each, size

    def _by_name(self, path: Path, field: str | None) -> dict[str, JsonObject]:
        """The objects in a file, or in one of its fields. A file appears on first use, so it may be missing."""
        schema = {"type": "object", "properties": {field: _BY_NAME}, "required": [field]} if field else _BY_NAME
        found: JsonObject = {}
        with passed_over(path, self._report):
            if file_in(self._directory, path).exists():
                whole = read_json(path, Schema(schema))
                found = whole[field] if field else whole
        for name in [name for name, about in found.items() if not isinstance(about, dict)]:
            self._report(f"{path}: what it says of {name[:60]!r} is not an object")
            del found[name]
        return found

    def _by_agent(self, path: Path, field: str | None) -> Iterator[tuple[str, JsonObject]]:
        for agent, about in self._by_name(path, field).items():
            if is_name(agent) and agent != room.SYSTEM:
                yield agent, about
            else:
                self._report(f"{path}: no agent can have the name {agent[:60]!r}")

    def _as_call(self, path: Path, tool: str, given: JsonObject, about: JsonObject, optional: str) -> JsonObject:
        """The arguments that would have made an item, with its optional field if the tool would take it."""
        whole = given | {name: each for name, each in about.items() if name == optional}
        if (verdict := validate(self._store.contract, tool, whole)).valid:
            return whole
        self._report(f"{path}: the {optional} of {next(iter(given.values()))} is left out: {verdict.problems[0]}")
        return given


def require_data_directory(directory: Path) -> None:
    if not any(directory.glob("rooms.json")) and not any(directory.glob("rooms/*/")):
        raise SetupError(f"{directory} has neither rooms.json nor a room under rooms/. Name the data directory itself.")


def _append_new(name: str, batch: list[Document], data: Data) -> tuple[int, list[Document]]:
    log, clashes = data.log(room.MESSAGES, name), []
    new: dict[str, JsonObject] = {}
    for line in batch:
        position = log.position_of(key := line.value["id"])
        first = new.setdefault(key, line.value) if position is None else log.newest(1, before=position + 1)[0].value
        if first is not line.value and not same(first, line.value):
            clashes.append(line)
    room.append(log, *new.values())
    return len(new), clashes


def _place(path: Path, document: Document) -> str:
    ((line, column),) = document.text.positions(document.offset, [()])
    return f"{path}:{line}:{column}"


def _size(value: Json) -> int:
    """Zero for what a parser lets through, but no result can carry."""
    try:
        return len(_strict_json(value).encode())
    except ValueError:
        return 0


def _is_text(value: Json) -> TypeGuard[str]:
    return isinstance(value, str) and bool(_size(value))


def _time(given: Json) -> str:
    return given if _is_text(given) and _TIME.accepts(given) else timestamp()
