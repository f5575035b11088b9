"""Threads for what waits on the outside world, so that a silent server holds up nothing else."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

# Apart, since what the owner has approved should not queue behind an agent's searches.
_looking, _acting = ThreadPoolExecutor(32, "troth-look"), ThreadPoolExecutor(8, "troth-act")


async def look(work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(_looking, work)


async def act(work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(_acting, work)
