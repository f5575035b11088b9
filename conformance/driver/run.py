"""What the checks of one run share: the connection, fresh names, and what has been seen so far."""

import asyncio
import random
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial

from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.client.deployment_client import DeploymentClient
from troth.conformance.client.endpoint import on_plea
from troth.conformance.client.messages import Spelling
from troth.conformance.client.replica import Replica
from troth.conformance.client.server_requests import undecided
from troth.conformance.client.target import NoReply, Unreachable
from troth.conformance.driver.bookkeeping import enter, made_inside
from troth.conformance.driver.convoy import traveller, turn_to_call
from troth.conformance.driver.made_up import MadeUpValues
from troth.conformance.driver.reply_forms import ReplyValidator
from troth.conformance.driver.routing import ReplicaRouter
from troth.conformance.findings import Finding, Undecided
from troth.conformance.model.events import Kind
from troth.conformance.model.ledger import Ledger
from troth.conformance.names import FreshNames
from troth.conformance.operations.calls import Call
from troth.conformance.operations.ownership import OwnedItems
from troth.conformance.operations.roles import ContractAdapter
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.values import Json, JsonObject, compact, walk

OWNER = -1
"""The lane of calls that are made as the owner."""
_MOST_CRASHES = 2
_TRANSIENT_PAUSES = (0.05, 0.2, 0.5, 1)
_RESEND_PAUSE_SECONDS = 0.1
_GENTLE_CALLS_PER_SECOND = 10


class Crashed(Exception):
    """A server that the suite started has exited by itself."""

    def __init__(self, call: Call, replica: Replica, how: str) -> None:
        super().__init__(how)
        self.call, self.replica = call, replica


class Busy(Undecided):
    """A call was refused at every try, for a reason that the contract says will pass."""

    def __init__(self, call: Call) -> None:
        message = f"the server kept answering {call.code}, which the contract calls transient"
        super().__init__(message, remedy="try again when it is less busy")
        self.call = call


@dataclass
class Remembered:
    """What a run keeps about a collection from one check to the next, to save calls."""

    revision: int | None = None
    item_revisions: dict[str, Json] = field(default_factory=dict)
    population: list[JsonObject] = field(default_factory=list)
    acknowledged: int = 0
    first_writes: dict[ToolAdapter, tuple[Call, int]] = field(default_factory=dict)
    """Each tool's first write, and how many had been acknowledged by then."""


