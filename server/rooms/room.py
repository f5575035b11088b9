"""How a room is stored: its members, its log of messages, and how far each waiter has read."""

import re

from troth.contract.values import JsonObject
from troth.server.storage.logs import Log

CONTRACT, ROOMS, MEMBERS, MESSAGES, CURSORS = "rooms", "rooms", "members", "messages", "cursors"
SYSTEM = "system"
"""The author of the notices in an imported log."""

_MENTION = re.compile(r"@([A-Za-z0-9_-]+)")
_PUNCTUATION_FIRST = str.maketrans("_-", "\0\1")


def mentions_in(text: str) -> list[str]:
    return list(dict.fromkeys(_MENTION.findall(text)))


def written_by(agent: str) -> str:
    return f"by:{agent}"


def mentioning(agent: str) -> str:
    return f"to:{agent}"


def append(log: Log, message: JsonObject) -> None:
    """A message is stored as its line in an export, without its room's name."""
    log.append(message["id"], message, [written_by(message["agentName"]), *map(mentioning, message["mentions"])])


def alphabetical(name: str) -> tuple[str, str]:
    """A sort key that gives the Unicode collation of the characters that a name can have."""
    return name.lower().translate(_PUNCTUATION_FIRST), name.swapcase()
