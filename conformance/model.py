"""One pure model of a collection, built from the declarations.

Races are checked against it, and random sequences take their expected outcomes from it. It allows for writers whom
the suite cannot see: they may raise the revision at any moment, but they leave this run's items alone.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from troth.conformance.cases.changes import touches_immutable
from troth.conformance.cases.roles import written_values
from troth.conformance.cases.subject import Subject
from troth.contract.documents.values import JsonObject, canonical
from troth.contract.validation.verdict import judge


@dataclass(frozen=True)
class State:
    revision: int
    """The least that the revision can be."""
    items: frozenset[tuple[str, str]] = frozenset()
    receipts: frozenset[tuple[str, str, str]] = frozenset()
    """Each used key, with its input and its result."""


@dataclass(frozen=True)
class Write:
    key: str | None
    input: str
    expected: int | None
    items: Mapping[str, str]
    invalid: str | None
    """The code that the arguments earn whatever is stored."""


@dataclass(frozen=True)
class Written:
    write: Write
    code: str | None
    result: str = ""
    revision: int | None = None


@dataclass(frozen=True)
class Read:
    revision: int | None
    items: Mapping[str, str | None] = field(default_factory=dict)
    """None is an item that the read showed not to exist."""


Event = Written | Read


class Impossible(Exception):
    """The event cannot happen in this state. The message says why."""


def is_modelled(subject: Subject) -> bool:
    """The model knows a tool that creates and replaces, whose items a read by ids gives back exactly."""
    if not (subject.upserts and subject.reader_or_none and subject.reader is subject.finder):
        return False
    return bool(subject.reads.by_ids and not subject.reads.fields and (subject.is_counted or not subject.tool.revision))


class Model:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._tool = subject, subject.writer

    def write(self, arguments: JsonObject) -> Write:
        tool, subject = self._tool, self._subject
        return Write(
            key=tool.idempotency.key.get(arguments) if tool.idempotency else None,
            input=canonical(arguments),
            expected=tool.revision.expected.get(arguments) if tool.revision else None,
            items={subject.id_of(item): canonical(item) for item in written_values(tool, arguments)},
            invalid=judge(subject.contract, tool, arguments, most=1).verdict.code,
        )

    def replay(self, state: State, write: Write) -> str | None:
        """The result that the write had before, if it is a resend."""
        return next((result for key, sent, result in state.receipts if (key, sent) == (write.key, write.input)), None)

    def refusals(self, state: State, write: Write) -> list[str]:
        """The codes that apply while nobody else writes. Which of them wins is free."""
        if self.replay(state, write) is not None:
            return []
        tool, immutable, stored = self._tool, self._subject.writes.collection.immutable, dict(state.items)
        codes = [write.invalid] if write.invalid else []
        if tool.idempotency and any(key == write.key for key, _, _ in state.receipts):
            codes.append(tool.idempotency.error)
        if tool.revision and write.expected != state.revision:
            codes.append(tool.revision.error)
        updates = ((stored[item_id], item) for item_id, item in write.items.items() if item_id in stored)
        if immutable and any(touches_immutable(self._subject, *map(json.loads, each)) for each in updates):
            codes.append(immutable.error)
        return codes

    def step(self, state: State, event: Event) -> State:
        """The state after the event. Raises Impossible."""
        return self._after_read(state, event) if isinstance(event, Read) else self._after_write(state, event)

    def _after_read(self, state: State, read: Read) -> State:
        if read.revision is not None and read.revision < state.revision:
            raise Impossible(f"it shows revision {read.revision}, after {state.revision} was reached")
        stored = dict(state.items)
        for item_id, item in read.items.items():
            if stored.get(item_id) != item:
                raise Impossible(f"it shows {item_id} otherwise than the writes before it left it")
        return state if read.revision is None else replace(state, revision=read.revision)

    def _after_write(self, state: State, event: Written) -> State:
        write, conflict = event.write, self._tool.revision and self._tool.revision.error
        if (earlier := self.replay(state, write)) is not None:
            if event.code or event.result != earlier:
                raise Impossible("it is a resend, and did not get the first result")
            return state
        if event.code is None:
            return self._after_success(state, event)
        if event.code in self.refusals(state, write):
            return state
        if event.code == conflict:
            # Only another writer explains it, and then no later call may find the revision where it was.
            return replace(state, revision=state.revision + 1)
        raise Impossible(f"nothing there is grounds for {event.code}")

    def _after_success(self, state: State, event: Written) -> State:
        write = event.write
        state = replace(state, revision=max(state.revision, write.expected or 0))
        if codes := self.refusals(state, write):
            raise Impossible(f"it succeeded, where {codes[0]} was due")
        items = frozenset((dict(state.items) | dict(write.items)).items())
        revision = state.revision if event.revision is None else event.revision
        if event.revision is not None and revision < state.revision + (items != state.items):
            raise Impossible(f"it gives revision {revision}, which is no rise from {state.revision}")
        receipt = {(write.key, write.input, event.result)} if write.key else set()
        return State(revision, items, state.receipts | receipt)
