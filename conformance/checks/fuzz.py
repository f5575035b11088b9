"""Drive random sequences of calls with Hypothesis, and shrink a failure to the fewest."""

import asyncio
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.registry import Check, Phase, leads_workload
from troth.conformance.driver.interference import until_settled
from troth.conformance.driver.linearizability import Checkpoint, assert_sequential
from troth.conformance.driver.races import SEQUENTIAL, all_refused
from troth.conformance.driver.recording import Recording
from troth.conformance.driver.replay import as_scenario
from troth.conformance.driver.steps import set_up
from troth.conformance.driver.store import Store
from troth.conformance.driver.workload import FULLEST, PLAINEST, SLOTS, Move, Workload, actions, shapes
from troth.conformance.findings import Undecided, Violation

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

FUZZ = "model/random-sequences"

_FEWEST_SEQUENCES = 20
_SHRINKING_SEQUENCES = 60
_LONGEST_SEQUENCE = 10
# Nothing that a server may refuse as exotic, and no `$`, which would start a variable.
_ALPHABET = "abcXYZ019.,-'\"<&%_\u00e9\u3042\u5ead"

Moves = tuple[Move, ...]


@dataclass(frozen=True)
class _Failure:
    moves: Moves
    violation: Violation
    recording: Recording


class _Enough(BaseException):
    """Not an Exception, which Hypothesis would take for a failing example."""


def fuzz_check(seconds: float) -> Check:
    async def run(store: Store) -> None:
        await _Fuzzer(store, seconds).run(store.run.random.getrandbits(32))

    requirement = "Random sequences of valid and invalid calls each have an outcome that the declarations allow."
    phase = Phase.AFTER_MANY_WRITES
    return Check(FUZZ, requirement, run, leads_workload, phase=phase, whole_collection=True, items=seconds * 80)


class _Fuzzer:
    def __init__(self, store: Store, seconds: float) -> None:
        self._store, self._loop = store, asyncio.get_running_loop()
        self._deadline, self._sequences_left = time.monotonic() + seconds, _FEWEST_SEQUENCES
        self._shortest: _Failure | None = None
        self._failed: dict[Moves, bool] = {}
        self._has_written = False
        self._obstacle = all_refused()
        self._error: BaseException | None = None

    async def run(self, seed: int) -> None:
        try:
            # Hypothesis is synchronous, so it gets a thread, and hands each sequence back to this loop.
            await asyncio.to_thread(_search, _sequences(self._store.subject), seed, self._fails_from_thread)
        finally:
            self._deadline = self._sequences_left = 0
        if self._error:
            raise self._error
        while self._shortest and await self._shrinks(self._shortest.moves):
            pass
        if failure := self._shortest:
            self._store.recording = recording = failure.recording
            self._store.variables = None
            scenario = as_scenario(self._store.run, recording.shown, recording.calls)
            blamed = (*SEQUENTIAL, "input")
            raise replace(failure.violation, explained_by=blamed, may_be_interference=False, scenario=scenario)
        if not self._has_written:
            raise self._obstacle

    def _fails_from_thread(self, moves: Moves) -> bool:
        if self._sequences_left <= 0 and time.monotonic() > self._deadline:
            raise _Enough
        self._sequences_left -= 1
        try:
            return asyncio.run_coroutine_threadsafe(self._fails(moves), self._loop).result()
        except Exception as error:
            self._error = error
            raise _Enough from None

    async def _fails(self, moves: Moves) -> bool:
        if moves not in self._failed:
            self._failed[moves] = False
            store = Store(self._store.run, self._store.subject, {})
            try:
                await until_settled(store, lambda: _play(store, moves))
                self._has_written |= any(call.ok and call.tool is store.tool for call in store.recording.calls)
            except Undecided as obstacle:
                self._obstacle = obstacle
            except Violation as violation:
                if not self._shortest:
                    self._deadline, self._sequences_left = 0, _SHRINKING_SEQUENCES
                self._failed[moves] = True
                if not self._shortest or _size(moves) < _size(self._shortest.moves):
                    self._shortest = _Failure(moves, violation, store.recording)
        return self._failed[moves]

    async def _shrinks(self, moves: Moves) -> bool:
        """Hypothesis shrinks its choices, and may stop while a move that does not matter is still among them."""
        for fewer in _smaller(moves):
            if await self._fails(fewer):
                return True
        return False


