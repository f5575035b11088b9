"""gmail_read_thread, on mail as it really arrives."""

import base64
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.mail.dovecot import INBOX, SENT
from tests.mail.letters import READ, SEARCH, letter, multipart, part
from tests.support.activities import code
from tests.support.stores import only_on
from troth.server.apps.mail.headers import read_headers
from troth.server.apps.mail.html_text import as_text
from troth.server.apps.mail.markup import sanitised
from troth.server.apps.mail.parsing import read_body

# These are about the mail servers, whatever the store.
pytestmark = only_on("sqlite")

HTML = "text/html; charset=utf-8"
JAPANESE = "日曜日の水やりは、九時からです。"
PDF = {"Content_Type": "application/pdf", "Content_Transfer_Encoding": "base64"}


def word(data, charset):
    return f"=?{charset}?B?{base64.b64encode(data).decode()}?="


def newest(agent, **search):
    return agent.call(READ, {"thread_id": agent.call(SEARCH, search)["threads"][0]["thread_id"]})


def subjects(thread):
    return [each["subject"] for each in thread["messages"]]


def in_charset(label, codec):
    words = word("水やり".encode(codec), label)
    headers = {"Subject": words, "From": f"{words} <y@example.org>", "Content_Type": f"text/plain; charset={label}"}
    expected = {"subject": "水やり", "sender": "水やり <y@example.org>", "text": JAPANESE}
    return {"body": JAPANESE.encode(codec), **headers}, expected


