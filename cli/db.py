"""troth db"""

import sys
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path

import click

from troth.server.surfaces.commands import (
    CannotDo,
    db_option,
    opened_store,
    require_store,
    store_location,
    unopened_store,
)

_PROBLEMS_SHOWN = 50


@click.group()
def db() -> None:
    """Look after the store. Servers may go on using it."""


@db.command()
@click.argument("file", type=click.Path(path_type=Path))
@db_option
def backup(file: Path, db: str | None) -> None:
    """Save one snapshot of the store as FILE, a new SQLite store."""
    from troth.server.storage.copying import back_up

    if ":/" in str(file):
        raise CannotDo("A backup is a file. `troth db copy` takes a URL.")
    require_store(db)
    with unopened_store(store_location(db)) as database:
        back_up(database, file)
    click.echo(f"Saved {database.name} as {click.format_filename(file)}, {file.stat().st_size:,} bytes.")


@db.command()
@db_option
def check(db: str | None) -> None:
    """Read the whole store, and exit 1 if it is damaged or contradicts itself."""
    from sqlalchemy import Connection

    from troth.contract.terminal import printable
    from troth.server.storage.checking import contradictions
    from troth.server.storage.copying import in_current_layout

    def first_few(connection: Connection) -> list[str]:
        with closing(contradictions(connection)) as found:
            return list(islice(found, _PROBLEMS_SHOWN + 1))

    require_store(db)
    with unopened_store(store_location(db)) as database:
        if not (problems := database.damage()):
            with in_current_layout(database) as current:
                problems = current.run_upkeep(first_few)
    for problem in problems[:_PROBLEMS_SHOWN]:
        click.echo("\n".join(map(printable, problem.splitlines())))
    if len(problems) > _PROBLEMS_SHOWN:
        click.echo("Further problems are not shown.")
    click.echo(f"{database.name} is {'damaged' if problems else 'sound'}.")
    sys.exit(bool(problems))


@db.command()
@click.argument("places", metavar="[SOURCE] TARGET", nargs=-1, required=True)
@db_option
def copy(places: tuple[str, ...], db: str | None) -> None:
    """Copy all of a store into an empty one, on either engine. SOURCE is --db by default."""
    from troth.server.storage import copying

    if len(places) > 2 or "" in places:
        raise click.UsageError("Give a TARGET, or a SOURCE and a TARGET.")
    source_db, target_db = (db, *places)[-2:]
    require_store(source_db)
    with unopened_store(store_location(source_db)) as source, ExitStack() as stack:
        copying.refuse_damage(source.name, source.damage())
        current = stack.enter_context(copying.in_current_layout(source))
        target = stack.enter_context(opened_store(target_db)).database
        counts = copying.copy(current, target)
        is_behind = copying.is_behind(target, stack.enter_context(copying.in_current_layout(source)))
    rows = ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)
    click.echo(f"Copied {source.name} to {target.name}, and read it back. Rows: {rows or 'none'}.")
    if is_behind:
        click.echo(f"{source.name} was written to meanwhile, and the copy lacks those writes.", err=True)
        sys.exit(1)
