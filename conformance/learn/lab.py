"""The confined server, and what the experiments have seen of it so far."""

import asyncio
import math
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from troth.conformance.client.deployment_client import DeploymentClient
from troth.conformance.client.file_limits import file_states
from troth.conformance.client.target import NoReply, TimedOut
from troth.conformance.learn.answers import Answer
from troth.conformance.learn.offers import Offer
from troth.conformance.learn.tracers import tracers_in
from troth.conformance.names import FreshNames
from troth.contract.documents.values import Json, JsonObject, Location

_PATIENCE_SHARE = 1 / 3
_HOLDS_NO_DATA = re.compile(r"(\.log(\.\d+)?|\.lock|\.pid|-shm)$|/(\.?logs?|__pycache__|node-compile-cache)/")
_LARGEST_FILE_READ = 2**24
_READ_ONLY = re.compile("read-?only (file system|database)|EROFS|unable to open database file", re.IGNORECASE)


class OutOfTime(Exception):
    """The share of the budget that is for learning is spent."""


class Lab:
    def __init__(self, client: DeploymentClient, ends: float = math.inf) -> None:
        self.client, self.ends, self.fresh = client, ends, FreshNames()
        self.calls = self.stores = 0
        self.forms: dict[str, JsonObject] = {}
        """By the name of an argument, a schema for its values that has worked."""
        self.openers: list[Answer] = []
        """What the tools that need no argument gave on the empty store."""
        self.revision_source: tuple[Offer, Location] | None = None
        """The read that gives the number which a write has to expect, and its place there."""
        self.silent: dict[str, str] = {}
        """The offers that are not called again, by label, each with the reason."""
        self.refusals: list[Answer] = []
        self.successes: list[Answer] = []
        self.notes: list[str] = []
        self.denied_write: str | None = None
        """What the server said when it could not write where it wanted to."""

    async def call(self, offer: Offer, arguments: JsonObject) -> Answer:
        """Raises OutOfTime, or Unreachable if the server cannot be started again."""
        if time.monotonic() > self.ends:
            raise OutOfTime
        if offer.label in self.silent:
            return Answer(offer, arguments, {})
        self.calls += 1
        replica, files = self.client.replicas[0], self.files()
        patience = replica.target.timeout * _PATIENCE_SHARE
        try:
            async with asyncio.timeout(patience):
                response = await (await replica.session()).call(offer.tool, offer.when | arguments)
        except (TimeoutError, TimedOut, NoReply) as error:
            has_gone = isinstance(error, NoReply)
            self.silent[offer.label] = "the server exited" if has_gone else f"it did not answer in {patience:g} s"
            await replica.kill()
            await self.client.restart(replica)
            return Answer(offer, arguments, {})
        answer = Answer(offer, arguments, response, self.files() != files)
        self._note_denied_write([answer.text] if answer.seems_refused else [])
        return answer

    def _note_denied_write(self, said: list[str]) -> None:
        self.denied_write = self.denied_write or next((each[:200] for each in said if _READ_ONLY.search(each)), None)

    def files(self) -> dict[Path, tuple[int, int]]:
        states = file_states(self.client.folders)
        return {path: each for path, each in states.items() if not _HOLDS_NO_DATA.search(path.as_posix())}

    def contents(self) -> Iterator[tuple[Path, bytes]]:
        for path, (_, size) in self.files().items():
            with suppress(OSError):
                is_plain = path.is_file() and not path.is_symlink() and size < _LARGEST_FILE_READ
                yield path, path.read_bytes() if is_plain else b""

    def is_on_disk(self, value: Json) -> bool:
        """Whether a file's name or its bytes hold the value's first tracer. Compression hides it."""
        return any(
            tracer in str(path) or tracer.encode() in content
            for tracer in tracers_in(value)[:1]
            for path, content in self.contents()
        )

    def is_lost_from_disk(self, value: Json, *, beside: Json) -> bool:
        """Its absence counts only where the disk is seen to hold another value that was written in the same way."""
        return self.is_on_disk(beside) and not self.is_on_disk(value)

    async def reset(self) -> None:
        self.stores += 1
        self._note_denied_write(process.last_lines() if (process := self.client.replicas[0].process) else [])
        await self.client.start_on(self.client.new_folder())

    def note(self, text: str) -> None:
        self.notes += [text] if text not in self.notes else []
