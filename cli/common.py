"""Options and failures that several commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from troth.contract import Contract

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


def store_path(given: str | None) -> Path:
    import platformdirs

    if not given:
        return platformdirs.user_data_path("troth", appauthor=False) / "troth.db"
    location = given.removeprefix("sqlite:///")
    if "://" in location or location in ("", ":memory:"):
        raise CannotDo("--db takes the path of a SQLite file, or sqlite:///PATH.")
    return Path(location).expanduser()


def has_store(db: str | None) -> bool:
    """Asked first by a command that only reads, since opening a store makes one."""
    with reported(OSError):
        return store_path(db).exists()


def require_store(db: str | None) -> None:
    if not has_store(db):
        raise CannotDo(f"There is no store at {store_path(db)}. Give --db the one that the server uses.")


def in_store(db: str | None, work: Callable[["Connection"], T], *, write: bool = True) -> T:
    from sqlalchemy.exc import DBAPIError

    from troth.server.failures import SetupError
    from troth.server.storage.store import Store

    with reported(SetupError), Store(store_path(db)) as store:
        try:
            return store.run(work, write=write)
        except DBAPIError as error:
            raise CannotDo(f"Cannot use the store {store.path}: {error.orig}.") from None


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
db_option = click.option(
    "--db",
    metavar="PATH",
    envvar="TROTH_DB",
    show_envvar=True,
    help="The store.  [default: troth.db in your data folder]",
)


def reaching_options(command: Callable[..., T]) -> Callable[..., T]:
    """How to reach a server of someone else's."""
    options = [
        click.option(
            "--env", metavar="K=V", multiple=True, help="For a started server. {tmp} is a folder that lasts the run."
        ),
        click.option("--token-env", metavar="VAR", help="The variable that holds a bearer token."),
        click.option("--header", metavar="'NAME: VALUE'", multiple=True, help="A header for every request."),
        click.option(
            "--timeout",
            type=click.FloatRange(0, 3600, min_open=True),
            default=15,
            metavar="S",
            help="For each call, and for starting.  [default: 15]",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command
