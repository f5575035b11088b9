"""Addresses that a message may be sent to."""

import re
from email.headerregistry import AddressHeader, HeaderRegistry
from typing import NamedTuple, cast

_MAILBOX = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]{1,64}@[\w.-]{1,255}", re.ASCII)


class Address(NamedTuple):
    name: str
    mailbox: str

    def __str__(self) -> str:
        name = self.name
        if re.search(r'[][()<>@,:;".\\]', name):
            name = '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'
        return f"{name} <{self.mailbox}>" if name and self.mailbox else self.mailbox or self.name


def parse_addresses(text: str) -> list[Address]:
    """Empty unless all of it is plain addresses, so that the owner who approves the text sees every recipient."""
    # The parser would decode an encoded word, into text that nobody approved.
    if "=?" in text:
        return []
    try:
        header = cast("AddressHeader", HeaderRegistry()("to", text.strip().removesuffix(",")))
    except Exception:
        # On malformed text it fails in many ways, from IndexError to RecursionError.
        return []
    found = [Address(each.display_name, each.addr_spec) for each in header.addresses]
    # A full stop in a name without quotes is obsolete, and harmless.
    defects = [each for each in header.defects if "period in 'phrase'" not in str(each)]  # type: ignore[attr-defined]
    is_plain = not defects and all(_MAILBOX.fullmatch(each.mailbox) and each.mailbox in text for each in found)
    return found if is_plain else []
