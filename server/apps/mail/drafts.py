"""A thread's drafts, in the mail server's Drafts folder."""

from contextlib import suppress
from typing import NamedTuple

from troth.contract.documents.values import JsonObject
from troth.server.apps.mail.account import Account, Unavailable
from troth.server.apps.mail.imap import DRAFTS, Imap, Stored, connected
from troth.server.apps.mail.parsing import Body
from troth.server.apps.mail.threads import Thread, thread_drafts


class Draft(NamedTuple):
    id: str
    """By its UID and not its Message-ID, which another program may keep for a newer text."""
    stored: Stored
    body: Body

    @property
    def is_replaceable(self) -> bool:
        """Only if the form can hold all of it."""
        body = self.body
        return not (body.html or body.alternative or body.attachments or body.truncated or self.stored.headers.bcc)

    @property
    def arguments(self) -> JsonObject:
        """Those of `gmail_reply` that would save it again."""
        headers = self.stored.headers
        return (
            {"to": headers.to, "cc": headers.cc, "subject": headers.subject, "body": self.body.text}
            | ({"in_reply_to": headers.ancestors[-1]} if headers.ancestors else {})
            | ({"draft_id": self.id} if self.is_replaceable else {})
        )


def drafts_of(imap: Imap, thread: Thread) -> list[Draft]:
    if not (found := thread_drafts(imap, thread)):
        return []
    validity = imap.examine(found[0][0].folder).validity
    return [Draft(f"{validity}-{stored.uid}", stored, body) for stored, body in found]


def remove(account: Account, draft_id: str) -> None:
    """If it cannot be removed, it stays in view in its thread."""
    validity, uid = map(int, draft_id.split("-"))
    with suppress(Unavailable), connected(account) as imap:
        if (folder := imap.special_folder(DRAFTS)) and imap.examine(folder).validity == validity:
            imap.delete(folder, uid)
