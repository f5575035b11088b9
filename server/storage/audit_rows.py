"""The rows of the audit log."""

import json
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, NamedTuple, TypeAlias

from sqlalchemy import ColumnElement, Connection, bindparam, func, insert, select, tuple_, update

from troth.contract.documents.values import compact
from troth.server.clock import timestamp
from troth.server.storage.statement import Statement, delete_some
from troth.server.storage.tables import audit

Result: TypeAlias = Literal["ok", "replayed", "refused", "denied", "failed", "unknown"]
Row: TypeAlias = dict[str, Any]

RETENTION = timedelta(days=30)
"""Of every row but those of writes that took effect."""

_INSERT = Statement(insert(audit).inline().values({c.name: bindparam(c.name) for c in audit.c if not c.primary_key}))


class About(NamedTuple):
    """Which rows are wanted, by what they name. With no `kind`, the name may be of any."""

    name: str
    kind: str
    actions: Sequence[str]
    """Those whose plain ids are of that kind."""


def save(connection: Connection, *rows: Row) -> None:
    _INSERT.run(connection, *rows)


def add(connection: Connection, row: Row) -> int:
    """Gives the id by which it can be replaced."""
    return int(connection.execute(insert(audit).values(row).returning(audit.c.id)).scalar_one())


def replace(connection: Connection, row_id: int, row: Row) -> None:
    connection.execute(update(audit).where(audit.c.id == row_id).values(row))


def delete_expired(connection: Connection, most: int) -> int:
    return delete_some(connection, audit, most, ~audit.c.permanent, audit.c.at < timestamp(-RETENTION))


def newest(connection: Connection, limit: int, chosen: Mapping[str, str], about: About, before: str) -> list[Row]:
    """`chosen` has the values of some columns. `before` is the `place` of a row, or any other text for the start."""
    query = select(audit).filter_by(**{name: _as_text(each) for name, each in chosen.items()})
    if about.name:
        query = query.where(_naming(about))
    at, _, row_id = _as_text(before).partition("_")
    if row_id.isdecimal() and len(row_id) < 19:
        query = query.where(tuple_(audit.c.at, audit.c.id) < (at, int(row_id)))
    rows = connection.execute(query.order_by(audit.c.at.desc(), audit.c.id.desc()).limit(limit)).mappings()
    return [{**row, "ids": json.loads(row["ids"]), "place": f"{row['at']}_{row['id']}"} for row in rows]


def _naming(about: About) -> ColumnElement[bool]:
    def holds(text: str) -> ColumnElement[bool]:
        # Not LIKE, which ignores case on SQLite.
        return func.replace(audit.c.ids, text, "") != audit.c.ids

    name = compact(about.name)
    as_plain_id = holds(f"[{name}") | holds(f",{name}")
    if not about.kind:
        return as_plain_id | holds(f":{name}}}")
    return holds(compact({about.kind: about.name})) | (audit.c.action.in_(about.actions) & as_plain_id)


def _as_text(given: str) -> str:
    """PostgreSQL refuses NUL even in a comparison."""
    return given.replace("\0", "\N{REPLACEMENT CHARACTER}")
