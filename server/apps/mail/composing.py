"""Write a message. Each header value stays the text that it was given as."""

from collections.abc import Sequence
from dataclasses import dataclass
from email import policy
from email.charset import Charset
from email.header import Header
from email.message import EmailMessage
from email.utils import formatdate
from itertools import repeat

from troth.server.apps.mail.addresses import Address

_MOST_REFERENCES = 20
_WORD_CHARS, _LINE_CHARS = 66, 980
# The values are folded here. Folding them again would decode any that looks like an encoded word.
_POLICY = policy.SMTP.clone(refold_source="none", cte_type="7bit")


@dataclass(frozen=True)
class Letter:
    message_id: str
    sender: Address
    to: Sequence[Address]
    cc: Sequence[Address]
    subject: str
    body: str

    @property
    def recipients(self) -> list[str]:
        return list(dict.fromkeys(each.as_sent.mailbox for each in (*self.to, *self.cc)))


def composed(letter: Letter, references: Sequence[str]) -> bytes:
    """The last of `references` is the message that this one answers."""
    message = EmailMessage(_POLICY)
    headers = {
        "From": _address(letter.sender),
        "To": ",\n ".join(map(_address, letter.to)),
        "Cc": ",\n ".join(map(_address, letter.cc)),
        "Subject": _subject(letter.subject),
        "Date": formatdate(localtime=True),
        "Message-ID": letter.message_id,
        "In-Reply-To": "".join(references[-1:]),
        "References": "\n ".join([*references[:1], *references[1:][1 - _MOST_REFERENCES :]]),
    }
    for name, value in headers.items():
        if value:
            message.set_raw(name, value)
    message.set_content(letter.body, cte="quoted-printable")
    return message.as_bytes()


def _subject(value: str) -> str:
    if value.isascii() and "=?" not in value:
        return Header(value, header_name="Subject").encode()
    return _encoded(value)


def _encoded(value: str) -> str:
    # Header would take U+2028 and its like for line breaks.
    return "\n ".join(filter(None, Charset("utf-8").header_encode_lines(value, repeat(_WORD_CHARS))))


def _address(address: Address) -> str:
    name, mailbox = sent = address.as_sent
    if name.isascii() and (not name or len(str(sent)) <= _LINE_CHARS):
        return str(sent)
    return f"{_encoded(name)}\n <{mailbox}>"
