"""A stranger's HTML, made safe to show, and as text."""

import re
from html.parser import HTMLParser

import nh3

_BLOCKS = {"blockquote", "div", "dl", "dd", "dt", "hr", "li", "ol", "p", "pre", "table", "tr", "ul"}
_BLOCKS |= {f"h{level}" for level in range(1, 7)}
# These become plain blocks, so that mail adds no landmark or control to the page.
_OTHER_BLOCKS = {"address", "article", "aside", "caption", "center", "details", "fieldset", "figcaption", "figure"}
_OTHER_BLOCKS |= {"footer", "form", "header", "main", "nav", "section", "summary"}
_STAND_INS = dict.fromkeys(_OTHER_BLOCKS, "div") | {"del": "s", "strike": "s"}
_INLINE = {"a", "b", "br", "code", "em", "i", "s", "strong", "sub", "sup", "tbody", "td", "th", "thead", "u"}
_MOST_TAGS, _MOST_CHARS = 8000, 500_000
_ATTRIBUTES = r"""(?:="[^"<]{0,2000}"|='[^'<]{0,2000}'|[^<>])*+"""
_TAG = re.compile(rf"<(/?[a-z][^ \t\n\r\f/<>]*)({_ATTRIBUTES})>?", re.ASCII | re.IGNORECASE)
_VALUE = r"""\s*=\s*("[^"]{0,2000}"|'[^']{0,2000}'|[^\s"']{1,2000}(?!\S))"""
_HREF, _ALT = (re.compile(rf"\s{name}{_VALUE}", re.ASCII | re.IGNORECASE) for name in ("href", "alt"))


def sanitised(html: str) -> tuple[str, bool]:
    """Structure and absolute links alone, with no image, style, form or id; and whether it was cut short."""
    # A parser takes quadratic time in the depth of nesting and in a tag's attributes, and copies each unclosed tag
    # into every later paragraph unless it is like the others. So it gets few tags, and bare ones. Safety is nh3's job.
    pieces = html.split("<", _MOST_TAGS + 1)
    safe = _cleaned(_TAG.sub(_bare, "<".join(pieces[: _MOST_TAGS + 1])))
    if len(safe) > _MOST_CHARS:
        return _cleaned(safe[:_MOST_CHARS]), True
    return safe, len(pieces) > _MOST_TAGS + 1


def _bare(tag: re.Match[str]) -> str:
    name, attributes = tag[1].lower(), tag[2]
    if attributes.endswith("--"):
        # It may be the end of a comment, which would otherwise run on over the text that follows.
        return f"<{name} -->"
    if name == "a" and (link := _HREF.search(attributes)):
        return f"<a href={link[1]} title={link[1]}>"
    if name == "img" and (alt := _ALT.search(attributes)) and (words := alt[1].strip("\"' ")):
        return f" [{words}] "
    if stand_in := _STAND_INS.get(name.lstrip("/")):
        return f"</{stand_in}>" if name.startswith("/") else f"<{stand_in}>"
    return f"<{name}>"


def _cleaned(html: str) -> str:
    return nh3.clean(
        html,
        tags=_BLOCKS | _INLINE,
        clean_content_tags={"script", "style", "title"},
        attributes={"*": set(), "a": {"href", "title"}},
        set_tag_attribute_values={"a": {"target": "_blank"}},
        url_schemes={"http", "https", "mailto"},
        url_relative="deny",
    )


def as_text(safe_html: str) -> str:
    reader = _Reader()
    reader.feed(safe_html)
    reader.close()
    lines = (line.rstrip() for line in "".join(reader.pieces).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces = ["\n"]
        self._link: str | None = None
        self._preformatted = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._preformatted += tag == "pre"
        if tag == "a":
            self._link = dict(attrs).get("href")
        elif tag == "s":
            self.pieces.append("~~")
        elif tag == "br" or (tag in _BLOCKS and self.pieces[-1] != "\n"):
            self.pieces.append("\n")

    def handle_endtag(self, tag: str) -> None:
        self._preformatted -= tag == "pre"
        if tag == "a" and self._link and self._link != self.pieces[-1]:
            self.pieces.append(f" <{self._link}>")
        elif tag == "s":
            self.pieces.append("~~")
        elif tag in ("td", "th"):
            self.pieces.append("\t")
        elif tag in _BLOCKS and self.pieces[-1] != "\n":
            self.pieces.append("\n")

    def handle_data(self, data: str) -> None:
        if not self._preformatted:
            data = re.sub(r"[ \t\n]+", " ", data)
            data = data.lstrip(" ") if self.pieces[-1] == "\n" else data
        if data:
            self.pieces.append(data)
