"""Options and failures that several commands share."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import unquote

import click

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from troth.contract import Contract
    from troth.server.storage.database import Database
    from troth.server.storage.store import Location, Store

T = TypeVar("T")

DEFAULT_CONTRACT = "activities"
DEFAULT_PORT = 8765


class CannotDo(click.ClickException):
    exit_code = 2


@contextmanager
def reported(*kinds: type[Exception]) -> Iterator[None]:
    """Show these exceptions as their message alone, and exit 2."""
    try:
        yield
    except kinds as error:
        raise CannotDo(str(error)) from None


def load_contract(name: str) -> "Contract":
    from troth.contract import ContractError, load

    with reported(ContractError):
        return load(name)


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


def in_store(db: str | None, work: Callable[["Connection"], T], *, write: bool = True) -> T:
    with opened_store(db) as store:
        return store.run(work, write=write)


contract_option = click.option(
    "--contract",
    "contract_name",
    metavar="NAME|DIR",
    default=DEFAULT_CONTRACT,
    show_default=True,
    help="A bundled contract, or a contract's folder.",
)
contracts_option = click.option(
    "--contract",
    "contract_names",
    metavar="NAME|DIR",
    multiple=True,
    help=f"A contract to serve; repeatable.  [default: {DEFAULT_CONTRACT}]",
)
handlers_option = click.option(
    "--handlers",
    "handler_files",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    help="The Python file that serves a contract of your own.",
)
allow_read_option = click.option(
    "--allow-read",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    multiple=True,
    help="A folder whose files a tool may read; repeatable. There is none by default.",
)
timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0, 3600, min_open=True),
    default=15,
    metavar="S",
    help="For each call, and for starting.  [default: 15]",
)
db_option = click.option(
    "--db",
    metavar="PATH|URL",
    envvar="TROTH_DB",
    show_envvar=True,
    help="The store: a SQLite file, or postgresql://…  [default: troth.db in your data folder]",
)


def with_options(
    command: Callable[..., T], options: Sequence[Callable[[Callable[..., T]], Callable[..., T]]]
) -> Callable[..., T]:
    """The help lists them in the order given."""
    for option in reversed(options):
        command = option(command)
    return command


def reaching_options(command: Callable[..., T]) -> Callable[..., T]:
    """How to reach a server of someone else's."""
    options = [
        click.option(
            "--env", metavar="K=V", multiple=True, help="For a started server. {tmp} is a folder that lasts the run."
        ),
        click.option("--token-env", metavar="VAR", help="The variable that holds a bearer token."),
        click.option("--header", metavar="'NAME: VALUE'", multiple=True, help="A header for every request."),
        timeout_option,
    ]
    return with_options(command, options)


def as_argument(folder: Path) -> str:
    """A bare name could be taken for a bundled contract, or for a flag."""
    from troth.contract.format.loader import bundled_names

    return f"./{folder}" if str(folder) in bundled_names() or str(folder).startswith("-") else str(folder)


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    with reported(OSError):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("x", encoding="utf-8", newline="\n") as file:
                file.write(text)


def require_empty(folder: Path) -> None:
    with reported(OSError):
        if folder.exists() and any(folder.iterdir()):
            raise CannotDo(f"{folder} is not empty. Name a new folder; nothing was written.")
