"""The results of keyed writes. They are never deleted."""

import json
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, insert, select

from troth.contract.values import JsonObject, compact
from troth.server.storage.tables import receipts

_FIND = select(receipts.c.fingerprint, receipts.c.result).where(
    receipts.c.contract == bindparam("contract"), receipts.c.key == bindparam("key")
)
_SAVE = insert(receipts)


class Receipt(NamedTuple):
    fingerprint: bytes
    result: JsonObject


def find(connection: Connection, contract: str, key: str) -> Receipt | None:
    row = connection.execute(_FIND, {"contract": contract, "key": key.encode()}).first()
    return Receipt(row.fingerprint, json.loads(row.result)) if row else None


def save(connection: Connection, contract: str, key: str, receipt: Receipt) -> None:
    row = {"contract": contract, "key": key.encode(), "fingerprint": receipt.fingerprint}
    connection.execute(_SAVE, row | {"result": compact(receipt.result)})
