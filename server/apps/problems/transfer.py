"""Move the content of a store.json into the store, and out again."""

from collections import Counter
from collections.abc import Iterator

from troth.contract.documents.values import JsonObject, same
from troth.server import Collection, Data, Record
from troth.server.apps.problems import wording
from troth.server.apps.problems.shelves import DEFAULTS, NEXT_ID, Shelves
from troth.server.apps.problems.storefile import declared_fields

_CLASHES_NAMED = 10


class Clash(Exception):
    """An import would overwrite something."""


def exported(data: Data) -> JsonObject:
    shelves = Shelves(data)
    return shelves.header | {name: [_whole(each) for each in shelves.collections[name].all()] for name in NEXT_ID}


def add_all(data: Data, document: JsonObject) -> Counter[str]:
    """How many `problems` and `sparks` were added, how many were `known`, and how many `starters` made way."""
    shelves, counts = Shelves(data), Counter[str]()
    records = {name: [DEFAULTS[name] | each for each in document[name]] for name in NEXT_ID}
    header = {name: value for name, value in document.items() if name not in NEXT_ID}
    if _holds_only_starters(shelves):
        counts["starters"] = _drop_all_but(shelves.collections["problems"], records["problems"])
    else:
        header |= {counter: max(header[counter], shelves.header[counter]) for counter in NEXT_ID.values()}
    _refuse(list(_clashes(shelves, records, header)))

    for name, listed in records.items():
        collection, declared = shelves.collections[name], declared_fields(name)
        collection.load(each["id"] for each in listed)
        for record in listed:
            if collection.get(record["id"]):
                counts["known"] += 1
                continue
            # Fields that the contract lacks are kept beside the record, where no tool shows or changes them.
            others = {field: value for field, value in record.items() if field not in declared}
            collection.put({field: record[field] for field in declared}, extra=others)
            counts[name] += 1
    shelves.header |= header
    return counts


def _whole(record: Record) -> JsonObject:
    return record.value | record.extra


def _holds_only_starters(shelves: Shelves) -> bool:
    """Whether the store is as a server first made it, with nothing of the owner's in it."""
    problems = shelves.collections["problems"]
    as_made = [
        {"id": number, **DEFAULTS["problems"], **starter} for number, starter in enumerate(wording.STARTERS, start=1)
    ]
    untimed = [
        {field: value for field, value in _whole(each).items() if field not in ("createdAt", "updatedAt")}
        for each in problems.all()
    ]
    return untimed == as_made and not shelves.collections["sparks"].revision


def _drop_all_but(problems: Collection, wanted: list[JsonObject]) -> int:
    unwanted = [each.id for each in problems.all() if each.value not in wanted]
    for key in unwanted:
        problems.delete(key)
    return len(unwanted)


def _clashes(shelves: Shelves, records: dict[str, list[JsonObject]], header: JsonObject) -> Iterator[str]:
    for name, listed in records.items():
        stored = {each.value["id"]: _whole(each) for each in shelves.collections[name].all()}
        differing = (each["id"] for each in listed if not same(stored.get(each["id"], each), each))
        yield from (f"{name.removesuffix('s')} #{each}" for each in differing)
    for field, value in shelves.header.items():
        if field not in NEXT_ID.values() and not same(header.get(field, value), value):
            yield f"the field {field}"


def _refuse(clashes: list[str]) -> None:
    if clashes:
        rest = f" and {len(clashes) - _CLASHES_NAMED} more" if len(clashes) > _CLASHES_NAMED else ""
        named = ", ".join(clashes[:_CLASHES_NAMED]) + rest
        raise Clash(
            f"Nothing was imported, since the store holds other content for {named}. "
            "Import into a new store with --db, or give the file's records ids that are free."
        )
