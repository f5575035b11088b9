"""Write problems and sparks, and give out their ids."""

from collections.abc import Callable
from typing import Self

from sqlalchemy import Connection

from troth.contract.documents.values import JsonObject
from troth.contract.format.manifest import Contract
from troth.server.apps.problems.notebook import PROBLEM_DEFAULTS, SPARK_DEFAULTS
from troth.server.collection import Collection

NEXT_ID = {"problems": "nextProblemId", "sparks": "nextSparkId"}
DEFAULTS = {"problems": PROBLEM_DEFAULTS, "sparks": SPARK_DEFAULTS}


class Shelves:
    """Beside the two collections is a header: what a store.json has at its root, other than the records."""

    def __init__(self, collection: Callable[[str], Collection]) -> None:
        self.collections = {name: collection(name) for name in (*NEXT_ID, "header")}

    @classmethod
    def within(cls, connection: Connection, contract: Contract) -> Self:
        """For work outside a call, which ends with `save`."""
        return cls(lambda name: Collection(connection, contract, name))

    @property
    def header(self) -> JsonObject:
        stored = self.collections["header"].get("header")
        return stored.extra if stored else {"version": 1, **dict.fromkeys(NEXT_ID.values(), 1)}

    @header.setter
    def header(self, fields: JsonObject) -> None:
        self.collections["header"].put({"id": "header"}, extra=fields)

    def add(self, name: str, fields: JsonObject, now: str) -> JsonObject:
        new_id = self.header[NEXT_ID[name]]
        self.header = self.header | {NEXT_ID[name]: new_id + 1}
        record = {"id": new_id, **fields, **DEFAULTS[name], **fields, "createdAt": now, "updatedAt": now}
        return self.collections[name].put(record).value

    def save(self) -> None:
        """Not for handlers, whose changes the pipeline saves."""
        for collection in self.collections.values():
            collection.save()
