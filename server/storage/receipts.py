"""The results of keyed writes. They are never deleted."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from troth.contract.documents.values import JsonObject
from troth.server.codec import from_stored
from troth.server.storage.statement import Statement, upsert
from troth.server.storage.tables import receipts

_FIND = Statement(
    select(receipts.c.fingerprint, receipts.c.result).where(*(c == bindparam(c.name) for c in receipts.primary_key))
)
# The receipt of a call that acts outside is written twice: before it acts, and with the outcome.
_SAVE = upsert(receipts)


class Receipt(NamedTuple):
    fingerprint: bytes
    result: JsonObject


def find(connection: Connection, contract: str, key: str) -> Receipt | None:
    rows = _FIND.rows(connection, {"contract": contract, "key": key.encode()})
    return next((Receipt(fingerprint, from_stored(result)) for fingerprint, result in rows), None)


def save(connection: Connection, contract: str, key: str, fingerprint: bytes, result_as_json: str) -> None:
    row = {"contract": contract, "key": key.encode(), "fingerprint": fingerprint, "result": result_as_json}
    _SAVE.run(connection, row)
