"""Find what keeps a SQLite file from being read, in whatever layout it has. No finding quotes a value."""

import sqlite3
from collections.abc import Iterator

from sqlalchemy import Table

from troth.server.storage.migrations import VERSION
from troth.server.storage.tables import metadata

# The driver raises UnicodeDecodeError when SQLite's own message quotes bytes of the schema that are not text.
UNREADABLE_SCHEMA = "its schema is damaged"
# Stands for text that is not UTF-8. Its type fits no column.
_NOT_TEXT = object()


def damage_in(connection: sqlite3.Connection) -> list[str]:
    connection.text_factory = _text
    try:
        lines = [line for (line,) in connection.execute("PRAGMA integrity_check") if line != "ok"]
        return [UNREADABLE_SCHEMA if each is _NOT_TEXT else each for each in lines] or list(_in_rows(connection))
    except UnicodeDecodeError:
        return [UNREADABLE_SCHEMA]
    except sqlite3.Error as error:
        if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise
        return [str(error)]


def _in_rows(connection: sqlite3.Connection) -> Iterator[str]:
    present = {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    if VERSION.name not in present or not connection.execute(f"SELECT * FROM {VERSION.name}").fetchall():
        yield "it does not say which layout it has"
    for table in (VERSION, *metadata.tables.values()):
        if table.name in present:
            yield from (f"{table.name}.{name} has a value that it cannot hold" for name in _misfits(connection, table))


def _misfits(connection: sqlite3.Connection, table: Table) -> list[str]:
    """SQLite stores any value in any column, and its own check does not look inside one."""
    rows = connection.execute(f"SELECT * FROM {table.name}")
    shapes = {tuple(map(type, row)) for row in rows}
    found = []
    for position, (name, *_) in enumerate(rows.description):
        if (column := table.columns.get(name)) is not None:
            wanted = int if column.type.python_type is bool else column.type.python_type
            if {each[position] for each in shapes} - {wanted, type(None)}:
                found.append(name)
    return found


def _text(data: bytes) -> object:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return _NOT_TEXT