async def _play(store: Store, moves: Moves) -> None:
    store.variables = await set_up(store.run, store.recording) if store.subject.variables else {}
    store.remembered.revision, workload, recording = None, Workload(store), store.recording
    for move in moves:
        await workload.play(move)
    with recording.bookkeeping():
        await workload.look_at_everything()
    played = recording.shown
    try:
        assert_sequential(store, Checkpoint(), "A call has an outcome that the calls before it do not allow.")
    except Violation:
        if culprit := recording.culprit:
            recording.show_only([*(each for each in played if each.started < culprit.started), culprit])
        raise


def _size(moves: Moves) -> tuple[int, int, int]:
    oddities = sum(bool(move.text) + bool(move.behind) + move.reuses_key + move.is_long for move in moves)
    oddities += sum(slot == SLOTS - 1 for move in moves for slot, _ in move.entries)
    return len(moves), sum(len(move.entries) for move in moves), oddities


def _smaller(moves: Moves) -> Iterator[Moves]:
    for index in reversed(range(len(moves))):
        yield (*moves[:index], *moves[index + 1 :])
    used = {slot for move in moves for slot, _ in move.entries}
    if SLOTS - 1 in used and (free := min(set(range(SLOTS)) - used, default=None)) is not None:
        yield tuple(
            replace(move, entries=tuple((free if slot == SLOTS - 1 else slot, shape) for slot, shape in move.entries))
            for move in moves
        )
    for index, move in enumerate(moves):
        fewer = (replace(move, entries=(*move.entries[:n], *move.entries[n + 1 :])) for n in range(len(move.entries)))
        plainer = (replace(move, **{name: getattr(Move, name)}) for name in ("text", "behind", "reuses_key", "is_long"))
        for simpler in (*fewer, *plainer):
            if simpler.entries and simpler != move:
                yield (*moves[:index], simpler, *moves[index + 1 :])


def _search(sequences: "SearchStrategy[Moves]", seed: int, fails: Callable[[Moves], bool]) -> None:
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
    @hypothesis.given(sequences)
    def holds(moves: Moves) -> None:
        if fails(moves):
            raise FailedError

    # Hypothesis would otherwise keep its caches in the user's working folder.
    with tempfile.TemporaryDirectory() as scratch:
        set_hypothesis_home_dir(scratch)
        try:
            holds()
        except (FailedError, _Enough):
            pass
        finally:
            set_hypothesis_home_dir(None)


def _sequences(subject: ToolUnderTest) -> "SearchStrategy[Moves]":
    from hypothesis import strategies as st

    valid, bad = map(len, shapes(subject))
    # Weighted so that most writes succeed and meet the same items, and a sequence gets somewhere.
    shape = st.sampled_from([PLAINEST, FULLEST] * valid + [*range(valid)] * 2 + [*range(valid, valid + bad)][:valid])
    entries = st.lists(st.tuples(st.sampled_from([0, 0, 1, *range(SLOTS)]), shape), min_size=1, max_size=3).map(tuple)
    behind, rarely = st.sampled_from([0] * 9 + [1, 2, -1]), st.sampled_from([False] * 9 + [True])
    rest = entries, st.text(_ALPHABET, max_size=8), behind, rarely, rarely
    creating, *_ = possible = actions(subject)
    # A move about an empty slot is passed over, so a sequence begins by filling some.
    filling = st.tuples(*(st.builds(Move, st.just(creating), st.tuples(st.tuples(st.just(n), shape))) for n in (0, 1)))
    moves = st.lists(st.builds(Move, st.sampled_from(possible), *rest), min_size=3, max_size=_LONGEST_SEQUENCE)
    return st.builds(lambda first, later: (*first, *later), filling, moves)
