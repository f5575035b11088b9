"""MCP on standard input and output."""

import asyncio
import contextlib
import json
import re
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, Self, cast

import anyio
from mcp.server import ServerRequestContext
from mcp.server.context import CallNext, HandlerResult
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp_types import INVALID_REQUEST, ErrorData, JSONRPCError

from troth.server.pipeline.dispatch import Pipeline
from troth.server.pipeline.waiting import WaitChannel
from troth.server.surfaces import batches
from troth.server.surfaces.bodies import MAX_BODY_BYTES, TooLarge, screened
from troth.server.surfaces.mcp import mcp_server
from troth.server.surfaces.stdio_output import Output

_LINES_AHEAD = 128
_DRAIN_SECONDS = 10
_DRAIN_STEP_SECONDS = 0.02

# A request's own id, where clients put it: before any nested object, or after the last.
_ID = rb'"id"\s*:\s*(-?[0-9]{1,18}(?![0-9.eE])|"[^"\\]*")'
_ID_AT_START, _ID_AT_END = re.compile(rb"\s*\{[^{]*?" + _ID), re.compile(_ID + rb"[^{}]*\}\s*\Z")
_EDGE_BYTES = 512


def _bounded_lines(stream: BinaryIO) -> Iterator[bytes | JSONRPCError]:
    """Each line, or the refusal of one that is over a limit."""
    while line := stream.readline(MAX_BODY_BYTES + 1):
        problem = f"The line is over {MAX_BODY_BYTES} bytes; send less per call."
        try:
            if len(line) <= MAX_BODY_BYTES or line.endswith(b"\n"):
                yield screened(line)
                continue
        except TooLarge as error:
            problem = str(error)
        start, end = line[:_EDGE_BYTES], line[-_EDGE_BYTES:]
        while not end.endswith(b"\n") and (more := stream.readline(MAX_BODY_BYTES)):
            end = (end + more)[-_EDGE_BYTES:]
        # Without its id in the answer, the caller would wait for ever.
        found = _ID_AT_START.match(start) or _ID_AT_END.search(end)
        request_id = json.loads(found[1].decode(errors="replace"), strict=False) if found else None
        yield JSONRPCError(jsonrpc="2.0", id=request_id, error=ErrorData(code=INVALID_REQUEST, message=problem))


class _Requests:
    """Counts the requests in hand, since the SDK cancels them as soon as its input ends."""

    output: Output

    def __init__(self, hurry: Callable[[], None]) -> None:
        self._begun = self._ended = 0
        self._hurry = hurry

    async def __call__(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        self._begun += 1
        try:
            return await call_next(ctx)
        except asyncio.CancelledError:
            if ctx.request_id is not None:
                self.output.batches.answer(ctx.request_id, None)
            raise
        finally:
            self._ended += 1

    async def answered(self) -> None:
        """Wait for a whole step without work: lines just read get dispatched in it, and replies written."""
        self._hurry()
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

    output: Output

    def __init__(self, requests: _Requests) -> None:
        self._requests = requests
        self._loop = asyncio.get_running_loop()
        self._queue: asyncio.Queue[bytes | JSONRPCError] = asyncio.Queue()
        self._of_a_batch: deque[bytes] = deque()
        self._room = threading.Semaphore(_LINES_AHEAD)
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        # Not sys.stdin, whose lock the interpreter needs in order to exit.
        with contextlib.suppress(RuntimeError), open(sys.stdin.fileno(), "rb", closefd=False) as stream:
            for line in _bounded_lines(stream):
                self._room.acquire()
                self._loop.call_soon_threadsafe(self._queue.put_nowait, line)
            self._loop.call_soon_threadsafe(self.end)

    def end(self) -> None:
        self._queue.put_nowait(b"")

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        while not self._of_a_batch:
            if not (line := await self._queue.get()):
                await self._requests.answered()
                raise StopAsyncIteration
            self._room.release()
            if not isinstance(line, bytes):
                await self.output.send(SessionMessage(line))
            elif self.output.takes_batches and (messages := batches.messages_in(line)):
                self._of_a_batch += self.output.batches.open(messages)
            else:
                return line.decode("utf-8-sig", "surrogateescape")
        return self._of_a_batch.popleft().decode()


async def serve_stdio(pipeline: Pipeline, page_bytes: int) -> None:
    requests = _Requests(pipeline.hurry)
    lines, loop = _Lines(requests), asyncio.get_running_loop()
    output = lines.output = requests.output = Output(lines.end)
    server = mcp_server(pipeline, page_bytes, lambda _: WaitChannel(on_reply=output.on_reply))
    server.middleware.append(requests)
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: loop.call_soon_threadsafe(lines.end))
    pipeline.transactions.upkeep.start()
    try:
        files = cast("tuple[anyio.AsyncFile[str], anyio.AsyncFile[str]]", (lines, output))
        async with stdio_server(*files) as (incoming, refusals), refusals:
            await server.run(incoming, output, server.create_initialization_options())
    finally:
        await asyncio.to_thread(output.finish)
        output.give_up()
        await pipeline.close()


def run_stdio(pipeline: Pipeline, page_bytes: int) -> None:
    if sys.platform == "win32":
        from asyncio import run
    else:
        from uvloop import run
    run(serve_stdio(pipeline, page_bytes))
