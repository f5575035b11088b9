"""Writes that a full disk or a kill cuts short. They are made only on a throw-away store."""

from contextlib import suppress
from pathlib import Path

from troth.conformance.cases.case import Case
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.checks.amendments import BY_KIND
from troth.conformance.checks.durability import (
    AFTER_ACK,
    KILL_IN_A_WRITE,
    durable,
    kill_at_many_moments,
    require_that_it_removes,
)
from troth.conformance.checks.registry import Phase, check
from troth.conformance.checks.state import CREATE
from troth.conformance.client.file_events import CAN_WATCH_FILES, FileEvent, watching
from troth.conformance.client.file_limits import CAN_LIMIT_FILES, file_states, files_limited
from troth.conformance.client.replica import Replica
from troth.conformance.client.target import TimedOut
from troth.conformance.driver.changes import (
    Items,
    apply,
    creation,
    next_change,
    require_that_it_reads_back,
    ways,
)
from troth.conformance.driver.crash_points import crash_points
from troth.conformance.driver.kills import kill, victim_of
from troth.conformance.driver.recovery import assert_recovered, require_that_it_came_back, restart_after
from troth.conformance.driver.store import Store
from troth.conformance.driver.throwaway import require_throwaway
from troth.conformance.findings import Caution, Undecided
from troth.conformance.model.events import Kind
from troth.conformance.operations.calls import Call
from troth.contract.documents.values import JsonObject

_ROOM_BYTES = 8
_FULL_DISK = "a failed write"
_ON_LINUX = "run the check on Linux"


async def _earlier_item(store: Store) -> Items:
    """One that the write has nothing to do with. A clear takes all that is in its parent."""
    if store.tool.kind is Kind.CLEAR:
        return {}
    await apply(store, change := creation(store, store.new_item()))
    return change.after


async def _call_unguarded(store: Store, victim: Replica, arguments: JsonObject) -> Call | None:
    """The server may die of it, or hang."""
    with suppress(TimedOut):
        return store.recording.add(
            await store.run.call_once(store.tool, store.completed(store.tool, arguments), to=victim)
        )
    return None


def _largest_written(victim: Replica, since: dict[Path, tuple[int, int]]) -> int:
    now = file_states(victim.folders)
    return max((size for path, (when, size) in now.items() if since.get(path) != (when, size)), default=0)


def disks(subject: ToolUnderTest) -> list[Case[tuple[bool, bool]]]:
    """A file that is rewritten tears on a disk with no room, and one that is appended to on a disk with a little."""
    rooms = {"no room": False, "room for a few more bytes": True}
    return [
        Case(", ".join(filter(None, (w.label, label))), (w.value, each))
        for w in ways(subject)
        for label, each in rooms.items()
    ]


@check(
    "durability/failed-write",
    durable,
    cases=disks,
    builds_on=(CREATE, AFTER_ACK),
    builds_on_own=BY_KIND,
    phase=Phase.RESTARTS,
    met_by="a full disk",
    items=4,
)
async def failed_write(store: Store, case: tuple[bool, bool]) -> None:
    """If the disk fills during a write, nothing unsaved is acknowledged, earlier items survive, and it restarts."""
    is_new, has_room = case
    victim = victim_of(store)
    require_throwaway(store)
    require_that_it_came_back(store, _FULL_DISK)
    if not (CAN_LIMIT_FILES and victim.process):
        raise Undecided("this system cannot make another process's writes fail", remedy=_ON_LINUX)
    store, files = store.at(victim), file_states(victim.folders)
    with store.recording.bookkeeping():
        await apply(store, control := await next_change(store, is_new=is_new))
        await require_that_it_reads_back(store, control)
    earlier = await _earlier_item(store)
    if not is_new:
        files = file_states(victim.folders)
    change = await next_change(store, is_new=is_new)
    arguments = await store.ready(change.request)
    try:
        with files_limited(victim.process.child.pid, _ROOM_BYTES + has_room * _largest_written(victim, since=files)):
            call = await _call_unguarded(store, victim, arguments)
    except PermissionError:
        raise Undecided(
            "the system does not let the suite limit the server's files", remedy="run both as one user"
        ) from None
    if call:
        store.recording.notes[call] = "the disk filled during this call; then there was room again, and a restart"
    # It may go on, or stop until it is restarted. But what it takes now must not land on the remains.
    if has_room and call and call.status != "unknown":
        later = creation(store, store.new_item())
        revision = store.remembered.revision if store.roles.collection.revision_per == "collection" else None
        taken = await _call_unguarded(store.using(store.roles.creator), victim, later.request.at(revision))
        earlier = {**earlier, **(later.after if taken and taken.ok else {})}
    await kill(victim)
    await restart_after(store, victim, _FULL_DISK)

    if caution := await assert_recovered(store, change, call, earlier, _FULL_DISK):
        raise caution
    needs_no_room = store.tool.kind in (Kind.DELETE, Kind.CLEAR, Kind.RENAME)
    if call and call.ok and not has_room and not needs_no_room:
        remedy = "let the process that the command starts write the files itself"
        raise Undecided("the write went through although its files could not grow", remedy=remedy)


