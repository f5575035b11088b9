"""Drive random sequences of calls with Hypothesis, and shrink a failure to the fewest."""

import asyncio
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from troth.conformance.calls import Call
from troth.conformance.cases.subject import Subject
from troth.conformance.findings import Breach, Interference
from troth.conformance.model import is_modelled
from troth.conformance.races import SEQUENTIAL
from troth.conformance.registry import Check
from troth.conformance.scenarios import play
from troth.conformance.sequences import SLOTS, Look, Move, Publish, Put, Resend, Script, Turn, shapes
from troth.conformance.settle import settled
from troth.conformance.store import Store
from troth.contract.documents.values import JsonObject, canonical
from troth.contract.format.manifest import Scenario
from troth.contract.format.scenarios import parse_step

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

FUZZ = "model/random-sequences"

_SHRINK_SECONDS = 20
_LONGEST_SEQUENCE = 12
# Nothing that a server may refuse as exotic, and no `$`, which would start a variable.
_ALPHABET = "abcXYZ019.,-'\"<&%_\u00e9\u3042\u5ead"


@dataclass(frozen=True)
class _Failure:
    breach: Breach
    trail: list[Call]
    moves: list[Move]
    scenario: JsonObject


class _TimeIsUp(BaseException):
    """Not an Exception, which Hypothesis would take for a failing example."""


def fuzz_check(seconds: float) -> Check:
    async def run(store: Store) -> None:
        await _Fuzzer(store, seconds).run()

    requirement = "Random sequences of valid and invalid calls each have the outcome that the declarations give them."
    return Check(FUZZ, requirement, run, is_modelled, stage=1, items=seconds * 80)


class _Fuzzer:
    def __init__(self, store: Store, seconds: float) -> None:
        self._store, self._loop = store, asyncio.get_running_loop()
        self._deadline = time.monotonic() + seconds
        self._shortest: _Failure | None = None
        self._failed: dict[str, bool] = {}
        self._decided = 0
        self._error: BaseException | None = None

    async def run(self) -> None:
        try:
            # Hypothesis is synchronous, so it gets a thread, and hands each sequence back to this loop.
            await asyncio.to_thread(_search, self._store.subject, self._store.run.seed, self._fails_from_thread)
        finally:
            self._deadline = 0
        if self._error:
            raise self._error
        if self._shortest:
            await self._drop_needless_moves()
            await self._drop_needless_reads()
            self._store.trail, breach = self._shortest.trail, self._shortest.breach
            found = Breach(breach.message, breach.expected, breach.actual, owners=(*SEQUENTIAL, "cursor", "input"))
            found.scenario = self._shortest.scenario
            raise found
        if not self._decided:
            raise Interference

    def _fails_from_thread(self, moves: list[Move]) -> bool:
        if time.monotonic() > self._deadline:
            raise _TimeIsUp
        scenario = Script(self._store.subject).scenario(moves)
        if (key := canonical(scenario)) not in self._failed:
            try:
                self._failed[key] = asyncio.run_coroutine_threadsafe(self._fails(moves, scenario), self._loop).result()
            except Exception as error:
                self._error = error
                raise _TimeIsUp from None
        return self._failed[key]

    async def _fails(self, moves: list[Move], declared: JsonObject) -> bool:
        store = Store(self._store.run, self._store.subject)
        scenario = Scenario("", "", "", tuple(declared["fresh"]), tuple(map(parse_step, declared["steps"])))
        try:
            await settled(store, lambda: play(store, scenario))
        except Interference:
            return False
        except Breach as breach:
            if not self._shortest:
                self._deadline = time.monotonic() + _SHRINK_SECONDS
            if not self._shortest or len(store.trail) <= len(self._shortest.trail):
                self._shortest = _Failure(
                    breach, store.trail, moves, declared | {"steps": declared["steps"][: len(store.trail)]}
                )
            return True
        self._decided += 1
        return False

    async def _drop_needless_moves(self) -> None:
        """Hypothesis shrinks its choices, and may stop while a call that does not matter is still among them."""
        assert self._shortest
        for index in reversed(range(len(self._shortest.moves))):
            fewer = [*self._shortest.moves[:index], *self._shortest.moves[index + 1 :]]
            await self._fails(fewer, Script(self._store.subject).scenario(fewer))

    async def _drop_needless_reads(self) -> None:
        """Each sequence ends by reading every item, and all but one of those reads passed."""
        assert self._shortest
        *steps, last = self._shortest.scenario["steps"]
        needed = [step for step in steps if step["call"] != self._store.subject.reader.name or "capture" in step]
        await self._fails(self._shortest.moves, self._shortest.scenario | {"steps": [*needed, last]})


def _search(subject: Subject, seed: int, fails: Callable[[list[Move]], bool]) -> None:
    import hypothesis
    from hypothesis.configuration import set_hypothesis_home_dir

    class FailedError(Exception):
        pass

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=10**9,
        deadline=None,
        database=None,
        derandomize=False,
        report_multiple_bugs=False,
        verbosity=hypothesis.Verbosity.quiet,
        suppress_health_check=list(hypothesis.HealthCheck),
        phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
    )
    @hypothesis.given(_sequences(subject))
    def holds(moves: list[Move]) -> None:
        if fails(moves):
            raise FailedError

    # Hypothesis would otherwise keep its caches in the user's working folder.
    with tempfile.TemporaryDirectory() as scratch:
        set_hypothesis_home_dir(scratch)
        try:
            holds()
        except (FailedError, _TimeIsUp):
            pass
        finally:
            set_hypothesis_home_dir(None)


def _sequences(subject: Subject) -> "SearchStrategy[list[Move]]":
    from hypothesis import strategies as st

    valid, bad = shapes(subject)
    slots, earlier = st.integers(0, SLOTS - 1), st.integers(0, _LONGEST_SEQUENCE)
    # Weighted so that most writes succeed, and a sequence gets somewhere.
    shape = st.sampled_from([0] * len(valid) + [*range(len(valid))] * 2 + [*range(len(valid), len(valid) + len(bad))])
    puts = st.lists(st.builds(Put, slots, shape, st.text(_ALPHABET, max_size=8)), min_size=1, max_size=3)
    distinct = st.lists(
        st.builds(Put, slots, shape, st.just("")), min_size=1, max_size=3, unique_by=lambda put: put.slot
    )
    behind, key = st.sampled_from([0] * 9 + [1, 2, -1]), st.sampled_from([None] * 15 + [0, 1, 2])
    publish = st.builds(Publish, (distinct | puts).map(tuple), behind, key)
    others: list[SearchStrategy[Move]] = [st.builds(Resend, earlier), st.builds(Look, slots), st.just(Turn())]
    move = st.sampled_from([publish, publish, publish, *others]).flatmap(lambda chosen: chosen)
    return st.lists(move, min_size=1, max_size=_LONGEST_SEQUENCE)
