"""Send a message or save a draft. Nothing here is ever tried twice."""

from collections.abc import Sequence
from contextlib import suppress

from troth.server.apps.mail.account import Account, Unavailable
from troth.server.apps.mail.composing import Letter, composed
from troth.server.apps.mail.imap import DRAFTS, SENT, connected
from troth.server.apps.mail.smtp import InDoubt, submit
from troth.server.apps.mail.threads import find_message, thread_members


def references_for(account: Account, thread_id: str | None, in_reply_to: str | None) -> Sequence[str]:
    if not (thread_id or in_reply_to):
        return ()
    with connected(account) as imap:
        if in_reply_to:
            parent = find_message(imap, in_reply_to)
            return (*(parent.headers.ancestors if parent else ()), in_reply_to)
        members = thread_members(imap, thread_id or "")
        return next((each.headers.lineage for each in reversed(members) if each.headers.message_id), ())


def save_draft(account: Account, letter: Letter, references: Sequence[str]) -> None:
    is_under_way = False
    try:
        with connected(account) as imap:
            if not (folder := imap.special_folder(DRAFTS)):
                raise account.imap.fault("has no Drafts folder. Make one in a mail program")
            is_under_way = True
            imap.append(folder, composed(letter, references), [rb"\Draft", rb"\Seen"])
    except Unavailable:
        if is_under_way:
            raise InDoubt from None
        raise


def send(account: Account, letter: Letter, references: Sequence[str]) -> bool:
    """Tells whether the Sent folder has a copy."""
    submit(account, letter.recipients, message := composed(letter, references))
    return _keep_copy(account, message)


def _keep_copy(account: Account, message: bytes) -> bool:
    with suppress(Unavailable), connected(account) as imap:
        # Gmail files its own copy.
        if imap.is_gmail:
            return True
        if folder := imap.special_folder(SENT):
            imap.append(folder, message, [rb"\Seen"])
            return True
    return False
