"""A large message is read by its structure, and only its text is fetched."""

import base64
import re
from dataclasses import replace

import pytest

from tests.mail.letters import letter, multipart, part
from tests.mail.relay import relaying
from tests.mail.test_reading import FORMS, HTML, PDF, word
from tests.support.stores import only_on
from troth.server.apps.mail.account import configured_account
from troth.server.apps.mail.imap import connected
from troth.server.apps.mail.parsing import read_body
from troth.server.apps.mail.threads import Filter, list_threads, read_thread

# These are about the mail servers, whatever the store.
pytestmark = only_on("sqlite")


def filler(kilobytes):
    return base64.encodebytes(bytes(kilobytes * 1000)).replace(b"\n", b"\r\n")


def pdf(name, kilobytes=0):
    return part(filler(kilobytes), **PDF, Content_Disposition=f'attachment; filename="{name}"')


BALLAST = pdf("large.pdf", 40)


@pytest.fixture
def read(world, setting, mailbox):
    """Gives the bodies of a thread of these messages, and the relay that they came through."""

    def bodies(*forms, **swaps):
        mailbox.add(*(letter(f"m{n}", after=["root"], **form) for n, form in enumerate(forms)))
        with relaying(world.dovecot.port, **swaps) as relay:
            setting(IMAP=f"imap://127.0.0.1:{relay.port}")
            with connected(configured_account()) as imap:
                [thread_id] = list_threads(imap, Filter(), 1, None).threads
                return [body for _, body in read_thread(imap, thread_id).messages], relay

    return bodies


def test_every_attachment_is_named_and_none_is_fetched(read):
    [body], relay = read(multipart("mixed", part("Three"), pdf("a.pdf", 900), pdf("b.pdf", 50), pdf("c.pdf", 50)))
    assert (body.text, body.attachments, body.truncated) == ("Three", ("a.pdf", "b.pdf", "c.pdf"), False)
    assert len(relay.received) < 50_000


def test_text_after_a_large_photo_is_read(read):
    photo = part(filler(1500), "image/jpeg; name=rose.jpg", Content_Disposition="inline")
    embedded = b'<p>Before</p><img src="data:image/jpeg;base64,%s"><p>After</p>' % base64.b64encode(bytes(1_500_000))
    encoded = {"body": base64.encodebytes(embedded), "Content_Type": HTML, "Content_Transfer_Encoding": "base64"}
    bodies, _ = read(multipart("mixed", part("Before"), photo, part("After")), encoded)
    found = [(each.text, each.attachments, each.truncated) for each in bodies]
    assert found == [("Before\n\nAfter", ("rose.jpg",), False), ("Before\nAfter", (), False)]


def but_for_blank_lines(body):
    return replace(body, text=re.sub("\n+", "\n", body.text))


def test_each_form_reads_beside_a_large_attachment_as_it_does_alone(read):
    small = [letter("inner", **form) for form, _ in FORMS.values() if len(str(form)) < 2000]
    for start in range(0, len(small), 20):
        some = small[start : start + 20]
        # As a part of the message, and as a message that is forwarded in it.
        forms = [multipart("mixed", each, part(each, "message/rfc822"), BALLAST) for each in some]
        bodies, relay = read(*forms)
        for body, form in zip(bodies[-len(some) :], forms, strict=True):
            assert but_for_blank_lines(body) == but_for_blank_lines(read_body(letter("whole", **form)))
        assert b"BODY.PEEK[2.HEADER]" in relay.sent


NAMES = {
    "filename*0*=UTF-8''%E5%BA; filename*1*=%AD; filename*2=\" plan.pdf\"": "庭 plan.pdf",
    "filename*=ISO-2022-JP'ja'%1B%24B-%21%3Fe%1B%28B.pdf": "①水.pdf",
    "filename=\"_.pdf\"; filename*=UTF-8''%E5%BA%AD.pdf": "庭.pdf",
    "filename*=idna''caf%C3%A9.pdf": "café.pdf",
    f'filename="{word("水".encode("iso2022_jp"), "ISO-2022-JP")}\r\n {word(b".pdf", "ISO-2022-JP")}"': "水.pdf",
    r'filename="a \"b\"; (c) {1}.pdf"': 'a "b"; (c) {1}.pdf',
    "filename=2024": "2024",
}


