"""Choose the replica for each call, so that whatever one of them keeps to itself is missed on another."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from troth.conformance.client.replica import Replica
from troth.conformance.operations.calls import Call
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.values import Json, compact, value_at


class ReplicaRouter:
    def __init__(self, replicas: Sequence[Replica]) -> None:
        self._all = self._allowed = replicas
        self._clock = itertools.count(1)
        self._busy = Counter[Replica]()
        self._last_used: dict[tuple[Replica, bool], int] = {}
        self._first_sent: dict[Json, Replica] = {}
        """Where each idempotency key was first sent."""
        self._spent: set[Json] = set()
        """The keys whose write has happened. A replay writes nothing."""
        self._gave: dict[Json, Replica] = {}
        """The replica that gave each cursor."""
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
    def sending(self, tool: ToolAdapter, arguments: Json, to: Replica | None = None) -> Iterator[Replica]:
        """The replica for a call that is made inside."""
        if len(self._all) == 1:
            yield to or self._all[0]
            return
        replica = to or self._choose(tool, arguments)
        self._last_used[replica, tool.effect == "read"] = next(self._clock)
        if (key := tool.key_in(arguments)) is not None:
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
        if tool.pager:
            self._paged = self._gave[call.outcome.next] = replica
        if tool.effect == "write" and (key := tool.key_in(call.arguments)) not in self._spent:
            self._spent |= {key} - {None}
            ids = [None, *_ids(tool, call.arguments), *map(compact, call.outcome.ids)]
            self._wrote |= dict.fromkeys(ids, (next(self._clock), replica))

    def _choose(self, tool: ToolAdapter, arguments: Json) -> Replica:
        origin, writer = self._origin(tool, arguments), self._writer(tool, arguments)

        def objections(replica: Replica) -> tuple[bool, int, bool, int]:
            # Going to the least busy is what parts racers, and a wait from the write that ends it.
            last_used = self._last_used.get((replica, tool.effect == "read"), 0)
            return replica is origin, self._busy[replica], replica is writer, last_used

        return min(self._allowed, key=objections)

    def _origin(self, tool: ToolAdapter, arguments: Json) -> Replica | None:
        """Where the call's key was first sent, or its page began."""
        if (key := tool.key_in(arguments)) is not None:
            return self._first_sent.get(key)
        if tool.pager and (position := tool.pager.position_in(arguments)):
            return self._gave.get(position) if tool.pager.by_cursor else self._paged
        return None

    def _writer(self, tool: ToolAdapter, arguments: Json) -> Replica | None:
        """Where the call's items were last written, or else where anything was."""
        writes = [self._wrote[each] for each in _ids(tool, arguments) if each in self._wrote]
        latest = max(writes, key=lambda each: each[0], default=self._wrote.get(None))
        return latest[1] if latest else None


def _ids(tool: ToolAdapter, arguments: Json) -> list[str]:
    places = tool.id_places(arguments) + (tool.writer.name_places(arguments) if tool.writer else [])
    return [compact(value_at(arguments, place)) for place in places]
