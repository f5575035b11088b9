"""Start a server on loopback, call it, and read what it costs. Linux only."""

import json
import os
import re
import socket
import sqlite3
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from http.client import HTTPConnection
from pathlib import Path

from benchmarks.environment import QUIET
from tests.support.owner import new_token
from tests.support.processes import PATIENCE, TROTH, free_port, serving, stop, until
from troth.contract.documents.values import JsonObject

LEGACY, MODERN = "2025-11-25", "2026-07-28"
_ENVELOPE = {"io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": {}}
_IS_BEHIND = """
    SELECT NOT EXISTS (SELECT 1 FROM indexes) OR EXISTS (SELECT 1 FROM index_changes) OR EXISTS (
        SELECT 1 FROM indexes JOIN items USING (contract, collection)
        WHERE created >= created_through AND (created > created_through OR items.id < id_through))
"""


def cpu_seconds(pid: int) -> float:
    """Of all the threads of a process, in the kernel too. The clock is the one that clock_getcpuclockid gives."""
    return time.clock_gettime(~pid << 3 | 2)


def peak_megabytes(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


class Refused(RuntimeError):
    pass


class Server:
    def __init__(self, process: subprocess.Popen[bytes], port: int, store: Path | None = None) -> None:
        self.pid, self.port, self._store = process.pid, port, store
        self.connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE)

    def wait_until_indexed(self) -> None:
        """Troth indexes after its writes. That should neither go uncounted, nor run beside another server's turn."""
        if self._store:
            with closing(sqlite3.connect(self._store, timeout=PATIENCE)) as db:
                until(lambda: not db.execute(_IS_BEHIND).fetchone()[0])

    def show(self, path: str) -> float:
        """The seconds that one of the owner's pages takes."""
        started = time.perf_counter()
        self.connection.request("GET", path, headers={"Authorization": f"Bearer {self._owners_token}"})
        if b"data-item=" not in (page := self.connection.getresponse().read()):
            raise Refused(f"{path} shows nothing: {page[:500]!r}")
        return time.perf_counter() - started

    @cached_property
    def _owners_token(self) -> str:
        return new_token(self._store, "ui")

    def call(self, era: str, tool: str, arguments: JsonObject) -> tuple[JsonObject, float]:
        """The result, and the seconds from sending the request to having the reply's last byte."""
        headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        headers["MCP-Protocol-Version"], params = era, {"name": tool, "arguments": arguments}
        if era == MODERN:
            headers |= {"Mcp-Method": "tools/call", "Mcp-Name": tool}
            params["_meta"] = _ENVELOPE
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}, ensure_ascii=False)
        body, started = request.encode(), time.perf_counter()
        self.connection.request("POST", "/mcp", body, headers)
        reply = self.connection.getresponse().read()
        seconds, result = time.perf_counter() - started, json.loads(reply).get("result", {})
        if result.get("isError") or not (result.get("structuredContent") and result["content"]):
            raise Refused(f"{tool} failed: {reply[:500]!r}")
        return result["structuredContent"], seconds


@contextmanager
def troth_server(store: Path, *flags: object) -> Iterator[Server]:
    # With its usual byte budget, a page would end before its 50th item.
    with serving(store, "--page-bytes", 0, *flags, command=TROTH) as served:
        yield Server(served.process, int(served.url.rpartition(":")[2]), store)


@contextmanager
def peer_server(command: Sequence[Path], store: Path) -> Iterator[Server]:
    port, deadline = free_port(), time.monotonic() + PATIENCE
    with (log := store.with_suffix(".log")).open("wb") as printed:
        arguments = [*command, str(port), store]
        process = subprocess.Popen(arguments, env=os.environ | QUIET, cwd=store.parent, stdout=printed, stderr=printed)
    try:
        while not _is_listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[-1]} did not start:\n{log.read_text()}")
            time.sleep(0.05)
        yield Server(process, port)
    finally:
        stop(process)


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
