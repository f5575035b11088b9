"""The mail account, as the environment gives it."""

import ipaddress
import os
import ssl
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from troth.server import Refusal
from troth.server.apps.mail.addresses import Address, parse_addresses

TIMEOUT_SECONDS = 30
"""For connecting, and for each silence of a server."""

VARIABLES = (
    *(f"TROTH_MAIL_{name}" for name in ("ADDRESS", "PASSWORD", "TOKEN", "USER", "IMAP", "SMTP")),
    *("SSL_CERT_FILE", "SSL_CERT_DIR"),
)
"""What a server process needs from the environment to reach the account."""

_GMAIL = {"imap": "imaps://imap.gmail.com", "smtp": "smtps://smtp.gmail.com"}
_PORTS = {"imaps": 993, "imap": 143, "smtps": 465, "smtp": 587}


class NoAccount(Refusal):
    def __init__(self, advice: str) -> None:
        super().__init__("no-account", f"No mail account is set up. In the server's environment, {advice}.")


class Unavailable(Refusal):
    def __init__(self, message: str) -> None:
        super().__init__("mail-unavailable", message)


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    starts_encrypted: bool

    @property
    def needs_starttls(self) -> bool:
        return not self.starts_encrypted and not is_loopback(self.host)

    def failure(self, error: Exception) -> Unavailable:
        """In this server's own words, since a mail server's may quote what it was sent."""
        if isinstance(error, ssl.SSLCertVerificationError):
            cause = f"has a certificate that cannot be trusted ({error.verify_message})"
        elif isinstance(error, ssl.SSLError):
            cause = "did not complete the TLS handshake"
        # smtplib reports a time-out as a closed connection.
        elif isinstance(error, TimeoutError) or isinstance(error.__context__, TimeoutError):
            cause = f"was silent for {TIMEOUT_SECONDS} seconds"
        elif isinstance(error, OSError) and error.strerror:
            cause = f"cannot be reached ({error.strerror})"
        else:
            cause = "refused the request, or closed the connection"
        return self.fault(f"{cause}. Check the account's settings, or try again later")

    def refused_sign_in(self) -> Unavailable:
        return self.fault("refused the sign-in. Check the password, or restart with a fresh token")

    def fault(self, what: str) -> Unavailable:
        return Unavailable(f"The mail server {self.host}:{self.port} {what}.")


@dataclass(frozen=True)
class Account:
    address: Address
    user: str
    secret: str = field(repr=False)
    uses_oauth: bool
    imap: Server
    smtp: Server


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def configured_account() -> Account:
    """Raises NoAccount."""
    address, password, token = _setting("ADDRESS"), _setting("PASSWORD"), _setting("TOKEN")
    if not (address and (password or token)):
        raise NoAccount("set TROTH_MAIL_ADDRESS, and TROTH_MAIL_PASSWORD or TROTH_MAIL_TOKEN")
    if len(own := parse_addresses(address)) != 1:
        raise NoAccount("make TROTH_MAIL_ADDRESS one address, like Ann <ann@example.org>")
    # Another provider's password must never reach Gmail through a default.
    if bool(_setting("IMAP")) != bool(_setting("SMTP")):
        raise NoAccount("set both TROTH_MAIL_IMAP and TROTH_MAIL_SMTP, or neither for Gmail")
    (sender,) = own
    user, secret = _setting("USER") or sender.mailbox, token or password
    if not ((user + secret).isascii() and (user + secret).isprintable()):
        raise NoAccount("keep the user name and the password or token to one line of ASCII")
    return Account(sender, user, secret, bool(token), _server("imap"), _server("smtp"))


def _setting(name: str) -> str:
    return os.environ.get(f"TROTH_MAIL_{name}", "").strip("\r\n")


def _server(protocol: str) -> Server:
    name = protocol.upper()
    try:
        url = urlsplit(_setting(name) or _GMAIL[protocol])
        if url.scheme in (protocol, f"{protocol}s") and url.hostname and not url.username:
            host = url.hostname.encode("idna").decode()
            return Server(host, url.port or _PORTS[url.scheme], url.scheme != protocol)
    except ValueError:
        pass
    raise NoAccount(f"write TROTH_MAIL_{name} as {protocol}s://HOST[:PORT], or {protocol}://HOST[:PORT] for STARTTLS")
