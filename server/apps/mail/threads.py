"""Threads, worked out from headers, since no threading extension is common to IMAP servers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from troth.server import Refusal
from troth.server.apps.mail.addresses import parse_addresses
from troth.server.apps.mail.bodies import read_bodies
from troth.server.apps.mail.imap import DRAFTS, INBOX, SENT, Criteria, Imap, Stored, text
from troth.server.apps.mail.parsing import Body

MOST_MESSAGES = 25
THREAD_CHARS = 60_000
MOST_DRAFTS, DRAFT_CHARS = 25, 200_000

_EARLY_CHARS = 500
_FIRST_WINDOW = 64
# RFC 7162 asks for commands of at most 8192 bytes. An id is sent three times, with about 75 bytes of keywords.
_COMMAND_BYTES, _KEYWORD_BYTES = 7000, 75
_MOST_IDS, _MOST_PASSES = 200, 50
_LARGEST_UID = 2**32 - 1


@dataclass(frozen=True)
class Filter:
    words: str = ""
    sender: str = ""
    unread: bool | None = None

    @property
    def criteria(self) -> Criteria:
        found: list[str | bytes] = [] if self.unread is None else ["UNSEEN" if self.unread else "SEEN"]
        # A sender as a listing shows it may be spelled otherwise in the header, all but its address.
        named = parse_addresses(self.sender)
        if sender := named[0].mailbox if len(named) == 1 else self.sender.strip():
            found += ["FROM", text(sender)]
        terms = (phrase or word for phrase, word in re.findall(r'"([^"]*[^"\s][^"]*)"(?!\S)|(\S+)', self.words))
        return found + [each for term in terms for each in ("TEXT", text(term))]


class Listing(NamedTuple):
    threads: dict[str, Stored]
    """By id, each thread's newest matching message."""
    next_cursor: str | None


class Thread(NamedTuple):
    messages: list[tuple[Stored, Body]]
    omitted: int


def list_threads(imap: Imap, wanted: Filter, limit: int, cursor: str | None) -> Listing:
    """It walks back from the newest message and stops at a full page, so the size of the inbox does not matter."""
    inbox = imap.examine(INBOX)
    validity, top, start = map(int, cursor.split("-")) if cursor else (inbox.validity, inbox.top, inbox.top)
    if validity != inbox.validity or not start <= top <= _LARGEST_UID:
        raise Refusal("stale-cursor", "$.cursor: is not from this inbox as it is now; search again without it")
    threads: dict[str, Stored] = {}
    listed: set[str] = set()
    uids = _matching(imap, wanted.criteria, start)
    while batch := imap.headers(islice(uids, limit + 1)):
        if start < top:
            earlier_pages = ["UID", f"{start + 1}:{top}", *wanted.criteria]
            listed.update(_ids_of(imap.headers(_related(imap, _ends_of(batch), earlier_pages))))
        for message in sorted(batch, key=lambda each: -each.uid):
            if listed.isdisjoint(message.headers.lineage):
                if len(threads) == limit:
                    return Listing(threads, f"{validity}-{top}-{message.uid}")
                threads[f"{validity}-{message.uid}"] = message
            listed.update(message.headers.lineage)
    return Listing(threads, None)


def read_thread(imap: Imap, thread_id: str) -> Thread:
    members = thread_members(imap, thread_id)
    shown = members[-MOST_MESSAGES:]
    bodies = {}
    for folder in {each.folder for each in shown}:
        imap.examine(folder)
        bodies[folder] = read_bodies(imap, [each.uid for each in shown if each.folder == folder])
    messages: list[tuple[Stored, Body]] = []
    room = THREAD_CHARS
    # The newest messages get the room first.
    for stored in reversed(shown):
        body = bodies[stored.folder][stored.uid].cut_to(max(room, _EARLY_CHARS))
        room -= len(body.text)
        messages.insert(0, (stored, body))
    return Thread(messages, len(members) - len(shown))