def test_a_file_name_is_decoded_however_it_is_written(read):
    files = [part("", **PDF, Content_Disposition=f"attachment; {each}") for each in NAMES]
    (small, large), _ = read(multipart("mixed", *files), multipart("mixed", *files, BALLAST))
    assert small.attachments == large.attachments[:-1] == tuple(NAMES.values())


def test_a_file_name_that_cannot_be_read_costs_no_text(read):
    broken = part("", **PDF, Content_Disposition="attachment; filename*=a; filename*0*=b")
    bodies, _ = read(multipart("mixed", part("Hi"), broken), multipart("mixed", part("Hi"), broken, BALLAST))
    assert [(each.text, len(each.attachments)) for each in bodies] == [("Hi", 1), ("Hi", 2)]


def test_an_attached_message_is_named_and_a_forwarded_one_is_read(read):
    inner = letter("inner", From="bob@example.org", **multipart("mixed", BALLAST, part("Pay me.")))
    attached = part(inner, "message/rfc822", Content_Disposition="attachment; filename=bill.eml")
    bodies, _ = read(multipart("mixed", part("Hi"), attached), {"body": inner, "Content_Type": "message/rfc822"})
    assert [(each.text, each.attachments) for each in bodies] == [
        ("Hi", ("bill.eml",)),
        ("--- Forwarded message from bob@example.org ---\n\nPay me.", ("large.pdf",)),
    ]


def test_messages_of_one_shape_are_fetched_together(read):
    bodies, relay = read(*(multipart("mixed", part(f"Text {n}"), BALLAST) for n in range(25)))
    assert [each.text for each in bodies] == [f"Text {n}" for n in range(25)]
    assert relay.sent.count(b"BODYSTRUCTURE") == relay.sent.count(b"BODY.PEEK[1]") == 1


def test_endless_text_is_cut_and_what_follows_it_is_still_named(read):
    endless = part(base64.encodebytes(b"word " * 1_000_000), Content_Transfer_Encoding="base64")
    [body], relay = read(multipart("mixed", endless, pdf("last.pdf")))
    assert (body.text[:10], body.attachments, body.truncated) == ("word word ", ("last.pdf",), True)
    assert len(relay.received) < 4.1 * 2**20


def test_parts_past_counting_are_cut_and_cost_the_other_messages_nothing(read):
    many = multipart("mixed", *(part(f"Text {n}") for n in range(60)), BALLAST)
    # The structure of this one is a line of more than a megabyte.
    countless = multipart("mixed", part("Hi"), *[pdf("n" * 400)] * 2500)
    bodies, _ = read(many, countless, multipart("mixed", BALLAST, part("Whole")))
    assert [(each.text[:6], each.truncated) for each in bodies] == [("Text 0", True), ("Hi", True), ("Whole", False)]
    assert [len(each.attachments) for each in bodies] == [1, 100, 1]


@pytest.mark.parametrize(
    "fault",
    [
        {"swap_sent": (b"BODYSTRUCTURE", b"UNKNOWN")},
        {"swap_sent": (b"PEEK[2]", b"PEEK[UNKNOWN]")},
        {"swap_sent": (b"PEEK[2]", b"PEEK[9]")},
        {"swap": (b'("text" "plain" ', b"(")},
        {"swap": (b"BODYSTRUCTURE (", b"BODYSTRUCTURE ((")},
    ],
    ids=["no structure", "no part", "an empty part", "fields missing", "unbalanced"],
)
def test_a_message_that_the_server_cannot_take_apart_is_read_from_its_start(read, fault):
    [body], _ = read(multipart("mixed", BALLAST, part("Hi")), **fault)
    assert body == replace(body, text="Hi", attachments=("large.pdf",), truncated=False)
