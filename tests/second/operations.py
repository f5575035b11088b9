"""How a live deployment behaves apart from its tools: it wants a token, throttles, logs, hangs and dies."""

import os
import threading
import time
from collections import deque
from pathlib import Path
from typing import Any

from calls import encode


class Operations:
    def __init__(
        self,
        token: str | None,
        rate_limit: int | None,
        hang_after: int | None,
        die_after: int | None,
        call_log: Path | None,
    ) -> None:
        self.token, self.rate_limit, self.call_log = token, rate_limit, call_log
        self.hang_after, self.die_after = hang_after, die_after
        self._calls = 0
        self._admitted_at: deque[float] = deque()
        self._lock = threading.Lock()

    def authorises(self, header: str | None) -> bool:
        return self.token is None or header == f"Bearer {self.token}"

    def admits_call(self) -> bool:
        """Whether one more tool call fits in the last second. One that does not fit is not counted."""
        if self.rate_limit is None:
            return True
        with self._lock:
            moment = time.monotonic()
            while self._admitted_at and self._admitted_at[0] <= moment - 1:
                self._admitted_at.popleft()
            if len(self._admitted_at) >= self.rate_limit:
                return False
            self._admitted_at.append(moment)
            return True

    def before_call(self, name: Any, arguments: Any) -> None:
        """Log a tool call. Once the allowed number have been served, never return."""
        with self._lock:
            self._calls += 1
            number = self._calls
            if self.call_log:
                with self.call_log.open("ab") as log:
                    log.write(encode({"time": time.time(), "name": name, "arguments": arguments}) + b"\n")
        if self.die_after is not None and number > self.die_after:
            os._exit(1)
        if self.hang_after is not None and number > self.hang_after:
            threading.Event().wait()
