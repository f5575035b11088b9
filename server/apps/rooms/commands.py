"""troth rooms"""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from troth.server import CannotDo, db_option, open_store, reported, require_store

if TYPE_CHECKING:
    from troth.server import AppStore

_FOLLOW_SECONDS = 0.2


@click.group()
def commands() -> None:
    """Import and export the messages of rooms."""


@commands.command("import")
@click.argument("directory", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@db_option
def import_(directory: Path, db: str | None) -> None:
    """Add the rooms in a data directory of agent-communication-mcp. A repeat adds only what is new.

    Exits 1 if something could not be read. The rest is imported all the same.
    """
    from troth.server import SetupError
    from troth.server.apps.rooms.importing import Import, require_data_directory

    with reported(SetupError):
        require_data_directory(directory)
    with _working(db) as (store, report):
        counts = Import(store, directory, report).run()
        added = ", ".join(f"{kind}: {counts[kind]}" for kind in ("rooms", "members", "cursors", "messages"))
        click.echo(f"Added {added}. Messages already there: {counts['known']}.")


@commands.command()
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--follow", is_flag=True, help="Go on appending new messages until it is stopped.")
@db_option
def export(directory: Path, follow: bool, db: str | None) -> None:
    """Append to DIR/rooms/NAME/messages.jsonl the messages that it lacks.

    Exits 1 if a room could not be written. The others are exported all the same.
    """
    from troth.server.apps.rooms.exporting import Export

    require_store(db)
    signals: list[int] = []
    for stop in (signal.SIGTERM, signal.SIGINT) if follow else ():
        signal.signal(stop, lambda number, _: signals.append(number))
    with _working(db) as (store, report):
        exporting = Export(store, directory, report)
        exporting.run()
        while follow and not signals:
            time.sleep(_FOLLOW_SECONDS)
            exporting.run()
        click.echo(f"Messages appended: {exporting.written}.")


@contextmanager
def _working(db: str | None) -> Iterator[tuple["AppStore", Callable[[str], None]]]:
    """The store, and a way to report what is left out, which makes the exit code 1."""
    from troth.contract.terminal import printable
    from troth.server import StoreError
    from troth.server.apps.rooms.app import app

    is_whole = True

    def report(problem: str) -> None:
        nonlocal is_whole
        is_whole = False
        click.echo("\n".join(map(printable, problem.split("\n"))), err=True)

    with open_store(db, app) as store:
        try:
            yield store, report
        except StoreError as error:
            raise CannotDo(f"{error} Run the command again to go on.") from None
    if not is_whole:
        raise click.exceptions.Exit(1)
