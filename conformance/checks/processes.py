"""Several stdio processes on one store. A server that refuses the second one, or its writes, loses nothing."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace

from troth.conformance.cases.case import Case
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.amendments import BY_KIND, spares_its_target
from troth.conformance.checks.permanence import first_to_create
from troth.conformance.checks.registry import Phase, check
from troth.conformance.checks.state import CREATE
from troth.conformance.driver import contests
from troth.conformance.driver.changes import Change, apply, change_of, creation, next_change, ways
from troth.conformance.driver.contests import Contest
from troth.conformance.driver.kills import kill, victim_of
from troth.conformance.driver.processes import assert_shared, assert_stored, at_each_process, refusal_is_safe
from troth.conformance.driver.races import all_refused, together
from troth.conformance.driver.store import Request, Store
from troth.conformance.findings import Sign, Symptom, Undecided, Violation
from troth.conformance.model.events import Kind
from troth.conformance.operations.calls import Call
from troth.contract.documents.values import JsonObject

IN_TURN = "concurrency/processes-in-turn"

_ROUNDS = 8
_HEAD_START_SECONDS = 0.008

Prepare = Callable[[Store, int], Awaitable[Contest]]


def shares_a_store(subject: ToolUnderTest) -> bool:
    contract = subject.contract
    return contract.durable and contract.concurrent and not contract.single_process and subject.tool.writer is not None


@check(
    IN_TURN,
    shares_a_store,
    cases=ways,
    builds_on=(CREATE, "durability/restart"),
    builds_on_own=BY_KIND,
    phase=Phase.PROCESSES,
    across_processes=True,
    finds_only=Sign.PROCESSES,
    met_by="two windows, no overlap needed",
    items=6,
)
async def processes_in_turn(store: Store, is_new: bool) -> None:
    """When processes on one store take turns, each sees what the others wrote, and none overwrites it."""
    stores, acknowledged = await at_each_process(store), dict[str, JsonObject | None]()

    async def write(at: Store, change: Change) -> None:
        await apply(at, change)
        acknowledged.update(change.after)

    for one, other in zip(stores, [*stores[1:], stores[0]], strict=True) if stores[1:] else ():
        async with refusal_is_safe(store):
            # Each has read before the other writes, and writes without reading again.
            first, second = await next_change(one, is_new=is_new), await next_change(other, is_new=is_new)
            await _look(store, stores, [*first.before, *second.before])
            await write(one, first)
            await write(other, second)
            await write(one, creation(store, store.new_item()))
            if store.tool.kind in (Kind.ADD, Kind.EDIT) and second.result:
                await write(one, third := change_of(one, second.result))
                await write(other, change_of(other, third.result or {}))
            await assert_shared(stores, acknowledged)
            # A write may have refreshed what the process remembers, so now it only reads.
            last = await next_change(one, is_new=is_new)
            await _look(store, stores, list(last.before))
            await write(one, last)
        # A process that takes no writes can lose none, whatever it shows.
        if store.run.keeps_to_one_process or any(call.is_refused and call.tool.kind for call in store.recording.calls):
            await assert_stored(store, acknowledged)
            return
        await assert_shared(stores, acknowledged)


async def _look(store: Store, stores: list[Store], names: list[str]) -> None:
    with store.recording.bookkeeping():
        for each in stores:
            await each.reads.get(names)
            if each.roles.lister:
                await each.reads.fetch(each.roles.lister)


def races(subject: ToolUnderTest) -> Iterator[Case[tuple[Prepare, int]]]:
    tool, rules = subject.tool, subject.tool.rules
    for way in ways(subject):
        yield Case(way.label or "separate items", (_on_new_items if way.value else _on_stored_items, 1))
    if tool.kind in (Kind.ADD, Kind.EDIT):
        yield Case("one field of one item", (lambda store, _: contests.on_one_field(store), 4))
    if contests.changes_part(tool) and contests.companions(subject):
        yield Case("different fields of one item", (lambda store, _: contests.on_different_fields(store), _ROUNDS))
    if spares_its_target(subject):
        yield Case("one new id", (contests.for_one_name, _ROUNDS))
    elif (tool.updates and tool.revision_error) or (
        rules and rules.if_exists and not subject.roles.collection.has_server_ids
    ):
        yield Case("one version of one item", (contests.for_one_version, _ROUNDS))


async def _on_new_items(store: Store, processes: int) -> Contest:
    return await contests.on_separate_items(store, is_new=True, count=contests.WRITES * processes)


async def _on_stored_items(store: Store, _processes: int) -> Contest:
    return await contests.on_separate_items(store, is_new=False)


@check(
    "concurrency/processes-racing",
    shares_a_store,
    cases=races,
    builds_on=IN_TURN,
    phase=Phase.PROCESSES,
    across_processes=True,
    finds_only=Sign.PROCESSES,
    met_by="two windows that write at the same moment",
    items=contests.WRITES,
)
async def processes_racing(store: Store, case: tuple[Prepare, int]) -> None:
    """When processes on one store write at the same moment, every write that is acknowledged is stored."""
    (prepare, rounds), stores = case, await at_each_process(store)
    has_written = False
    for number in range(rounds if stores[1:] else 0):
        store.recording.show_only()
        calls: list[Call] = []
        async with refusal_is_safe(store):
            # Also without the read, there has to be a file to stall.
            read = await _read_of_another_item(stores[0])
            contest = await prepare(stores[0], len(stores))
            calls = await _one_call_each_at_a_time(stores, contest.requests, read if number % 2 else None)
        if not calls and store.run.has_shared_its_store:
            raise Undecided("a write was refused before the race began", remedy="try again")
        if not calls:
            return
        try:
            await contest.judge(calls)
        except Violation as violation:
            if violation.symptom and violation.symptom.sign is Sign.VALID_REFUSED:
                violation = replace(
                    violation, message="After writes at the same moment, the store cannot be read.", explained_by=()
                )
            raise replace(violation, symptom=Symptom(Sign.PROCESSES)) from None
        has_written = has_written or any(call.ok for call in calls)
    if stores[1:] and not has_written:
        raise all_refused()


async def _read_of_another_item(store: Store) -> JsonObject:
    with store.recording.bookkeeping():
        await store.write(item := store.new_item())
    return store.reads.query(store.roles.finder, store.names([item]))


async def _one_call_each_at_a_time(
    stores: list[Store], requests: list[Request], first_read: JsonObject | None
) -> list[Call]:
    """No calls overlap within a process, so what is lost is lost between them.

    At first the processes begin each call together. Then each goes at its own pace, so that one comes back for a lock
    that another is still waiting for. A `first_read` brings that about at once: the others wait while it is stalled.
    """
    calls: dict[Request, Call] = {}

    async def send(at: Store, own: list[Request], *, is_first_turn: bool) -> None:
        if is_first_turn and first_read is not None:
            await (at.call(at.roles.finder, first_read) if at is stores[0] else asyncio.sleep(_HEAD_START_SECONDS))
        for request in own:
            calls[request] = await contests.even_if_busy(at, at.call(request.tool, await at.ready(request)))

    in_step = max(len(requests) // (2 * len(stores)), 1) * len(stores)
    turns = [requests[start : start + len(stores)] for start in range(0, in_step, len(stores))]
    for turn in (*turns, requests[in_step:]):
        is_first = turn is turns[0]
        sending = (send(at, turn[n :: len(stores)], is_first_turn=is_first) for n, at in enumerate(stores))
        await together(stores[0], sending, stalled=is_first)
    return [calls[each] for each in requests]


@check(
    "concurrency/process-comes-and-goes",
    lambda subject: shares_a_store(subject) and first_to_create(subject),
    builds_on=IN_TURN,
    phase=Phase.PROCESSES,
    across_processes=True,
    finds_only=Sign.PROCESSES,
    met_by="a second window that is opened or closed",
    items=3,
)
async def process_comes_and_goes(store: Store) -> None:
    """A process that starts or stops takes nothing away that another has written."""
    await store.run.client.stop_other_processes()
    await apply(store, before := creation(store, store.new_item()))
    first, *others = await at_each_process(store)
    acknowledged = dict(before.after)
    for at in (*others, first):
        async with refusal_is_safe(store):
            await apply(at, change := creation(store, store.new_item()))
            acknowledged |= change.after
    await store.run.client.stop_other_processes()

    # The first may still answer from its memory, and would mend the damage with its next save.
    await kill(victim_of(store))
    await assert_stored(store, acknowledged)
