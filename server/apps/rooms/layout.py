"""The files of a data directory in the layout of agent-communication-mcp."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from troth.contract.documents.jsonfiles import Document, Unreadable, documents_in, numbered_lines
from troth.contract.documents.jsontext import JsonText, NotJson
from troth.contract.documents.problem import ContractError

LOG = "messages.jsonl"

Report = Callable[[str], None]
"""Is told of each thing that is left out, with its place and the cause."""

_NAME = re.compile(r"[A-Za-z0-9_-]{1,50}")
_MESSAGE_START = re.compile(r'\{"id":"[^"]*","agentName":')
_MOST_TEARS = 8


class Unusable(Exception):
    """A file or folder is passed over. The message names it, and says why."""


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


def folder_of(directory: Path, room: str) -> Path:
    folder = directory / "rooms" / room
    if not is_name(room):
        raise Unusable(f"{directory}: {room[:60]!r} is not a room's name, which is 1-50 letters, digits, _ or -")
    if _within(directory, folder).exists():
        owners = (each for each in folder.parent.iterdir() if each.name.lower() == room.lower())
        owner = next((each.name for each in owners if not each.is_symlink() and each.samefile(folder)), room)
        if owner != room:
            raise Unusable(f"{folder}: is the folder of the room {owner}; use a file system that tells case apart")
    return folder


def file_in(directory: Path, path: Path) -> Path:
    if _within(directory, path).exists() and not path.is_file():
        raise Unusable(f"{path}: is not a file")
    return path


def read_log(path: Path) -> Iterator[Document | NotJson]:
    """What each line holds. After a torn write the next message is on the same line, and is saved from it."""
    with path.open("rb") as stream:
        for number, line in numbered_lines(stream):
            for found in documents_in(JsonText(line, number)):
                yield found
                if isinstance(found, NotJson):
                    yield from _after_tear(line, number)


def _after_tear(line: str, number: int) -> list[Document | NotJson]:
    for start in islice(_MESSAGE_START.finditer(line, 1), _MOST_TEARS):
        # Padded, so that columns stay true.
        found = list(documents_in(JsonText(" " * start.start() + line[start.start() :], number)))
        if isinstance(found[-1], Document):
            return found
    return []


@contextmanager
def passed_over(path: Path, report: Report) -> Iterator[None]:
    """Trouble with one file is reported, and the work goes on with the next."""
    try:
        yield
    except (Unusable, ContractError) as error:
        report(str(error))
    except (OSError, Unreadable) as error:
        report(f"{getattr(error, 'filename', None) or path}: {getattr(error, 'strerror', None) or error}")


def _within(directory: Path, path: Path) -> Path:
    try:
        is_inside = path.resolve().is_relative_to(directory.resolve())
    except RuntimeError:  # a loop of links, before Python 3.13
        is_inside = False
    if not is_inside:
        raise Unusable(f"{path}: is a link that leads out of {directory}")
    return path