FORMS = {
    "ISO-2022-JP": in_charset("ISO-2022-JP", "iso2022_jp"),
    "UTF-8": in_charset("UTF-8", "utf-8"),
    "Shift_JIS under an old label": in_charset("x-sjis", "cp932"),
    "ISO-2022-JP with the signs of Windows": (
        {"body": b"\x1b$B-!?e\x1b(B ok", "Content_Type": "text/plain; charset=iso-2022-jp"},
        {"text": "①水 ok"},
    ),
    "ISO-2022-JP without a label": (
        {"body": JAPANESE.encode("iso2022_jp"), "Content_Type": None, "Subject": "水".encode("iso2022_jp")},
        {"text": JAPANESE, "subject": "水"},
    ),
    "base64": (
        {"body": base64.encodebytes(JAPANESE.encode()), "Content_Transfer_Encoding": "base64"},
        {"text": JAPANESE},
    ),
    "quoted-printable Latin-1": (
        {
            "body": "Caf=E9 =80=\r\n5\r\nnext",
            "Content_Type": "text/plain; charset=iso-8859-1",
            "Content_Transfer_Encoding": "quoted-printable",
        },
        {"text": "Café €5\nnext"},
    ),
    "bare carriage returns": ({"body": "One\rtwo"}, {"text": "One\ntwo"}),
    "alternatives": (multipart("alternative", part("Plain"), part("<b>Rich</b>", HTML)), {"text": "Plain"}),
    "a blank plain alternative": (multipart("alternative", part(" "), part("<b>Rich</b>", HTML)), {"text": "Rich"}),
    "HTML with a list's plain footer": (
        multipart("mixed", part("<p>Rich</p>", HTML), part("To leave, write to <list@example.org>")),
        {"text": "Rich\nTo leave, write to <list@example.org>"},
    ),
    "attachments": (
        multipart(
            "mixed",
            part(**multipart("alternative", part("Plain"), part("Rich", HTML))),
            part("JVBERg==", **PDF, Content_Disposition="attachment; filename*=UTF-8''%E5%BA%AD.pdf"),
            part("JVBERg==", **PDF, Content_Disposition=f'attachment; filename="{word("花".encode(), "utf-8")}"'),
            part("Not the body", Content_Disposition='attachment; filename="種.txt"'),
        ),
        {"text": "Plain", "attachments": ["庭.pdf", "花", "種.txt"]},
    ),
    "HTML alone": (
        {
            "body": "<html><head><title>No</title><style>p {}</style></head><body><h1>水やり</h1><p>One &amp;\n two<br>"
            '<A class=x HREF="https://example.org/?a=1&amp;b=2">three</a></p><script>no()</script><!-- <b>no</b> -->'
            "<table><tr><td>a<td>b</table><img src=pixel.gif alt=''><img alt='A rose' src=rose.png>",
            "Content_Type": HTML,
        },
        {"text": "水やり\nOne & two\nthree <https://example.org/?a=1&b=2>\na\tb\n[A rose]"},
    ),
    "raw bytes in headers": (
        {"Subject": "水やり", "From": b"Ren\xe9 <rene@example.org>"},
        {"subject": "水やり", "sender": "René <rene@example.org>"},
    ),
    "a character split between encoded words": (
        {"Subject": f"Re: {word('水'.encode()[:2], 'utf-8')}\r\n {word('水'.encode()[2:], 'utf-8')}"},
        {"subject": "Re: 水"},
    ),
    "unknown charsets and broken base64": (
        {"Subject": "=?nonsense?Q?Hi?= and =?utf-8?B?A?=", "Content_Type": "text/plain; charset=zlib", "body": "é"},
        {"subject": "Hi and =?utf-8?B?A?=", "text": "é"},
    ),
    "a line break and an escape in an encoded word": (
        {"Subject": "=?utf-8?Q?Hi=0D=0ABcc:_eve=1B[2J?="},
        {"subject": "Hi Bcc: eve[2J"},
    ),
    "an address hidden in a name": (
        {"From": "=?utf-8?Q?boss=40example.org=2C?= <eve@example.org>"},
        {"reply_to": '"boss@example.org," <eve@example.org>'},
    ),
    "addresses that are none": (
        {"From": "Mail Delivery System", "To": "undisclosed-recipients:;", "Cc": "(" * 3000, "Date": "never"},
        {"sender": "Mail Delivery System", "to": "undisclosed-recipients:;"},
    ),
    "an address as a bare name": (
        {"From": "old@example.org <new@example.org>", "To": '"a, b@example.org <c>" <d@example.org>, e@example.org'},
        {
            "reply_to": '"old@example.org" <new@example.org>',
            "to": '"a, b@example.org <c>" <d@example.org>, e@example.org',
        },
    ),
    "addresses that are only a name": (
        {"From": "=?utf-8?Q?boss=40example.org=2C_eve=40example.org?="},
        {"reply_to": '"boss@example.org, eve@example.org"'},
    ),
    "a name that would reverse its address": (
        {"Reply_To": "=?utf-8?Q?Ann=E2=80=AE?= <gro.elpmaxe@nna.example>"},
        {"reply_to": "Ann <gro.elpmaxe@nna.example>"},
    ),
    "an empty Reply-To, and two Cc": (
        {"Reply_To": "<>", "Cc": "a@example.org\r\nCc: b@example.org"},
        {"reply_to": "Ann <ann@example.org>", "cc": "a@example.org, b@example.org"},
    ),
    **{
        label: ({"body": text.encode(codec), "Content_Type": f"text/plain; charset={label}"}, {"text": text})
        for label, codec, text in (("windows-874", "cp874", "สวัสดี"), ("iso-8859-8-i", "iso8859_8", "שלום"))
    },
    "a charset in HTML's own tag": (
        {"body": f'<meta charset="Shift_JIS">{JAPANESE}'.encode("cp932"), "Content_Type": "text/html"},
        {"text": JAPANESE},
    ),
    "a raw subject in the body's charset": (
        {"Subject": "Привет".encode("koi8_r"), "Content_Type": "text/plain; charset=koi8-r"},
        {"subject": "Привет"},
    ),
    "a space after base64": ({"body": "SGk=", "Content_Transfer_Encoding": "base64 "}, {"text": "Hi"}),
    "other blocks, and a bracket in an attribute": (
        {
            "body": '<center>one</center><section>two</section><a title="Next >" href="https://example.org/">on</a>',
            "Content_Type": HTML,
        },
        {"text": "one\ntwo\non <https://example.org/>"},
    ),
    "a forward in line": (
        multipart("mixed", part("See below"), part(letter("in", "Pay me.", From="bob@example.org"), "message/rfc822")),
        {"text": "See below\n\n--- Forwarded message from bob@example.org ---\n\nPay me."},
    ),
    "a comment that ends inside a tag": (
        {"body": "<p>one</p><!-- <td class=x --><p>two</p><!-- <img alt=no --><p>three</p>", "Content_Type": HTML},
        {"text": "one\ntwo\nthree"},
    ),
    "words that are struck out": (
        {"body": "Meet <del>Monday</del> <STRIKE>Tuesday</STRIKE> <s>Thursday</s> Friday", "Content_Type": HTML},
        {"text": "Meet ~~Monday~~ ~~Tuesday~~ ~~Thursday~~ Friday"},
    ),
    "flowed lines": (
        {
            "body": "> Is it \r\n> Sunday? \r\nYes, at \r\nnine.\r\n From me \r\n-- \r\nAnn",
            "Content_Type": "text/plain; format=Flowed",
        },
        {"text": "> Is it Sunday? \nYes, at nine.\nFrom me \n-- \nAnn"},
    ),
    "flowed lines that were broken inside a word": (
        {"body": "https://example.org/a \r\nb and  \r\nmore", "Content_Type": "text/plain; format=flowed; DelSp=Yes"},
        {"text": "https://example.org/ab and more"},
    ),
    "a bounce": (
        multipart(
            "report",
            part("It failed."),
            part(
                "Reporting-MTA: dns; example.org\r\n\r\nFinal-Recipient: rfc822; bob@example.org\r\nStatus: 5.1.1\r\n",
                "message/delivery-status",
            ),
        ),
        {
            "text": "It failed.\n\nReporting-MTA: dns; example.org\n"
            "Final-Recipient: rfc822; bob@example.org\nStatus: 5.1.1"
        },
    ),
    "no headers to speak of": (
        dict.fromkeys(("From", "To", "Subject", "Message_ID", "Content_Type")),
        {"message_id": None, "subject": "", "sender": "", "text": "Is Sunday fine?"},
    ),
    "an id of IMAP's own signs": ({"Message_ID": '<(a"\\{1}%*]@x>'}, {"message_id": '<(a"\\{1}%*]@x>'}),
    "a lost boundary": ({"Content_Type": "multipart/mixed; boundary=gone"}, {"text": "Is Sunday fine?"}),
    "parts nested past all reason": (
        {
            "body": "".join(f"--{n}\r\nContent-Type: multipart/mixed; boundary={n + 1}\r\n\r\n" for n in range(1500)),
            "Content_Type": "multipart/mixed; boundary=0",
        },
        {"text": "", "truncated": True},
    ),
    "a header that is built to exhaust the parser": (
        {"Content_Type": f'text/plain; a="{";" * 500_000}"'},
        {"text": "Is Sunday fine?"},
    ),
    "endless lines": ({"body": "Hello" + "\r\n" * 100_000}, {"text": "Hello", "truncated": True}),
    "a large attachment": (
        multipart("mixed", part("See this"), part(("A" * 76 + "\r\n") * 20_000, **PDF)),
        {"text": "See this", "attachments": ["application/pdf"]},
    ),
}


