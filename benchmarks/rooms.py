"""Durable sends over stdio, and the cost of a page as a room grows: python -m benchmarks.rooms [--help]"""

import argparse
import os
import platform
import statistics
import tempfile
import time
import uuid
from functools import partial
from pathlib import Path

from tests.rooms.agents import over_stdio
from tests.support.apps import with_data
from tests.support.wire import LEGACY, MODERN
from troth.server.apps.rooms import room
from troth.server.clock import timestamp

TEXT = "The build is green on every target, and the packages are signed. Please try the installer."
SMALL = 1000
MENTIONS = 100
ROUNDS = 5


def sending(agents, count, window):
    """Sends a second, and how many were refused."""
    name = agents.room("ann")
    who = {"roomName": name, "agentName": "ann", "message": f"@bob {TEXT}"}
    calls = [who | {"requestId": str(uuid.uuid4())} for _ in range(count)]
    started = time.perf_counter()
    refused = sum("messageId" not in answer for _, answer in agents.send_all(calls, window))
    rate = count / (time.perf_counter() - started)
    assert agents.call("get_status", roomName=name)["totalMessages"] == count - refused
    return rate, refused


def print_sending(by_era, sends):
    """The cases take turns, so that a busy moment slows them all."""
    rounds = {(era, window): [] for era in by_era for window in (1, 64)}
    for era, window in list(rounds) * ROUNDS:
        rounds[era, window].append(sending(by_era[era], sends if window > 1 else max(sends // 10, 1), window))
    print(
        f"| Protocol | Calls in flight | Sends a second, median of {ROUNDS} | Range | Refused |\n|---|---|---|---|---|"
    )
    for (era, window), results in rounds.items():
        rates, refused = zip(*results, strict=True)
        spread = f"{min(rates):,.0f} to {max(rates):,.0f}"
        print(f"| {era} | {window} | {statistics.median(rates):,.0f} | {spread} | {sum(refused)} |")


def syncs_a_second(path, count=300):
    with path.open("wb", buffering=0) as file:
        started = time.perf_counter()
        for _ in range(count):
            file.write(TEXT.encode())
            os.fsync(file.fileno())
        return count / (time.perf_counter() - started)


def fill(name, size, data):
    """Both rooms have as many mentions, so in the large one they lie far apart."""
    log, now = data.log(room.MESSAGES, name), timestamp()
    # Only so that a million rows go in quickly. The server has its own connections.
    data.transaction.connection.exec_driver_sql("PRAGMA cache_size = -400000")
    for start in range(0, size, SMALL):
        numbers = range(start, min(start + SMALL, size))
        texts = (TEXT if number % (size // MENTIONS) else f"@bob {TEXT}" for number in numbers)
        sent = ({"id": str(uuid.uuid4()), "agentName": "ann", "message": each, "timestamp": now} for each in texts)
        room.append(log, *(each | {"mentions": room.mentions_in(each["message"])} for each in sent))


def page_times(agents, names, reads, **arguments):
    """The median milliseconds in each room. The rooms take turns, so that a busy moment slows both."""
    times = {name: [] for name in names}
    for name in names * reads:
        started = time.perf_counter()
        page = agents.call("get_messages", roomName=name, agentName="bob", **arguments)
        times[name].append((time.perf_counter() - started) * 1000)
        assert page["count"] == 50
    return [statistics.median(each) for each in times.values()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sends", type=int, default=3000, help="overlapping sends in a round")
    parser.add_argument("--large", type=int, default=1_000_000, help="messages in the large room")
    parser.add_argument("--reads", type=int, default=200)
    parser.add_argument("--folder", help="for the store; it should be on a real disk")
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch, over_stdio(db := Path(scratch, "db")) as agents:
        with over_stdio(db, LEGACY) as older:
            print_sending({LEGACY: older, MODERN: agents}, options.sends)
        print(f"\nThis disk appends and syncs {syncs_a_second(Path(scratch, 'probe')):,.0f} times a second.\n")

        sizes = {agents.room("ann", "bob"): size for size in (SMALL, max(options.large, SMALL))}
        for name, size in sizes.items():
            with_data(db, "rooms", partial(fill, name, size))
        print("| A page of 50 |", *(f"Room of {size:,} |" for size in sizes.values()), "Ratio |\n|---|---|---|---|")
        for label, arguments in (("Newest", {}), ("`mentionsOnly`", {"mentionsOnly": True})):
            small, large = page_times(agents, list(sizes), options.reads, **arguments)
            print(f"| {label} | {small:.2f} ms | {large:.2f} ms | {large / small:.2f} |")


if __name__ == "__main__":
    main()
