"""How a room is stored: its members, its log of messages, and how far each waiter has read."""

import re
from collections.abc import Container

from troth.contract.documents.values import JsonObject
from troth.server import Data, Log, Record

ROOMS, MEMBERS, MESSAGES, CURSORS = "rooms", "members", "messages", "cursors"
SYSTEM = "system"
"""The author of the notices in an imported log."""

_LONGEST_NAME = 50
_MENTION = re.compile(r"@([A-Za-z0-9_-]+)")
_PUNCTUATION_FIRST = str.maketrans("_-", "\0\1")


def mentions_in(text: str) -> list[str]:
    return list(dict.fromkeys(_MENTION.findall(text)))


def split_at_mentions(text: str, members: Container[str]) -> list[tuple[str, bool]]:
    """Its pieces, and whether each is a mention. Inside a word, as in a mail address, only a member's name is one."""
    pieces, end = [], 0
    for found in _MENTION.finditer(text):
        before = text[found.start() - 1 : found.start()]
        if found[1] in members or not (before.isascii() and before.isalnum()):
            pieces += [(text[end : found.start()], False), (found[0], True)]
            end = found.end()
    return [*pieces, (text[end:], False)]


def written_by(agent: str) -> str:
    return f"by:{agent}"


def mentioning(agent: str) -> str:
    return f"to:{agent}"


def append(log: Log, *messages: JsonObject) -> None:
    """A message is stored as its line in an export, without its room's name."""
    log.extend([(each["id"], each, _tags(each)) for each in messages])


def _tags(message: JsonObject) -> list[str]:
    mentioned = (mentioning(each) for each in message["mentions"] if len(each) <= _LONGEST_NAME)
    return [written_by(message["agentName"]), *mentioned]


def all_rooms(data: Data) -> list[Record]:
    return _by_name(data.collection(ROOMS).all())


def members_of(data: Data, room: str) -> list[Record]:
    return _by_name(data.collection(MEMBERS, room).all())


def online_in(data: Data, room: str) -> list[str]:
    return [each.id for each in members_of(data, room) if is_online(each)]


def is_online(member: Record) -> bool:
    return bool(member.extra["status"] == "online")


def _by_name(records: list[Record]) -> list[Record]:
    """In the order that the Unicode collation gives to the characters that a name can have."""
    return sorted(records, key=lambda each: (each.id.lower().translate(_PUNCTUATION_FIRST), each.id.swapcase()))