def thread_drafts(imap: Imap, thread: Thread) -> list[tuple[Stored, Body]]:
    """Its newest MOST_DRAFTS drafts, oldest first. Each has its text as it was saved, up to DRAFT_CHARS characters."""
    ids = _ids_of(stored for stored, _ in reversed(thread.messages))[:_MOST_IDS]
    if not (ids and (folder := imap.special_folder(DRAFTS))):
        return []
    imap.examine(folder)
    found = sorted(imap.headers(sorted(_related(imap, ids))[-MOST_DRAFTS:]), key=lambda each: each.uid)
    bodies = read_bodies(imap, [each.uid for each in found], verbatim=True)
    return [(each, bodies[each.uid].cut_to(DRAFT_CHARS)) for each in found]


def thread_members(imap: Imap, thread_id: str) -> list[Stored]:
    """From the inbox and the Sent folder, oldest first."""
    validity, uid = map(int, thread_id.split("-"))
    found = imap.headers([uid]) if imap.examine(INBOX).validity == validity and uid <= _LARGEST_UID else []
    if not found:
        raise Refusal("not-found", "$.thread_id: is no longer in the inbox; search again, and use an id from there")
    folders, searched = _folders(imap), set[str]()
    # One pass finds a thread whose messages all have References. In-Reply-To alone is followed link by link.
    for _ in range(_MOST_PASSES):
        loose = [each for each in found if _may_lead_further(each.headers.ancestors, searched)]
        if not (ids := [each for each in _ids_of(loose) if each not in searched][:_MOST_IDS]):
            break
        searched.update(ids)
        for folder in folders:
            imap.examine(folder)
            found += imap.headers(_related(imap, ids) - {each.uid for each in found if each.folder == folder})
    # A message to oneself is in both folders.
    received = {each.headers.message_id for each in found if each.folder == INBOX} - {None}
    distinct = (each for each in found if each.folder == INBOX or each.headers.message_id not in received)
    return sorted(distinct, key=lambda each: (each.received, len(each.headers.ancestors), each.uid))


def find_message(imap: Imap, message_id: str) -> Stored | None:
    for folder in _folders(imap):
        imap.examine(folder)
        if found := imap.headers(imap.search(["HEADER", "Message-ID", text(message_id)])[:1]):
            return found[0]
    return None


def _folders(imap: Imap) -> list[str]:
    return [INBOX, *filter(None, [imap.special_folder(SENT)])]


def _matching(imap: Imap, criteria: Criteria, high: int) -> Iterator[int]:
    """Newest first. The server searches only as far back as is consumed, in ranges that grow."""
    window = _FIRST_WINDOW
    while high > 0:
        yield from imap.search(["UID", f"{max(1, high - window + 1)}:{high}", *criteria])
        high, window = high - window, window * 4


def _may_lead_further(ancestors: Sequence[str], searched: set[str]) -> bool:
    """The answers to a message with References name its root too, and so were found along with it."""
    return len(ancestors) < 2 or ancestors[0] not in searched


def _ids_of(messages: Iterable[Stored]) -> list[str]:
    return list(dict.fromkeys(each for message in messages for each in message.headers.lineage))


def _ends_of(messages: Iterable[Stored]) -> list[str]:
    """Each one's root and own id, either of which a later message of its thread names."""
    lineages = (message.headers.lineage for message in messages)
    return list(dict.fromkeys(each for lineage in lineages for each in (*lineage[:1], *lineage[-1:])))


def _related(imap: Imap, ids: Sequence[str], within: Criteria = ()) -> set[int]:
    """The messages that have one of these ids, or name it."""
    uids: set[int] = set()
    for some in _batches(ids):
        terms = [("HEADER", name, text(each)) for each in some for name in ("Message-ID", "In-Reply-To", "References")]
        uids.update(imap.search([*within, *_any_of(terms)]))
    return uids


def _batches(ids: Sequence[str]) -> list[list[str]]:
    batches: list[list[str]] = []
    room = 0
    for each in ids:
        if (size := 3 * len(each) + _KEYWORD_BYTES) > room:
            batches.append([])
            room = _COMMAND_BYTES
        batches[-1].append(each)
        room -= size
    return batches


def _any_of(terms: Sequence[Criteria]) -> Criteria:
    """IMAP's OR takes two terms. A balanced tree of them stays within servers' limits on depth."""
    half = len(terms) // 2
    return ["OR", *_any_of(terms[:half]), *_any_of(terms[half:])] if half else terms[0]
