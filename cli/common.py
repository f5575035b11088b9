"""Options and failures that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from troth.contract import Contract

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
db_option = click.option(
    "--db",
    metavar="PATH",
    envvar="TROTH_DB",
    show_envvar=True,
    help="The store.  [default: troth.db in your data folder]",
)
