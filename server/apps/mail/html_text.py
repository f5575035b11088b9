"""Sanitised HTML as text, with a list's numbers, and with a tab after each column of a table."""

import re
import sys
from dataclasses import dataclass, field
from html.parser import HTMLParser

from troth.server.apps.mail.markup import BLOCKS, MOST_COLUMNS

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}

_Attributes = dict[str, str | None]


def as_text(safe_html: str) -> str:
    reader = _Reader()
    reader.feed(safe_html)
    reader.close()
    lines = (line.rstrip() for line in "".join(reader.pieces).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


@dataclass
class _Table:
    row: int = 0
    column: int = 0
    width: int = 1
    """Of the open cell."""
    taken_until: dict[int, int] = field(default_factory=dict)
    """By column, the first row that no cell from above reaches."""

    def open_cell(self, attributes: _Attributes) -> int:
        """Gives how many columns it is moved along by cells from above."""
        start = self.column
        while self.taken_until.get(self.column, 0) > self.row:
            self.column += 1
        skipped, self.width = self.column - start, _number(attributes, "colspan") or 1
        # A height of 0 reaches to the last row.
        height = sys.maxsize if (rows := _number(attributes, "rowspan")) == 0 else rows or 1
        for column in range(self.column, min(self.column + self.width, MOST_COLUMNS)):
            self.taken_until[column] = self.row + height
        self.column += self.width
        return skipped


@dataclass
class _List:
    attributes: _Attributes | None
    """None if it has no numbers."""
    items: list[tuple[int, int | None]] = field(default_factory=list)
    """Of each, the piece that is kept for its marker, and any number of its own."""

    def markers(self) -> dict[int, str]:
        if self.attributes is None:
            return {}
        step, start, markers = -1 if "reversed" in self.attributes else 1, _number(self.attributes, "start"), {}
        number = start if start is not None else len(self.items) if step < 0 else 1
        for piece, own in self.items:
            number = number if own is None else own
            markers[piece] = f"\n{_numeral(number, self.attributes.get('type') or '1')}. "
            number += step
        return markers


def _number(attributes: _Attributes, name: str) -> int | None:
    value = attributes.get(name) or ""
    return int(value) if re.fullmatch("-?[0-9]{1,9}", value) else None


def _numeral(number: int, kind: str) -> str:
    letters = ""
    if kind in ("a", "A"):
        while number > 0:
            number, place = divmod(number - 1, 26)
            letters = chr(ord("a") + place) + letters
    elif kind in ("i", "I") and 0 < number < 4000:
        for sign, worth in _ROMAN.items():
            letters, number = letters + sign * (number // worth), number % worth
    return (letters.upper() if kind.isupper() else letters) or str(number)


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces = ["\n"]
        self._link: str | None = None
        self._preformatted = 0
        self._tables, self._lists = [_Table()], [_List(None)]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes, table = dict(attrs), self._tables[-1]
        self._preformatted += tag == "pre"
        if tag == "br" or (tag in BLOCKS and self.pieces[-1] != "\n"):
            self.pieces.append("\n")
        match tag:
            case "a":
                self._link = attributes.get("href")
            case "s":
                self.pieces.append("~~")
            case "table":
                self._tables.append(_Table())
            case "thead" | "tbody" | "tfoot":
                table.taken_until.clear()
            case "tr":
                table.row, table.column = table.row + 1, 0
            case "td" | "th":
                self.pieces += "\t" * table.open_cell(attributes)
            case "ol" | "ul":
                self._lists.append(_List(attributes if tag == "ol" else None))
            case "li":
                self._lists[-1].items.append((len(self.pieces) - 1, _number(attributes, "value")))

    def handle_endtag(self, tag: str) -> None:
        self._preformatted -= tag == "pre"
        if tag in BLOCKS and self.pieces[-1] != "\n":
            self.pieces.append("\n")
        match tag:
            case "a" if self._link and self._link != self.pieces[-1]:
                self.pieces.append(f" <{self._link}>")
            case "s":
                self.pieces.append("~~")
            case "table" if self._tables[1:]:
                self._tables.pop()
            case "td" | "th":
                self.pieces.append("\t" * self._tables[-1].width)
            case "ol" | "ul" if self._lists[1:]:
                for piece, marker in self._lists.pop().markers().items():
                    self.pieces[piece] = marker + self.pieces[piece].removeprefix("\n")
                if self.pieces[-1] != "\n":
                    self.pieces.append("\n")

    def handle_data(self, data: str) -> None:
        if not self._preformatted:
            data = re.sub(r"[ \t\n]+", " ", data)
            data = data.lstrip(" ") if self.pieces[-1] == "\n" else data
        if data:
            self.pieces.append(data)
