"""Cancellations that reached another replica than the one that holds their call."""

import hashlib

from sqlalchemy import Connection

from troth.contract.documents.values import compact
from troth.contract.format.manifest import Contract
from troth.server.collection import Collection

_NOTICES = "cancellations"
# A notice is read within moments, so each takes the place of an old one: at most 16 ** 3 are ever stored.
_PLACE_DIGITS = 3


class Notice:
    def __init__(self, workspace: Contract, request: tuple[str, str]) -> None:
        self._workspace = workspace
        self._digest = hashlib.sha256(compact(request).encode(errors="replace")).hexdigest()
        self._first_look: int | None = None

    def post(self, connection: Connection) -> None:
        notices = Collection(connection, self._workspace, _NOTICES)
        notices.put({"id": self._digest[:_PLACE_DIGITS], "request": self._digest})
        notices.save()

    def is_posted(self, connection: Connection) -> bool:
        """Since this was first asked. An older one was for an earlier request with the same id."""
        notices = Collection(connection, self._workspace, _NOTICES)
        if self._first_look is None:
            self._first_look = notices.revision
        found = notices.get(self._digest[:_PLACE_DIGITS])
        return bool(found and found.revision > self._first_look and found.value["request"] == self._digest)
