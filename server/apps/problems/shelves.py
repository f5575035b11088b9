"""Write problems and sparks, and give out their ids."""

from troth.contract.documents.values import JsonObject
from troth.server import Data
from troth.server.apps.problems import wording
from troth.server.apps.problems.notebook import PROBLEM_DEFAULTS, SPARK_DEFAULTS

HEADER = "header"
NEXT_ID = {"problems": "nextProblemId", "sparks": "nextSparkId"}
DEFAULTS = {"problems": PROBLEM_DEFAULTS, "sparks": SPARK_DEFAULTS}


class Shelves:
    """Beside the two collections is a header: what a store.json has at its root, other than the records."""

    def __init__(self, data: Data) -> None:
        self.collections = {name: data.collection(name) for name in (*NEXT_ID, HEADER)}

    @property
    def header(self) -> JsonObject:
        stored = self.collections[HEADER].get("header")
        return stored.extra if stored else {"version": 1, **dict.fromkeys(NEXT_ID.values(), 1)}

    @header.setter
    def header(self, fields: JsonObject) -> None:
        self.collections[HEADER].put({"id": "header"}, extra=fields)

    def add(self, name: str, fields: JsonObject, now: str) -> JsonObject:
        new_id = self.header[NEXT_ID[name]]
        self.header = self.header | {NEXT_ID[name]: new_id + 1}
        record = {"id": new_id, **fields, **DEFAULTS[name], **fields, "createdAt": now, "updatedAt": now}
        return self.collections[name].put(record).value


def add_starters(data: Data) -> None:
    shelves = Shelves(data)
    for starter in wording.STARTERS:
        shelves.add("problems", starter, data.now)
