"""Core statements that are compiled once for each engine, and run on the driver's own cursor.

Executing through SQLAlchemy costs several times what SQLite takes for a row, and every call runs a dozen of these.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import import_module
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import (
    BindParameter,
    ClauseElement,
    ColumnElement,
    Connection,
    Dialect,
    Table,
    bindparam,
    delete,
    select,
    tuple_,
)
from sqlalchemy.sql.compiler import SQLCompiler

Values = Mapping[str, object]

_MEMBER_NAMES = [f"member{number}" for number in range(64)]


class _Compiled(NamedTuple):
    text: str
    constants: dict[str, object]
    in_order: Callable[[Values], Any] | None
    """For a driver that takes its parameters by position."""

    def parameters(self, values: Values) -> Any:
        values = {**self.constants, **values} if self.constants else values
        return self.in_order(values) if self.in_order else values


def _picker(names: Sequence[str]) -> Callable[[Values], Any]:
    # Given one name, `itemgetter` would return no tuple.
    return itemgetter(*names) if len(names) > 1 else lambda values: [values[name] for name in names]


class Statement:
    def __init__(self, source: ClauseElement | Callable[[Dialect], ClauseElement]) -> None:
        self._source = source
        self._by_engine: dict[str, _Compiled] = {}

    def rows(self, connection: Connection, values: Values) -> Sequence[tuple[Any, ...]]:
        compiled, cursor = self._compiled(connection.dialect), connection.connection.cursor()
        cursor.execute(compiled.text, compiled.parameters(values))
        return cursor.fetchall()

    def scalar(self, connection: Connection, values: Values) -> Any:
        """None where there is no row."""
        return found[0][0] if (found := self.rows(connection, values)) else None

    def run(self, connection: Connection, *each: Values) -> None:
        if not each:
            return
        compiled, cursor = self._compiled(connection.dialect), connection.connection.cursor()
        if len(each) == 1:
            cursor.execute(compiled.text, compiled.parameters(each[0]))
        else:
            cursor.executemany(
                compiled.text, list(map(compiled.parameters if compiled.constants else compiled.in_order or dict, each))
            )

    def _compiled(self, dialect: Dialect) -> _Compiled:
        if (known := self._by_engine.get(dialect.name)) is None:
            source = self._source if isinstance(self._source, ClauseElement) else self._source(dialect)
            compiled = source.compile(dialect=dialect)
            assert isinstance(compiled, SQLCompiler)
            constants = {name: each.value for each, name in compiled.bind_names.items() if not each.required}
            in_order = None if compiled.positiontup is None else _picker(compiled.positiontup)
            known = self._by_engine[dialect.name] = _Compiled(compiled.string, constants, in_order)
        return known


class Among:
    """A query with an IN list of any length, which is sent a part at a time."""

    def __init__(self, build: Callable[[list[BindParameter[Any]]], ClauseElement]) -> None:
        self._build = build
        self._by_length: dict[int, Statement] = {}

    def rows(self, connection: Connection, values: Values, members: Sequence[object]) -> Iterator[tuple[Any, ...]]:
        for start in range(0, len(members), len(_MEMBER_NAMES)):
            named = dict(zip(_MEMBER_NAMES, members[start : start + len(_MEMBER_NAMES)], strict=False))
            if len(named) not in self._by_length:
                self._by_length[len(named)] = Statement(self._build(list(map(bindparam, named))))
            yield from self._by_length[len(named)].rows(connection, {**values, **named})


def given(*columns: ColumnElement[Any]) -> list[ColumnElement[bool]]:
    """Each column equals the parameter of its name."""
    return [each == bindparam(str(each.key)) for each in columns]


def delete_some(connection: Connection, table: Table, most: int, *where: ColumnElement[bool]) -> int:
    """Delete up to this many of the rows, and tell how many that was."""
    some = select(*table.primary_key).where(*where).limit(most)
    return connection.execute(delete(table).where(tuple_(*table.primary_key).in_(some))).rowcount


def upsert(table: Table, *, adding: bool = False, returning: ColumnElement[Any] | None = None) -> Statement:
    """Insert a row. If its key is there, replace the other columns, or add to them."""

    def build(dialect: Dialect) -> ClauseElement:
        insert = import_module(f"sqlalchemy.dialects.{dialect.name}").insert(table)
        others = (each for each in table.columns if not each.primary_key)
        changes = {c.name: c + insert.excluded[c.name] if adding else insert.excluded[c.name] for c in others}
        statement = insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes)
        return statement if returning is None else statement.returning(returning)  # type: ignore[no-any-return]

    return Statement(build)
