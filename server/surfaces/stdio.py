"""MCP on standard input and output."""

import asyncio
import contextlib
import json
import os
import re
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from queue import SimpleQueue
from typing import Any, BinaryIO, Self, cast

import anyio
from mcp.server import ServerRequestContext
from mcp.server.context import CallNext, HandlerResult
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp_types import INVALID_REQUEST, ErrorData, JSONRPCError, JSONRPCResponse

from troth.server.pipeline import Pipeline
from troth.server.surfaces.api import MAX_BODY_BYTES
from troth.server.surfaces.mcp import mcp_server
from troth.server.waiting import Line

_LINES_AHEAD = 128
_DRAIN_SECONDS = 10
_DRAIN_STEP_SECONDS = 0.02

# A request's own id, where clients put it: before any nested object, or after the last.
_ID = rb'"id"\s*:\s*(-?[0-9]{1,18}(?![0-9.eE])|"[^"\\]*")'
_ID_AT_START, _ID_AT_END = re.compile(rb"\s*\{[^{]*?" + _ID), re.compile(_ID + rb"[^{}]*\}\s*\Z")
_EDGE_BYTES = 512


def _bounded_lines(stream: BinaryIO) -> Iterator[bytes | JSONRPCError]:
    """Each line, or the refusal of one that is too long to hold."""
    while line := stream.readline(MAX_BODY_BYTES + 1):
        if len(line) <= MAX_BODY_BYTES or line.endswith(b"\n"):
            yield line
            continue
        start, end = line[:_EDGE_BYTES], line[-_EDGE_BYTES:]
        while not end.endswith(b"\n") and (more := stream.readline(MAX_BODY_BYTES)):
            end = (end + more)[-_EDGE_BYTES:]
        # Without its id in the answer, the caller would wait for ever.
        found = _ID_AT_START.match(start) or _ID_AT_END.search(end)
        request_id = json.loads(found[1].decode(errors="replace"), strict=False) if found else None
        error = ErrorData(code=INVALID_REQUEST, message=f"The line is over {MAX_BODY_BYTES} bytes; send less per call.")
        yield JSONRPCError(jsonrpc="2.0", id=request_id, error=error)


class _Requests:
    """Counts the requests in hand, since the SDK cancels them as soon as its input ends."""

    def __init__(self, hurry: Callable[[], None]) -> None:
        self._begun = self._ended = 0
        self._hurry = hurry

    async def __call__(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        self._begun += 1
        try:
            return await call_next(ctx)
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

    send: Callable[[SessionMessage], Awaitable[None]]

    def __init__(self, requests: _Requests) -> None:
        self._requests = requests
        self._loop = asyncio.get_running_loop()
        self._queue: asyncio.Queue[bytes | JSONRPCError] = asyncio.Queue()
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
        while line := await self._queue.get():
            self._room.release()
            if isinstance(line, bytes):
                return line.decode("utf-8-sig", "surrogateescape")
            await self.send(SessionMessage(line))
        await self._requests.answered()
        raise StopAsyncIteration


class _Output:
    """Standard output, as the SDK's file and as its stream of replies.

    The SDK's own writer goes to a thread and back twice for each line. This one only hands lines over, and those
    that are ready together go out in one write.
    """

    def __init__(self, on_closed: Callable[[], None]) -> None:
        # What a handler prints goes to standard error from here on, so that it cannot break a message.
        self._file = os.dup(1)
        with contextlib.suppress(OSError):
            os.dup2(2, 1)
        self._lines: SimpleQueue[bytes] = SimpleQueue()
        self._awaited: dict[object, Callable[[bool], None]] = {}
        self._loop, self._on_closed = asyncio.get_running_loop(), on_closed
        self._thread = threading.Thread(target=self._write, daemon=True)
        self._thread.start()

    def _write(self) -> None:
        try:
            with os.fdopen(self._file, "wb") as stream:
                while line := self._lines.get():
                    stream.write(line)
                    if self._lines.empty():
                        stream.flush()
        except OSError:
            # The client has gone, which is an ordinary end.
            with contextlib.suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._on_closed)

    def finish(self) -> None:
        self._lines.put(b"")
        self._thread.join(_DRAIN_SECONDS)

    def on_reply(self, tell: Callable[[bool], None]) -> None:
        """Tell whether the calling task's result is written. The SDK drops one that is cancelled at the last moment."""
        task = asyncio.current_task()
        assert task
        self._awaited[task] = tell
        task.add_done_callback(lambda ended: self._settle(ended, False))

    def _settle(self, task: object, is_written: bool) -> None:
        if tell := self._awaited.pop(task, None):
            tell(is_written)

    async def send(self, item: SessionMessage, /) -> None:
        await self.write(item.message.model_dump_json(by_alias=True, exclude_unset=True) + "\n")
        if self._awaited and isinstance(item.message, JSONRPCResponse):
            self._settle(asyncio.current_task(), True)

    async def write(self, line: str) -> None:
        self._lines.put(line.encode())

    async def flush(self) -> None:
        pass

    async def aclose(self) -> None:
        pass

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass


async def serve_stdio(pipeline: Pipeline, page_bytes: int) -> None:
    requests = _Requests(pipeline.waits.stop)
    lines, loop = _Lines(requests), asyncio.get_running_loop()
    output = _Output(lines.end)
    lines.send = output.send
    server = mcp_server(pipeline, page_bytes, lambda _: Line(on_reply=output.on_reply))
    server.middleware.append(requests)
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: loop.call_soon_threadsafe(lines.end))
    try:
        files = cast("tuple[anyio.AsyncFile[str], anyio.AsyncFile[str]]", (lines, output))
        async with stdio_server(*files) as (incoming, refusals), refusals:
            await server.run(incoming, output, server.create_initialization_options())
    finally:
        await pipeline.close()
        output.finish()


def run_stdio(pipeline: Pipeline, page_bytes: int) -> None:
    if sys.platform == "win32":
        from asyncio import run
    else:
        from uvloop import run
    run(serve_stdio(pipeline, page_bytes))
