"""Addresses that a message may be sent to."""

import re
from email.headerregistry import AddressHeader, HeaderRegistry
from email.utils import quote
from typing import NamedTuple, cast

_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]"
# RFC 5321 has local parts of up to 64 characters, but ticket systems write longer ones. This much fits a header's line.
_MAILBOX = re.compile(rf'(?:(?:{_ATOM}|\.){{1,700}}|"[ -~]{{1,700}}")@[\w.-]{{1,255}}', re.ASCII)
_QUOTED_OR_WORD = re.compile(rf'"(?:[^"\\]|\\.)*+"?|(?P<word>(?:{_ATOM}|\.)++)(?P<at>@)?', re.ASCII)


class Address(NamedTuple):
    name: str
    mailbox: str
    """As it was written."""

    @property
    def as_sent(self) -> "Address":
        """A local part with a full stop at an end, or two together, is valid only in quotes."""
        return self._replace(mailbox=_with_quotes(self.mailbox))

    def __str__(self) -> str:
        name = self.name
        if re.search(r'[][()<>@,:;".\\]', name):
            name = f'"{quote(name)}"'
        return f"{name} <{self.mailbox}>" if name and self.mailbox else self.mailbox or self.name


def parse_addresses(text: str) -> list[Address]:
    """Empty unless all of it is plain addresses, so that the owner who approves the text sees every recipient."""
    # The parser would decode an encoded word, into text that nobody approved.
    if "=?" in text:
        return []
    try:
        header = cast("AddressHeader", HeaderRegistry()("to", _with_quotes(text.strip().removesuffix(","))))
    except Exception:
        # On malformed text it fails in many ways, from IndexError to RecursionError.
        return []
    found = [Address(each.display_name, _as_written(each.username, each.domain, text)) for each in header.addresses]
    # A full stop in a name without quotes is obsolete, and harmless.
    defects = [each for each in header.defects if "period in 'phrase'" not in str(each)]  # type: ignore[attr-defined]
    is_plain = not defects and all(each.mailbox for each in found)
    return found if is_plain else []


def _as_written(local_part: str, domain: str, text: str) -> str:
    """Empty if the text has it in no plain form."""
    bare = [] if '"' in local_part else [f"{local_part}@{domain}"]
    forms = [*bare, f'"{quote(local_part)}"@{domain}']
    return next((each for each in forms if each in text and _MAILBOX.fullmatch(each)), "")


def _with_quotes(text: str) -> str:
    def quoted(piece: re.Match[str]) -> str:
        return f'"{piece["word"]}"@' if piece["at"] and "" in piece["word"].split(".") else piece[0]

    return _QUOTED_OR_WORD.sub(quoted, text)
