"""The owner's one-time links, and the browser sessions that they start. Only digests are kept."""

import secrets
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from troth.server.clock import timestamp
from troth.server.storage.tables import sign_ins
from troth.server.storage.tokens import digest

PATH = "/sign-in"
LINK_LIFE = timedelta(hours=1)
SESSION_LIFE = timedelta(days=365)


def new_link(connection: Connection) -> str:
    """The link's path and query."""
    connection.execute(delete(sign_ins).where(sign_ins.c.expires_at <= timestamp()))
    return f"{PATH}?code={_issue(connection, 'link', LINK_LIFE)}"


def is_link(connection: Connection, code: str) -> bool:
    return connection.scalar(select(sign_ins.c.kind).where(*_live("link", code))) is not None


def redeem(connection: Connection, code: str) -> str | None:
    """Use a link up, and return the secret of a new session."""
    used = connection.execute(delete(sign_ins).where(*_live("link", code))).rowcount
    return _issue(connection, "session", SESSION_LIFE) if used else None


def is_session(connection: Connection, secret: str) -> bool:
    return connection.scalar(select(sign_ins.c.kind).where(*_live("session", secret))) is not None


def end_all(connection: Connection) -> None:
    connection.execute(delete(sign_ins))


def _issue(connection: Connection, kind: str, life: timedelta) -> str:
    secret = secrets.token_urlsafe(32)
    connection.execute(insert(sign_ins).values(digest=digest(secret), kind=kind, expires_at=timestamp(life)))
    return secret


def _live(kind: str, secret: str) -> tuple[ColumnElement[bool], ...]:
    return sign_ins.c.digest == digest(secret), sign_ins.c.kind == kind, sign_ins.c.expires_at > timestamp()
