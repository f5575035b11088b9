"""An SMTP server that keeps what it is given, and can be told to misbehave."""

import asyncio
import base64
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.mail.dovecot import PASSWORD
from tests.support.processes import PATIENCE, free_port

CUT = "cut the connection"
REFUSED = "nobody@example.org"


class Smtp:
    def __init__(self):
        self.port = free_port()
        self.reset()

    def reset(self):
        self.envelopes = []
        """Of each message whose whole text arrived, whatever the answer was."""
        self.sign_ins = []
        self.answers = {"RCPT": "250 OK", "DATA": "250 OK"}
        self.hold_at = None
        """The command that gets no answer until `released` is set."""
        self.holding, self.released = threading.Event(), threading.Event()

    @property
    def messages(self):
        return [message_from_bytes(each.content, policy=policy.default) for each in self.envelopes]

    async def handle_RCPT(self, server, _session, envelope, address, _options):  # noqa: N802
        if address == REFUSED:
            return f"550 {address} is unknown"
        envelope.rcpt_tos.append(address)
        return await self._answer(server, "RCPT")

    async def handle_DATA(self, server, _session, envelope):  # noqa: N802
        self.envelopes.append(envelope)
        return await self._answer(server, "DATA")

    async def auth_XOAUTH2(self, server, arguments):  # noqa: N802
        self.sign_ins.append("XOAUTH2")
        if base64.b64decode(arguments[1]).endswith(f"\1auth=Bearer {PASSWORD}\1\1".encode()):
            return AuthResult(success=True)
        await server.challenge_auth('{"status": "401"}')
        return AuthResult(success=False, handled=False)

    def check_password(self, _server, _session, _envelope, mechanism, given):
        self.sign_ins.append(mechanism)
        return AuthResult(success=given.password.decode() == PASSWORD, handled=False)

    async def _answer(self, server, command):
        answer = self.answers[command]
        if self.hold_at == command:
            self.holding.set()
            await asyncio.to_thread(self.released.wait, PATIENCE)
        if answer == CUT:
            server.transport.abort()
        return answer


@contextmanager
def running_smtp(**options):
    smtp = Smtp()
    options |= {"authenticator": smtp.check_password, "auth_require_tls": False}
    controller = Controller(smtp, "127.0.0.1", smtp.port, server_hostname="test", ready_timeout=PATIENCE, **options)
    controller.start()
    try:
        yield smtp
    finally:
        smtp.released.set()
        controller.stop()
