"""MCP on standard input and output."""

import asyncio
import contextlib
import signal
import sys
import threading
from typing import Any, Self, cast

import anyio
from mcp.server import Server, ServerRequestContext
from mcp.server.context import CallNext, HandlerResult
from mcp.server.stdio import stdio_server

_DRAIN_SECONDS = 10
_DRAIN_STEP_SECONDS = 0.02


class _Requests:
    """Counts the requests in hand, since the SDK cancels them as soon as its input ends."""

    def __init__(self) -> None:
        self._begun = self._ended = 0

    async def __call__(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        self._begun += 1
        try:
            return await call_next(ctx)
        finally:
            self._ended += 1

    async def answered(self) -> None:
        """Wait for a whole step without work: lines just read get dispatched in it, and replies written."""
        with anyio.move_on_after(_DRAIN_SECONDS):
            while True:
                ended_before = self._ended
                await anyio.sleep(_DRAIN_STEP_SECONDS)
                if self._begun == ended_before:
                    return


class _Lines:
    """Standard input, for the SDK's transport.

    The SDK's own reader swaps bytes that are not UTF-8 for U+FFFD, which would store altered text, and its thread
    keeps the process alive after a signal.
    """

    def __init__(self, requests: _Requests) -> None:
        self._requests = requests
        self._loop = asyncio.get_running_loop()
        self._queue: asyncio.Queue[bytes] = asyncio.Queue()
        self._room = threading.Semaphore(16)
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        # Not sys.stdin, whose lock the interpreter needs in order to exit.
        with contextlib.suppress(RuntimeError), open(sys.stdin.fileno(), "rb", closefd=False) as stream:
            for line in stream:
                self._room.acquire()
                self._loop.call_soon_threadsafe(self._queue.put_nowait, line)
            self._loop.call_soon_threadsafe(self.end)

    def end(self) -> None:
        self._queue.put_nowait(b"")

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        if not (line := await self._queue.get()):
            await self._requests.answered()
            raise StopAsyncIteration
        self._room.release()
        return line.decode(errors="surrogateescape")


async def serve_stdio(server: Server[Any]) -> None:
    server.middleware.append(requests := _Requests())
    lines, loop = _Lines(requests), asyncio.get_running_loop()
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: loop.call_soon_threadsafe(lines.end))
    async with stdio_server(stdin=cast("anyio.AsyncFile[str]", lines)) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
