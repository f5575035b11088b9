"""What lint can find, and where in a contract's files it stands."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from troth.contract.documents.jsonfiles import Document, read_documents
from troth.contract.documents.problem import ContractError
from troth.contract.documents.schema import Schema
from troth.contract.documents.values import Location
from troth.contract.format.folder import Folder

MANIFEST = "contract.json"
ERRORS = (
    *("load", "dead-path", "undeclared-code", "example-label", "change-label", "root-object"),
    *("text-output", "operation-argument"),
)
WARNINGS = (
    *("unexercised", "guessed", "codex-budget", "const-type", "union-siblings", "branch-description"),
    *("unstated-limit", "instructions", "closed-output", "operation-twice"),
)

Place = tuple[str, Location]
"""A file of the contract, and a place in its JSON."""

_PLACED = re.compile(r"(.+?\.json)(?::(\d+):(\d+))?: (.*)")


@dataclass(frozen=True)
class Note:
    rule: str
    place: Place
    message: str
    fix: str


@dataclass(frozen=True, order=True)
class Finding:
    file: str
    line: int
    column: int
    rule: str
    message: str
    fix: str

    @property
    def severity(self) -> str:
        return "error" if self.rule in ERRORS else "warning"


def placed(root: Path, notes: Iterable[Note]) -> list[Finding]:
    """Each once, though several tools may share the schema that it is in."""
    findings = []
    for file, group in groupby(sorted(set(notes), key=lambda note: note.place[0]), key=lambda note: note.place[0]):
        of_file = list(group)
        # The name only chooses a layout, and a contract's files are never JSON Lines.
        with (root / file).open("rb") as stream:
            document = next(read_documents(stream, MANIFEST))
        positions = [(1, 1)] * len(of_file)
        if isinstance(document, Document):
            positions = document.text.positions(document.offset, (note.place[1] for note in of_file))
        for note, (line, column) in zip(of_file, positions, strict=True):
            findings.append(Finding(str(root / file), line, column, note.rule, note.message, note.fix))
    return sorted(findings)


def load_findings(root: Path, error: ContractError) -> list[Finding]:
    findings = []
    for text in str(error).split("\n"):
        found = _PLACED.fullmatch(text)
        file, line, column, message = found.groups() if found else (str(root / MANIFEST), None, None, text)
        fix = "correct this first; the other rules run once the contract loads"
        findings.append(Finding(file, int(line or 1), int(column or 1), "load", message, fix))
    return findings


def source_of(folder: Folder, schema: Schema, location: Location) -> Place:
    """Where a part of an inlined schema was written."""
    file, pointer, node = folder.resolve(schema.file, "")
    within, steps = _steps(pointer), list(location)
    while steps:
        if isinstance(node, dict) and "$ref" in node:
            # A reference beside other constraints is inlined as the last member of allOf.
            joined = steps[:2] == ["allOf", len(node.get("allOf", ()))]
            if joined or steps[0] not in node:
                file, pointer, node = folder.resolve(node["$ref"], file)
                within, steps = _steps(pointer), steps[2:] if joined else steps
                continue
        try:
            node = node[steps[0]]
        except (LookupError, TypeError):
            break
        within += (steps.pop(0),)
    return file, within


def _steps(pointer: str) -> Location:
    steps = (step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:])
    return tuple(int(step) if step.isdecimal() else step for step in steps)
