"""Turn a list of abstract moves into a scenario whose expectations come from the model."""

import json
from dataclasses import dataclass
from functools import cache

from troth.conformance.cases import changes, invalid
from troth.conformance.cases.subject import Subject
from troth.conformance.model import Model, State, Written
from troth.contract.documents.schema import described, fields
from troth.contract.documents.values import Json, JsonObject, canonical, path_text

SLOTS = 4
_FAR_AHEAD = 10**15


@dataclass(frozen=True)
class Put:
    """One item of a write. `shape` picks among the valid items, and then the invalid ones."""

    slot: int
    shape: int
    text: str


@dataclass(frozen=True)
class Publish:
    items: tuple[Put, ...]
    behind: int = 0
    """How many revisions old the caller's view is. Below zero, it is one that has not been reached."""
    key_of: int | None = None


@dataclass(frozen=True)
class Resend:
    which: int


@dataclass(frozen=True)
class Look:
    slot: int


@dataclass(frozen=True)
class Turn:
    """Open a cursor, or use the open one."""


Move = Publish | Resend | Look | Turn


@cache
def shapes(subject: Subject) -> tuple[list[JsonObject], list[JsonObject]]:
    """Valid items, and invalid ones."""
    updates = (*changes.refused(subject), *changes.allowed(subject))
    items = [*subject.templates, *(case.value.after for case in updates if case.value.level == "must")]
    valid = {canonical(each): each for each in items}
    return list(valid.values()), [case.value for case in invalid.bad_items(subject)]


class Script:
    """The model counts revisions 0, 1, 2, and the scenario captures what the server calls each of them."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._model, self._state = subject, Model(subject), State(0)
        self._steps: list[JsonObject] = []
        self._sent: list[JsonObject] = []
        self._touched: dict[int, None] = {}
        self._cursor: tuple[list[str], int] | None = None
        if revision := subject.reads.revision:
            self._read([self._id(0)], capture={"revision0": revision.text})

    def scenario(self, moves: list[Move]) -> JsonObject:
        for move in moves:
            match move:
                case Publish():
                    self._publish(move)
                case Resend(which) if self._sent:
                    self._write(self._sent[which % len(self._sent)])
                case Look(slot):
                    self._look(slot)
                case Turn():
                    self._turn()
        for slot in self._touched:
            self._look(slot)
        return {
            "guarantee": "model",
            "requirement": "Each call has the outcome that the contract's declarations give it.",
            "fresh": ["run"],
            "steps": self._steps,
        }

    def _id(self, slot: int) -> str:
        return f"${{run}}item{slot}"

    def _publish(self, move: Publish) -> None:
        subject, tool, stored = self._subject, self._subject.writer, dict(self._state.items)
        valid, bad = shapes(subject)
        items = []
        for put in move.items[: subject.batch_size]:
            shape = [*valid, *bad][put.shape]
            # Whether a write that changes nothing raises the revision is free, so each one changes something.
            item = subject.stamped(shape, f"{len(self._steps)}{put.text}") if put.shape < len(valid) else shape
            item = subject.with_id(item, self._id(put.slot))
            before = json.loads(stored.get(self._id(put.slot), "null"))
            if (
                before
                and changes.touches_free(subject, before, item)
                and not changes.touches_immutable(subject, before, item)
            ):
                continue
            items.append(item)
            self._touched[put.slot] = None
        if not items:
            return
        arguments = subject.arguments_for(tool, items)
        if tool.idempotency:
            number = len(self._sent) if move.key_of is None else move.key_of % (len(self._sent) + 1)
            arguments = tool.idempotency.key.put(arguments, f"${{run}}key{number}")
        if tool.revision:
            seen = _FAR_AHEAD if move.behind < 0 else max(self._state.revision - move.behind, 0)
            arguments = tool.revision.expected.put(arguments, seen)
        self._sent.append(arguments)
        self._write(arguments)

    def _write(self, arguments: JsonObject) -> None:
        tool, write = self._subject.writer, self._model.write(arguments)
        if tool.revision and write.expected != _FAR_AHEAD:
            arguments = tool.revision.expected.put(arguments, f"${{revision{write.expected}}}")
        result = tool.revision and tool.revision.result
        step: JsonObject = {"call": tool.name, "arguments": arguments}
        if (earlier := self._model.replay(self._state, write)) is not None:
            step |= {"expect": {result.text: f"${{revision{earlier}}}"}} if result else {}
        elif codes := self._model.refusals(self._state, write):
            step["error"] = codes
        else:
            revision = self._state.revision + 1
            self._state = self._model.step(self._state, Written(write, None, str(revision), revision))
            step |= {"capture": {f"revision{revision}": result.text}} if result else {}
        self._steps.append(step)

    def _look(self, slot: int) -> None:
        reads, stored = self._subject.reads, dict(self._state.items).get(self._id(slot))
        expect: JsonObject = {}
        absent = [path_text(reads.items.location(0))]
        if stored:
            item, place = json.loads(stored), reads.items.location(0) + reads.value.location
            expect[path_text(place)] = item
            absent = [
                path_text((*place, *location, name))
                for location, node, schema in described(self._subject.item_schema, item)
                for name in fields(schema)
                if name not in node
            ]
        if reads.revision and self._subject.writer.revision:
            expect[reads.revision.text] = f"${{revision{self._state.revision}}}"
        self._read([self._id(slot)], expect=expect, absent=absent)

    def _turn(self) -> None:
        paging, ids = self._subject.reader.paging, sorted(dict(self._state.items))
        if not (paging and paging.next and paging.limit and paging.stale and paging.order == "id"):
            return
        reads = self._subject.reads
        first_id = path_text(reads.items.location(0) + reads.value.location + reads.collection.id.location)
        if self._cursor:
            (ids, opened_at), self._cursor = self._cursor, None
            outcome = {"expect": {first_id: ids[1]}} if opened_at == self._state.revision else {"error": [paging.stale]}
            self._read(ids, paging.cursor.put(paging.limit.put({}, 1), "${cursor}"), **outcome)
        elif len(ids) > 1:
            self._cursor = (ids, self._state.revision)
            self._read(ids, paging.limit.put({}, 1), expect={first_id: ids[0]}, capture={"cursor": paging.next.text})

    def _read(self, ids: list[str], more: JsonObject | None = None, **words: Json) -> None:
        by_ids = self._subject.reads.by_ids
        assert by_ids
        arguments = by_ids.put(self._subject.plain_query(self._subject.reader) | (more or {}), ids)
        step = {"call": self._subject.reader.name, "arguments": arguments}
        self._steps.append(step | {word: value for word, value in words.items() if value})
