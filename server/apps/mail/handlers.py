"""The tools of the mail contract. Each talks to the mail server after its transaction, so none holds the store."""

import uuid
from functools import partial

from troth.contract.documents.values import JsonObject
from troth.generated.mail import Drafted, Listed, Message, NotSent, Read, Reply, Search, Sent, Thread, Threads, Unknown
from troth.server import Call, Outside, Refusal, precheck
from troth.server.apps.mail import drafts, outbox, replies, threads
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


def _check_reply(_request: Reply, call: Call) -> None:
    # Writing the letter checks the account and the addresses.
    _letter(given := call.arguments)
    # An approval would show only the id, and not the words that are to be deleted.
    if "draft_id" in given and not call.caller.is_owner:
        raise Refusal("invalid-input", "$.draft_id: is for the owner's page alone; leave it out [owner]")
    if given.get("refuse_repeat") and (why := replies.why_a_repeat(call, given)):
        raise Refusal("earlier-reply", f"{why} Nothing more was sent.")


@precheck(_check_reply)
def gmail_reply(request: Reply, call: Call) -> Outside:
    account, given = configured_account(), call.arguments
    letter = _letter(given)
    unknown = Unknown(ok=True, status="unknown", message_id=letter.message_id, reason=_IN_DOUBT)
    replies.begin(call, letter.message_id)

    def deliver() -> Sent | Drafted | NotSent | Unknown:
        done: Sent | Drafted
        try:
            references = outbox.references_for(account, given.get("thread_id"), given.get("in_reply_to"))
            if request.action == "draft":
                outbox.save_draft(account, letter, references)
                done = Drafted(ok=True, status="drafted", message_id=letter.message_id)
            else:
                copy_saved = outbox.send(account, letter, references)
                done = Sent(ok=True, status="sent", message_id=letter.message_id, copy_saved=copy_saved)
        except Refusal as refusal:
            return NotSent(ok=True, status="not_sent", reason=refusal.message)
        except InDoubt:
            return unknown
        if "draft_id" in given:
            drafts.remove(account, given["draft_id"])
        return done

    return Outside(deliver, unknown, settle=partial(replies.settle, call.id), failure=replies.failure)


def _letter(given: JsonObject) -> Letter:
    sender = configured_account().address
    message_id = f"<{uuid.uuid4().hex}@{sender.mailbox.rpartition('@')[2]}>"
    to, cc = _recipients("to", given["to"]), _recipients("cc", given["cc"]) if given.get("cc") else []
    return Letter(message_id, sender, to, cc, given["subject"], given["body"])


def _recipients(field: str, text: str) -> list[Address]:
    if found := parse_addresses(text):
        return found
    raise Refusal(
        "invalid-input",
        f"$.{field}: is not a list of addresses; write each as ann@example.org or Ann <ann@example.org>, "
        "in ASCII but for the name, with commas between [address]",
    )


def _listed(thread_id: str, stored: Stored) -> Listed:
    headers, date = stored.headers, stored.date.isoformat()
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
        date=stored.date.isoformat(),
        unread=stored.unread,
        text=body.text,
        attachments=list(body.attachments),
        truncated=body.truncated,
    )
