"""Threads for what waits on the outside world, so that a silent server holds up nothing else."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from troth.server.failures import as_exception
from troth.server.threads import Threads

T = TypeVar("T")

# Apart, since what the owner has approved should not queue behind an agent's searches.
_looking, _acting = Threads("troth-look", 32), Threads("troth-act", 8)


async def look(work: Callable[[], T]) -> T:
    return await _run_on(_looking, work)


async def act(work: Callable[[], T]) -> T:
    return await _run_on(_acting, work)


def _run_on(threads: Threads, work: Callable[[], T]) -> asyncio.Future[T]:
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(as_exception(error))

    threads.submit(run)
    return asyncio.wrap_future(future)
