"""troth problems priors | rank | calibrate | invariants"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from troth.cli.common import db_option, in_store, store_path

if TYPE_CHECKING:
    from troth.server.problems.notebook import Notebook


@click.command()
@db_option
def priors(db: str | None) -> None:
    """List each resolved spark's prior beside what happened."""
    from troth.server.problems.analysis.priors import priors_lines

    _show(priors_lines(_notebook(db)))


COMMANDS = (priors,)


def _notebook(db: str | None) -> "Notebook":
    """Opening a store would create it, so one that is not there reads as empty."""
    from troth.server.problems.notebook import Notebook

    return in_store(db, Notebook.read, write=False) if store_path(db).exists() else Notebook([], [])


def _show(lines: Iterable[str]) -> None:
    from troth.contract.terminal import printable

    for line in lines:
        click.echo(printable(line))
