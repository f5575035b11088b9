"""Cancellations that reached another replica than the one that holds their call."""

import hashlib

from troth.contract.documents.values import compact
from troth.server.handlers.catalog import SERVER_STATE
from troth.server.handlers.transaction import Transaction

_NOTICES = "cancellations"
# A notice is read within moments, so each takes the place of an old one: at most 16 ** 3 are ever stored.
_PLACE_DIGITS = 3


class Notice:
    def __init__(self, request: tuple[str, str]) -> None:
        self._digest = hashlib.sha256(compact(request).encode(errors="replace")).hexdigest()
        self._first_look: int | None = None

    def post(self, transaction: Transaction) -> None:
        transaction.collection(SERVER_STATE, _NOTICES).put(
            {"id": self._digest[:_PLACE_DIGITS], "request": self._digest}
        )

    def is_posted(self, transaction: Transaction) -> bool:
        """Since this was first asked. An older one was for an earlier request with the same id."""
        notices = transaction.collection(SERVER_STATE, _NOTICES)
        if self._first_look is None:
            self._first_look = notices.revision
        found = notices.get(self._digest[:_PLACE_DIGITS])
        return bool(found and found.revision > self._first_look and found.value["request"] == self._digest)
