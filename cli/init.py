"""troth init"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from troth.cli.common import as_argument, load_contract, reaching_options, require_empty, write_files
from troth.cli.interruptions import treat_stop_signals_as_ctrl_c
from troth.server.surfaces.commands import CannotDo, reported

if TYPE_CHECKING:
    from troth.conformance.client.target import Target
    from troth.contract.documents.values import JsonObject

TEMPLATE = Path(__file__).with_name("template")


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--from", "url", metavar="URL", help="Draft it from the tools that this server lists.")
@click.option("--from-stdio", "command", metavar="CMD", help="Start this command, and draft it from that server.")
@reaching_options
def init(
    folder: Path,
    url: str | None,
    command: str | None,
    env: tuple[str, ...],
    token_env: str | None,
    header: tuple[str, ...],
    timeout: float,
) -> None:
    """Start a contract in DIR: a small working one with handlers, or a draft of a live server's.

    Drafting lists the server's tools and calls none of them. `troth probe --save DIR` calls them in a sandbox, and
    writes a contract that needs no editing.
    """
    if url is not None and command is not None:
        raise CannotDo("Choose --from or --from-stdio, not both.")
    if env and command is None:
        raise CannotDo("--env is for a server that is started with --from-stdio.")
    if (token_env or header) and url is None:
        raise CannotDo("--token-env and --header go with --from URL.")
    require_empty(folder)
    if url is None and command is None:
        _start_from_template(folder)
        return

    from troth.cli.reaching import reach

    with reported(ValueError):
        target = reach(url, command, env, token_env, header, timeout)
    flags = [("--env", each) for each in env] + [("--header", each) for each in header]
    flags += [("--token-env", token_env)] if token_env else []
    words = [url] if url else ["--stdio", command or ""]
    _start_from_server(folder, target, words + [word for pair in flags for word in pair])


def _start_from_template(folder: Path) -> None:
    files = sorted(path for pattern in ("*.py", "**/*.json") for path in TEMPLATE.glob(pattern))
    write_files(folder, {path.relative_to(TEMPLATE).as_posix(): path.read_text(encoding="utf-8") for path in files})
    contract, handlers = shlex.quote(as_argument(folder)), shlex.quote(str(folder / "handlers.py"))
    click.echo(f"Wrote a contract for bookmarks to {folder}, with its handlers. Next:\n")
    click.echo(f"  troth check --contract {contract} --handlers {handlers}")
    click.echo(f"  troth serve --contract {contract} --handlers {handlers}\n")
    click.echo("After changing it:\n")
    click.echo(f"  troth lint {contract}")
    click.echo(f"  troth generate --contract {contract}")


def _start_from_server(folder: Path, target: "Target", target_words: list[str]) -> None:
    import asyncio

    from troth.conformance.client.target import Unreachable
    from troth.contract import ContractError
    from troth.contract.draft.files import draft
    from troth.contract.draft.review import review
    from troth.contract.terminal import printable

    treat_stop_signals_as_ctrl_c()
    try:
        drafted = draft(folder.resolve().name, asyncio.run(_advertised(target)))
    except (Unreachable, ContractError) as error:
        raise CannotDo(printable(target.without_secrets(str(error)))) from None
    write_files(folder, drafted.files())
    contract = as_argument(folder)
    count = len(load_contract(contract).tools)
    check = shlex.join(map(target.without_secrets, ["troth", "check", *target_words, "--contract", contract]))
    lines = [f"Drafted {count} tool{'s' * (count != 1)} in {folder}. None was called.", ""]
    lines += map(target.without_secrets, review(drafted))
    lines += ["", "Then:", "", f"  troth lint {shlex.quote(contract)}", f"  {check}"]
    if not target.url:
        probe = shlex.join(map(target.without_secrets, ["troth", "probe", *target_words, "--save", "DIR"]))
        lines += ["", "Or have Troth learn a finished contract, by calling the tools in a sandbox:", "", f"  {probe}"]
    click.echo("\n".join(map(printable, lines)))


async def _advertised(target: "Target") -> "dict[str, JsonObject]":
    from troth.conformance.client.deployment_client import DeploymentClient

    async with DeploymentClient(target) as link:
        return link.tools
