"""Parse JSON strictly, say why text is not JSON, and find where a value stands in it."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NoReturn

from troth.contract.documents.explain import showable
from troth.contract.documents.values import (
    MAX_DEPTH,
    Json,
    JsonObject,
    Location,
    TooDeep,
    is_plain,
    normalized,
    path_text,
)

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\],:]|[^\s{}\[\],:"]++', re.DOTALL)
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SPACE = re.compile(r"[ \t\r\n]*")

# What people's text has at the point where the parser stops.
_CAUSES = [
    (re.compile(r"//|/\*|#"), "JSON has no comments; remove this one"),
    (re.compile("'"), "JSON strings take double quotes, not single ones"),
    (re.compile("[\u201c\u201d\u2018\u2019]"), "JSON strings take straight double quotes, not curly ones"),
    (re.compile(r"True|False|None"), "this is Python's spelling; JSON has true, false and null"),
    (re.compile("```"), "this is a Markdown code fence; remove it"),
    (re.compile("\ufeff"), "a byte order mark stands inside the text; remove it"),
    (re.compile(r"[^\S \t\r\n]|\u200b"), "this is an invisible or non-breaking space; use a plain one"),
]


class NotJson(ValueError):
    def __init__(self, cause: str, line: int = 1, column: int = 1) -> None:
        super().__init__(cause)
        self.cause, self.line, self.column = cause, line, column


class _Unacceptable(ValueError):
    """Python's parser would take this text. A second, slower pass finds the place."""


def _refuse_constant(_name: str) -> NoReturn:
    raise _Unacceptable


def _refuse_repeated_keys(pairs: list[tuple[str, Json]]) -> JsonObject:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise _Unacceptable
    return members


_decoder = json.JSONDecoder(object_pairs_hook=_refuse_repeated_keys, parse_constant=_refuse_constant)


class JsonText:
    """Text that starts at a known line of its file."""

    def __init__(self, text: str, first_line: int = 1) -> None:
        self._text = text
        self._first_line = first_line
        self._all_plain = True

    def values(self) -> Iterator[tuple[int, Json]]:
        """Each top-level value with its offset. There may be several in a row, as `jq` prints them."""
        if not self._text.isascii() and (byte := _UNDECODED_BYTE.search(self._text)):
            raise self._error("this is not UTF-8 text; save the file as UTF-8", byte.start())
        offset = self._skip_space(0)
        while offset < len(self._text):
            value, end = self._decode(offset)
            yield offset, value
            offset = self._skip_space(end)

    def surely_fits(self, limit: float) -> bool:
        """Whether each value so far is surely JSON, and within this many bytes when compact, without spelling it."""
        # Only a float can grow, and only an escape can make half of a surrogate pair.
        text = self._text
        return self._all_plain and 4 * len(text) <= limit and not ("\\" in text and _SURROGATE.search(text))

    def only_value(self) -> Json:
        found = self.values()
        if (first := next(found, None)) is None:
            raise self._error("there is no JSON here", 0)
        if second := next(found, None):
            raise self._error("a second value follows the first", second[0])
        return first[1]

    def positions(self, start: int, locations: Iterable[Location]) -> list[tuple[int, int]]:
        """The line and column of each location in the value at `start`, or of its nearest parent that is there."""
        wanted = list(locations)
        prefixes = {location[:length] for location in wanted for length in range(len(location) + 1)}
        offsets = {location: offset for location, offset, _ in self._nodes(start) if location in prefixes}
        return [
            self._position(next(offsets[each[:n]] for n in range(len(each), -1, -1) if each[:n] in offsets))
            for each in wanted
        ]

    def _decode(self, offset: int) -> tuple[Json, int]:
        try:
            value, end = _decoder.raw_decode(self._text, offset)
            if is_plain(value):
                return value, end
            self._all_plain = False
            return normalized(value), end
        except json.JSONDecodeError as error:
            raise self._syntax_error(error) from None
        except (_Unacceptable, TooDeep, RecursionError):
            raise self._first_unacceptable(offset) from None
        except ValueError:
            raise self._error("a number has too many digits", offset) from None

    def _syntax_error(self, error: json.JSONDecodeError) -> NotJson:
        text, at = self._text, error.pos
        before = text[:at].rstrip()
        if "trailing comma" in error.msg:
            return self._error("JSON allows no trailing comma; remove it", at)
        if before.endswith(",") and text[at : at + 1] in ("]", "}"):
            return self._error("JSON allows no trailing comma; remove it", len(before) - 1)
        if not text[at:].strip() or error.msg.startswith("Unterminated"):
            return self._error("the text ends before the JSON does; it may have been cut off", min(at, len(before)))
        if error.msg.startswith("Invalid control"):
            return self._error(r"a string holds a raw line break, tab or control character; write it as \n or \t", at)
        if error.msg.startswith("Invalid \\"):
            return self._error(r"this backslash starts no escape; write a backslash as \\", at)
        cause = next((cause for pattern, cause in _CAUSES if pattern.match(text, at)), None)
        return self._error(cause or f"this is not JSON ({error.msg[0].lower()}{error.msg[1:]})", at)

    def _first_unacceptable(self, start: int) -> NotJson:
        seen: set[Location] = set()
        for location, offset, token in self._nodes(start):
            if location in seen:
                return self._error(f"duplicate key at {path_text(showable(location))}; keep one of the two", offset)
            if token in ("NaN", "Infinity", "-Infinity"):
                return self._error(f"JSON has no {token}; use a finite number", offset)
            if token in ("{", "[") and len(location) >= MAX_DEPTH:
                return self._error(f"nesting is deeper than the limit of {MAX_DEPTH} levels", offset)
            seen.add(location)
        return self._error("this is not JSON", start)

    def _nodes(self, start: int) -> Iterator[tuple[Location, int, str]]:
        """The location, offset and first token of each node. A member's offset is that of its key."""
        steps: list[str | int] = []
        key_offset: int | None = None
        wants_key = False
        for match in _TOKEN.finditer(self._text, start):
            token = match[0]
            if token in ("}", "]"):
                steps.pop()
                wants_key = False
            elif token == ",":
                if isinstance(steps[-1], int):
                    steps[-1] += 1
                wants_key = isinstance(steps[-1], str)
            elif wants_key:
                steps[-1], key_offset, wants_key = json.loads(token), match.start(), False
            elif token != ":":
                yield tuple(steps), match.start() if key_offset is None else key_offset, token
                key_offset = None
                if token in ("{", "["):
                    wants_key = token == "{"
                    steps.append("" if wants_key else 0)
            if not steps:
                return

    def _skip_space(self, offset: int) -> int:
        if self._text[offset : offset + 1] not in " \t\r\n":
            return offset
        space = _SPACE.match(self._text, offset)
        return space.end() if space else offset

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self._text))]

    def _position(self, offset: int) -> tuple[int, int]:
        index = bisect_right(self._line_starts, offset) - 1
        return self._first_line + index, offset - self._line_starts[index] + 1

    def _error(self, cause: str, offset: int) -> NotJson:
        return NotJson(cause, *self._position(offset))
