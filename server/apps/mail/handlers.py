"""The tools of the mail contract. Each talks to the mail server after its transaction, so none holds the store."""

import uuid

from troth.generated.mail import Drafted, Listed, Message, NotSent, Read, Reply, Search, Sent, Thread, Threads, Unknown
from troth.server import Call, Outside, Refusal
from troth.server.apps.mail import outbox, threads
from troth.server.apps.mail.account import configured_account
from troth.server.apps.mail.addresses import Address, parse_addresses
from troth.server.apps.mail.composing import Letter
from troth.server.apps.mail.imap import Stored, connected
from troth.server.apps.mail.parsing import Body
from troth.server.apps.mail.smtp import InDoubt

_IN_DOUBT = (
    "The mail server has not confirmed this message. It may have been taken, or still be on its way, and it will not "
    "be tried again. The same request gives the latest that is known. Check before you write it again."
)


def gmail_search(request: Search, call: Call) -> Outside:
    account, given = configured_account(), call.arguments
    wanted = threads.Filter(given.get("query", ""), given.get("sender", ""), given.get("unread"))

    def search() -> Threads:
        with connected(account) as imap:
            listing = threads.list_threads(imap, wanted, request.limit, given.get("cursor"))
        found = [_listed(*each) for each in listing.threads.items()]
        return Threads(ok=True, threads=found, next_cursor=listing.next_cursor)

    return Outside(search)


def gmail_read_thread(request: Read, _call: Call) -> Outside:
    account = configured_account()

    def read() -> Thread:
        with connected(account) as imap:
            thread = threads.read_thread(imap, request.thread_id)
        messages = [_message(*each) for each in thread.messages]
        return Thread(ok=True, thread_id=request.thread_id, messages=messages, omitted=thread.omitted)

    return Outside(read)


def gmail_reply(request: Reply, call: Call) -> Outside:
    account, given = configured_account(), call.arguments
    message_id = f"<{uuid.uuid4().hex}@{account.address.mailbox.rpartition('@')[2]}>"
    to, cc = _recipients("to", request.to), _recipients("cc", given["cc"]) if given.get("cc") else []
    letter = Letter(message_id, account.address, to, cc, request.subject, request.body)
    unknown = Unknown(ok=True, status="unknown", message_id=message_id, reason=_IN_DOUBT)

    def deliver() -> Sent | Drafted | NotSent | Unknown:
        try:
            references = outbox.references_for(account, given.get("thread_id"), given.get("in_reply_to"))
            if request.action == "draft":
                outbox.save_draft(account, letter, references)
                return Drafted(ok=True, status="drafted", message_id=message_id)
            copy_saved = outbox.send(account, letter, references)
            return Sent(ok=True, status="sent", message_id=message_id, copy_saved=copy_saved)
        except Refusal as refusal:
            return NotSent(ok=True, status="not_sent", reason=refusal.message)
        except InDoubt:
            return unknown

    return Outside(deliver, unknown)


def _recipients(field: str, text: str) -> list[Address]:
    if found := parse_addresses(text):
        return found
    raise Refusal(
        "invalid-input",
        f"$.{field}: is not a list of addresses; write each as ann@example.org or Ann <ann@example.org>, "
        "in ASCII but for the name, with commas between [address]",
    )


def _listed(thread_id: str, stored: Stored) -> Listed:
    headers, date = stored.headers, stored.received.isoformat()
    return Listed(thread_id=thread_id, subject=headers.subject, sender=headers.sender, date=date, unread=stored.unread)


def _message(stored: Stored, body: Body) -> Message:
    headers = stored.headers
    return Message(
        message_id=headers.message_id,
        subject=headers.subject,
        sender=headers.sender,
        reply_to=headers.reply_to,
        to=headers.to,
        cc=headers.cc,
        date=stored.received.isoformat(),
        unread=stored.unread,
        text=body.text,
        attachments=list(body.attachments),
        truncated=body.truncated,
    )
