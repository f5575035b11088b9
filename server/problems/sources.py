"""Count lines and entries for file atoms, within the folders that the operator allowed."""

import codecs
import os
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

MAX_BYTES = 10 * 2**20
MATCH_SECONDS = 1.0
# One match cannot be interrupted, and even linear time is most of a minute on a line that fills the file.
MAX_MATCHED_LINE = 200_000
_PATTERN_BYTES = 2**16
# A FIFO swapped in after the check must not block, nor a link be followed. Windows has neither flag.
_CAREFULLY = getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOFOLLOW", 0)


class Unreadable(Exception):
    """Why a source gives no count. It holds nothing of the source's content."""


def count_lines(path: str, roots: Sequence[Path]) -> int:
    return sum(1 for line in _lines(path, roots) if line.strip())


def count_matches(path: str, pattern: str, roots: Sequence[Path]) -> int:
    matches, count = _matcher(pattern), 0
    lines = _lines(path, roots)
    deadline = time.thread_time() + MATCH_SECONDS
    for line in lines:
        if len(line) > MAX_MATCHED_LINE:
            raise Unreadable(f"it has a line of over {MAX_MATCHED_LINE:,} characters, which is too long for a pattern")
        count += matches(line)
        if time.thread_time() > deadline:
            raise Unreadable(f"the pattern takes more than {MATCH_SECONDS:g} s on this file; use a simpler one")
    return count


def count_entries(folder: str, suffix: str, roots: Sequence[Path]) -> int:
    with _explained(), os.scandir(_allowed(folder, roots)) as entries:
        return sum(each.name.endswith(suffix) for each in entries)


def _matcher(pattern: str) -> Callable[[str], bool]:
    """JSON Schema's patterns are JavaScript's, and this validator can run them without backtracking."""
    import jsonschema_rs

    options = jsonschema_rs.RegexOptions(size_limit=_PATTERN_BYTES)
    try:
        return jsonschema_rs.Draft202012Validator({"pattern": pattern}, pattern_options=options).is_valid
    except ValueError:
        raise Unreadable(
            "the pattern is not a regular expression that runs in linear time; "
            "check its syntax, and leave out look-around, backreferences and large repeat counts"
        ) from None


def _lines(path: str, roots: Sequence[Path]) -> list[str]:
    with _explained():
        content = _content(_allowed(path, roots))
    encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    text = content.decode(encoding, errors="replace").replace("\r\n", "\n").replace("\r", "\n")
    return text.removesuffix("\n").split("\n") if text else []


def _content(path: Path) -> bytes:
    found = path.lstat()
    if not stat.S_ISREG(found.st_mode):
        raise Unreadable("it is not a regular file")
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | _CAREFULLY)) as file:
        if not os.path.samestat(found, os.fstat(file.fileno())) or path.resolve() != path:
            raise Unreadable("it was replaced while being opened; try again")
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise Unreadable(f"it is larger than {MAX_BYTES // 2**20} MiB")
    return content


def _allowed(path: str, roots: Sequence[Path]) -> Path:
    """One answer for everything outside, so that a caller cannot learn what exists there."""
    named = Path.home() / path[2:] if path.startswith("~/") else Path(path)
    if not named.is_absolute():
        # The server and the digest run in different folders, and would measure different files.
        raise Unreadable("it is a relative path; give the whole path, or one that starts with ~/")
    real = Path(os.path.realpath(named))
    if not any(real.is_relative_to(os.path.realpath(root)) for root in roots):
        raise Unreadable("with links resolved, it is not in a folder that may be read; name one with --allow-read DIR")
    return real


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise Unreadable("it does not exist") from None
    except OSError as error:
        raise Unreadable((error.strerror or "it cannot be read").lower()) from None
    except ValueError:
        raise Unreadable("it is not a path that this system allows") from None
