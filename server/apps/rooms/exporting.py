"""Append each room's messages to its file in a data directory, leaving out those that are there."""

import os
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from troth.contract.documents.jsonfiles import Document, encoding_of
from troth.contract.documents.values import compact
from troth.server import AppStore, Data, Entry
from troth.server.apps.rooms import room
from troth.server.apps.rooms.layout import LOG, Report, Unusable, file_in, folder_of, passed_over, read_log

_BATCH = 1024


class _Progress(NamedTuple):
    position: int
    file_bytes: int


class Export:
    def __init__(self, store: AppStore, directory: Path, report: Report) -> None:
        self._store, self._directory, self._report = store, directory, report
        self._revisions: dict[str, int] = {}
        self._progress: dict[str, _Progress] = {}
        self._failures: dict[str, str] = {}
        self.written = 0

    def run(self) -> None:
        """Each further run looks only at the rooms that have changed, or that it could not write."""
        for name, revision in self._store.read(_revisions).items():
            if self._revisions.get(name) != revision:
                with passed_over(self._directory / "rooms" / name / LOG, partial(self._report_once, name)):
                    self._export(name)
                    self._revisions[name] = revision
                    self._failures.pop(name, None)

    def _report_once(self, name: str, problem: str) -> None:
        if self._failures.get(name) != problem:
            self._failures[name] = problem
            self._report(problem)

    def _export(self, name: str) -> None:
        path = file_in(self._directory, folder_of(self._directory, name) / LOG)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            position, file_bytes = self._progress.get(name, _Progress(0, 0))
            present: set[str] = set()
            if file.seek(0, os.SEEK_END) != file_bytes:
                # It is not as this process left it, so only its content tells what it lacks.
                position, present = 0, _ids_in(path)
            while entries := self._store.read(partial(_after, name, position)):
                self._append(file, [compact(each.value) for each in entries if each.value["id"] not in present])
                position = entries[-1].position
            os.fsync(file.fileno())
            self._progress[name] = _Progress(position, file.seek(0, os.SEEK_END))

    def _append(self, file: BinaryIO, lines: list[str]) -> None:
        if lines:
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            # A torn last line would swallow the first of these.
            opening = "" if file.read(1) in (b"", b"\n") else "\n"
            file.write((opening + "\n".join(lines) + "\n").encode())
            file.flush()
            self.written += len(lines)


def _revisions(data: Data) -> dict[str, int]:
    return {each.id: data.log(room.MESSAGES, each.id).revision for each in room.all_rooms(data)}


def _after(name: str, position: int, data: Data) -> list[Entry]:
    return list(islice(data.log(room.MESSAGES, name).after(position), _BATCH))


def _ids_in(path: Path) -> set[str]:
    with path.open("rb") as stream:
        if not encoding_of(stream).startswith("utf-8"):
            raise Unusable(f"{path}: is not UTF-8, so nothing can be added to it; save it as UTF-8")
    values = (each.value for each in read_log(path) if isinstance(each, Document))
    return {each["id"] for each in values if isinstance(each, dict) and isinstance(each.get("id"), str)}
