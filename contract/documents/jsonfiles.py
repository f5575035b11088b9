"""Read JSON and JSON Lines in the encodings and layouts in which people save them."""

import io
import json
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TextIO

from troth.contract.documents.explain import schema_problems
from troth.contract.documents.jsontext import JsonText, NotJson
from troth.contract.documents.problem import ContractError, Problem
from troth.contract.documents.schema import Schema
from troth.contract.documents.values import Json

MAX_CHARACTERS = 16 * 2**20
_SMALL_BYTES = 2**16
_LINES_SUFFIXES = (".jsonl", ".ndjson")
_TOO_LONG = f"one document is longer than the limit of {MAX_CHARACTERS:,} characters"
# The closing quote is optional, so that a line which was cut off is scanned once.
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_ARCHIVES = {b"\x1f\x8b": "gzip", b"PK\x03\x04": "zip"}


class Unreadable(Exception):
    """The rest of a file cannot be read as text."""


class Document(NamedTuple):
    value: Json
    text: JsonText
    offset: int


def read_documents(stream: io.BufferedReader, name: str) -> Iterator[Document | NotJson]:
    """Each document in turn. JSON Lines are streamed, and a bad line does not stop those after it."""
    if whole := _small_and_undivided(stream):
        return documents_in(whole)
    return _streamed(stream, name)


def _small_and_undivided(stream: io.BufferedReader) -> JsonText | None:
    """The usual file, read in one go: an object in UTF-8, on one line or spread out. Any other is left unread."""
    try:
        status = os.fstat(stream.fileno())
    except io.UnsupportedOperation:
        return None
    # Not `seekable`, which on some systems a pipe or a terminal claims to be.
    if not stat.S_ISREG(status.st_mode) or status.st_size > _SMALL_BYTES:
        return None
    data = stream.read(status.st_size + 1)
    if len(data) <= status.st_size and data.startswith((b'{"', b"{\n", b"{\r")):
        text = data.decode(errors="surrogateescape")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if text[1] == "\n" or "\n" not in text[:-1]:
            return JsonText(text)
    stream.seek(-len(data), io.SEEK_CUR)
    return None


def _streamed(stream: io.BufferedReader, name: str) -> Iterator[Document | NotJson]:
    with _as_text():
        for text in _texts(_decoded(stream), name.lower().endswith(_LINES_SUFFIXES)):
            yield from documents_in(text)


def documents_in(text: JsonText) -> Iterator[Document | NotJson]:
    try:
        for offset, value in text.values():
            yield Document(value, text, offset)
    except NotJson as error:
        yield error


def numbered_lines(stream: io.BufferedReader) -> Iterator[tuple[int, str]]:
    """For a file that a program wrote as JSON Lines, and in which no document is spread out."""
    with _as_text():
        yield from ((number, line.removeprefix("\ufeff")) for number, line in _numbered(_decoded(stream)))


def encoding_of(stream: io.BufferedReader) -> str:
    head = stream.peek(4)[:4]
    # No text starts so. It is the hole that a power cut leaves.
    return "utf-8" if head == bytes(4) else json.detect_encoding(head)


def read_json(path: Path, schema: Schema | None = None) -> Json:
    """The one value in a file, which fits the schema. Raises ContractError with the place of each problem."""
    return read_checked(path, lambda value: schema_problems(schema, value) if schema else ())


def read_checked(path: Path, check: Callable[[Json], Iterable[Problem]]) -> Json:
    try:
        with path.open("rb") as stream:
            text = _small_and_undivided(stream) or JsonText(_whole(_decoded(stream), ""))
        value = text.only_value()
        problems = list(check(value))
    except NotJson as error:
        raise ContractError(f"{path}:{error.line}:{error.column}: {error.cause}") from None
    except (OSError, UnicodeError, Unreadable) as error:
        raise ContractError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if problems:
        places = text.positions(0, (problem.location for problem in problems))
        lines = (f"{path}:{line}:{column}: {each}" for each, (line, column) in zip(problems, places, strict=True))
        raise ContractError("\n".join(lines))
    return value


@contextmanager
def _as_text() -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise Unreadable(f"the text is damaged ({error}); save the file as UTF-8") from None


def _numbered(stream: TextIO) -> Iterator[tuple[int, str]]:
    return enumerate(iter(lambda: _line(stream), ""), 1)


def _decoded(stream: io.BufferedReader) -> TextIO:
    head = stream.peek(4)[:4]
    for magic, kind in _ARCHIVES.items():
        if head.startswith(magic):
            raise Unreadable(f"this is a {kind} file; unpack it first")
    encoding = encoding_of(stream)
    # Bytes that are not UTF-8 are kept as escapes, so that the parser can name their line.
    return io.TextIOWrapper(stream, encoding, errors="surrogateescape" if encoding.startswith("utf-8") else "strict")


def _texts(stream: TextIO, named_as_lines: bool) -> Iterator[JsonText]:
    lines = _numbered(stream)
    opening: list[tuple[int, str]] = []
    for number, line in lines:
        if line.strip():
            opening.append((number, line))
            if len(opening) == 2 or _is_whole_object(line):
                break
    if not opening:
        return
    first_number, first = opening[0]
    # A bracket alone on the first line opens a spread-out document, whatever the file is called.
    spread_out = first.strip() in ("{", "[") or (not named_as_lines and first.rstrip().endswith(("{", "[", ":")))
    if not spread_out and (named_as_lines or _is_whole_object(opening[-1][1])):
        # Files that were joined end to end each bring their byte order mark.
        yield from (JsonText(line.removeprefix("\ufeff"), number) for number, line in chain(opening, lines))
    else:
        blank_lines = "\n" * (opening[-1][0] - first_number - 1)
        yield JsonText(_whole(stream, blank_lines.join(line for _, line in opening)), first_number)


def _is_whole_object(line: str) -> bool:
    bare = _STRING.sub("", line.removeprefix("\ufeff")).rstrip()
    return bare.startswith("{") and bare.endswith("}") and bare.count("{") <= bare.count("}")


def _line(stream: TextIO) -> str:
    line = stream.readline(MAX_CHARACTERS + 1)
    if len(line) > MAX_CHARACTERS:
        raise Unreadable(_TOO_LONG)
    return line


def _whole(stream: TextIO, opening: str) -> str:
    text = opening + stream.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise Unreadable(_TOO_LONG)
    return text
