"""What a page knows of its thread, in a form that is short enough for an address."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from troth.server.apps.mail.drafts import Draft
from troth.server.apps.mail.imap import INBOX
from troth.server.apps.mail.threads import Thread

_MOST_ANCESTORS = 100


@dataclass(frozen=True)
class ThreadMarks:
    """With these, a thread's replies are found in the store without asking the mail server again."""

    names: frozenset[str]
    """Of each thread id and Message-ID by which a reply may name the thread."""
    messages: frozenset[str]
    """Of the Message-ID of each message and draft that the page shows."""

    @classmethod
    def of(cls, thread_id: str, thread: Thread, drafts: Sequence[Draft]) -> Self:
        members, validity = [stored for stored, _ in thread.messages], thread_id.partition("-")[0]
        thread_ids = [thread_id, *(f"{validity}-{each.uid}" for each in members if each.folder == INBOX)]
        ancestors = dict.fromkeys(name for each in reversed(members) for name in reversed(each.headers.ancestors))
        shown = [each.headers.message_id or "" for each in (*members, *(draft.stored for draft in drafts))]
        return cls(_marks([*thread_ids, *list(ancestors)[:_MOST_ANCESTORS]]), _marks(shown))

    @classmethod
    def parse(cls, text: str) -> Self | None:
        names, separator, messages = text.partition("_")
        return cls(frozenset(names.split(".")), frozenset(messages.split("."))) if separator else None

    def __str__(self) -> str:
        return "_".join(".".join(sorted(each)) for each in (self.names, self.messages))

    def is_named_by(self, names: Iterable[str]) -> bool:
        return not _marks(names).isdisjoint(self.names | self.messages)

    def shows(self, message_id: str) -> bool:
        return _marks([message_id]) <= self.messages


def _marks(names: Iterable[str]) -> frozenset[str]:
    return frozenset(hashlib.sha256(each.encode()).hexdigest()[:12] for each in names if each)
