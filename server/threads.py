"""A pool of threads that the process does not wait for at its exit, as it would for the standard library's."""

import threading
import time
from collections.abc import Callable
from queue import SimpleQueue


class Threads:
    def __init__(self, name: str, most: int) -> None:
        self._name, self._most = name, most
        self._queue: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._started: list[threading.Thread] = []
        self._lock = threading.Lock()
        self._unfinished = 0

    def submit(self, work: Callable[[], None]) -> None:
        """`work` must not raise."""
        with self._lock:
            self._unfinished += 1
            if len(self._started) < min(self._unfinished, self._most):
                self._started.append(thread := threading.Thread(target=self._run, name=self._name, daemon=True))
                thread.start()
        self._queue.put(work)

    def close(self, patience: float) -> None:
        deadline = time.monotonic() + patience
        for _ in self._started:
            self._queue.put(None)
        for thread in self._started:
            thread.join(max(deadline - time.monotonic(), 0))

    def _run(self) -> None:
        while work := self._queue.get():
            work()
            with self._lock:
                self._unfinished -= 1