@pytest.mark.parametrize(("form", "expected"), FORMS.values(), ids=FORMS)
def test_a_message_is_read_as_its_sender_meant_it(agent, mailbox, form, expected):
    mailbox.add(letter("only", **form))
    [message] = newest(agent)["messages"]
    assert message == message | {"truncated": False, "attachments": []} | expected


def test_a_thread_holds_its_branches_and_the_owners_replies_and_nothing_else(agent, mailbox):
    mailbox.add(letter("root"), letter("stranger", Subject="root"))
    mailbox.add(letter("mine", after=["root"]), folder=SENT)
    mailbox.add(letter("theirs", after=["root", "mine"]), letter("branch", after=["root", "lost", "also-lost"]))
    assert subjects(newest(agent)) == ["root", "mine", "theirs", "branch"]


def test_a_chain_without_references_is_followed_both_ways(agent, mailbox):
    mailbox.add(letter("m0"), *(letter(f"m{n + 1}", f"word{n}", after=[f"m{n}"], References=None) for n in range(5)))
    assert subjects(newest(agent, query="word2")) == [f"m{n}" for n in range(6)]


def test_a_long_chain_without_references_says_what_it_left_out(agent, mailbox):
    mailbox.add(letter("m0"), *(letter(f"m{n + 1}", after=[f"m{n}"], References=None) for n in range(39)))
    thread = newest(agent)
    assert (len(thread["messages"]), thread["omitted"]) == (25, 15)


@pytest.mark.parametrize(
    ("headers", "to", "cc"),
    [
        ({"Cc": "cy@example.org", "From": "bob@example.org"}, "bob@example.org", ""),
        ({"Cc": "cy@example.org", "To": "bob@example.org"}, "bob@example.org", "cy@example.org"),
        ({"Reply_To": "bob@example.org"}, "bob@example.org", ""),
    ],
    ids=["another's mail", "one's own copy", "a web form that writes in the owner's name"],
)
def test_the_page_addresses_a_reply(agent, owner, mailbox, headers, to, cc):
    mailbox.add(letter("only", **{"From": "Olive <Olive@example.org>"} | headers))
    page = owner.client.get("/mail", params={"thread": newest(agent)["thread_id"]}).text
    assert re.findall(r'name="(to|cc)" value="([^"]*)"', page) == [("to", to), ("cc", cc)]


def test_a_thread_of_very_long_ids_fits_the_servers_limit_on_a_command(agent, mailbox):
    names = [f"{n}{'x' * 885}" for n in range(30)]
    mailbox.add(letter("root"), *(letter(each, after=["root"]) for each in names))
    thread = newest(agent)
    assert len(thread["messages"]) + thread["omitted"] == 31


