"""What gmail_reply puts on the wire, and in the folders."""

from email import message_from_bytes, policy

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.mail.dovecot import DRAFTS, INBOX, SENT
from tests.mail.letters import READ, REPLY, SEARCH, answer, letter
from tests.mail.smtp import REFUSED
from tests.support.activities import code
from tests.support.stores import only_on
from troth.server.apps.mail.addresses import Address, parse_addresses
from troth.server.apps.mail.composing import Letter, composed

# These are about the mail servers, whatever the store.
pytestmark = only_on("sqlite")


def newest_id(owner):
    return owner.call(SEARCH, {})["threads"][0]["thread_id"]


def test_a_japanese_reply_arrives_whole_and_dovecot_itself_threads_it(owner, mailbox, smtp):
    mailbox.add(letter("other"), letter("root"), letter("second", after=["root"]))
    text = {"subject": "Re: 日曜日の水やり" * 5, "body": "九時に行きます。\n.\nFrom here on, too.\n"}
    people = {"to": "山田 花子 <hanako@example.org>, ann@example.org", "cc": '"Bob, Jr." <bob@example.org>'}
    result = owner.call(REPLY, answer(**text, **people, thread_id=(thread_id := newest_id(owner))))
    assert (result["status"], result["copy_saved"]) == ("sent", True)

    [envelope], [sent] = smtp.envelopes, smtp.messages
    assert envelope.mail_from == "olive@example.org"
    assert envelope.rcpt_tos == ["hanako@example.org", "ann@example.org", "bob@example.org"]
    assert envelope.content.isascii()
    assert (sent["From"], sent["To"], sent["Cc"]) == ("Olive Owner <olive@example.org>", *people.values())
    assert (sent["Subject"], sent.get_content().replace("\r\n", "\n")) == tuple(text.values())
    assert sent["Message-ID"] == result["message_id"]
    assert (sent["In-Reply-To"], sent["References"]) == ("<second@test>", "<root@test> <second@test>")

    assert mailbox.fetch(SENT, b"BODY[]") == [envelope.content]
    assert owner.call(READ, {"thread_id": thread_id})["messages"][-1]["message_id"] == result["message_id"]
    mailbox.add(envelope.content)
    mailbox.client.select_folder(INBOX)
    other, *thread = mailbox.client.search()
    assert mailbox.client.thread() == ((other,), tuple(thread))


@pytest.mark.parametrize(
    ("parent", "references"),
    [("<second@test>", "<root@test> <second@test>"), ("<root@test>", "<root@test>"), ("<gone@test>", "<gone@test>")],
)
def test_in_reply_to_chooses_the_message_that_is_answered(owner, mailbox, smtp, parent, references):
    mailbox.add(letter("root"), letter("second", after=["root"], References=None), letter("third", after=["root"]))
    owner.call(REPLY, answer(thread_id=newest_id(owner), in_reply_to=parent))
    assert [(each["In-Reply-To"], each["References"]) for each in smtp.messages] == [(parent, references)]


def test_long_references_keep_the_root_and_the_latest(owner, mailbox, smtp):
    mailbox.add(letter("m40", after=[f"m{n}" for n in range(40)]))
    owner.call(REPLY, answer(thread_id=newest_id(owner)))
    assert smtp.messages[0]["References"].split() == [f"<m{n}@test>" for n in (0, *range(22, 41))]


def test_a_message_without_a_thread_starts_one(owner, smtp):
    assert owner.call(REPLY, answer(cc=""))["status"] == "sent"
    assert not {"In-Reply-To", "References", "Cc"} & set(smtp.messages[0])


def test_a_draft_is_saved_once_and_not_sent(owner, mailbox, smtp):
    mailbox.add(letter("root"))
    result = owner.call(REPLY, arguments := answer(action="draft", thread_id=newest_id(owner)))
    assert result["status"] == "drafted"
    assert owner.call(REPLY, arguments) == result
    [draft], [flags] = mailbox.messages(DRAFTS), mailbox.fetch(DRAFTS, b"FLAGS")
    assert (draft["Message-ID"], draft["In-Reply-To"]) == (result["message_id"], "<root@test>")
    assert rb"\Draft" in flags
    assert smtp.sign_ins == smtp.envelopes == mailbox.messages(SENT) == []


def test_one_refused_recipient_keeps_it_from_all(owner, smtp):
    result = owner.call(REPLY, answer(cc=REFUSED))
    assert result["status"] == "not_sent"
    assert "recipient 2 of 2, with the code 550" in result["reason"]
    assert REFUSED not in result["reason"]
    assert smtp.envelopes == []


def test_a_reply_to_a_thread_that_is_gone_is_not_sent(owner, smtp):
    assert owner.call(REPLY, answer(thread_id="1-1"))["status"] == "not_sent"
    assert smtp.envelopes == []


@pytest.mark.parametrize(
    "change",
    [
        {"to": "ann@example.org\r\nBcc: eve@example.org"},
        {"subject": "Hello\nBcc: eve@example.org"},
        {"in_reply_to": "<a@test>\n"},
        {"to": "=?utf-8?Q?eve=40example.org=2C?= <ann@example.org>"},
        {"to": "ann@example.org <eve@example.org>"},
        {"to": "ann@example.org eve@example.org"},
        {"to": "ann@exämple.org"},
        {"cc": "Bob <bob@example.org"},
        {"to": ""},
        {"subject": ""},
        {"body": ""},
    ],
    ids=str,
)
def test_what_could_be_read_as_other_headers_or_recipients_is_refused(owner, smtp, change):
    assert code(owner.call(REPLY, answer(**change))) == "invalid-input"
    assert smtp.sign_ins == []


@settings(max_examples=150)
@given(st.text(st.characters(exclude_categories=["Cs"], min_codepoint=32, exclude_characters="\x7f"), min_size=1))
@example("=?utf-8?Q?Hi=0D=0ABcc:_eve@example.org?=")
@example("Hi\u2028Bcc: eve@example.org\x85X: y")
@example("\x85")
@example("long " * 100)
@example("w" * 500)
def test_a_subject_and_a_name_stay_text(text):
    ann = Address(text, "ann@example.org")
    data = composed(Letter("<id@test>", Address("", "olive@example.org"), [ann], [], text, "Yes."), [])
    message = message_from_bytes(data, policy=policy.default)
    assert list(message)[:5] == ["From", "To", "Subject", "Date", "Message-ID"]
    assert message["Subject"].strip(" ") == text.strip(" ")
    # An encoded word in a name is refused before this.
    assert "=?" in text or [each.addr_spec for each in message["To"].addresses] == [ann.mailbox]
    assert data.isascii()
    assert max(map(len, data.splitlines())) <= 998


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*'<>,;:"()\\@. 山', "ann@example.org", "<eve@example.org>", "Ann "]), max_size=8))
@example(["eve(unseen)", "@example.org"])
@example(['"e\\ve"', "@example.org"])
def test_every_recipient_stands_in_the_approved_text_as_it_is(pieces):
    text = "".join(pieces)
    assert all(each.mailbox in text for each in parse_addresses(text))
