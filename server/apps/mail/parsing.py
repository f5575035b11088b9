"""Read a message as it really arrives. Nothing here fails on a malformed one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import BytesHeaderParser
from email.policy import Compat32
from email.utils import getaddresses, parsedate_to_datetime, quote
from html import escape
from itertools import islice
from typing import NamedTuple, cast

from troth.server.apps.mail.addresses import Address
from troth.server.apps.mail.charsets import decoded
from troth.server.apps.mail.flowed import unflowed
from troth.server.apps.mail.markup import as_text, sanitised

HEADERS = "FROM REPLY-TO TO CC SUBJECT DATE MESSAGE-ID IN-REPLY-TO REFERENCES CONTENT-TYPE"

# The parser takes quadratic time in a header's parameters, and tests each line against every open boundary.
_LONGEST_HEADER, _MOST_LINES, _MOST_MULTIPARTS = 4000, 30_000, 50
_MOST_ATTACHMENTS = 100
_META_BYTES = 2048
_CHARSET = re.compile(rb"""charset=["']?([\w.:-]{1,40})""", re.IGNORECASE)
# In a name, one of these would turn the address beside it back to front.
_REORDERING = re.compile("[\u202a-\u202e\u2066-\u2069]")
_ADDRESS_PIECE = re.compile(r'"(?:[^"\\]|\\.)*+"?|<[^>]*+>?|(?P<bare>[^",<]+)')
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,898}>")
_ENCODED_WORDS = re.compile(r"(=\?[^?\s]+\?[bq]\?[ ->@-~]*\?=)(\s*=\?[^?\s]+\?[bq]\?[ ->@-~]*\?=)*", re.IGNORECASE)


@dataclass(frozen=True)
class Headers:
    message_id: str | None
    ancestors: tuple[str, ...]
    """The ids of the messages that it answers, oldest first."""
    subject: str
    sender: str
    reply_to: str
    to: str
    cc: str
    date: datetime | None = None

    @property
    def lineage(self) -> tuple[str, ...]:
        """What the References of an answer to it are. Messages that share one of these ids are in one thread."""
        return (*self.ancestors, self.message_id) if self.message_id else self.ancestors


@dataclass(frozen=True)
class Body:
    text: str
    html: str | None = None
    """Sanitised, and only where some of the text came as HTML alone."""
    attachments: tuple[str, ...] = ()
    truncated: bool = False


class _Text(NamedTuple):
    content: str
    is_html: bool


