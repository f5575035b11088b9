"""Choose the replica for each call, so that whatever one of them keeps to itself is missed on another."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from troth.conformance.calls import Call
from troth.conformance.client.replica import Replica
from troth.contract.documents.values import Json, compact
from troth.contract.format.manifest import Tool


class Spread:
    def __init__(self, replicas: Sequence[Replica]) -> None:
        self._all = self._allowed = replicas
        self._clock = itertools.count(1)
        self._busy = Counter[Replica]()
        self._last_used: dict[tuple[Replica, bool], int] = {}
        self._first_sent: dict[str, Replica] = {}
        """By idempotency key."""
        self._spent: set[str | None] = set()
        """The keys whose write has happened. A replay writes nothing."""
        self._gave: dict[str, Replica] = {}
        """By cursor."""
        self._paged: Replica | None = None
        self._wrote: dict[str | None, tuple[int, Replica]] = {}
        """When and where each item was last written, by id. None stands for anything at all."""
        self._victims = itertools.cycle([each for each in replicas if each.target.argv])

    @contextmanager
    def among(self, *replicas: Replica) -> Iterator[None]:
        """Calls inside go to these alone."""
        before, self._allowed = self._allowed, replicas
        try:
            yield
        finally:
            self._allowed = before

    def keep_to(self, replica: Replica) -> None:
        """Give up spreading for the rest of the run."""
        self._allowed, self._victims = [replica], itertools.cycle([replica] if replica.target.argv else [])

    @property
    def is_given_up(self) -> bool:
        return len(self._allowed) < len(self._all)

    def next_victim(self) -> Replica | None:
        """The replicas that the suite started take turns at being killed."""
        return next(self._victims, None)

    @contextmanager
    def sending(self, tool: Tool, arguments: Json, to: Replica | None = None) -> Iterator[Replica]:
        """The replica for a call that is made inside."""
        if len(self._all) == 1:
            yield self._all[0]
            return
        replica = to or self._choose(tool, arguments)
        self._last_used[replica, tool.effect == "read"] = next(self._clock)
        if (key := _key(tool, arguments)) is not None:
            self._first_sent.setdefault(key, replica)
        self._busy[replica] += 1
        try:
            yield replica
        finally:
            self._busy[replica] -= 1

    def record(self, call: Call) -> None:
        tool, replica = call.tool, call.replica
        if len(self._all) == 1 or not (replica and call.ok):
            return
        if tool.paging:
            self._paged = replica
            if tool.paging.next and (cursor := tool.paging.next.get(call.body)) is not None:
                self._gave[compact(cursor)] = replica
        if tool.effect != "read" and not tool.waits and (key := _key(tool, call.arguments)) not in self._spent:
            self._spent |= {key} - {None}
            made = tool.writes.ids.values(call.body) if tool.writes and tool.writes.ids else []
            ids = [None, *_ids(tool, call.arguments), *map(compact, made)]
            self._wrote |= dict.fromkeys(ids, (next(self._clock), replica))

    def _choose(self, tool: Tool, arguments: Json) -> Replica:
        origin, writer = self._origin(tool, arguments), self._writer(tool, arguments)

        def objections(replica: Replica) -> tuple[bool, int, bool, int]:
            # Going to the least busy is what parts racers, and a wait from the write that ends it.
            last_used = self._last_used.get((replica, tool.effect == "read"), 0)
            return replica is origin, self._busy[replica], replica is writer, last_used

        return min(self._allowed, key=objections)

    def _origin(self, tool: Tool, arguments: Json) -> Replica | None:
        """Where the call's key was first sent, or its page began."""
        if (key := _key(tool, arguments)) is not None:
            return self._first_sent.get(key)
        if tool.paging and (position := tool.paging.cursor.get(arguments)):
            return self._gave.get(compact(position)) if tool.paging.next else self._paged
        return None

    def _writer(self, tool: Tool, arguments: Json) -> Replica | None:
        """Where the call's items were last written, or else where anything was."""
        writes = [self._wrote[each] for each in _ids(tool, arguments) if each in self._wrote]
        latest = max(writes, key=lambda each: each[0], default=self._wrote.get(None))
        return latest[1] if latest else None


def _key(tool: Tool, arguments: Json) -> str | None:
    key = tool.idempotency.key.get(arguments) if tool.idempotency else None
    return None if key is None else compact(key)


def _ids(tool: Tool, arguments: Json) -> list[str]:
    ids = [tool.writes.id.get(each) for each in tool.writes.items.get(arguments)] if tool.writes else []
    for reads in tool.reads:
        several = reads.by_ids.get(arguments) if reads.by_ids else None
        ids += several if isinstance(several, list) else [reads.by_id and reads.by_id.get(arguments)]
    return [compact(each) for each in ids if each is not None]
