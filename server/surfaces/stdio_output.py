"""Standard output, as the SDK's file and as its stream of replies."""

import asyncio
import contextlib
import os
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Self

from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCResponse

from troth.server.surfaces import batches

_FINISH_SECONDS = 10

_Tell = Callable[[bool], None]


class Output:
    """The SDK's own writer goes to a thread and back twice for each line.

    This one only hands lines over, and those that are ready together go out in one write.
    """

    def __init__(self, on_closed: Callable[[], None]) -> None:
        # What a handler prints goes to standard error from here on, so that it cannot break a message.
        self._file = os.dup(1)
        with contextlib.suppress(OSError):
            os.dup2(2, 1)
        self._lines: SimpleQueue[tuple[bytes, list[_Tell]] | None] = SimpleQueue()
        self._awaited: dict[object, _Tell] = {}
        self._unwritten: set[_Tell] = set()
        self._is_closed = self.takes_batches = False
        self.batches = batches.OpenBatches(self._put)
        self._loop, self._on_closed = asyncio.get_running_loop(), on_closed
        self._thread = threading.Thread(target=self._write, daemon=True)
        self._thread.start()

    def finish(self) -> None:
        self._lines.put(None)
        self._thread.join(_FINISH_SECONDS)

    def give_up(self) -> None:
        """Tell the waits whose replies are not written by now that they never will be."""
        self._is_closed = True
        self._settle(list(self._unwritten), False)

    def on_reply(self, tell: _Tell) -> None:
        """Tell whether the calling task's result is written. The SDK drops one that is cancelled at the last moment."""
        task = asyncio.current_task()
        assert task
        self._awaited[task] = tell
        task.add_done_callback(lambda ended: self._settle(self._take(ended), False))

    async def send(self, item: SessionMessage, /) -> None:
        message, tells = item.message, []
        line = message.model_dump_json(by_alias=True, exclude_unset=True).encode()
        if isinstance(message, JSONRPCResponse):
            self.takes_batches |= (
                "serverInfo" in message.result and message.result["protocolVersion"] == batches.VERSION
            )
            tells = self._take(asyncio.current_task())
            self._unwritten.update(tells)
        if (request_id := getattr(message, "id", None)) is not None and request_id in self.batches:
            self.batches.answer(request_id, line, tells)
        else:
            self._put(line, tells)

    async def write(self, line: str) -> None:
        self._put(line.encode().rstrip(b"\n"), [])

    async def flush(self) -> None:
        pass

    async def aclose(self) -> None:
        pass

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass

    def _take(self, task: object) -> list[_Tell]:
        return [self._awaited.pop(task)] if task in self._awaited else []

    def _put(self, line: bytes, tells: list[_Tell]) -> None:
        if self._is_closed:
            self._settle(tells, False)
        else:
            self._lines.put((line + b"\n", tells))

    def _settle(self, tells: list[_Tell], is_written: bool) -> None:
        for tell in tells:
            self._unwritten.discard(tell)
            tell(is_written)

    def _write(self) -> None:
        # The loop may have closed, at the very end.
        with contextlib.suppress(RuntimeError):
            try:
                with os.fdopen(self._file, "wb") as stream:
                    while next_line := self._lines.get():
                        line, tells = next_line
                        stream.write(line)
                        if tells or self._lines.empty():
                            stream.flush()
                        if tells:
                            self._loop.call_soon_threadsafe(self._settle, tells, True)
            except OSError:
                # The client has gone, which is an ordinary end.
                self._loop.call_soon_threadsafe(self.give_up)
                self._loop.call_soon_threadsafe(self._on_closed)