@check(
    "durability/killed-in-mid-write",
    durable,
    builds_on=(CREATE, AFTER_ACK),
    builds_on_own=BY_KIND,
    phase=Phase.RESTARTS,
    met_by="a crash, or a window that is closed, during a write",
    items=12,
)
async def killed_in_mid_write(store: Store) -> None:
    """A write that a kill interrupts is there whole, with its revision and receipt, or not at all."""
    victim = victim_of(store)
    require_throwaway(store)
    require_that_it_came_back(store, KILL_IN_A_WRITE)
    await require_that_it_removes(store)
    has_parts = bool(store.tool.key_error) or (store.subject.upserts and store.subject.batch_size > 1)
    if not store.tool.amends and (has_parts or not CAN_WATCH_FILES):
        await kill_at_many_moments(store, victim)
    elif not CAN_WATCH_FILES:
        raise Undecided("this system does not show when a file is written", remedy=_ON_LINUX)
    cautions: list[Caution] = []
    for way in reversed(ways(store.subject)) if CAN_WATCH_FILES else ():
        try:
            cautions += await _kill_at_each_step(store.at(victim), victim, is_new=way.value)
        except OSError as error:
            raise Undecided(
                f"the folder cannot be watched: {error.strerror}", remedy="raise inotify's limits"
            ) from None
    if cautions:
        raise cautions[-1]


async def _watched_write(store: Store, victim: Replica, *, is_new: bool) -> list[FileEvent]:
    change, events = await next_change(store, is_new=is_new), list[FileEvent]()
    with watching(victim.folders, events.append):
        await apply(store, change)
    await require_that_it_reads_back(store, change)
    return events


async def _kill_at_each_step(store: Store, victim: Replica, *, is_new: bool) -> list[Caution]:
    # With an item first, since the write that makes a store's file takes other steps than those after it.
    earlier = await _earlier_item(store)
    controls = [await _watched_write(store, victim, is_new=is_new) for _ in range(2)]
    # Where there are receipts, the kills by the clock have covered this.
    has_hit = bool(store.tool.key_error)
    for point in crash_points(*controls):
        store.recording.show_only()
        earlier = {**earlier, **await _earlier_item(store)}
        change = await next_change(store, is_new=is_new)
        arguments = await store.ready(change.request)
        with point.armed(victim):
            call = await _call_unguarded(store, victim, arguments)
        await kill(victim)
        if call:
            store.recording.notes[call] = f"kill -9 {point.words}, then a restart"
        await restart_after(store, victim, KILL_IN_A_WRITE)
        if caution := await assert_recovered(store, change, call, earlier, KILL_IN_A_WRITE):
            return [caution]
        has_hit = has_hit or not (call and call.ok)
    if not has_hit:
        remedy = "write the files before the reply, and not through a memory map"
        raise Undecided("each write was answered before the kill, which waits for it to touch a file", remedy=remedy)
    return []
