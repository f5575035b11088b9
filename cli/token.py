"""troth token"""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import click

from troth.cli.common import CannotDo, db_option, reported, store_path

if TYPE_CHECKING:
    from sqlalchemy import Connection

T = TypeVar("T")


def _in_store(db: str | None, work: Callable[["Connection"], T], *, write: bool = True) -> T:
    from sqlalchemy.exc import DBAPIError

    from troth.server.failures import SetupError
    from troth.server.storage.store import Store

    with reported(SetupError), Store(store_path(db)) as store:
        try:
            return store.run(work, write=write)
        except DBAPIError as error:
            raise CannotDo(f"Cannot use the store {store.path}: {error.orig}.") from None


def _checked(name: str) -> str:
    if not re.fullmatch(r"[\w.@-]{1,64}", name):
        raise CannotDo("A token's name is up to 64 letters, digits and . _ @ -")
    return name


@click.group()
def token() -> None:
    """Manage the bearer tokens of a server that is reachable from elsewhere."""


@token.command()
@click.argument("name")
@click.option("--caller", type=click.Choice(["mcp", "http"]), required=True, help="Whom the token acts as.")
@db_option
def add(name: str, caller: str, db: str | None) -> None:
    """Make a token and print it, this once."""
    from troth.server.storage import tokens

    click.echo(_in_store(db, lambda connection: tokens.add(connection, _checked(name), caller)))


@token.command("list")
@db_option
def list_(db: str | None) -> None:
    """Show each token's name, caller and time of creation."""
    from troth.server.storage import tokens

    for each in _in_store(db, tokens.listed, write=False):
        click.echo("\t".join(each))


@token.command()
@click.argument("name")
@db_option
def revoke(name: str, db: str | None) -> None:
    """End a token at once, in running servers too."""
    from troth.server.storage import tokens

    _in_store(db, lambda connection: tokens.revoke(connection, _checked(name)))
