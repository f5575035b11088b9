"""Mail: the list of threads, and one thread with its reply."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from troth.contract.documents.values import JsonObject
from troth.server import Page, Refusal, Server, View
from troth.server.apps.assistant.model import ModelFailed
from troth.server.apps.mail import replies, summaries
from troth.server.apps.mail.account import configured_account
from troth.server.apps.mail.addresses import parse_addresses
from troth.server.apps.mail.drafts import Draft, drafts_of
from troth.server.apps.mail.imap import INBOX, connected
from troth.server.apps.mail.marks import ThreadMarks
from troth.server.apps.mail.threads import Filter, Listing, Thread, list_threads, read_thread

_THREADS_SHOWN = 25
_LONGEST_SEARCH, _LONGEST_SUBJECT = 200, 500
_THREAD_ID, _CURSOR = (re.compile("-".join(["[1-9][0-9]{0,9}"] * numbers)) for numbers in (2, 3))
_GONE = "This is no longer in the inbox."


class _Opened(NamedTuple):
    thread: Thread
    drafts: list[Draft]


def _fetch(query: Mapping[str, str]) -> Listing | _Opened | Refusal | None:
    """A page that is open asks for its replies alone, so that they stay true while the mail server is down."""
    if "replies" in query:
        return None
    thread_id, cursor = query.get("thread"), query.get("cursor")
    if (thread_id and not _THREAD_ID.fullmatch(thread_id)) or (cursor and not _CURSOR.fullmatch(cursor)):
        return Refusal("not-found", _GONE)
    words, sender = (re.sub(r"[\x00-\x1f\x7f]", " ", query.get(name, ""))[:_LONGEST_SEARCH] for name in ("q", "sender"))
    wanted = Filter(words, sender, {"unread": True, "read": False}.get(query.get("show", "")))
    try:
        with connected(configured_account()) as imap:
            if thread_id:
                return _Opened(thread := read_thread(imap, thread_id), drafts_of(imap, thread))
            return list_threads(imap, wanted, _THREADS_SHOWN, cursor)
    except Refusal as failure:
        return Refusal(failure.code, _GONE) if failure.code in ("not-found", "stale-cursor") else failure


def _mail(view: View) -> dict[str, Any]:
    match view.fetched:
        case Refusal(message=message):
            return _replies(view) | {"problem": message}
        case Listing() as listing:
            return _replies(view) | {"listing": listing}
        case _Opened(thread, drafts):
            return _replies(view, ThreadMarks.of(view.query["thread"], thread, drafts)) | {
                "thread": thread,
                "drafts": drafts,
                "summary": summaries.stored_summary(view, thread),
                "may_summarise": summaries.may_summarise(view),
                "reply": _reply_to(thread, view.query["thread"]),
            }
    if "replies" in view.query:
        return _replies(view, ThreadMarks.parse(view.query["replies"]))
    return {"progress": replies.progress(view)}


def _replies(view: View, marks: ThreadMarks | None = None) -> dict[str, Any]:
    """Those of one thread, or else those of any that the owner should know of."""
    return {
        "progress": replies.progress(view),
        "replies": replies.of_thread(view, marks) if marks else replies.unresolved(view),
        "replies_source": view.link("/mail", replies=str(marks or "all")),
        "in_thread": marks is not None,
    }


def _reply_to(thread: Thread, thread_id: str) -> JsonObject:
    last = thread.messages[-1][0]
    headers = last.headers
    subject = headers.subject if headers.subject.lower().startswith("re:") else f"Re: {headers.subject}".strip()
    own = configured_account().address.mailbox.lower()
    # A web form often writes in the owner's name, and gives the real author as Reply-To.
    authors = ([each.mailbox.lower() for each in parse_addresses(text)] for text in (headers.sender, headers.reply_to))
    is_own = last.folder != INBOX or all(each == [own] for each in authors)
    return {
        # After the owner's own message, the next goes to the same people.
        "to": headers.to if is_own else headers.reply_to,
        "cc": headers.cc if is_own else "",
        "subject": subject[:_LONGEST_SUBJECT],
        "arguments": {"thread_id": thread_id} | ({"in_reply_to": headers.message_id} if headers.message_id else {}),
    }


async def _summarise(server: Server, request: JsonObject) -> None:
    query = {"thread": str(request.get("thread", ""))}
    if not (query["thread"] and isinstance(opened := await server.outside(partial(_fetch, query)), _Opened)):
        raise Refusal("not-found", "The thread cannot be read just now.")
    try:
        await summaries.summarise(server, opened.thread, str(configured_account().address))
    except ModelFailed as failure:
        raise Refusal("model-failed", str(failure)) from None


async def _dismiss(server: Server, request: JsonObject) -> None:
    await server.write(partial(replies.dismiss, str(request.get("id", ""))))


_POSTS = {"/mail/summary": _summarise, "/mail/dismiss": _dismiss}
PAGES = (Page("/mail", "Mail", "mail.html", _mail, fetch=_fetch, posts=_POSTS),)
