"""Hand a message to the SMTP server, once, and tell a certain failure from an uncertain one."""

import smtplib
import ssl
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from troth.server.apps.mail.account import TIMEOUT_SECONDS, Account

# A server may scan a message before it answers, and giving up early would turn a success into a doubt.
_VERDICT_SECONDS = 120


class InDoubt(Exception):
    """The message may or may not have been taken."""


def submit(account: Account, recipients: Sequence[str], message: bytes) -> None:
    """To all the recipients or to none. Raises Unavailable if it certainly did not go, and else InDoubt."""
    with ExitStack() as stack:
        try:
            client = _connected(account, stack)
            _require_accepted(account, client.mail(account.address.as_sent.mailbox), "the sender")
            for number, recipient in enumerate(recipients, 1):
                _require_accepted(account, client.rcpt(recipient), f"recipient {number} of {len(recipients)}")
        except smtplib.SMTPAuthenticationError:
            raise account.smtp.refused_sign_in() from None
        except OSError as error:
            raise account.smtp.failure(error) from None
        try:
            assert client.sock
            client.sock.settimeout(_VERDICT_SECONDS)
            verdict = client.data(message)
        except smtplib.SMTPDataError as refusal:
            # Raised only before the text is sent.
            raise account.smtp.fault(f"refused the message, with the code {refusal.smtp_code}") from None
        except OSError:
            raise InDoubt from None
        if verdict[0] // 100 not in (2, 4, 5):
            raise InDoubt
        _require_accepted(account, verdict, "the message")
        # Its answer is not waited for: the message is taken, whatever happens now.
        with suppress(OSError):
            client.putcmd("quit")


def _connected(account: Account, stack: ExitStack) -> smtplib.SMTP:
    server = account.smtp
    # smtplib verifies no certificate unless it is given a context, and would greet with this machine's name.
    client = (
        smtplib.SMTP_SSL(
            server.host, server.port, "localhost", timeout=TIMEOUT_SECONDS, context=ssl.create_default_context()
        )
        if server.starts_encrypted
        else smtplib.SMTP(server.host, server.port, "localhost", TIMEOUT_SECONDS)
    )
    stack.callback(client.close)
    client.ehlo()
    if server.needs_starttls:
        if not client.has_extn("starttls"):
            raise server.fault("offers no TLS, so it was not given the password")
        client.starttls(context=ssl.create_default_context())
        client.ehlo()
    if account.uses_oauth:
        # A challenge is the server's account of a failure, and wants an empty answer.
        proof = f"user={account.user}\1auth=Bearer {account.secret}\1\1"
        client.auth("XOAUTH2", lambda challenge=None: proof if challenge is None else "")
    elif client.has_extn("auth"):
        client.login(account.user, account.secret)
    return client


def _require_accepted(account: Account, answer: tuple[int, bytes], what: str) -> None:
    if answer[0] // 100 != 2:
        raise account.smtp.fault(f"refused {what}, with the code {answer[0]}")