class Run:
    def __init__(
        self,
        adapter: ContractAdapter,
        client: DeploymentClient,
        given: Mapping[str, Json],
        *,
        gentle: bool,
        may_fill: bool,
        processes: int | None = None,
        seed: int = 0,
        on_call: Callable[[], None] = lambda: None,
    ) -> None:
        self.adapter, self.contract, self.client = adapter, adapter.contract, client
        self.given = dict(given)
        """The variables of the set-up that the user has fixed."""
        self.may_fill = may_fill
        """Whether a check that only reads may write items first, to have something to read."""
        self.fresh, self.random, self.seed = FreshNames(), random.Random(), seed
        self.processes = processes
        """How many of a stdio server's the user wants on one store."""
        self.throwaway: frozenset[str] = frozenset()
        """The collections whose data has been seen to lie in `{tmp}`."""
        self.holds_only_own_data = False
        """It is so of every collection that the run could try."""
        self.subject = cache(partial(ToolUnderTest, adapter))
        self._made_up = MadeUpValues()
        self.validator, self.router = ReplyValidator(), ReplicaRouter(client.replicas)
        self.calls = self.races = self.stores_left = 0
        self.fatal_events: set[str] = set()
        """Those after which the server did not start again."""
        self.writers_side_by_side: set[Replica] = set()
        """The processes that have taken a write while another was running."""
        self.keeps_to_one_process = False
        """The server has refused a second one."""
        self.waits_for_files: bool | None = None
        """Whether the server bears it when its files are stalled. None until that is tried."""
        self.is_repeating = False
        """A violation has been found, and is being brought about again."""
        self.most_racers: int | None = None
        """Set while a race that failed is tried with fewer calls."""
        self.saw_others = self.is_asked_to_slow_down = False
        on_plea.set(self._slow_down)
        self._on_call = on_call
        self.passed_controls: set[str] = set()
        self.cursors: set[Json] = set()
        self._gentle, self._calls_paid_for, self._crashes = gentle, 0, 0
        self.forget_store()

    def forget_store(self) -> None:
        """From here on, the store holds nothing of the run's."""
        collections = self.adapter.collections
        self.owned = {name: OwnedItems(each, self.fresh) for name, each in collections.items()}
        self.remembered = {name: Remembered() for name in collections}
        self.setups: list[Mapping[str, Json]] = []
        """The variables of each set-up so far."""
        self.ledgers = {name: Ledger() for name in collections}
        self.good_reads: dict[ToolAdapter, Call] = {}
        """Each tool's latest plain read that succeeded."""
        self.broken_reads: set[ToolAdapter] = set()
        """The tools whose good read has failed since."""
        self.recent_writes = deque[Call](maxlen=4)

    @property
    def has_shared_its_store(self) -> bool:
        """Whether the server's first process and another have both taken writes, so that it is no longer refusing."""
        return self.client.replicas[0] in self.writers_side_by_side and len(self.writers_side_by_side) > 1

    def items_inside(
        self, collection: str, names: Iterable[str], *, reached_by_delete: bool = False
    ) -> dict[str, list[str]]:
        """By collection, the run's stored items at any depth inside the named ones."""
        found = made_inside(
            self.owned,
            self.adapter,
            collection,
            names,
            lambda e: not reached_by_delete or e.on_parents_delete != "keep",
        )
        return {name: [each for each in items if each in self.owned[name].stored] for name, items in found.items()}

    def racers(self, usual: int) -> int:
        return min(usual, self.most_racers or usual)

    def _slow_down(self) -> None:
        self.is_asked_to_slow_down = True

    def begin_check(self, name: str) -> None:
        """A check's random choices do not depend on the checks before it, so that it can be repeated alone."""
        self.random.seed(f"{self.seed} {name}")
        for collection in self.adapter.collections.values():
            if collection.parent:
                self.remembered[collection.name].population = []

    async def restart(self, replica: Replica) -> None:
        await self.client.restart(replica)
        # What a faulty server lost must not confuse the next check.
        self.good_reads.clear()
        for each in self.remembered.values():
            each.revision, each.population = None, []

    async def start_afresh(self) -> None:
        """Leave a throw-away store that is damaged, so that one fault does not hide the next."""
        self.forget_store()
        self.stores_left += 1
        await self.client.start_on(self.client.new_folder())

    async def revive(self, replica: Replica, *, counts: bool = True) -> None:
        """Start a crashed server again, so that one bad input costs one check."""
        self._crashes += counts
        if self._crashes > _MOST_CRASHES:
            raise Unreachable(f"The server exited by itself {self._crashes} times.")
        await self.restart(replica)
        for each in self.remembered.values():
            each.first_writes.clear()

    @asynccontextmanager
    async def trial(self) -> AsyncIterator[None]:
        """For calls that only find something out. They may fail, and a server that dies of one is started again."""
        try:
            yield
        except Finding:
            pass
        except Crashed as crash:
            await self.restart(crash.replica)

    async def pace(self) -> None:
        """A gentle run pauses between attempts. Within one, a pause would only invite someone else's write."""
        if self._gentle:
            await asyncio.sleep((self.calls - self._calls_paid_for) / _GENTLE_CALLS_PER_SECOND)
            self._calls_paid_for = self.calls
            for each in self.remembered.values():
                each.revision = None

    async def call(
        self, tool: ToolAdapter, arguments: Json, lane: int = 0, spelling: Spelling = compact, to: Replica | None = None
    ) -> Call:
        """Call a tool. A dropped connection is given one more try, where a resend is harmless."""
        async with turn_to_call(only_reads=tool.effect == "read"):
            return await self._call(tool, arguments, lane, spelling, to)

    async def _call(
        self, tool: ToolAdapter, arguments: Json, lane: int, spelling: Spelling, to: Replica | None
    ) -> Call:
        call = await self.call_once(tool, arguments, lane, spelling, to)
        # On the same replica, or the others would cover for one that has gone.
        try_again = partial(self.call_once, tool, arguments, lane, spelling, call.replica, call.started)
        for pause in _TRANSIENT_PAUSES:
            if call.is_transient:
                self._slow_down()
                await asyncio.sleep(pause)
                call = await try_again()
        if call.is_transient:
            raise Busy(call)
        if doubt := call.response.get("undecided"):
            raise Undecided(doubt, remedy=call.response["remedy"])
        if call.status == "unknown" and (tool.effect == "read" or tool.key_in(arguments) is not None):
            await asyncio.sleep(_RESEND_PAUSE_SECONDS)
            call = await try_again()
        if case := traveller():
            case.calls.append(call)
        if call.status == "unknown":
            await self._require_alive(call)
        elif not case:
            self.validator.observe(call)
        if call.is_external:
            message = f"the server answered {call.code}, which depends on the outside world"
            raise Undecided(message, remedy="connect the server to what it needs")
        return call

    async def call_once(
        self,
        tool: ToolAdapter,
        arguments: Json,
        lane: int = 0,
        spelling: Spelling = compact,
        to: Replica | None = None,
        started: float | None = None,
    ) -> Call:
        if reason := tool.reason_not_to_call:
            raise Undecided(f"{tool.name}: {reason}", remedy=reason.remedy)
        self.calls += 1
        self._on_call()
        started, replica = started or time.monotonic(), None
        try:
            if lane == OWNER:
                response = await self.client.call_as_owner(tool.name, arguments)
            else:
                with self.router.sending(tool, arguments, to) as replica, self.client.naming(replica):
                    session = await replica.session(lane)
                    response = await session.call(tool.listed_name, tool.as_sent(arguments), spelling)
        except NoReply as error:
            response = {"lost": str(error)}
        return self._noted(tool, arguments, response, started, lane, replica)

    async def abandon(self, tool: ToolAdapter, arguments: JsonObject) -> Call:
        """Send a request and go away without its reply."""
        started = time.monotonic()
        # Hanging up is the cancellation, so it reaches the replica that holds the call.
        with self.router.sending(tool, arguments) as replica, self.client.naming(replica):
            await (await replica.session()).abandon(tool.listed_name, tool.as_sent(arguments))
        return self._noted(tool, arguments, {"lost": "the suite hung up after sending"}, started, 0, replica)

    def _noted(
        self, tool: ToolAdapter, sent: Json, response: JsonObject, started: float, lane: int, replica: Replica | None
    ) -> Call:
        call = Call(self.contract.errors, tool.form, response, tool, sent, started, time.monotonic(), lane, replica)
        if call.misses_pattern:
            # It may be a refusal in other words, so it acknowledges nothing.
            remedy = "widen `text`, or list the reply under `errors.inSuccess` if it is a refusal"
            doubt = undecided(f"a reply of {tool.name} does not fit its pattern", remedy)
            call = replace(call, response=response | doubt)
        call.made_up = self._made_up.observe(call)
        call.interpret(self.owned)
        enter(call, self.ledgers, self.owned, self.adapter)
        if tool.kind in (Kind.DELETE, Kind.CLEAR) and not call.is_refused:
            self._follow_to_children(call)
        self.router.record(call)
        if tool.effect == "write":
            self.recent_writes.append(call)
        if call.ok and tool.writer:
            self.writers_side_by_side |= {replica} if replica and self.client.other_processes else set()
            remembered = self.remembered[tool.writer.collection.name]
            remembered.acknowledged += 1
            if type(revision := call.outcome.revision) is int and tool.writer.collection.revision_per == "collection":
                # A replay gives an old revision.
                remembered.revision = max(revision, remembered.revision or 0)
        if tool.pager and tool.pager.by_cursor and call.outcome.next:
            self.cursors.add(call.outcome.next)
        return call

    def _follow_to_children(self, removal: Call) -> None:
        """Nothing that was seen inside a parent is relied on after its delete."""
        collection, write = removal.tool.collection, removal.write
        if not (collection and self.adapter.children(collection)):
            return
        owned = self.owned[collection.name]
        names = owned.made_in(write.parent) if write.rules.kind is Kind.CLEAR else write.names
        inside = made_inside(self.owned, self.adapter, collection.name, names)
        ids = [*map(owned.id_of, names), *(self.owned[c].id_of(each) for c, items in inside.items() for each in items)]

        def is_outside(call: Call) -> bool:
            return not any(isinstance(value, str | int) and value in ids for _, value in walk(call.arguments))

        self.good_reads = {tool: call for tool, call in self.good_reads.items() if is_outside(call)}
        for name, items in ((name, items) for name, items in inside.items() if items):
            self.ledgers[name].forget(items)
            known = self.remembered[name]
            known.revision = None
            known.first_writes = {tool: first for tool, first in known.first_writes.items() if is_outside(first[0])}
        for name, items in self.items_inside(collection.name, names, reached_by_delete=True).items():
            for each in items if removal.ok else ():
                del self.owned[name].stored[each]

    async def _require_alive(self, lost: Call) -> None:
        why = lost.response["lost"]
        for replica in [lost.replica] if lost.replica else self.client.replicas:
            with self.client.naming(replica):
                if await replica.is_alive():
                    continue
                if replica.process and await replica.process.exited(within=0.5):
                    raise Crashed(lost, replica, replica.process.last_words())
                raise Unreachable(f"The server stopped answering during a call of {lost.tool.name}: {why}.")
