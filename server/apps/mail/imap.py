"""One signed-in IMAP connection, and the few commands that Troth gives it."""

import imaplib
import re
import socket
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from imapclient import IMAPClient  # type: ignore[import-untyped]
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError  # type: ignore[import-untyped]
from imapclient.imapclient import _literal  # type: ignore[import-untyped]
from imapclient.response_parser import parse_fetch_response  # type: ignore[import-untyped]

from troth.server.apps.mail.account import TIMEOUT_SECONDS, Account
from troth.server.apps.mail.headers import HEADERS, Headers, read_headers

INBOX, SENT, DRAFTS = "INBOX", rb"\Sent", rb"\Drafts"

_HEADER_BYTES, _STRUCTURE_BYTES = 2**16, 2**17
# A clock that was never set starts at 1970 or 1980. One that is in the wrong time zone is at most a day ahead.
_EARLIEST_DATE, _CLOCK_ERROR = datetime(1981, 1, 1, tzinfo=UTC), timedelta(days=1)

# A structure comes as one line, whose length its sender decides. At a longer line than this the connection is lost.
imaplib._MAXLINE = 2**26  # type: ignore[attr-defined]

Criteria = Sequence[str | bytes]


class Folder(NamedTuple):
    validity: int
    """It changes when the server renumbers the folder."""
    top: int
    """No message has a higher UID."""


@dataclass(frozen=True)
class Stored:
    folder: str
    uid: int
    received: datetime
    unread: bool
    headers: Headers

    @property
    def date(self) -> datetime:
        """When its sender says that it was written, or when it arrived if that is missing or cannot be true."""
        written = self.headers.date
        if written and written >= _EARLIEST_DATE and written - self.received <= _CLOCK_ERROR:
            return written
        return self.received


class _OnlyAscii(Exception):
    """The server cannot search for text that is not ASCII."""


def text(value: str) -> bytes:
    """A search term. IMAPClient quotes spaces and quotes, but would send these signs bare, as syntax."""
    data = value.encode()
    return _literal(data) if re.search(rb"[(){%*\]]", data) else data


