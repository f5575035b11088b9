"""The account's settings, TLS, signing in, and mail servers that fail."""

import socket
import ssl

import pytest

from tests.mail.dovecot import DRAFTS, PASSWORD, SENT
from tests.mail.letters import letter
from tests.mail.relay import relaying
from tests.mail.smtp import running_smtp
from tests.support.processes import free_port
from tests.support.stores import only_on
from troth.server.apps.mail import outbox
from troth.server.apps.mail.account import NoAccount, Server, Unavailable, configured_account
from troth.server.apps.mail.addresses import Address
from troth.server.apps.mail.composing import Letter
from troth.server.apps.mail.imap import connected
from troth.server.apps.mail.smtp import InDoubt, submit
from troth.server.apps.mail.threads import Filter, list_threads

# These are about the mail servers, whatever the store.
pytestmark = only_on("sqlite")

ANN = Address("Ann", "ann@example.org")
LETTER = Letter("<id@test>", ANN, [ANN], [], "Sunday", "Yes.")


def listed():
    with connected(configured_account()) as imap:
        return [each.headers.subject for each in list_threads(imap, Filter(), 5, None).threads.values()]


def send():
    submit(configured_account(), [ANN.mailbox], letter("out"))


def failure_of(work):
    with pytest.raises(Unavailable) as raised:
        work()
    assert PASSWORD not in raised.value.message
    return raised.value.message


@pytest.fixture
def far_away(monkeypatch):
    """The servers stay on loopback, and Troth takes them for remote ones."""
    monkeypatch.setattr("troth.server.apps.mail.account.is_loopback", lambda _: False)


def test_the_defaults_are_gmails(setting):
    setting(IMAP="", SMTP="", USER="")
    account = configured_account()
    assert (account.imap, account.smtp) == (Server("imap.gmail.com", 993, True), Server("smtp.gmail.com", 465, True))
    assert account.user == "olive@example.org"
    assert "sesame" not in repr(account)


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"ADDRESS": ""}, "set TROTH_MAIL_ADDRESS"),
        ({"PASSWORD": ""}, "TROTH_MAIL_PASSWORD or TROTH_MAIL_TOKEN"),
        ({"ADDRESS": "olive"}, "one address"),
        ({"SMTP": ""}, "set both"),
        ({"IMAP": "127.0.0.1"}, "imaps://HOST"),
        ({"IMAP": "imap://127.0.0.1:many"}, "imaps://HOST"),
        ({"SMTP": "smtp://olive:secret@127.0.0.1"}, "smtps://HOST"),
        ({"PASSWORD": "one\ntwo"}, "one line"),
    ],
    ids=str,
)
def test_a_wrong_setting_is_named(setting, change, advice):
    setting(**change)
    with pytest.raises(NoAccount) as raised:
        configured_account()
    assert advice in raised.value.message


def test_a_token_signs_in_with_xoauth2(setting, mailbox, smtp):
    mailbox.add(letter("in"))
    setting(PASSWORD="", TOKEN=PASSWORD)
    send()
    assert (listed(), smtp.sign_ins, len(smtp.envelopes)) == (["in"], ["XOAUTH2"], 1)


@pytest.mark.parametrize("secret", ["PASSWORD", "TOKEN"])
def test_a_wrong_secret_is_told_from_other_failures(setting, smtp, secret):
    setting(**{secret: "wrong"})
    assert all("refused the sign-in" in failure_of(each) for each in (listed, send))
    assert smtp.envelopes == []


@pytest.mark.parametrize("starts_encrypted", [True, False], ids=["TLS", "STARTTLS"])
def test_the_password_goes_only_over_tls_that_is_verified(world, setting, far_away, monkeypatch, starts_encrypted):
    dovecot, context = world.dovecot, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(dovecot.certificate)
    world.mailbox.add(letter("in"))
    s, imap_port = ("s", dovecot.tls_port) if starts_encrypted else ("", dovecot.port)
    with running_smtp(**{"ssl_context" if s else "tls_context": context}) as smtp, relaying(imap_port) as relay:

        def reach(host):
            setting(IMAP=f"imap{s}://{host}:{relay.port}", SMTP=f"smtp{s}://{host}:{smtp.port}")

        reach("127.0.0.1")
        assert all("cannot be trusted" in failure_of(each) for each in (listed, send))
        monkeypatch.setenv("SSL_CERT_FILE", str(dovecot.certificate))
        reach("localhost")
        assert all("Hostname mismatch" in failure_of(each) for each in (listed, send))
        assert smtp.sign_ins == []
        reach("127.0.0.1")
        send()
        assert (listed(), len(smtp.envelopes)) == (["in"], 1)
    assert b"sesame" not in relay.sent


def test_a_remote_server_without_tls_is_not_given_the_password(world, setting, far_away):
    with relaying(world.dovecot.port, swap=(b" STARTTLS", b"")) as relay:
        setting(IMAP=f"imap://127.0.0.1:{relay.port}")
        assert all("offers no TLS" in failure_of(each) for each in (listed, send))
    assert b"sesame" not in relay.sent
    assert world.smtp.sign_ins == []


def test_a_server_that_is_down_or_silent_is_named(setting, monkeypatch):
    port = free_port()
    setting(IMAP=f"imap://127.0.0.1:{port}", SMTP=f"smtp://127.0.0.1:{port}")
    assert all(f"127.0.0.1:{port} cannot be reached" in failure_of(each) for each in (listed, send))
    for module in ("imap", "smtp"):
        monkeypatch.setattr(f"troth.server.apps.mail.{module}.TIMEOUT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", port)):
        assert all("was silent" in failure_of(each) for each in (listed, send))


@pytest.mark.parametrize("command", [b"LOGIN", b"EXAMINE", b"SEARCH", b"FETCH"])
def test_a_read_that_is_cut_off_fails_and_gives_no_short_list(world, setting, command):
    world.mailbox.add(letter("in"))
    with relaying(world.dovecot.port, cut_after=command) as relay:
        setting(IMAP=f"imap://127.0.0.1:{relay.port}")
        assert "closed the connection" in failure_of(listed)


def test_a_draft_that_is_cut_off_is_in_doubt(world, setting):
    with relaying(world.dovecot.port, cut_after=b"Subject: Sunday") as relay:
        setting(IMAP=f"imap://127.0.0.1:{relay.port}")
        with pytest.raises(InDoubt):
            outbox.save_draft(configured_account(), LETTER, [])
    assert len(world.mailbox.messages(DRAFTS)) == 1


def test_a_server_that_is_gmail_is_left_to_file_the_copy(world, setting):
    with relaying(world.dovecot.port, swap=(b" SORT ", b" X-GM-EXT-1 ")) as relay:
        setting(IMAP=f"imap://127.0.0.1:{relay.port}")
        assert outbox.send(configured_account(), LETTER, []) is True
    assert (len(world.smtp.envelopes), world.mailbox.messages(SENT)) == (1, [])


def test_a_message_is_sent_even_if_no_copy_can_be_kept(setting, smtp):
    setting(IMAP=f"imap://127.0.0.1:{free_port()}")
    assert outbox.send(configured_account(), LETTER, []) is False
    assert len(smtp.envelopes) == 1
