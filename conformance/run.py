"""What the checks of one run share: the connection, fresh names, and what has been seen so far."""

import asyncio
import itertools
import random
import secrets
import time
from collections.abc import Mapping
from functools import partial

from troth.conformance.calls import Call
from troth.conformance.cases.roles import reason_not_to_call
from troth.conformance.client.link import Link
from troth.conformance.client.messages import Spelling
from troth.conformance.client.replica import Replica
from troth.conformance.client.target import NoReply, Unreachable
from troth.conformance.findings import Crashed, Undecided
from troth.conformance.ledger import Ledger
from troth.conformance.names import PREFIX
from troth.conformance.spread import Spread
from troth.conformance.watch import Watch
from troth.contract.documents.values import Json, compact
from troth.contract.format.manifest import Contract, Tool

OWNER = -1
"""The lane of calls that are made as the owner."""
_MOST_CRASHES = 2
_TRANSIENT_PAUSES = (0.05, 0.2, 0.5, 1)
_RESEND_PAUSE_SECONDS = 0.1
_GENTLE_CALLS_PER_SECOND = 10


class Run:
    def __init__(self, contract: Contract, link: Link, seed: int, given: Mapping[str, Json], *, gentle: bool) -> None:
        self.given = dict(given)
        """The variables of the set-up that the user has fixed."""
        self.variables: dict[str, Json] = {}
        """Those of the current check."""
        self.contract, self.link, self.seed = contract, link, seed
        self.random = random.Random(seed)
        # Not from the seed: a repeated run must not meet the items and keys of the first.
        self.prefix = f"{PREFIX}{secrets.token_hex(4)}"
        self.ledgers = {name: Ledger(each, self.prefix) for name, each in contract.collections.items()}
        self.watch, self.spread = Watch(), Spread(link.replicas)
        self.calls = 0
        self.saw_others = False
        self.controls: set[str] = set()
        self.cursors: set[str] = set()
        self.causes: dict[str, str] = {}
        self._gentle, self._calls_paid_for = gentle, 0
        self._crashes = 0
        self._serial = itertools.count(1)

    def fresh(self) -> str:
        return f"{self.prefix}{next(self._serial):06}"

    def fresh_and_first(self) -> str:
        """An id that sorts before the run's others, so that the first page of a listing may show it."""
        return f"{self.prefix}000000p{next(self._serial):06}"

    def fresh_text(self) -> str:
        return f"Text {next(self._serial)} of {self.prefix}"

    def fresh_number(self) -> int:
        return next(self._serial)

    def move_to(self, variables: dict[str, Json]) -> None:
        self.variables = variables
        for ledger in self.ledgers.values():
            if ledger.collection.parent:
                ledger.population = []

    def owns(self, item_id: Json) -> bool:
        return isinstance(item_id, str) and item_id.startswith(self.prefix)

    def forget_state(self) -> None:
        """After a restart, what a faulty server lost must not confuse the next check."""
        for ledger in self.ledgers.values():
            ledger.revision, ledger.population = None, []

    async def pace(self) -> None:
        """A gentle run pauses between attempts. Within one, a pause would only invite someone else's write."""
        if self._gentle:
            await asyncio.sleep((self.calls - self._calls_paid_for) / _GENTLE_CALLS_PER_SECOND)
            self._calls_paid_for = self.calls
            for ledger in self.ledgers.values():
                ledger.revision = None

    async def revive(self, replica: Replica) -> None:
        """Start a crashed server again, so that one bad input costs one check."""
        self._crashes += 1
        if self._crashes > _MOST_CRASHES:
            raise Unreachable(f"The server exited by itself {self._crashes} times.")
        await self.link.restart(replica)
        self.forget_state()
        for ledger in self.ledgers.values():
            ledger.first_write = None

    async def call(self, tool: Tool, arguments: Json, *, lane: int = 0, spelling: Spelling = compact) -> Call:
        """Call a tool. A dropped connection is given one more try, where a resend is harmless."""
        call = await self.call_once(tool, arguments, lane=lane, spelling=spelling)
        # On the same replica, or the others would cover for one that has gone.
        try_again = partial(self.call_once, tool, arguments, lane=lane, spelling=spelling, to=call.replica)
        for pause in _TRANSIENT_PAUSES:
            if call.is_transient:
                await asyncio.sleep(pause)
                started, call = call.started, await try_again()
                call.started = started
        if call.is_transient:
            raise Undecided(f"the server kept answering {call.code}, which the contract calls transient")
        if call.is_lost and (tool.effect == "read" or tool.idempotency):
            await asyncio.sleep(_RESEND_PAUSE_SECONDS)
            started, call = call.started, await try_again()
            call.started = started
        if call.is_lost:
            await self.require_alive(call)
            if call.response["lost"].startswith("HTTP"):
                raise Undecided(f"a gateway answered {call.response['lost']}")
        self.watch.observe(call)
        if call.blames_the_outside:
            raise Undecided(f"the server answered {call.code}, which depends on the outside world")
        return call

    async def call_once(
        self, tool: Tool, arguments: Json, *, lane: int = 0, spelling: Spelling = compact, to: Replica | None = None
    ) -> Call:
        if reason := reason_not_to_call(tool):
            raise Undecided(f"{tool.name}: {reason}")
        self.calls += 1
        started, replica = time.monotonic(), None
        try:
            if lane == OWNER:
                response = await self.link.call_as_owner(tool.name, arguments)
            else:
                with self.spread.sending(tool, arguments, to) as replica, self.link.naming(replica):
                    response = await (await replica.session(lane)).call(tool.name, arguments, spelling)
        except NoReply as error:
            response = {"lost": str(error)}
        call = Call(self.contract.errors, tool, arguments, response, started, time.monotonic(), lane, replica)
        self.spread.record(call)
        if call.ok and tool.writes:
            self.ledgers[tool.writes.collection.name].record(call)
        if call.ok and tool.clears:
            self.ledgers[tool.clears.collection.name].record_clear(tool.clears.parent.get(arguments))
        if tool.paging and tool.paging.next and (cursor := tool.paging.next.get(call.body)) is not None:
            self.cursors.add(compact(cursor))
        return call

    async def require_alive(self, lost: Call) -> None:
        for replica in [lost.replica] if lost.replica else self.link.replicas:
            with self.link.naming(replica):
                if await replica.is_alive():
                    continue
                if replica.process and await replica.process.exited(within=0.5):
                    raise Crashed(lost, replica)
                why = lost.response["lost"]
                raise Unreachable(f"The server stopped answering during a call of {lost.tool.name}: {why}.")
