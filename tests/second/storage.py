"""The state: immutable snapshots in memory, over a journal with one JSON line per commit.

A line counts only once its newline is written, so a kill keeps a commit whole or loses it whole. Replicas share the
journal, and each reads what the others have added before it answers.
"""

import json
import os
import threading
from pathlib import Path
from typing import NamedTuple

from calls import Json, encode
from peers import Alone
from switches import fault, io_gap

WRITE_BEHIND_SECONDS = 0.5


class Activity(NamedTuple):
    proposal: Json
    state: str
    changed_at: int  # a revision
    updated: bool = False


Writes = dict[str, Activity | None]  # by id; None deletes, which only faults do


class Commit(NamedTuple):
    revision: int
    writes: Writes
    receipts: dict[str, Json]


class Snapshot(NamedTuple):
    revision: int
    activities: dict[str, Activity]
    # Counts the changes. Cursors bind this, so that a fault in the revision does not break paging too.
    generation: int

    def after(self, revision: int, writes: Writes) -> "Snapshot":
        if revision == self.revision and not writes:
            return self
        activities = self.activities | writes
        for id_, activity in writes.items():
            if activity is None:
                del activities[id_]
        return Snapshot(revision, activities, self.generation + 1)


class Journal:
    def __init__(self, path: Path) -> None:
        self._file = path.open("a+b", buffering=0)
        self._known = 0

    def has_news(self) -> bool:
        return os.fstat(self._file.fileno()).st_size != self._known

    def news(self) -> list[Commit]:
        """Read every whole commit that is new to this process, and cut off the part of a line that a kill left."""
        self._file.seek(self._known)
        content = self._file.read()
        self._known += content.rfind(b"\n") + 1
        self._file.truncate(self._known)
        if fault("journal-read-as-latin1"):
            content = content.decode("latin-1").encode()
        return [
            Commit(revision, {id_: row and Activity(*row) for id_, row in writes.items()}, receipts)
            for revision, writes, receipts in map(json.loads, content.split(b"\n")[:-1])
        ]

    def append(self, commit: Commit) -> None:
        line = encode(commit) + b"\n"
        if self._file.write(line) < len(line) and not fault("short-write-acknowledged"):
            self._file.truncate(self._known)
            raise OSError("the disk is full")
        self._known = self._file.tell()


class Store:
    """Readers take `snapshot` once, and need no lock."""

    def __init__(self, folder: Path, peers: Alone) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.peers = peers
        self.snapshot = Snapshot(0, {}, 0)
        self.receipts: dict[str, Json] = {}
        self._journal = Journal(folder / "journal.jsonl")
        self._unsaved: list[Commit] = []
        self._lock = threading.Lock()
        with peers.lock("journal"):
            self._apply_news()
        self.own_revision = self.snapshot.revision  # as of this process's last commit
        if fault("revision-not-restored"):
            self.snapshot = self.snapshot._replace(revision=0)

    def catch_up(self) -> None:
        if self.peers.name:
            with self._lock, self.peers.lock("journal"):
                self._apply_news()

    def commit(self, commit: Commit) -> None:
        with self._lock, self.peers.lock("journal"):
            self._apply_news()
            self.own_revision = commit.revision
            self._save(commit)
            if fault("half-batch-visible") and len(commit.writes) > 1:
                self.expose(dict(list(commit.writes.items())[: len(commit.writes) // 2]))
            self._apply(commit)

    def expose(self, writes: Writes) -> None:
        """Let readers see, for a moment, writes that are not committed."""
        before = self.snapshot
        self.snapshot = before.after(before.revision, writes)._replace(generation=before.generation)
        io_gap()
        self.snapshot = before

    def flush(self) -> None:
        """Save whatever a write-behind still holds."""
        with self._lock:
            while self._unsaved:
                self._journal.append(self._unsaved.pop(0))

    def _apply_news(self) -> None:
        for commit in self._journal.news() if self._journal.has_news() else ():
            self._apply(commit)

    def _apply(self, commit: Commit) -> None:
        self.snapshot = self.snapshot.after(commit.revision, commit.writes)
        self.receipts.update(commit.receipts)

    def _save(self, commit: Commit) -> None:
        if fault("memory-only"):
            return
        if fault("receipts-in-memory") or fault("receipts-per-replica"):
            commit = commit._replace(receipts={})
        if fault("updates-not-saved"):
            created = {id_: row for id_, row in commit.writes.items() if id_ not in self.snapshot.activities}
            commit = commit._replace(writes=created)
        if fault("torn-batch"):
            for id_, activity in list(commit.writes.items())[:-1]:
                self._journal.append(Commit(self.snapshot.revision, {id_: activity}, {}))
                io_gap(0.001)
        if fault("receipt-saved-apart"):
            self._journal.append(commit._replace(receipts={}))
            io_gap(0.01)
            commit = commit._replace(writes={})
        if fault("write-behind"):
            self._save_later(commit)
        else:
            self._journal.append(commit)

    def _save_later(self, commit: Commit) -> None:
        self._unsaved.append(commit)
        timer = threading.Timer(WRITE_BEHIND_SECONDS, self._save_oldest)
        timer.daemon = True
        timer.start()

    def _save_oldest(self) -> None:
        with self._lock:
            if self._unsaved:
                self._journal.append(self._unsaved.pop(0))
