"""Make calls overlap, and find out whether a violation needs the overlap."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import nullcontext
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar

from troth.conformance.client.file_leases import files_stalled
from troth.conformance.driver.health import is_unreadable, note_reads_that_work
from troth.conformance.driver.steps import set_up
from troth.conformance.driver.store import Store
from troth.conformance.findings import Sign, Symptom, Undecided, Violation

T = TypeVar("T")

LANES = 4
SEQUENTIAL = ("state", "revision", "idempotency", "atomicity", "immutability", "errors", "cursor")
"""The guarantees that one caller can see broken. Their faults show in races and random sequences too."""


def refused_alone(summary: str) -> Undecided:
    message = f"a call gets {summary} when it is sent alone too, so that is not about overlap"
    return Undecided(message, remedy="mend that, or give the tool an example that the server takes")


def all_refused(remedy: str = "give the tools examples that the server takes") -> Undecided:
    return Undecided("every write was refused", remedy=remedy)


def raced(check: Callable[..., Awaitable[None]]) -> Callable[..., Awaitable[None]]:
    """Only a violation that goes away when the calls take turns is put down to concurrency."""

    @wraps(check)
    async def with_control(store: Store, *case: Any) -> None:
        await note_reads_that_work(store)
        choices, earlier_races = store.run.random.getstate(), store.run.races
        try:
            await check(store, *case)
        except Violation as violation:
            if violation.may_be_interference:
                raise
            # What shows before the calls overlap was left by an earlier check, which may have been no race.
            suspects: tuple[str, ...] = SEQUENTIAL if store.run.races == earlier_races else ()
            control = Store(store.run, store.subject, store.variables)
            control.takes_turns = True
            if is_damaged := await is_unreadable(store):
                violation = replace(violation, message="After overlapping calls, the store can no longer be read.")
            if store.run.holds_only_own_data:
                await store.run.start_afresh()
                control.variables = await set_up(store.run, control.recording) if store.variables else {}
            store.run.random.setstate(choices)
            try:
                await check(control, *case)
            except Violation as in_turn:
                store.recording.show_only(control.recording.shown)
                store.recording.notes |= control.recording.notes
                raise _not_a_race(in_turn) from None
            except Undecided:
                raise replace(violation, explained_by=SEQUENTIAL) from None
            if "revision" in violation.explained_by and not store.run.holds_only_own_data:
                # Another's write may have made a revision stale in the race, and none in its control.
                suspects = (*suspects, "revision")
            is_particular = violation.symptom is not None and violation.symptom.sign is Sign.RACE
            symptom = violation.symptom if is_particular else Symptom(Sign.RACE)
            if violation.symptom and violation.symptom.sign is Sign.VALID_REFUSED and not is_damaged:
                message = f"{violation.message} If that is how the server says that it is busy, declare it `transient`."
                violation = replace(violation, message=message, loses_nothing=True)
            raise replace(violation, symptom=symptom, explained_by=suspects) from None

    return with_control


def _not_a_race(violation: Violation) -> Violation | Undecided:
    if violation.symptom and violation.symptom.sign is Sign.VALID_REFUSED:
        return refused_alone(violation.actual)
    message, guarantee = f"{violation.message} No calls overlapped.", next(iter(violation.explained_by), "state")
    return replace(violation, message=message, guarantee=guarantee, explained_by=SEQUENTIAL)


async def waits_for_files(store: Store) -> bool:
    """A server that opens its files without blocking gets an error from a stall, which no disk would give it."""
    run = store.run
    if run.waits_for_files is None and run.client.deployment.is_given_a_folder:
        run.waits_for_files, trial = False, Store(run, store.subject, store.variables)
        with run.validator.paused():
            async with run.trial():
                await trial.write(item := trial.new_item())
                async with files_stalled(run.client.folders):
                    run.waits_for_files = bool(await trial.reads.get(trial.names([item])))
    return bool(run.waits_for_files)


async def together(store: Store, calls: Iterable[Awaitable[T]], *, stalled: bool = False) -> list[T]:
    """Run them at once, on connections that are open already. None is left running when one raises."""
    stalled = stalled and await waits_for_files(store)
    await store.run.client.open_lanes(LANES)
    if store.takes_turns:
        outcomes = [(await asyncio.gather(each, return_exceptions=True))[0] for each in calls]
    else:
        store.run.races += 1
        async with files_stalled(store.run.client.folders) if stalled else nullcontext():
            outcomes = await asyncio.gather(*calls, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, BaseException):
            raise outcome
    return [outcome for outcome in outcomes if not isinstance(outcome, BaseException)]
