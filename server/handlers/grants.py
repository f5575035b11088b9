"""What the owner has allowed OAuth clients, and the secrets that stand for it. Only their digests are kept."""

import hmac
import secrets
from collections.abc import Sequence
from datetime import timedelta
from typing import Literal, NamedTuple, TypeAlias

from troth.contract.documents.values import JsonObject
from troth.server.clock import timestamp
from troth.server.handlers.approvals import Approvals
from troth.server.handlers.catalog import SERVER_STATE
from troth.server.handlers.transaction import Transaction
from troth.server.storage.collections import Record
from troth.server.storage.tokens import PREFIX, digest

Kind: TypeAlias = Literal["code", "access", "refresh"]

LIVES: dict[Kind, timedelta] = {
    "code": timedelta(minutes=5),
    "access": timedelta(hours=1),
    "refresh": timedelta(days=30),
}
# Earlier access tokens serve the calls that are under way. Earlier refresh tokens are kept to notice their reuse.
_KEPT: dict[Kind, int] = {"code": 1, "access": 8, "refresh": 32}


class Held(NamedTuple):
    """A secret that somebody has shown, and its grant."""

    grant: JsonObject
    secret: JsonObject


class Grants:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction, self._stored = transaction, transaction.collection(SERVER_STATE, "grants")

    def listed(self) -> list[JsonObject]:
        """The oldest first."""
        return [each.value for each in sorted(self._stored.all(), key=lambda each: each.created) if _is_live(each)]

    def stands(self, grant_id: str) -> bool:
        return self._stored.get(grant_id) is not None

    def begin(self, client_id: str, client_name: str, terms: JsonObject) -> JsonObject:
        """`terms` has its `resource`, its `scopes`, and the `request` that its code is checked against."""
        for record in self._stored.all():
            if not _is_live(record):
                self._stored.delete(record.id)
        grant_id = secrets.token_hex(6)
        names = {"id": grant_id, "name": f"{client_name} ({grant_id})", "clientId": client_id}
        return self._stored.put({**names, **terms, "createdAt": timestamp()}, extra=dict.fromkeys(LIVES, ())).value

    def issue(self, grant_id: str, kind: Kind, scopes: Sequence[str]) -> str:
        record = self._stored.get(grant_id)
        assert record
        secret = f"{PREFIX}{grant_id}.{secrets.token_urlsafe(32)}"
        new = {"digest": digest(secret).hex(), "expiresAt": timestamp(LIVES[kind]), "scopes": list(scopes)}
        earlier = [each for each in record.extra[kind] if _is_unexpired(each)]
        self._stored.put(record.value, extra=record.extra | {kind: [*earlier, new][-_KEPT[kind] :]})
        return secret

    def find(self, secret: str, kind: Kind, resource: str) -> Held | None:
        """One that is used up is found too, so that whoever shows it again can be noticed."""
        record = self._stored.get(secret.removeprefix(PREFIX).partition(".")[0])
        if record is None or record.value["resource"] != resource:
            return None
        wanted = digest(secret).hex()
        found = (each for each in record.extra[kind] if hmac.compare_digest(each["digest"], wanted))
        return next((Held(record.value, each) for each in found if _is_unexpired(each)), None)

    def use_up(self, held: Held, kind: Kind) -> None:
        record = self._stored.get(held.grant["id"])
        assert record
        marked = [each | {"usedAt": timestamp()} if each == held.secret else each for each in record.extra[kind]]
        self._stored.put(record.value, extra=record.extra | {kind: marked})

    def revoke(self, grant_id: str) -> None:
        if record := self._stored.get(grant_id):
            self._stored.delete(grant_id)
            Approvals(self._transaction).withdraw("mcp", record.value["name"])


def _is_unexpired(secret: JsonObject) -> bool:
    return bool(secret["expiresAt"] > timestamp())


def _is_live(grant: Record) -> bool:
    return any(_is_unexpired(each) and "usedAt" not in each for kind in LIVES for each in grant.extra[kind])
