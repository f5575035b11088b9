"""An address with a long, old-style or quoted local part can be answered."""

import html
import re

import pytest

from tests.mail.letters import READ, REPLY, SEARCH, answer, letter
from tests.mail.relay import relaying
from tests.support.stores import only_on
from troth.server.apps.mail.account import configured_account
from troth.server.apps.mail.addresses import Address, parse_addresses
from troth.server.apps.mail.composing import Letter, composed
from troth.server.apps.mail.smtp import submit

# These are about the mail servers, whatever the store.
pytestmark = only_on("sqlite")

LONG = f"reply+{'A1' * 60}@example.org"
AS_SENT = {
    LONG: LONG,
    "hana..ko@example.jp": '"hana..ko"@example.jp',
    "hanako.@example.jp": '"hanako."@example.jp',
    ".hanako@example.jp": '".hanako"@example.jp',
    '"hana..ko."@example.jp': '"hana..ko."@example.jp',
    '"ann"@example.org': '"ann"@example.org',
    r'"Ann \"A\", <x>"@example.org': r'"Ann \"A\", <x>"@example.org',
}


def test_the_form_and_the_tool_answer_each(owner, mailbox, smtp):
    mailbox.add(letter("only", Reply_To=",\r\n ".join(f"{each}, Ann <{each}>" for each in AS_SENT)))
    thread_id = owner.call(SEARCH, {})["threads"][0]["thread_id"]
    to = owner.call(READ, {"thread_id": thread_id})["messages"][0]["reply_to"]
    assert to == ", ".join(f"{each}, Ann <{each}>" for each in AS_SENT)
    page = owner.client.get("/mail", params={"thread": thread_id}).text
    assert html.unescape(re.search(r'name="to" value="([^"]*)"', page)[1]) == to

    assert owner.call(REPLY, answer(to=to, thread_id=thread_id))["status"] == "sent"
    header = ",\r\n ".join(f"{each},\r\n Ann <{each}>" for each in AS_SENT.values())
    assert f"\r\nTo: {header}\r\n".encode() in smtp.envelopes[0].content


def test_the_envelope_has_each_once_in_the_form_that_smtp_allows(setting, smtp):
    addresses = parse_addresses(", ".join([*AS_SENT, "hana..ko.@example.jp"]))
    message = Letter("<id@test>", addresses[0], addresses, [], "Hello", "Yes.")
    with relaying(smtp.port) as relay:
        setting(SMTP=f"smtp://127.0.0.1:{relay.port}", ADDRESS="olive.@example.jp")
        submit(configured_account(), message.recipients, composed(message, []))
    paths = re.findall(r"(?im)^(?:mail from|rcpt to):<(.*)>\r$", relay.sent.decode())
    assert paths == ['"olive."@example.jp', *AS_SENT.values()]


@pytest.mark.parametrize(
    "text",
    [f"{'a' * 701}@example.org", '""@example.org', '"é"@example.org', '"a".b@example.org', "a b.@example.org", "a.@"],
    ids=lambda text: text[-20:],
)
def test_what_is_no_address_is_still_refused(text):
    assert parse_addresses(text) == []


def test_the_longest_address_fits_on_a_line_beside_a_long_name():
    [longest] = parse_addresses(f"{'Ann ' * 100}<{'a' * 699}.@{'b' * 251}.org>")
    data = composed(Letter("<id@test>", Address("", "olive@example.org"), [longest], [], "Hello", "Yes."), [])
    assert max(map(len, data.splitlines())) <= 998
