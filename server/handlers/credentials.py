"""Whom a secret stands for, and whether it still does."""

from typing import cast

from troth.server.handlers.callers import Caller, Credential, Role, Surface
from troth.server.handlers.grants import Grants
from troth.server.handlers.transaction import Transaction
from troth.server.storage import sign_ins, tokens


def bearer_of(transaction: Transaction, secret: str, surface: Surface, resource: str | None) -> Caller | None:
    """`resource` is what an OAuth token has to be for, or None where none will do."""
    if resource and (held := Grants(transaction).find(secret, "access", resource)):
        grant, scopes = held.grant, frozenset(held.secret["scopes"])
        return Caller("mcp", surface, grant["name"], grant["id"], Credential("grant", grant["id"].encode(), scopes))
    if token := tokens.find(transaction.connection, secret):
        credential = Credential("token", tokens.digest(secret))
        return Caller(cast("Role", token.caller), surface, token.name, token.id, credential)
    return None


def owner_with(transaction: Transaction, session: str) -> Caller | None:
    caller = Caller("ui", "page", credential=Credential("session", tokens.digest(session)))
    return None if is_revoked(transaction, caller) else caller


def is_revoked(transaction: Transaction, caller: Caller) -> bool:
    """Since it was let in. Whatever waits on this transaction's reads is woken by a revocation."""
    if (credential := caller.credential) is None:
        return False
    if credential.kind == "grant":
        return not Grants(transaction).stands(credential.key.decode())
    transaction.effects.read.add(tokens.REVOCATIONS)
    stands = tokens.stands if credential.kind == "token" else sign_ins.is_session
    return not stands(transaction.connection, credential.key)
