"""The owner's one-time links, and the browser sessions that they start. Only digests are kept."""

import secrets
from datetime import timedelta

from sqlalchemy import Connection, bindparam, delete, insert, select

from troth.server.clock import timestamp
from troth.server.storage.statement import Statement, given
from troth.server.storage.tables import sign_ins
from troth.server.storage.tokens import announce_revocation, digest

PATH = "/sign-in"
LINK_LIFE = timedelta(hours=1)
SESSION_LIFE = timedelta(days=365)

_UNEXPIRED = Statement(
    select(sign_ins.c.kind).where(*given(sign_ins.c.digest, sign_ins.c.kind), sign_ins.c.expires_at > bindparam("now"))
)


def new_link(connection: Connection) -> str:
    """The link's path and query."""
    connection.execute(delete(sign_ins).where(sign_ins.c.expires_at <= timestamp()))
    return f"{PATH}?code={_issue(connection, 'link', LINK_LIFE)}"


def is_link(connection: Connection, code: str) -> bool:
    return _is_live(connection, "link", digest(code))


def redeem(connection: Connection, code: str) -> str | None:
    """Use a link up, and return the secret of a new session."""
    if not is_link(connection, code):
        return None
    connection.execute(delete(sign_ins).where(sign_ins.c.digest == digest(code)))
    return _issue(connection, "session", SESSION_LIFE)


def is_session(connection: Connection, secret_digest: bytes) -> bool:
    return _is_live(connection, "session", secret_digest)


def end_all(connection: Connection) -> None:
    connection.execute(delete(sign_ins))
    announce_revocation(connection)


def _issue(connection: Connection, kind: str, life: timedelta) -> str:
    secret = secrets.token_urlsafe(32)
    connection.execute(insert(sign_ins).values(digest=digest(secret), kind=kind, expires_at=timestamp(life)))
    return secret


def _is_live(connection: Connection, kind: str, secret_digest: bytes) -> bool:
    return bool(_UNEXPIRED.rows(connection, {"digest": secret_digest, "kind": kind, "now": timestamp()}))