def test_an_old_id_still_gives_the_thread_with_its_later_messages(agent, mailbox):
    mailbox.add(letter("root"))
    thread_id = newest(agent)["thread_id"]
    mailbox.add(letter("later", after=["root"]))
    assert subjects(agent.call(READ, {"thread_id": thread_id})) == ["root", "later"]


def test_a_note_to_oneself_is_shown_once_but_a_borrowed_id_hides_nothing(agent, mailbox):
    mailbox.add(letter("note"), folder=SENT)
    mailbox.add(letter("note"), letter("note", Subject="impostor"))
    assert subjects(newest(agent)) == ["note", "impostor"]


def test_reading_marks_nothing_as_read(agent, owner, mailbox):
    mailbox.add(letter("unread"))
    assert "Is Sunday fine?" in owner.client.get("/mail", params={"thread": newest(agent)["thread_id"]}).text
    assert [rb"\Seen" in flags for flags in mailbox.fetch(INBOX, b"FLAGS")] == [False]


def test_a_long_thread_keeps_its_newest_text_and_says_what_it_left_out(agent, mailbox):
    mailbox.add(letter("root"), *(letter(f"m{n}", "word " * 5000, after=["root"]) for n in range(29)))
    thread = newest(agent)
    assert (thread["omitted"], subjects(thread)) == (5, [f"m{n}" for n in range(4, 29)])
    assert [each["truncated"] for each in thread["messages"]] == [True] * 23 + [False] * 2
    assert sum(len(each["text"]) for each in thread["messages"]) == 60_000 + 22 * 500


def test_a_newsletter_whose_text_is_cut_for_a_model_is_whole_on_the_page(agent, owner, mailbox):
    stories = f'<p><a href="https://example.org/{"x" * 900}">Story</a>\r\n' * 70
    mailbox.add(letter("news", f"{stories}<b>The end</b>", Content_Type="text/html"))
    [message] = (thread := newest(agent))["messages"]
    assert (len(message["text"]), message["truncated"]) == (60_000, True)
    html = owner.client.get("/mail", params={"thread": thread["thread_id"]}).text
    assert ("<b>The end</b>" in html, "has more than is shown" in html) == (True, False)


def test_a_thread_that_is_gone_is_not_found(agent, mailbox):
    mailbox.add(letter("soon-gone"))
    validity, uid = map(int, newest(agent)["thread_id"].split("-"))
    for thread_id in (f"{validity + 1}-{uid}", f"{validity}-{uid + 1}", f"{validity}-9999999999"):
        assert code(agent.call(READ, {"thread_id": thread_id})) == "not-found"


UNCLOSED = "".join(f"<b id={n}>" for n in range(3000))
BOMBS = {
    "deep": "<div>" * 200_000,
    "unclosed tags that each paragraph reopens": f"<p>{UNCLOSED}" + "<p>x" * 4000,
    "a long link that each paragraph reopens": f'<p><a href="https://example.org/{"a" * 1900}">' + "<p>x" * 7000,
    "attributes": "<b " + " ".join(f"a{n}" for n in range(130_000)) + ">",
}


@pytest.mark.parametrize("html", BOMBS.values(), ids=BOMBS)
def test_html_that_is_built_to_exhaust_a_parser_stays_small(html):
    safe, _ = sanitised(f"Hello{html}")
    assert as_text(safe).startswith("Hello")
    assert len(safe) < 600_000


@pytest.mark.parametrize("sign", ["&", "©"])
def test_html_is_cut_after_more_signs_than_can_be_written_out_in_good_time(sign):
    safe, is_cut = sanitised(sign * 30_001)
    assert (as_text(safe), is_cut) == (sign * 30_000, True)


SAMPLES = [letter("sample", **form) for form, _ in FORMS.values() if len(str(form)) < 2000]
NOISE = st.binary(max_size=4) | st.sampled_from([b"\r\n", b"=?", b"?=", b'"', b";", b"*0*=", b"\x1b$B", b"<", b"\0"])


@settings(max_examples=300)
@given(st.sampled_from(SAMPLES), st.lists(st.tuples(st.integers(0, 900), NOISE), max_size=6))
def test_a_damaged_message_still_gives_text_that_can_be_stored_and_shown(data, damage):
    for place, noise in damage:
        data = data[: place % len(data)] + noise + data[place % len(data) + 1 :]
    headers, body = read_headers(data), read_body(data)
    lines = [headers.subject, headers.sender, headers.to, headers.cc, *headers.lineage, *body.attachments]
    assert not set("".join(lines).encode()) & set(range(32))
    assert not set(body.text.encode()) & (set(range(32)) - set(b"\t\n"))
