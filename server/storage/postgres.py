"""A store in one schema of a PostgreSQL database, which any number of replicas may share."""

import asyncio
import math
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import psycopg
from psycopg.abc import ConnDict, PQGen
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy import Connection, NullPool, create_engine, inspect

from troth.server.failures import KeyTooLong, SetupError, StoreError
from troth.server.storage import database, migrations
from troth.server.storage.tables import metadata

T = TypeVar("T")

ANSWER_SECONDS = 10.0
"""For any one statement. A frozen server keeps its connections open, so only the client can time that."""

_RECONNECT_SECONDS = 0.25
_LOCK_CLASS = int.from_bytes(b"Trth")
_MARK = "Troth store"

# Each gives way to the URL, and to libpq's variable.
_DEFAULTS = {
    "connect_timeout": ("PGCONNECT_TIMEOUT", "5"),
    "application_name": ("PGAPPNAME", "troth"),
}
_OF_SEVERAL_HOSTS = {"target_session_attrs": ("PGTARGETSESSIONATTRS", "read-write")}
_PLACE = """
    SELECT current_setting('server_encoding'), oid::int, set_config('search_path', quote_ident(nspname), false)
    FROM pg_namespace WHERE nspname = current_schema()
"""
# A writer that freezes would hold the lock for good, so the server ends its session. Stronger syncing is left as it is.
_WRITER_SETTINGS = """
    SET lock_timeout = {lock}; SET idle_in_transaction_session_timeout = {answer};
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""


class _TimeoutConnection(psycopg.Connection[Any]):
    is_patient = False

    def wait(self, gen: PQGen[T], interval: float = 0.1, timeout: float | None = None) -> T:
        try:
            return super().wait(gen, interval, timeout if self.is_patient else ANSWER_SECONDS)
        except psycopg.OperationalError as error:
            if error.sqlstate is None:
                # Not the server's answer, so the statement may still be running.
                self.close()
            raise


def _parts_of(url: str) -> ConnDict:
    # libpq's message would quote the password. So would a later one, where a raw @ or / has moved it to another part.
    with suppress(psycopg.Error, ValueError):
        parts = conninfo_to_dict(url)
        if not any("@" in str(parts.get(name)) for name in ("host", "port", "dbname")):
            return parts
    raise SetupError(
        "That is not a PostgreSQL URL. Write postgresql://USER@HOST:PORT/DATABASE, and percent-encode any @, / or %."
    )


class Postgres(database.Database):
    def __init__(self, url: str) -> None:
        given = _parts_of(url)
        usual = _DEFAULTS | (_OF_SEVERAL_HOSTS if "," in str(given.get("host")) else {})
        defaults = {name: value for name, (variable, value) in usual.items() if variable not in os.environ}
        self._conninfo = make_conninfo("", **defaults | given | {"client_encoding": "UTF8"})
        self._schema_id = 0
        engine = create_engine(
            "postgresql+psycopg://",
            creator=lambda: _TimeoutConnection.connect(self._conninfo, autocommit=True),
            poolclass=NullPool,
            hide_parameters=True,
            use_native_hstore=False,
        )
        port = f":{given['port']}" if "port" in given else ""
        super().__init__(f"postgresql://{given.get('host', '')}{port}/{given.get('dbname', '')}", engine)

    def exists(self) -> bool:
        return self.run(self._is_claimed, write=False)

    def is_up_to_date(self) -> bool:
        return self.run(self._is_ready, write=False)

    def open(self) -> None:
        if not self.is_up_to_date():
            # Not begun as a write, whose wait for the lock is short.
            self.run_upkeep(self._migrate)

    async def follow_commits(self, on_commit: Callable[[], None]) -> None:
        while True:
            with suppress(psycopg.Error, TimeoutError):
                listener = await psycopg.AsyncConnection.connect(self._conninfo, autocommit=True)
                try:
                    await self._listen(listener, on_commit)
                finally:
                    await listener.close()
            await asyncio.sleep(_RECONNECT_SECONDS)

    def damage(self) -> list[str]:
        """PostgreSQL checks each page as it is read, and its `pg_amcheck` needs rights that a store's user lacks."""
        return []

    def run_upkeep(self, work: Callable[[Connection], T], *, write: bool = False) -> T:
        def unhurried(connection: Connection) -> T:
            driver = cast("_TimeoutConnection", connection.connection.dbapi_connection)
            for limit in ("lock_timeout", "statement_timeout", "idle_in_transaction_session_timeout"):
                driver.execute(f"SET LOCAL {limit} = 0")
            driver.is_patient = True
            try:
                return work(connection)
            finally:
                driver.is_patient = False

        return self.run(unhurried, write=write)

    @property
    def _lock(self) -> str:
        return f"SELECT pg_advisory_xact_lock({_LOCK_CLASS}, {self._schema_id})"

    @property
    def _channel(self) -> str:
        return f'"troth {self._schema_id}"'

    async def _listen(self, listener: psycopg.AsyncConnection[Any], on_commit: Callable[[], None]) -> None:
        while True:
            # Repeated, since a connection that the network has dropped would otherwise just fall silent.
            async with asyncio.timeout(ANSWER_SECONDS):
                await listener.execute(f"LISTEN {self._channel}")
            on_commit()
            async for _ in listener.notifies(timeout=ANSWER_SECONDS):
                on_commit()

    def _connect(self, *, write: bool) -> Connection:
        connection = self._engine.connect()
        try:
            cursor = connection.connection.cursor()
            cursor.execute(_PLACE)
            if not (place := cursor.fetchone()):
                raise SetupError(f"{self.name} has no schema on its search_path that this user may use. Create one.")
            encoding, self._schema_id, _ = place
            if encoding != "UTF8":
                raise SetupError(f"{self.name} has the encoding {encoding}. Create a database with ENCODING 'UTF8'.")
            lock, answer = (math.ceil(1000 * each) for each in (database.LOCK_WAIT_SECONDS, ANSWER_SECONDS))
            # The server would not notice that a waiting statement's client has given up.
            cursor.execute(f"SET statement_timeout = {answer}")
            if write:
                cursor.execute(_WRITER_SETTINGS.format(lock=lock, answer=answer))
        except BaseException:
            connection.invalidate()
            raise
        return connection

    def _begin(self, connection: Connection, *, write: bool) -> None:
        # A writer's snapshot has to be newer than its lock, and a reader's has to last.
        writing = f"BEGIN ISOLATION LEVEL READ COMMITTED; {self._lock}"
        connection.connection.cursor().execute(writing if write else "BEGIN ISOLATION LEVEL REPEATABLE READ")

    def _commit(self, connection: Connection, *, write: bool) -> None:
        connection.connection.cursor().execute("COMMIT")
        if write:
            # On its own, since a transaction that notifies holds one lock of the whole cluster until it has synced.
            # The write is safe by now, and a listener that misses this looks again when it repeats its LISTEN.
            with suppress(psycopg.Error):
                connection.connection.cursor().execute(f"NOTIFY {self._channel}")

    def _described(self, error: BaseException) -> StoreError:
        code = getattr(error, "sqlstate", None) or type(error).__name__.lstrip("_")
        # Later lines quote rows.
        cause = str(error).strip().partition("\n")[0].removeprefix("connection failed: ")
        kind = KeyTooLong if isinstance(error, psycopg.errors.ProgramLimitExceeded) else StoreError
        return kind(self.name, code, cause.rstrip("."))

    def _is_claimed(self, connection: Connection) -> bool:
        """The schema may hold other tables, but none with the name of one of Troth's."""
        tables, version = inspect(connection), migrations.VERSION.name
        taken = set(tables.get_table_names()) & {version, *metadata.tables}
        if taken and (version not in taken or tables.get_table_comment(version)["text"] != _MARK):
            raise SetupError(
                f"{self.name} is not a Troth store, as it has another program's table {min(taken)}, and was left as "
                "it is. Give --db another database or schema."
            )
        return bool(taken)

    def _is_ready(self, connection: Connection) -> bool:
        return self._is_claimed(connection) and self._is_current(connection)

    def _migrate(self, connection: Connection) -> None:
        """Replicas that start together wait here for the first, however long it takes."""
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        connection.exec_driver_sql(self._lock)
        if not self._is_ready(connection):
            migrations.bring_up_to_date(connection)
            connection.exec_driver_sql(f"COMMENT ON TABLE {migrations.VERSION.name} IS '{_MARK}'")
