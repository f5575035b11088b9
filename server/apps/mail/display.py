"""Sanitised HTML, made ready for the page: addresses are links, each link has words, and numbers stay whole."""

import re
from collections.abc import Iterator
from html import escape, unescape

from troth.server.apps.mail.links import links_in
from troth.server.apps.mail.markup import cleaned

_MOST_ADDED = 4000
# The sanitiser writes every value in double quotes, and every other "<" as an entity.
_TAG = re.compile(r'(<(?:"[^"]*+"|[^">])*+>)')
_PLACE = re.compile(r'href="\s*(?:mailto:|\w+:[/\\]*(?:[^/\\?#"]*@)?)([^/\\?#"]*)', re.IGNORECASE)
_VISIBLE = re.compile(r"[^\s\xad\u034f\u200b-\u200f\u2060\ufeff]")
# A line may break at a space or a hyphen, as in 1 200,00 or 2024-05-06.
_GROUPED_NUMBER = r"(?<![\d.,])\d[\d.,]{0,20}+(?:[ -]\d[\d.,]{0,20}+){1,5}"
# Newsletters pad with no-break spaces and draw lines with signs. Unbroken, one such run would widen every row.
_PADDING = r"(?:[^\w \t\n&;]|_){20,}+"
_IN_A_CELL = re.compile(f"(?P<number>{_GROUPED_NUMBER})|(?P<padding>{_PADDING})")


def displayed(safe_html: str) -> str:
    # Through the sanitiser once more, so that safety rests on nothing here.
    return cleaned("".join(_Page(safe_html).pieces), classes={"span": {"address", "number", "padding"}})


class _Page:
    def __init__(self, safe_html: str) -> None:
        self.pieces: list[str] = []
        self._in_link, self._tables, self._added = False, 0, 0
        self._unnamed: str | None = None
        """Where the open link leads, until it has words."""
        for index, piece in enumerate(_TAG.split(safe_html)):
            self.pieces += self._tag(piece) if index % 2 else self._text(unescape(piece))

    def _tag(self, tag: str) -> Iterator[str]:
        self._tables += (tag == "<table>") - (tag == "</table>")
        if tag.startswith("<a "):
            place = _PLACE.search(tag)
            self._in_link, self._unnamed = bool(place), (place[1] or "a new mail") if place else None
        elif tag == "</a>":
            if self._unnamed:
                yield f'<span class="address">[Link to {escape(unescape(self._unnamed))}]</span>'
            self._in_link, self._unnamed = False, None
        yield tag

    def _text(self, text: str) -> Iterator[str]:
        if _VISIBLE.search(text):
            self._unnamed = None
        done = 0
        for start, end in links_in(text):
            if not self._may_add():
                break
            yield self._words(text[done:start])
            address, done = escape(text[start:end]), end
            words = f'<span class="address">{address}</span>'
            yield words if self._in_link else f'<a href="{address}">{words}</a>'
        yield self._words(text[done:])

    def _words(self, text: str) -> str:
        safe = escape(text, quote=False)
        return _IN_A_CELL.sub(self._marked, safe) if self._tables else safe

    def _marked(self, found: re.Match[str]) -> str:
        return f'<span class="{found.lastgroup}">{found[0]}</span>' if self._may_add() else found[0]

    def _may_add(self) -> bool:
        self._added += 1
        return self._added <= _MOST_ADDED
