"""troth problems"""

import json
import shlex
import sys
from pathlib import Path

import click

from troth.server import (
    CannotDo,
    allow_read_option,
    db_option,
    missing_store,
    open_store,
    reported,
    require_store,
    store_argument,
)
from troth.server.apps.problems import analysis_commands

_HOOK_SECONDS = 30


@click.group(commands=analysis_commands.COMMANDS)
def commands() -> None:
    """The digest of open problems, and the analysis of past bets."""


@commands.command()
@click.option("--print-hook", is_flag=True, help="Print the JSON that has Claude Code or Codex run this at start-up.")
@allow_read_option
@db_option
def digest(print_hook: bool, allow_read: tuple[Path, ...], db: str | None) -> None:
    """Print what needs attention, or nothing if nothing does."""
    if print_hook:
        click.echo(json.dumps(_hook(allow_read, db), indent=2))
    elif not missing_store(db):
        from troth.server.apps.problems.digest import digest
        from troth.server.apps.problems.wake import parked

        notebook = analysis_commands.stored_notebook(db)
        for line in digest(notebook, parked(notebook, allow_read)):
            click.echo(line)


@commands.command()
@allow_read_option
@db_option
def wake(allow_read: tuple[Path, ...], db: str | None) -> None:
    """Measure every wake condition, and list the ripe ones first."""
    from troth.server.apps.problems.digest import listing
    from troth.server.apps.problems.wake import parked

    require_store(db)
    click.echo(
        "\n".join(listing(parked(analysis_commands.stored_notebook(db), allow_read))) or "Nothing has a wake condition."
    )


@commands.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@db_option
def import_(file: Path, db: str | None) -> None:
    """Add the problems and sparks of a store.json, with their ids.

    Nothing changes if the file is damaged, or if the store holds other content under one of its ids.
    """
    from troth.contract import ContractError
    from troth.contract.terminal import printable
    from troth.server.apps.problems.app import app
    from troth.server.apps.problems.storefile import read_store_file
    from troth.server.apps.problems.transfer import Clash, add_all

    with reported(ContractError):
        document = read_store_file(file)
    try:
        with open_store(db, app) as store:
            counts = store.write(lambda data: add_all(data, document))
    except Clash as clash:
        raise CannotDo(printable(str(clash))) from None
    click.echo(f"Added problems: {counts['problems']}, sparks: {counts['sparks']}. Already there: {counts['known']}.")
    if counts["starters"]:
        click.echo(f"Unused starter problems removed: {counts['starters']}.")


@commands.command()
@db_option
def export(db: str | None) -> None:
    """Print all problems and sparks as a store.json."""
    from troth.server.apps.problems.app import app
    from troth.server.apps.problems.transfer import exported

    require_store(db)
    with open_store(db, app) as store:
        document = store.read(exported)
    # Bytes, so that a file is UTF-8 in any locale. A terminal gets escapes, which cannot act on it.
    with reported(OSError):
        click.echo(json.dumps(document, indent=2, ensure_ascii=sys.stdout.isatty()).encode())


def _hook(allow_read: tuple[Path, ...], db: str | None) -> dict[str, object]:
    """Every path is absolute, since the client has its own folder, PATH and environment."""
    words = [sys.executable, "-P", "-m", "troth.cli", "problems", "digest", "--db", store_argument(db)]
    for folder in allow_read:
        words += ["--allow-read", str(folder)]
    command = {"type": "command", "command": shlex.join(words), "timeout": _HOOK_SECONDS}
    return {"hooks": {"SessionStart": [{"hooks": [command]}]}}
