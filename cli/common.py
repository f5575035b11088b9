"""Options and failures that several commands share."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from troth.server.surfaces.commands import CannotDo, opened_store, reported

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from troth.contract import Contract

T = TypeVar("T")

DEFAULT_CONTRACT = "activities"
DEFAULT_PORT = 8765


def load_contract(name: str) -> "Contract":
    from troth.contract import ContractError, load

    with reported(ContractError):
        return load(name)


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
timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0, 3600, min_open=True),
    default=15,
    metavar="S",
    help="For each call, and for starting.  [default: 15]",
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
