"""troth token"""

import re

import click

from troth.cli.common import in_store
from troth.server.surfaces.commands import CannotDo, db_option


def _checked(name: str) -> str:
    if not re.fullmatch(r"[\w.@-]{1,64}", name):
        raise CannotDo("A token's name is up to 64 letters, digits and . _ @ -")
    return name


@click.group()
def token() -> None:
    """Manage bearer tokens."""


@token.command()
@click.argument("name")
@click.option(
    "--caller", type=click.Choice(["mcp", "http", "ui"]), required=True, help="Whom it acts as; ui is the owner."
)
@db_option
def add(name: str, caller: str, db: str | None) -> None:
    """Make a token and print it, this once."""
    from troth.server.storage import tokens

    click.echo(in_store(db, lambda connection: tokens.add(connection, _checked(name), caller)))


@token.command("list")
@db_option
def list_(db: str | None) -> None:
    """Show each token's name, caller and time of creation."""
    from troth.server.storage import tokens

    for each in in_store(db, tokens.listed, write=False):
        click.echo(f"{each.name}\t{each.caller}\t{each.created_at}")


@token.command()
@click.argument("name")
@db_option
def revoke(name: str, db: str | None) -> None:
    """End a token at once, in running servers too."""
    from troth.server.storage import tokens

    in_store(db, lambda connection: tokens.revoke(connection, _checked(name)))
