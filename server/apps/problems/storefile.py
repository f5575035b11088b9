"""Read a store.json, or say where it is damaged."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

from troth.contract.documents.explain import schema_problems
from troth.contract.documents.jsonfiles import read_checked
from troth.contract.documents.problem import Problem
from troth.contract.documents.schema import Schema, fields
from troth.contract.documents.values import Json, JsonObject, path_text
from troth.contract.format.folder import BUNDLED, Folder
from troth.contract.validation.verdict import outside_json
from troth.server.apps.problems.notebook import CONTRACT
from troth.server.apps.problems.shelves import NEXT_ID

_FAULTS_SHOWN = 10


def read_store_file(path: Path) -> JsonObject:
    """Raises ContractError, with the line and column of each of the first faults."""
    document: JsonObject = read_checked(path, _first_faults)
    return document


def declared_fields(name: str) -> list[str]:
    """Of the `problems` or the `sparks` in such a file."""
    return list(fields(fields(_schema().document)[name]["items"]))


@cache
def _schema() -> Schema:
    return Folder(BUNDLED / CONTRACT).schema("schemas/store.json")


def _first_faults(document: Json) -> list[Problem]:
    # Each stage relies on the one before it having found nothing.
    for stage in (outside_json(document), schema_problems(_schema(), document), _id_faults(document)):
        if faults := list(islice(stage, _FAULTS_SHOWN)):
            return faults
    return []


def _id_faults(document: JsonObject) -> Iterator[Problem]:
    for name, counter in NEXT_ID.items():
        first_at: dict[int, int] = {}
        for index, record in enumerate(document[name]):
            if (first := first_at.setdefault(record["id"], index)) != index:
                yield Problem((name, index, "id"), "unique", f"repeats {path_text((name, first))}; make them differ")
        if document[counter] <= (highest := max(first_at, default=0)):
            yield Problem((counter,), "minimum", f"would give out an id again; make it at least {highest + 1}")
    problem_ids = {each["id"] for each in document["problems"]}
    for index, spark in enumerate(document["sparks"]):
        if spark["problemId"] not in problem_ids:
            yield Problem(("sparks", index, "problemId"), "references", "is the id of no problem in this file")
