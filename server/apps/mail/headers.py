"""Read a message's headers as they really arrive. Nothing here fails on a malformed one."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import BytesHeaderParser
from email.policy import Compat32
from email.utils import getaddresses, parsedate_to_datetime, quote
from typing import cast

from troth.server.apps.mail.addresses import Address
from troth.server.apps.mail.charsets import charset_named_in, decoded

HEADERS = "FROM REPLY-TO TO CC BCC SUBJECT DATE MESSAGE-ID IN-REPLY-TO REFERENCES CONTENT-TYPE"

# The parser takes quadratic time in a header's parameters.
_LONGEST_HEADER = 4000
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
    bcc: str
    date: datetime | None

    @property
    def lineage(self) -> tuple[str, ...]:
        """What the References of an answer to it are. Messages that share one of these ids are in one thread."""
        return (*self.ancestors, self.message_id) if self.message_id else self.ancestors


class Lenient(Compat32):
    """Headers as short lines of text, with any raw UTF-8 or Japanese decoded. The strict policy raises on some."""

    charset: str | None = None
    """Of the body, in which older programs write their headers too."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        data = value[:_LONGEST_HEADER].encode("ascii", "surrogateescape")
        return re.sub(r"[\t\n]", " ", decoded(data, guess=self.charset)).strip()


def read_headers(data: bytes) -> Headers:
    raw = BytesHeaderParser(policy=Lenient(charset=charset_named_in(data))).parsebytes(data)  # type: ignore[call-arg]
    own, parents, references = (
        _MESSAGE_ID.findall(raw.get(name, "")) for name in ("message-id", "in-reply-to", "references")
    )
    sender, reply_to = shown_addresses(raw.get("from", "")), _addresses(raw.get("reply-to", ""))
    to, cc, bcc = (shown_addresses(", ".join(raw.get_all(name, []))[:_LONGEST_HEADER]) for name in ("to", "cc", "bcc"))
    ancestors = tuple(each for each in dict.fromkeys([*references, *parents[:1]]) if each not in own[:1])
    subject = _words(raw.get("subject", ""))
    date = _date(raw.get("date", ""))
    return Headers(own[0] if own else None, ancestors, subject, sender, reply_to or sender, to, cc, bcc, date)


def _date(value: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(value)
        return date.replace(tzinfo=date.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def file_name(part: Message) -> str:
    """Or else its type."""
    for header, key in (("content-disposition", "filename"), ("content-type", "name")):
        names = [value for name, value in parameters(part, header) if name == key and value]
        if names:
            # A plain name beside an encoded one is a stand-in, for older programs. Encoded ones come last.
            return _words(names[-1])
    return _words(part.get_content_type())


def parameters(part: Message, header: str) -> list[tuple[str, str]]:
    """With those of RFC 2231 joined and decoded."""
    try:
        found = cast("list[tuple[str, str | tuple[str | None, str | None, str]]]", part.get_params([], header))
    except (TypeError, ValueError):
        return []
    return [
        (name.lower(), value if isinstance(value, str) else decoded(value[2].encode("latin-1", "replace"), value[0]))
        for name, value in found
    ]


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


def shown_addresses(value: str) -> str:
    """Where it has none, its words, in quotes if they would otherwise pass for addresses."""
    if found := _addresses(value):
        return found
    return f'"{quote(words)}"' if "@" in (words := _words(value)) else words
