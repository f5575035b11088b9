"""Let many cases travel together, so that they wait for a far server once and not each in turn.

Each case is a task that stops before a call. When all have stopped, some go on:

- A write goes alone, since with one revision for a collection two could not both succeed.
- Writes that only store items share a batch, and reads by id share a read.
- Calls that must change nothing overlap, in a quiet stretch during which nobody writes.

Who goes next depends on where the cases stand, and never on the clock. Outside a convoy, all this does nothing.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, TypeVar

from troth.conformance.operations.calls import Call

Part = TypeVar("Part")
T = TypeVar("T")

MOST_AT_ONCE = 32


class Turn(Enum):
    QUIET = auto()
    ALONE = auto()


class Disbanded(Exception):
    """The convoy has ended early, for another case's sake."""


@dataclass(eq=False)
class Traveller:
    convoy: "Convoy"
    number: int
    turn: Turn | None = None
    """The one that it holds."""
    calls: list[Call] = field(default_factory=list)


@dataclass(eq=False)
class _Stop:
    traveller: Traveller
    turn: Turn
    pool: Hashable = None
    """Stops with the same one can be served by one call."""
    part: Any = None
    share: float = 0
    """Of what one call can hold."""
    over: asyncio.Event = field(default_factory=asyncio.Event)
    serves: "list[_Stop]" = field(default_factory=list)
    answer: Any = None


_traveller = ContextVar[Traveller | None]("traveller", default=None)


class Convoy:
    def __init__(self, is_slowed: Callable[[], bool]) -> None:
        """Once the server has asked for less, `is_slowed` says so, and calls take turns."""
        self.lent: set[str] = set()
        """The shared items that some case has for itself."""
        self.is_disbanded = False
        self.was_overlapping = False
        """Whether the latest call had others beside it."""
        self._is_slowed, self._room, self._single_file = is_slowed, asyncio.Semaphore(MOST_AT_ONCE), asyncio.Lock()
        self._stops: list[_Stop] = []
        self._moving = self._under_way = 0

    async def travel(self, cases: Sequence[Callable[[Traveller], Awaitable[T]]]) -> list[T]:
        """None of them may raise, or the others would be left running."""

        async def one(number: int) -> T:
            _traveller.set(traveller := Traveller(self, number))
            try:
                return await cases[number](traveller)
            finally:
                self._halt()

        self._moving = len(cases)
        return await asyncio.gather(*map(one, range(len(cases))))

    @asynccontextmanager
    async def room(self) -> AsyncIterator[None]:
        async with self._room, self._single_file if self._is_slowed() else nullcontext():
            if self.is_disbanded:
                raise Disbanded
            self.was_overlapping, self._under_way = self._under_way > 0, self._under_way + 1
            try:
                yield
            finally:
                self._under_way -= 1

    async def wait(self, stop: _Stop) -> None:
        self._stops.append(stop)
        self._halt()
        await stop.over.wait()

    def release(self, stop: _Stop) -> None:
        self._moving += 1
        stop.over.set()

    def _halt(self) -> None:
        self._moving -= 1
        if self._moving or not self._stops:
            return
        stops = sorted(self._stops, key=lambda each: each.traveller.number)
        # Writes go first, so that as many cases as possible reach the next quiet stretch.
        writes = [] if any(each.traveller.turn for each in stops) else [e for e in stops if e.turn is Turn.ALONE]
        if writes:
            groups = [next(([each] for each in writes if each.pool is None), None) or next(_in_groups(writes))]
        else:
            groups = list(_in_groups([each for each in stops if each.turn is Turn.QUIET]))
        going = {each for group in groups for each in group}
        self._stops = [each for each in stops if each not in going]
        for group in groups:
            group[0].serves = group
            self.release(group[0])


def _in_groups(stops: list[_Stop]) -> Iterator[list[_Stop]]:
    """Each is what one call can serve."""
    groups: list[list[_Stop]] = []
    for stop in stops:
        alike = (each for each in groups if stop.pool is not None and each[0].pool == stop.pool)
        if group := next((e for e in alike if sum(other.share for other in e) + stop.share <= 1 + 1e-9), None):
            group.append(stop)
        else:
            groups.append([stop])
    return iter(groups)


def traveller() -> Traveller | None:
    """The case that is running, if it is in a convoy."""
    return _traveller.get()


@asynccontextmanager
async def _holding(turn: Turn) -> AsyncIterator[None]:
    if not (me := traveller()) or me.turn:
        yield
        return
    await me.convoy.wait(_Stop(me, turn))
    me.turn = turn
    try:
        yield
    finally:
        me.turn = None


def quiet() -> AbstractAsyncContextManager[None]:
    """No other case writes meanwhile, and the calls inside must change nothing either."""
    return _holding(Turn.QUIET)


def alone() -> AbstractAsyncContextManager[None]:
    """No other case calls meanwhile. Inside a quiet stretch it adds nothing, since a write there is to be refused."""
    return _holding(Turn.ALONE)


@asynccontextmanager
async def turn_to_call(*, only_reads: bool) -> AsyncIterator[None]:
    me = traveller()
    async with quiet() if only_reads else alone(), me.convoy.room() if me else nullcontext():
        yield


async def pooled(
    turn: Turn, pool: Hashable, part: Part, share: float, serve: Callable[[list[Part]], Awaitable[Sequence[T | None]]]
) -> T | None:
    """Have one case `serve` the parts of several. With None for an answer, the caller has to do it by itself."""
    if not (me := traveller()) or me.turn is Turn.ALONE:
        return None
    assert not (me.turn and turn is Turn.ALONE), "a write that is to succeed, in a quiet stretch"
    await me.convoy.wait(stop := _Stop(me, turn, pool, part, share))
    if stop.serves:
        held, me.turn = me.turn, turn
        try:
            for each, answer in zip(stop.serves, await serve([e.part for e in stop.serves]), strict=True):
                each.answer = answer
        finally:
            me.turn = held
            for each in stop.serves[1:]:
                me.convoy.release(each)
    own: T | None = stop.answer
    return own


async def at_once(reads: Iterable[Callable[[], Awaitable[T]]]) -> list[T]:
    """They overlap in a convoy, and take turns anywhere else. None may ask to be `pooled`."""
    if not traveller():
        return [await each() for each in reads]
    async with quiet():
        outcomes = await asyncio.gather(*(each() for each in reads), return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, BaseException):
            raise outcome
    return [outcome for outcome in outcomes if not isinstance(outcome, BaseException)]