class Imap:
    def __init__(self, client: IMAPClient) -> None:
        self._client, self._folder = client, INBOX

    @property
    def is_gmail(self) -> bool:
        return bool(self._client.has_capability("X-GM-EXT-1"))

    def special_folder(self, use: bytes) -> str | None:
        return self._client.find_special_folder(use)  # type: ignore[no-any-return]

    def examine(self, folder: str) -> Folder:
        """Read-only, so that no flag changes."""
        status, self._folder = self._client.select_folder(folder, readonly=True), folder
        top = status[b"UIDNEXT"] - 1 if b"UIDNEXT" in status else max(self.search(["*"]), default=0)
        return Folder(status[b"UIDVALIDITY"], top)

    def search(self, criteria: Criteria) -> list[int]:
        """UIDs, the newest first."""
        # Exchange refuses UTF-8 even for criteria that are all ASCII, the one charset that every server must have.
        charset = None if all(each.isascii() for each in criteria) else "UTF-8"
        try:
            return sorted(self._client.search(["UNDELETED", *criteria], charset), reverse=True)
        except IMAPClientError as error:
            # The code BADCHARSET is optional, so the server's words count too. Later lines quote the criteria.
            if charset and "charset" in str(error).partition("\n")[0].lower():
                raise _OnlyAscii from None
            raise

    def headers(self, uids: Iterable[int]) -> list[Stored]:
        # Not RFC822.SIZE, for which Dovecot reads a Maildir's whole list of files.
        wanted = ["FLAGS", "INTERNALDATE", f"BODY.PEEK[HEADER.FIELDS ({HEADERS})]<0.{_HEADER_BYTES}>"]
        return [
            Stored(
                self._folder,
                uid,
                (found.get(b"INTERNALDATE") or datetime.fromtimestamp(0, UTC)).astimezone(UTC),
                rb"\Seen" not in found.get(b"FLAGS", ()),
                read_headers(_section(found)),
            )
            for uid, found in self._client.fetch(list(uids), wanted).items()
        ]

    def sources(self, uids: Iterable[int], most_bytes: int) -> dict[int, bytes]:
        """One byte past the limit tells that a message has more."""
        fetched = self._client.fetch(list(uids), [f"BODY.PEEK[]<0.{most_bytes + 1}>"])
        return {uid: _section(found, "]") for uid, found in fetched.items()}

    def structures(self, uids: Sequence[int]) -> dict[int, Any]:
        """Each one's BODYSTRUCTURE, unless the server cannot give it, or it is too large to parse."""
        if not uids:
            return {}
        # Not by IMAPClient.fetch, which parses an answer of any size, a byte at a time.
        with _unless_refused(), suppress(RecursionError, IndexError, TypeError, AttributeError):
            _, lines = self._client._imap.uid("FETCH", ",".join(map(str, uids)), "(BODYSTRUCTURE)")
            if sum(len(each[0] if isinstance(each, tuple) else each) for each in lines) <= _STRUCTURE_BYTES:
                fetched = parse_fetch_response(lines)
                return {uid: fetched[uid][b"BODYSTRUCTURE"] for uid in uids if b"BODYSTRUCTURE" in fetched[uid]}
        if len(uids) == 1:
            return {}
        return self.structures(uids[: len(uids) // 2]) | self.structures(uids[len(uids) // 2 :])

    def sections(self, uids: Iterable[int], names: Sequence[str], most_bytes: int) -> dict[int, list[bytes]]:
        """Nothing if the server refuses. One byte past the limit tells that a section has more."""
        fetched = {}
        with _unless_refused():
            fetched = self._client.fetch(list(uids), [f"BODY.PEEK[{name}]<0.{most_bytes + 1}>" for name in names])
        return {uid: [_section(found, f"{name}]") for name in names] for uid, found in fetched.items()}

    def append(self, folder: str, message: bytes, flags: Sequence[bytes]) -> None:
        self._client.append(folder, message, flags)

    def delete(self, folder: str, uid: int) -> None:
        """Without UIDPLUS it is only flagged, since a plain EXPUNGE would also remove what other programs flagged."""
        self._client.select_folder(folder)
        self._folder = folder
        self._client.delete_messages([uid], silent=True)
        if self._client.has_capability("UIDPLUS"):
            self._client.uid_expunge([uid])


def _section(found: dict[bytes, Any], start: str = "") -> bytes:
    """Servers spell the rest of the section's name in their own ways."""
    return next((value for name, value in found.items() if name.startswith(f"BODY[{start}".encode())), None) or b""


@contextmanager
def _unless_refused() -> Iterator[None]:
    """Passes over a command that fails, but not over a broken connection."""
    try:
        yield
    except IMAPClientAbortError:
        raise
    except IMAPClientError:
        pass


@contextmanager
def connected(account: Account) -> Iterator[Imap]:
    """Raises Unavailable. Each use has a connection of its own, so none goes stale."""
    server = account.imap
    try:
        client = IMAPClient(server.host, server.port, ssl=server.starts_encrypted, timeout=TIMEOUT_SECONDS)
        try:
            client.normalise_times = False
            # A command goes out in several writes, each of which would wait for the last one's acknowledgement.
            client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if server.needs_starttls:
                if not client.has_capability("STARTTLS"):
                    raise server.fault("offers no TLS, so it was not given the password")
                client.starttls()
            (client.oauth2_login if account.uses_oauth else client.login)(account.user, account.secret)
            yield Imap(client)
            with suppress(IMAPClientError, OSError):
                client.logout()
        finally:
            with suppress(OSError):
                client.shutdown()
    except _OnlyAscii:
        raise server.fault("searches only for ASCII text. Search again without the other characters") from None
    except (IMAPClientError, OSError) as error:
        # IMAPClient also calls it a LoginError when the connection breaks during the sign-in.
        if isinstance(error, LoginError) and not isinstance(error.__context__, IMAPClientAbortError):
            raise server.refused_sign_in() from None
        raise server.failure(error) from None
