"""troth problems"""

import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from troth.cli import problems_analysis
from troth.cli.common import (
    CannotDo,
    allow_read_option,
    db_option,
    in_store,
    load_contract,
    missing_store,
    reported,
    require_store,
    store_argument,
)

if TYPE_CHECKING:
    from troth.server.apps.problems.notebook import Notebook

_HOOK_SECONDS = 30


@click.group(commands=problems_analysis.COMMANDS)
def problems() -> None:
    """The digest of open problems, and the analysis of past bets."""


@problems.command()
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

        notebook = _stored(db)
        for line in digest(notebook, parked(notebook, allow_read)):
            click.echo(line)


@problems.command()
@allow_read_option
@db_option
def wake(allow_read: tuple[Path, ...], db: str | None) -> None:
    """Measure every wake condition, and list the ripe ones first."""
    from troth.server.apps.problems.digest import listing
    from troth.server.apps.problems.wake import parked

    require_store(db)
    click.echo("\n".join(listing(parked(_stored(db), allow_read))) or "Nothing has a wake condition.")


@problems.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@db_option
def import_(file: Path, db: str | None) -> None:
    """Add the problems and sparks of a store.json, with their ids.

    Nothing changes if the file is damaged, or if the store holds other content under one of its ids.
    """
    from troth.contract import ContractError
    from troth.contract.terminal import printable
    from troth.server.apps.problems.notebook import CONTRACT
    from troth.server.apps.problems.storefile import read_store_file
    from troth.server.apps.problems.transfer import Clash, add_all

    with reported(ContractError):
        document, contract = read_store_file(file), load_contract(CONTRACT)
    try:
        counts = in_store(db, lambda connection: add_all(connection, contract, document))
    except Clash as clash:
        raise CannotDo(printable(str(clash))) from None
    click.echo(f"Added problems: {counts['problems']}, sparks: {counts['sparks']}. Already there: {counts['known']}.")
    if counts["starters"]:
        click.echo(f"Unused starter problems removed: {counts['starters']}.")


@problems.command()
@db_option
def export(db: str | None) -> None:
    """Print all problems and sparks as a store.json."""
    from troth.server.apps.problems.notebook import CONTRACT
    from troth.server.apps.problems.transfer import exported

    require_store(db)
    contract = load_contract(CONTRACT)
    document = in_store(db, lambda connection: exported(connection, contract), write=False)
    # Bytes, so that a file is UTF-8 in any locale. A terminal gets escapes, which cannot act on it.
    with reported(OSError):
        click.echo(json.dumps(document, indent=2, ensure_ascii=sys.stdout.isatty()).encode())


def _stored(db: str | None) -> "Notebook":
    from troth.server.apps.problems.notebook import Notebook

    return in_store(db, Notebook.read, write=False)


def _hook(allow_read: tuple[Path, ...], db: str | None) -> dict[str, object]:
    """Every path is absolute, since the client has its own folder, PATH and environment."""
    words = [sys.executable, "-P", "-m", "troth.cli", "problems", "digest", "--db", store_argument(db)]
    for folder in allow_read:
        words += ["--allow-read", str(folder)]
    command = {"type": "command", "command": shlex.join(words), "timeout": _HOOK_SECONDS}
    return {"hooks": {"SessionStart": [{"hooks": [command]}]}}
