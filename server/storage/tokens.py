"""Bearer tokens. Only their digests are kept."""

import hashlib
import hmac
import secrets
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from troth.server.clock import timestamp
from troth.server.failures import SetupError
from troth.server.storage.collections import Address
from troth.server.storage.statement import Statement, given, upsert
from troth.server.storage.tables import revisions, tokens

PREFIX = "troth_"
REVOCATIONS: Address = "(server)", "revocations"
"""Its revision moves when a token or a session ends, which tells whatever is open in any process."""

_COUNT_REVOCATION = upsert(revisions, adding=True)
_WITH_DIGEST = Statement(select(tokens.c.name).where(*given(tokens.c.digest)))


class Token(NamedTuple):
    name: str
    caller: str
    created_at: str
    id: str = ""


def digest(secret: str) -> bytes:
    # The secrets are long and random, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def add(connection: Connection, name: str, caller: str) -> str:
    if any(token.name == name for token in listed(connection)):
        raise SetupError(f"There is already a token named {name}. Revoke it, or choose another name.")
    secret = f"{PREFIX}{secrets.token_urlsafe(32)}"
    connection.execute(insert(tokens).values(name=name, caller=caller, digest=digest(secret), created_at=timestamp()))
    return secret


def listed(connection: Connection) -> list[Token]:
    query = select(tokens.c.name, tokens.c.caller, tokens.c.created_at).order_by(tokens.c.name)
    return [Token(*row) for row in connection.execute(query)]


def revoke(connection: Connection, name: str) -> None:
    if not connection.execute(delete(tokens).where(tokens.c.name == name)).rowcount:
        raise SetupError(f"There is no token named {name}. `troth token list` shows them.")
    announce_revocation(connection)


def announce_revocation(connection: Connection) -> None:
    _COUNT_REVOCATION.run(connection, {"contract": REVOCATIONS[0], "collection": REVOCATIONS[1], "revision": 1})


def stands(connection: Connection, secret_digest: bytes) -> bool:
    return bool(_WITH_DIGEST.rows(connection, {"digest": secret_digest}))


def find(connection: Connection, secret: str) -> Token | None:
    wanted = digest(secret)
    rows = connection.execute(select(tokens)).all()
    return next(
        (
            Token(r.name, r.caller, r.created_at, wanted[:8].hex())
            for r in rows
            if hmac.compare_digest(r.digest, wanted)
        ),
        None,
    )
