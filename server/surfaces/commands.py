"""What a command needs to reach the store, whether it is Troth's or an app's. Nothing heavy is imported until then."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

import click

if TYPE_CHECKING:
    from troth.server.handlers.app import App
    from troth.server.storage.database import Database
    from troth.server.storage.store import Location, Store
    from troth.server.surfaces.app_store import AppStore


class CannotDo(click.ClickException):
    exit_code = 2


@contextmanager
def reported(*kinds: type[Exception]) -> Iterator[None]:
    """Show these exceptions as their message alone, and exit 2."""
    try:
        yield
    except kinds as error:
        raise CannotDo(str(error)) from None


def data_folder() -> Path:
    import platformdirs

    return platformdirs.user_data_path("troth", appauthor=False)


def store_location(given: str | None) -> "Location":
    if not given:
        return data_folder() / "troth.db"
    if url := re.match(r"postgres(ql)?(\+psycopg)?://", given):
        return f"postgresql://{given[url.end() :]}"
    location = given.removeprefix("sqlite:///")
    # A slip in a URL, or libpq's other syntax, would make a file with a password in its name.
    if re.search(r"://|^postgres(ql)?:|^[^/\\]*:[^/\\]*@|(^| )(host|dbname|password)=|^(:memory:)?$", location):
        raise CannotDo("--db takes the path of a SQLite file, sqlite:///PATH, or postgresql://USER@HOST/DATABASE.")
    with reported(RuntimeError):
        return Path(location).expanduser()


def store_argument(db: str | None) -> str:
    """For a command line in a client's configuration, which has its own folder and is no place for a secret."""
    location = store_location(db)
    if isinstance(location, Path):
        return str(location.absolute())
    if re.match(r"\w+://[^/@]*:[^/]*@", location) or re.search(r"[?&](ssl)?password=", unquote(location)):
        raise CannotDo("The database's password would go into a configuration file. Keep it in ~/.pgpass instead.")
    return location


def missing_store(db: str | None) -> str | None:
    """Its name, if it is not there. A command that only reads asks first, since opening a store makes one."""
    location = store_location(db)
    with reported(OSError):
        # Without importing an engine, since the digest's hook asks at each start of a client.
        if isinstance(location, Path) and not location.exists():
            return str(location)
        with unopened_store(location) as database:
            return None if database.exists() else database.name


def require_store(db: str | None) -> None:
    if name := missing_store(db):
        raise CannotDo(f"There is no store at {name}. Give --db the one that the server uses.")


@contextmanager
def unopened_store(location: "Location") -> Iterator["Database"]:
    from troth.server.failures import SetupError, StoreError
    from troth.server.storage.store import database_at

    with reported(SetupError, StoreError), closing(database_at(location)) as database:
        yield database


@contextmanager
def opened_store(db: str | None) -> Iterator["Store"]:
    from troth.server.failures import SetupError, StoreError
    from troth.server.storage.store import Store

    with reported(SetupError, StoreError), Store(store_location(db)) as store:
        yield store


@contextmanager
def open_store(db: str | None, app: "App") -> Iterator["AppStore"]:
    """The store that --db names, which is made if it is new. If it fails, the command ends with one line."""
    from troth.contract import ContractError
    from troth.server.surfaces.app_store import AppStore, contract_of

    with reported(ContractError):
        contract = contract_of(app)
    with opened_store(db) as store:
        yield AppStore(store, contract, app)


allow_read_option = click.option(
    "--allow-read",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    multiple=True,
    help="A folder whose files a tool may read; repeatable. There is none by default.",
)
db_option = click.option(
    "--db",
    metavar="PATH|URL",
    envvar="TROTH_DB",
    show_envvar=True,
    help="The store: a SQLite file, or postgresql://…  [default: troth.db in your data folder]",
)
