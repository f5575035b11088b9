"""What the mail tools cost in a small and a large inbox, against a local Dovecot: python -m benchmarks.mail [RUNS]"""

import os
import platform
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from tests.mail.dovecot import running_dovecot
from tests.mail.letters import in_threads
from tests.support.processes import free_port
from troth.server.apps.mail.account import Account, configured_account
from troth.server.apps.mail.imap import Imap, connected
from troth.server.apps.mail.threads import Filter, list_threads, read_thread

SIZES, STORAGES, PAGE = (200, 20_000), ("mdbox", "maildir"), 20

Work = Callable[[Imap], object]


def jobs(account: Account) -> dict[str, Work]:
    with connected(account) as imap:
        first = list_threads(imap, Filter(), PAGE, None)
    assert len(first.threads) == PAGE
    return {
        "first page": partial(list_threads, wanted=Filter(), limit=PAGE, cursor=None),
        "second page": partial(list_threads, wanted=Filter(), limit=PAGE, cursor=first.next_cursor),
        "read a thread": partial(read_thread, thread_id=next(iter(first.threads))),
        "a word that is nowhere": partial(list_threads, wanted=Filter("absent"), limit=PAGE, cursor=None),
    }


def timed(account: Account, work: Work) -> float:
    """With the connection and the sign-in, as in a call of the tool."""
    started = time.perf_counter()
    with connected(account) as imap:
        work(imap)
    return (time.perf_counter() - started) * 1000


def measure(storage: str, runs: int) -> None:
    with running_dovecot(storage) as dovecot, ExitStack() as stack:
        accounts = {}
        for size in SIZES:
            (mailbox := stack.enter_context(dovecot.mailbox())).add(*in_threads(size))
            os.environ.update(mailbox.environment(free_port()))
            accounts[size] = configured_account()
        work = {size: jobs(account) for size, account in accounts.items()}
        # For a second or two after a delivery, Dovecot reads a Maildir's whole folder at each look.
        time.sleep(3)
        times = defaultdict(list)
        for name in work[SIZES[0]]:
            # The sizes take turns, so that other load on the machine falls on both.
            for size in SIZES * runs:
                times[name, size].append(timed(accounts[size], work[size][name]))
            few, many = (statistics.median(times[name, size]) for size in SIZES)
            print(f"{storage:8} {name:24} {few:7.1f} ms {many:7.1f} ms {many / few:6.2f}x")


def main() -> None:
    runs = int(sys.argv[1]) if sys.argv[1:] else 21
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, medians of {runs} runs")
    print(f"{'':33} {SIZES[0]:10,} {SIZES[1]:10,}")
    for storage in STORAGES:
        measure(storage, runs)


if __name__ == "__main__":
    main()
