"""Find where a store's rows contradict each other. None of this needs a contract."""

import json
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator
from typing import Any

from sqlalchemy import Connection, and_, inspect, literal, select

from troth.server.storage.rows import Tally, each_row
from troth.server.storage.tables import entries, entry_tags, items, log_totals, metadata, receipts, revisions, tags

_Revisions = Counter[tuple[str, str]]


def contradictions(connection: Connection) -> Generator[str]:
    if missing := list(_missing_parts(connection)):
        yield from missing
        return
    reached = Counter(
        {(each.contract, each.collection): each.revision for each in each_row(connection, select(revisions))}
    )
    yield from _of_items(connection, reached)
    yield from _of_logs(connection, reached)
    for row in each_row(connection, select(receipts)):
        if not isinstance(_parsed(row.result), dict):
            yield f"{row.contract}: the receipt {_shown(row.key)} is not a JSON object"


def _missing_parts(connection: Connection) -> Iterator[str]:
    found = inspect(connection)
    for name, table in metadata.tables.items():
        if not found.has_table(name):
            yield f"the table {name} is missing"
            continue
        columns = {each["name"] for each in found.get_columns(name)}
        yield from (f"the column {name}.{each.name} is missing" for each in table.columns if each.name not in columns)
        indexes = {each["name"] for each in found.get_indexes(name)}
        yield from (f"the index {each.name} is missing" for each in table.indexes if each.name not in indexes)


def _of_items(connection: Connection, reached: _Revisions) -> Iterator[str]:
    wanted, indexed = defaultdict[tuple[str, str], Tally](Tally), defaultdict[tuple[str, str], Tally](Tally)
    for row in each_row(connection, select(items)):
        which, listed = (row.contract, row.collection), _parsed(row.tags)
        name = f"{'/'.join(which)}: the item {_shown(row.id)}"
        if not (isinstance(_parsed(row.value), dict) and isinstance(_parsed(row.extra), dict)):
            yield f"{name} is not a JSON object"
        if not row.created <= row.revision <= reached[which]:
            yield f"{name} has revision {row.revision}, and its collection {reached[which]}"
        if isinstance(listed, list):
            wanted[which].add((each.encode(), row.created, row.id) for each in set(map(str, listed)))
        else:
            yield f"{name} has tags that are not a JSON array"
    for row in each_row(connection, select(tags)):
        indexed[row.contract, row.collection].add([(row.tag, row.created, row.id)])
    for which in sorted({*wanted, *indexed}):
        if wanted[which] != indexed[which]:
            yield f"{'/'.join(which)}: its lists do not match the tags of its items"


def _of_logs(connection: Connection, reached: _Revisions) -> Iterator[str]:
    counted: Counter[tuple[str, str, bytes, str]] = Counter()

    def count(row: Any) -> None:
        counted[row.contract, row.collection, row.tag, "entries"] += 1
        counted[row.contract, row.collection, row.tag, "bytes"] += len(row.value.encode())

    for row in each_row(connection, select(entries, literal(b"").label("tag"))):
        name = f"{row.contract}/{row.collection}: the entry {_shown(row.id)}"
        if not isinstance(_parsed(row.value), dict):
            yield f"{name} is not a JSON object"
        if row.position > reached[row.contract, row.collection]:
            yield f"{name} is past the end of its log"
        count(row)
    same_entry = and_(*(column == entry_tags.c[column.name] for column in entries.primary_key))
    for row in each_row(connection, select(entry_tags, entries.c.value).outerjoin(entries, same_entry)):
        if row.value is None:
            yield f"{row.contract}/{row.collection}: the tag {_shown(row.tag)} names no entry at {row.position}"
        else:
            count(row)
    for row in each_row(connection, select(log_totals)):
        counted.subtract({(row.contract, row.collection, row.tag, n): getattr(row, n) for n in ("entries", "bytes")})
    for contract, collection in sorted({key[:2] for key, difference in counted.items() if difference}):
        yield f"{contract}/{collection}: its totals do not match its entries"


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _shown(key: bytes) -> str:
    return json.dumps(key.decode(errors="replace"), ensure_ascii=False)
