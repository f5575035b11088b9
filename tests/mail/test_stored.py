"""What is known of a message in a folder: its date, whether it is a thread's draft, and how one is deleted."""

from datetime import UTC, datetime

import pytest

from tests.mail.dovecot import DRAFTS
from tests.mail.letters import letter
from tests.mail.relay import relaying
from tests.support.stores import only_on
from troth.server.apps.mail.account import configured_account
from troth.server.apps.mail.addresses import Address
from troth.server.apps.mail.composing import Letter, composed
from troth.server.apps.mail.headers import read_headers
from troth.server.apps.mail.imap import Stored, connected
from troth.server.apps.mail.threads import DRAFT_CHARS, Filter, list_threads, read_thread, thread_drafts

# These are about the mail servers, whatever the store.
pytestmark = only_on("sqlite")

ARRIVAL = datetime(2024, 5, 6, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("header", "shown"),
    [
        ("Tue, 3 Mar 2020 09:30:00 +0900 (JST)", "2020-03-03T00:30:00+00:00"),
        ("3 Mar 99 09:30 -0000", "1999-03-03T09:30:00+00:00"),
        ("Mon, 6 May 2024 12:05:00 GMT", "2024-05-06T12:05:00+00:00"),
        *((each, ARRIVAL.isoformat()) for each in (None, "never", "31 Feb 2020 09:30 +0000", "1 Jan 2020 09:30 +9999")),
        *((each, ARRIVAL.isoformat()) for each in ("1 Jan 1970 00:00 +0000", "1 Jan 2038 00:00 +0000")),
        ("31 Dec 9999 23:59 -1200", ARRIVAL.isoformat()),
    ],
)
def test_a_message_has_its_own_date_unless_that_cannot_be_true(header, shown):
    assert Stored("INBOX", 1, ARRIVAL, False, read_headers(letter("only", Date=header))).date.isoformat() == shown


def draft(body, *references):
    olive = Address("", "olive@example.org")
    return composed(Letter("<draft@test>", olive, [olive], [], "Re: root", body), references)


def drafts_of_the_newest_thread():
    with connected(configured_account()) as imap:
        thread = read_thread(imap, next(iter(list_threads(imap, Filter(), 1, None).threads)))
        return [body for _, body in thread_drafts(imap, thread)]


def test_a_threads_drafts_come_oldest_first_as_they_were_saved(setting, mailbox):
    mailbox.add(letter("root"), letter("later", after=["root"]))
    texts = ["\n  Indented \n\n水やり\u3000=20 \n.\nFrom me ", "水" * 100_000]
    mailbox.add(draft(texts[0], "<root@test>"), draft("Of another", "<other@test>"), draft("Of none"), folder=DRAFTS)
    mailbox.add(draft(texts[1], "<later@test>"), draft("x" * (DRAFT_CHARS + 1), "<root@test>"), folder=DRAFTS)
    found = [(each.text, each.truncated) for each in drafts_of_the_newest_thread()]
    assert found == [(texts[0], False), (texts[1], False), ("x" * DRAFT_CHARS, True)]


@pytest.mark.parametrize(("swap", "left"), [(None, 2), ((b"UIDPLUS", b"UIDLESS"), 3)], ids=["UIDPLUS", "without"])
def test_deleting_a_message_expunges_no_other(world, setting, mailbox, swap, left):
    mailbox.add(letter("root"))
    mailbox.add(*(draft(each, "<root@test>") for each in ("flagged", "deleted", "kept")), folder=DRAFTS)
    mailbox.client.select_folder(DRAFTS)
    flagged, deleted, _ = sorted(mailbox.client.search())
    mailbox.client.delete_messages([flagged])
    with relaying(world.dovecot.port, swap=swap) as relay:
        setting(IMAP=f"imap://127.0.0.1:{relay.port}")
        with connected(configured_account()) as imap:
            imap.delete(DRAFTS, deleted)
        assert [each.text for each in drafts_of_the_newest_thread()] == ["kept"]
    assert len(mailbox.messages(DRAFTS)) == left
