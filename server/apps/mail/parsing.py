"""What a message says, and what is attached to it. Nothing here fails on a malformed one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from email import message_from_bytes
from email.errors import MessageDefect
from email.message import Message
from html import escape
from itertools import islice
from typing import NamedTuple, cast

from troth.server.apps.mail.bounds import before
from troth.server.apps.mail.charsets import charset_named_in, decoded
from troth.server.apps.mail.display import displayed
from troth.server.apps.mail.flowed import unflowed
from troth.server.apps.mail.headers import Lenient, file_name, parameters, shown_addresses
from troth.server.apps.mail.html_text import as_text
from troth.server.apps.mail.links import URL
from troth.server.apps.mail.markup import sanitised

REPORT = "message/delivery-status"

# The parser tests each line against every open boundary.
_MOST_LINES, _MOST_MULTIPARTS = 30_000, 50
_MOST_ATTACHMENTS = 100
_META_BYTES = 2048
_LONGEST_STUB, _COMPARED_CHARS, _FEWEST_MISSING = 2000, 20_000, 10


class Cut(MessageDefect):
    """The part has more than was read."""


@dataclass(frozen=True)
class Body:
    text: str
    html: str | None = None
    """Sanitised, and only where some of the text came as HTML alone, or the plain text is a stub."""
    attachments: tuple[str, ...] = ()
    truncated: bool = False
    alternative: "Body | None" = None
    """The sender's other version: the HTML of a plain text, or the stub that came with the HTML."""
    is_html_whole: bool = False
    """It is truncated only as text."""

    @property
    def display(self) -> str:
        """Safe HTML for the page."""
        return displayed(self.html or escape(self.text))

    def cut_to(self, chars: int) -> "Body":
        """HTML has limits of its own, and stays. As text it is often far longer, for the addresses of its links."""
        if len(self.text) <= chars:
            return self
        is_html_whole = bool(self.html) and not self.truncated
        return replace(self, text=self.text[:chars], truncated=True, is_html_whole=is_html_whole)


class _Text(NamedTuple):
    content: str
    is_html: bool = False
    is_cut: bool = False


def read_body(data: bytes, *, verbatim: bool = False) -> Body:
    return body_of(parsed(data), verbatim=verbatim)


def parsed(data: bytes) -> Message:
    """As much of it as can be parsed in bounded time."""
    kept = before(before(data, rb"[\r\n]\n?", _MOST_LINES), rb"(?i)multipart/", _MOST_MULTIPARTS)
    try:
        message = message_from_bytes(kept, policy=Lenient())
    except (RecursionError, ValueError, TypeError, LookupError):
        message = message_from_bytes(kept := b"", policy=Lenient())
    if kept != data:
        message.defects.append(Cut())
    return message


def body_of(message: Message, *, verbatim: bool = False) -> Body:
    """With `verbatim`, plain text keeps the space around it, but for the line break that ends every message."""
    try:
        names = tuple(islice(_attachments(message), _MOST_ATTACHMENTS + 1))
        plain, rich = (_texts(message, prefers_html) for prefers_html in (False, True))
    except (RecursionError, ValueError, TypeError, LookupError):
        return Body("", truncated=True)
    body = _joined(plain, verbatim)
    if rich != plain:
        body = _with_alternative(body, _joined(rich, verbatim))
    truncated = body.truncated or _is_cut(message) or len(names) > _MOST_ATTACHMENTS
    return replace(body, attachments=names[:_MOST_ATTACHMENTS], truncated=truncated)


def is_attachment(part: Message) -> bool:
    return part.get_content_disposition() == "attachment"


def is_body(part: Message) -> bool:
    # A leaf that calls itself multipart has lost its boundary, and is shown as it is.
    is_text = part.get_content_type() in ("text/plain", "text/html") or part.get_content_maintype() == "multipart"
    return is_text and not part.is_multipart() and not is_attachment(part)


def _joined(texts: Sequence[_Text], verbatim: bool) -> Body:
    is_cut = any(each.is_cut for each in texts)
    if not any(each.is_html for each in texts):
        plain = "\n\n".join(each.content for each in texts)
        return Body(plain.removesuffix("\n") if verbatim else plain.strip(), truncated=is_cut)
    html, has_more = sanitised("".join(text if is_html else f"<pre>{escape(text)}</pre>" for text, is_html, _ in texts))
    return Body(as_text(html), html, truncated=is_cut or has_more)


def _with_alternative(plain: Body, rich: Body) -> Body:
    """The HTML leads where the plain text is a stub. That is a guess, so the text then has both."""
    if not _is_stub(plain.text, rich.text):
        return replace(plain, alternative=rich if rich.text else None)
    return replace(rich, text=f"{rich.text}\n\n--- Plain-text version ---\n\n{plain.text}", alternative=plain)


def _is_stub(plain: str, rich: str) -> bool:
    """It is short, and lacks most of what the HTML says."""
    if len(plain) > _COMPARED_CHARS or len(said := "".join(_words(plain))) > _LONGEST_STUB:
        return False
    words = _words(rich[:_COMPARED_CHARS])
    missing = sum(len(each) for each in words if each not in said)
    return missing >= _FEWEST_MISSING and 2 * missing > sum(map(len, words))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", URL.sub(" ", text).casefold())


def _texts(part: Message, prefers_html: bool) -> list[_Text]:
    """In the order of reading. Of alternatives, the preferred one, unless it is blank."""
    if is_body(part):
        return [text] if (text := _text(part)).content.strip() or text.is_cut else []
    if part.get_content_type() == REPORT:
        # A bounce says who was not reached, and why, in blocks of headers.
        lines = (f"{name}: {value}" for each in _children(part) for name, value in each.items())
        return [_Text("\n".join(lines), is_cut=_is_cut(part))]
    found = [texts for each in _children(part) if (texts := _texts(each, prefers_html))]
    if part.get_content_type() == "message/rfc822" and found:
        # Its words are not those of whoever forwarded it.
        author = shown_addresses(_children(part)[0].get("from", "")) or "an unknown sender"
        return [_Text(f"--- Forwarded message from {author} ---"), *found[0]]
    if part.get_content_subtype() == "alternative":
        return min(found, key=lambda texts: any(each.is_html for each in texts) != prefers_html, default=[])
    return [each for texts in found for each in texts]


def _attachments(part: Message) -> Iterator[str]:
    if not (_children(part) or is_body(part)):
        yield file_name(part)
    for each in _children(part):
        yield from _attachments(each)


def _children(part: Message) -> list[Message]:
    return cast("list[Message]", part.get_payload()) if part.is_multipart() and not is_attachment(part) else []


def _is_cut(part: Message) -> bool:
    return any(isinstance(each, Cut) for each in part.defects)


def _text(part: Message) -> _Text:
    data, is_html = cast("bytes", part.get_payload(decode=True)), part.get_content_subtype() == "html"
    given = {name: value.lower() for name, value in reversed(parameters(part, "content-type"))}
    whole = decoded(data, given.get("charset"), guess=charset_named_in(data[:_META_BYTES]) if is_html else None)
    text = whole if is_html else before(whole, "\n", _MOST_LINES)
    is_cut = _is_cut(part) or text != whole
    if (part.get_content_subtype(), given.get("format")) == ("plain", "flowed"):
        text = unflowed(text, added_spaces=given.get("delsp") == "yes")
    return _Text(text, is_html, is_cut)
