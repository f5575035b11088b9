"""Count lines and entries for file atoms, within the folders that the operator allowed."""

import codecs
import os
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

MAX_BYTES = 10 * 2**20
MATCH_SECONDS = 1.0
# One match cannot be interrupted, and even linear time is most of a minute on a line that fills the file.
# The time is the line's length by the compiled pattern's size, so a larger pattern gets shorter lines.
_LONGEST_LINE_BY_PATTERN_BYTES = {2**16: 200_000, 2**21: 6_000}
# A FIFO swapped in after the check must not block, nor a link be followed. Windows has neither flag.
_CAREFULLY = getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOFOLLOW", 0)


class Unreadable(Exception):
    """Why a source gives no count. It holds nothing of the source's content."""


def count_lines(path: str, roots: Sequence[Path]) -> int:
    return sum(1 for line in _lines(path, roots) if line.strip())


def count_matches(path: str, pattern: str, roots: Sequence[Path]) -> int:
    (matches, longest), count = _matcher(pattern), 0
    lines = _lines(path, roots)
    deadline = time.thread_time() + MATCH_SECONDS
    for line in lines:
        if len(line) > longest:
            raise Unreadable(f"it has a line of over {longest:,} characters, which is too long for this pattern")
        count += matches(line)
        if time.thread_time() > deadline:
            raise Unreadable(f"the pattern takes more than {MATCH_SECONDS:g} s on this file; use a simpler one")
    return count


def count_entries(folder: str, suffix: str, roots: Sequence[Path]) -> int:
    with _explained(), os.scandir(_allowed(folder, roots)) as entries:
        return sum(each.name.endswith(suffix) for each in entries)


def _matcher(pattern: str) -> tuple[Callable[[str], bool], int]:
    """JSON Schema's patterns are JavaScript's, and this validator can run them without backtracking."""
    import jsonschema_rs

    for size, longest in _LONGEST_LINE_BY_PATTERN_BYTES.items():
        with suppress(ValueError):
            options = jsonschema_rs.RegexOptions(size_limit=size)
            return jsonschema_rs.Draft202012Validator({"pattern": pattern}, pattern_options=options).is_valid, longest
    raise Unreadable(
        "the pattern is not a regular expression that runs in linear time; check its syntax, put a backslash before "
        "a literal { or } and a literal - inside [ ], and leave out look-around, backreferences and large repeat counts"
    )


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
