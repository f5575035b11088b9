"""What someone who can read a store can do: make credentials, and look at what is stored."""

import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Event

import psycopg
from psycopg.rows import dict_row
from sqlalchemy import select

from tests.support.activities import fresh
from tests.support.processes import PATIENCE
from tests.support.wire import http
from troth.server.clock import timestamp
from troth.server.storage import sign_ins, tokens
from troth.server.storage.store import Store, database_at
from troth.server.storage.tables import metadata

INDEX_TABLES = [table for name, table in metadata.tables.items() if name.startswith("index")]


def in_store(db, work):
    with Store(db) as store:
        return store.run(work, write=True)


def new_token(db, caller, name=None):
    return in_store(db, lambda connection: tokens.add(connection, name or fresh(), caller))


def new_link(db):
    return in_store(db, sign_ins.new_link)


def calling(served, token):
    return http(served.url, headers={"Authorization": f"Bearer {token}"} if token else {})


@contextmanager
def signed_in(served):
    with http(served.url) as client:
        assert client.get(new_link(served.db)).status_code == 303
        yield client


def is_postgres(db):
    return str(db).startswith("postgresql://")


@contextmanager
def _driver_connection(db):
    if is_postgres(db):
        with psycopg.connect(db, row_factory=dict_row) as connection:
            yield connection
    else:
        with closing(sqlite3.connect(db, timeout=PATIENCE, isolation_level=None)) as connection:
            connection.row_factory = sqlite3.Row
            yield connection


def sql(db, statement, *values):
    """With ? for each value, on either engine."""
    with _driver_connection(db) as connection:
        if is_postgres(db):
            cursor = connection.execute(statement.replace("?", "%s"), values or None)
        else:
            cursor = connection.execute(statement, values)
        return [dict(row) for row in cursor] if cursor.description else []


def everything(db):
    def rows(connection, table):
        return [dict(row) for row in connection.execute(select(table).order_by(*table.primary_key)).mappings()]

    with closing(database_at(db)) as database:
        database.open()
        return database.run(lambda each: {n: rows(each, table) for n, table in metadata.tables.items()}, write=False)


def state(db):
    """All that is stored, but the audit log and the indexes, which follow in their own time.

    Tests compare it thousands of times, so it goes around SQLAlchemy.
    """

    def rows(connection, table):
        order = ", ".join(f'"{each.name}"' for each in table.primary_key)
        return connection.execute(f'SELECT * FROM "{table.name}" ORDER BY {order}').fetchall()

    with _driver_connection(db) as connection:
        tables = (each for each in metadata.tables.values() if each.name != "audit" and each not in INDEX_TABLES)
        return {table.name: rows(connection, table) for table in tables}


@contextmanager
def holding_the_lock(db):
    """As another process would, in the middle of a write."""
    held, done = Event(), Event()
    with ThreadPoolExecutor(1) as pool, Store(db) as store:
        holding = pool.submit(store.database.run_upkeep, lambda _: (held.set(), done.wait(PATIENCE)), write=True)
        try:
            assert held.wait(PATIENCE)
            yield
        finally:
            done.set()
            holding.result()


def approvals(db):
    rows = sql(db, "SELECT value FROM items WHERE contract = 'workspace' AND collection = 'approvals'")
    return [json.loads(each["value"]) for each in rows]


def waiting_for(db, arguments):
    return [each for each in approvals(db) if each.get("arguments") == arguments]


class Trail:
    """The audit rows of the calls that begin from now on."""

    def __init__(self, db):
        # Times are in milliseconds, so these pauses keep the calls before and after apart.
        time.sleep(0.002)
        self._db, self._since = db, timestamp()
        time.sleep(0.002)

    def rows(self, at_least=0):
        deadline = time.monotonic() + PATIENCE
        while len(rows := sql(self._db, "SELECT * FROM audit WHERE at >= ? ORDER BY at, id", self._since)) < at_least:
            assert time.monotonic() < deadline, f"Only {len(rows)} of {at_least} rows were saved: {rows}"
            time.sleep(0.05)
        return rows

    def holds(self, columns, expected):
        """Rows of one millisecond have no order, so none is compared."""
        found = [tuple(row[name] for name in columns.split()) for row in self.rows(len(expected))]
        assert sorted(found, key=repr) == sorted(expected, key=repr)


def forget_waiting_calls(db):
    """Only so many may wait, so tests that share a store make room."""
    sql(db, "DELETE FROM items WHERE contract = 'workspace' AND collection IN ('approvals', 'external_calls')")