class _Lenient(Compat32):
    """Headers as short lines of text, with any raw UTF-8 or Japanese decoded. The strict policy raises on some."""

    charset: str | None = None
    """Of the body, in which older programs write their headers too."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        data = value[:_LONGEST_HEADER].encode("ascii", "surrogateescape")
        return re.sub(r"[\t\n]", " ", decoded(data, guess=self.charset)).strip()


def read_headers(data: bytes) -> Headers:
    raw = BytesHeaderParser(policy=_Lenient(charset=_charset_named_in(data))).parsebytes(data)  # type: ignore[call-arg]
    own, parents, references = (
        _MESSAGE_ID.findall(raw.get(name, "")) for name in ("message-id", "in-reply-to", "references")
    )
    sender, reply_to = _shown_addresses(raw.get("from", "")), _addresses(raw.get("reply-to", ""))
    to, cc = (_shown_addresses(", ".join(raw.get_all(name, []))[:_LONGEST_HEADER]) for name in ("to", "cc"))
    ancestors = tuple(each for each in dict.fromkeys([*references, *parents[:1]]) if each not in own[:1])
    subject = _words(raw.get("subject", ""))
    date = _date(raw.get("date", ""))
    return Headers(own[0] if own else None, ancestors, subject, sender, reply_to or sender, to, cc, date)


def _date(value: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(value)
        return date.replace(tzinfo=date.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def read_body(data: bytes, *, verbatim: bool = False) -> Body:
    """With `verbatim`, plain text keeps the space around it, but for the line break that ends every message."""
    kept = _before(_before(data, rb"[\r\n]\n?", _MOST_LINES), rb"(?i)multipart/", _MOST_MULTIPARTS)
    try:
        message = message_from_bytes(kept, policy=_Lenient())
        attachments, texts = tuple(islice(_attachments(message), _MOST_ATTACHMENTS)), _texts(message)
    except (RecursionError, ValueError, TypeError, LookupError):
        return Body("", truncated=True)
    if not any(each.is_html for each in texts):
        plain = "\n\n".join(each.content for each in texts)
        return Body(plain.removesuffix("\n") if verbatim else plain.strip(), None, attachments, kept != data)
    html, is_cut = sanitised("".join(text if is_html else f"<pre>{escape(text)}</pre>" for text, is_html in texts))
    return Body(as_text(html), html, attachments, is_cut or kept != data)


def _before(data: bytes, pattern: bytes, most: int) -> bytes:
    """As much as holds no more matches than that."""
    excess = next(islice(re.finditer(pattern, data), most, None), None)
    return data[: excess.start()] if excess else data


def _texts(part: Message) -> list[_Text]:
    """In the order of reading. Of alternatives, the plain one, unless it is blank."""
    if _is_body(part):
        content = _content(part)
        return [_Text(content, part.get_content_subtype() == "html")] if content.strip() else []
    if part.get_content_type() == "message/delivery-status":
        # A bounce says who was not reached, and why, in blocks of headers.
        return [_Text("\n".join(f"{name}: {value}" for each in _children(part) for name, value in each.items()), False)]
    found = [texts for each in _children(part) if (texts := _texts(each))]
    if part.get_content_type() == "message/rfc822" and found:
        # Its words are not those of whoever forwarded it.
        author = _shown_addresses(_children(part)[0].get("from", "")) or "an unknown sender"
        return [_Text(f"--- Forwarded message from {author} ---", False), *found[0]]
    if part.get_content_subtype() == "alternative":
        return min(found, key=lambda texts: any(each.is_html for each in texts), default=[])
    return [each for texts in found for each in texts]


def _attachments(part: Message) -> Iterator[str]:
    if not (_children(part) or _is_body(part)):
        yield _file_name(part)
    for each in _children(part):
        yield from _attachments(each)


def _children(part: Message) -> list[Message]:
    is_open = part.is_multipart() and part.get_content_disposition() != "attachment"
    return cast("list[Message]", part.get_payload()) if is_open else []


def _is_body(part: Message) -> bool:
    # A leaf that calls itself multipart has lost its boundary, and is shown as it is.
    is_text = part.get_content_type() in ("text/plain", "text/html") or part.get_content_maintype() == "multipart"
    return is_text and not part.is_multipart() and part.get_content_disposition() != "attachment"


def _content(part: Message) -> str:
    data = cast("bytes", part.get_payload(decode=True))
    in_meta_tag = _charset_named_in(data[:_META_BYTES]) if part.get_content_subtype() == "html" else None
    text = decoded(data, part.get_content_charset(), guess=in_meta_tag)
    form, delsp = (str(part.get_param(name)).lower() for name in ("format", "delsp"))
    is_flowed = (part.get_content_subtype(), form) == ("plain", "flowed")
    return unflowed(text, added_spaces=delsp == "yes") if is_flowed else text


def _charset_named_in(data: bytes) -> str | None:
    found = _CHARSET.search(data)
    return found[1].decode() if found else None


def _file_name(part: Message) -> str:
    return _words(decoded((part.get_filename() or part.get_content_type()).encode(errors="replace")))


def _words(value: str) -> str:
    return re.sub(r"[ \t\n]+", " ", _REORDERING.sub("", _ENCODED_WORDS.sub(_decoded_words, value))).strip()


def _decoded_words(run: re.Match[str]) -> str:
    """Neighbours are decoded together, since a character may be split between two."""
    try:
        return "".join(decoded(data, label) for data, label in decode_header(run[0]) if isinstance(data, bytes))
    except HeaderParseError:
        return run[0]


def _addresses(value: str) -> str:
    try:
        found = getaddresses([_ADDRESS_PIECE.sub(_with_quoted_name, value)])
    except RecursionError:
        found = []
    # Names are decoded after the split, so a comma or an address inside one stays part of the name.
    shown = (str(Address(_words(name), mailbox)) for name, mailbox in found if "@" in mailbox)
    return _REORDERING.sub("", ", ".join(shown))


def _with_quoted_name(piece: re.Match[str]) -> str:
    """In `ann@old.org <ann@new.org>` the first address is a name, which the parser would take for a recipient."""
    name = piece["bare"]
    if name and "@" in name and piece.string.startswith("<", piece.end()):
        return f'"{quote(name.strip())}" '
    return piece[0]


def _shown_addresses(value: str) -> str:
    """Where it has none, its words, in quotes if they would otherwise pass for addresses."""
    if found := _addresses(value):
        return found
    return f'"{quote(words)}"' if "@" in (words := _words(value)) else words
