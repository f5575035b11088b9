"""Find where a store's rows contradict each other. None of this needs a contract."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, and_, inspect, literal, or_, select

from troth.server.storage.postings import BLOCK, packed
from troth.server.storage.rows import Tally, each_row
from troth.server.storage.tables import (
    RETIRED,
    cleared_logs,
    entries,
    entry_tags,
    index_changes,
    index_entries,
    index_postings,
    indexes,
    items,
    log_totals,
    metadata,
    receipts,
    revisions,
)

_Revisions = Counter[tuple[str, str]]


def contradictions(connection: Connection) -> Generator[str]:
    if missing := list(_missing_parts(connection)):
        yield from missing
        return
    reached = Counter(
        {(each.contract, each.collection): each.revision for each in each_row(connection, select(revisions))}
    )
    yield from _of_items(connection, reached)
    yield from _of_indexes(connection)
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
    for row in each_row(connection, select(items)):
        which = row.contract, row.collection
        name = f"{'/'.join(which)}: the item {_shown(row.id)}"
        if not (isinstance(_parsed(row.value), dict) and isinstance(_parsed(row.extra), dict)):
            yield f"{name} is not a JSON object"
        if not row.created <= row.revision <= reached[which]:
            yield f"{name} has revision {row.revision}, and its collection {reached[which]}"


def _of_indexes(connection: Connection) -> Iterator[str]:
    for index in connection.execute(select(indexes).where(indexes.c.definition != RETIRED)).all():
        if not (_has_its_items(connection, index) and _has_its_postings(connection, index.id)):
            yield f"{index.contract}/{index.collection}: its index does not match its items"


def _has_its_items(connection: Connection, index: Any) -> bool:
    noted = each_row(connection, select(index_changes.c.ids).where(index_changes.c.index_id == index.id))
    changed = {str(each).encode() for (ids,) in noted if isinstance(listed := _parsed(ids), list) for each in listed}
    covered = items.c.contract == index.contract, items.c.collection == index.collection
    of_last_revision = items.c.created == index.created_through, items.c.id >= index.id_through
    stored, entered = (
        Tally().add(row for row in each_row(connection, query) if row.id not in changed)
        for query in (
            select(items.c.id).where(*covered, or_(items.c.created < index.created_through, and_(*of_last_revision))),
            select(index_entries.c.id).where(index_entries.c.index_id == index.id),
        )
    )
    return stored == entered


def _has_its_postings(connection: Connection, index_id: int) -> bool:
    entered = select(index_entries.c.number, index_entries.c.terms).where(index_entries.c.index_id == index_id)
    wanted = Tally()
    for block, rows in groupby(each_row(connection, entered.order_by("number")), lambda row: row.number // BLOCK):
        offsets = defaultdict(list)
        for number, terms in rows:
            for term in terms.split():
                offsets[term].append(number % BLOCK)
        wanted.add((index_id, block, term, packed(each)) for term, each in offsets.items())
    posted = select(index_postings).where(index_postings.c.index_id == index_id)
    return wanted == Tally().add(each_row(connection, posted))


def _of_logs(connection: Connection, reached: _Revisions) -> Iterator[str]:
    counted: Counter[tuple[str, str, bytes, str]] = Counter()

    cleared = {(each.contract, each.collection): each.position for each in each_row(connection, select(cleared_logs))}

    def live(query: Any) -> Iterator[Any]:
        rows = each_row(connection, query)
        return (each for each in rows if each.position > cleared.get((each.contract, each.collection), -math.inf))

    def count(row: Any) -> None:
        counted[row.contract, row.collection, row.tag, "entries"] += 1
        counted[row.contract, row.collection, row.tag, "bytes"] += len(row.value.encode())

    for row in live(select(entries, literal(b"").label("tag"))):
        name = f"{row.contract}/{row.collection}: the entry {_shown(row.id)}"
        if not isinstance(_parsed(row.value), dict):
            yield f"{name} is not a JSON object"
        if row.position > reached[row.contract, row.collection]:
            yield f"{name} is past the end of its log"
        count(row)
    same_entry = and_(*(column == entry_tags.c[column.name] for column in entries.primary_key))
    for row in live(select(entry_tags, entries.c.value).outerjoin(entries, same_entry)):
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
