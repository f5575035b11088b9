"""A stranger's HTML, made safe to show."""

import re
from collections.abc import Iterator

import nh3

from troth.server.apps.mail.bounds import before

BLOCKS = {"blockquote", "div", "dl", "dd", "dt", "hr", "li", "ol", "p", "pre", "table", "tr", "ul"}
BLOCKS |= {f"h{level}" for level in range(1, 7)}
# These become plain blocks, so that mail adds no landmark or control to the page.
_OTHER_BLOCKS = {"address", "article", "aside", "caption", "center", "details", "fieldset", "figcaption", "figure"}
_OTHER_BLOCKS |= {"footer", "form", "header", "main", "nav", "section", "summary"}
_STAND_INS = dict.fromkeys(_OTHER_BLOCKS, "div") | {"del": "s", "strike": "s"}
_INLINE = {"a", "b", "br", "code", "em", "i", "s", "strong", "sub", "sup", "u"}
_OF_TABLES = {"tbody", "td", "tfoot", "th", "thead"}
MOST_COLUMNS = 50
_MOST_TAGS, _MOST_SIGNS, _MOST_CHARS = 8000, 30_000, 500_000
_ATTRIBUTES = r"""(?:="[^"<]{0,2000}"|='[^'<]{0,2000}'|[^<>])*+"""
_TAG = re.compile(rf"<(/?[a-z][^ \t\n\r\f/<>]*)({_ATTRIBUTES})>?", re.ASCII | re.IGNORECASE)
_VALUE = r"""\s*=\s*("[^"]{0,2000}"|'[^']{0,2000}'|[^\s"']{1,2000}(?!\S))"""
_HREF, _ALT = (re.compile(rf"\s{name}{_VALUE}", re.ASCII | re.IGNORECASE) for name in ("href", "alt"))
# These say where a cell stands, and what number an item has. Each is kept only with a value of this form.
_SPANS = {"colspan": r"\d{1,9}", "rowspan": r"\d{1,9}"}
_COUNTS = {
    "td": _SPANS,
    "th": _SPANS,
    "ol": {"start": r"-?\d{1,9}", "type": r"[1ai]\b", "reversed": ""},
    "li": {"value": r"-?\d{1,9}"},
}
_MOST = {"colspan": MOST_COLUMNS, "rowspan": _MOST_TAGS}


def sanitised(html: str) -> tuple[str, bool]:
    """Structure and absolute links alone, with no image, style, form or id; and whether it was cut short."""
    # A parser takes quadratic time in the depth of nesting and in a tag's attributes, and copies each unclosed tag
    # into every later paragraph unless it is like the others. So it gets few tags, and bare ones. Safety is nh3's job.
    pieces = html.split("<", _MOST_TAGS + 1)
    bare = _TAG.sub(_bare, "<".join(pieces[: _MOST_TAGS + 1]))
    # At each entity or sign of Latin-1, nh3 searches the rest of the text.
    kept = before(bare[: 2 * _MOST_CHARS], "[&\xa0-\xbf]", _MOST_SIGNS)
    safe = cleaned(kept)
    if len(safe) > _MOST_CHARS:
        return cleaned(safe[:_MOST_CHARS]), True
    return safe, len(pieces) > _MOST_TAGS + 1 or kept != bare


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
    return f"<{name}{''.join(_counts(name, attributes))}>"


def _counts(tag: str, attributes: str) -> Iterator[str]:
    for name, form in _COUNTS.get(tag, {}).items():
        pattern = rf"""\s{name}\s*+=\s*+["']?\s*+({form})""" if form else rf"\s{name}()(?![^\s=/])"
        if found := re.search(pattern, attributes, re.ASCII | re.IGNORECASE):
            value = min(int(found[1]), _MOST[name]) if name in _MOST else found[1]
            yield f' {name}="{value}"'


def cleaned(html: str, classes: dict[str, set[str]] | None = None) -> str:
    """Safe, whatever it is given. `classes` lets further tags through, with those classes alone."""
    return nh3.clean(
        html,
        tags=BLOCKS | _INLINE | _OF_TABLES | set(classes or ()),
        clean_content_tags={"script", "style", "title"},
        attributes={"*": set(), "a": {"href", "title"}} | {tag: set(names) for tag, names in _COUNTS.items()},
        allowed_classes=classes,
        set_tag_attribute_values={"a": {"target": "_blank"}},
        url_schemes={"http", "https", "mailto"},
        url_relative="deny",
    )
