"""troth connect"""

import json
import math
import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from troth.cli.common import DEFAULT_PORT, contracts_option, handlers_option, load_contract
from troth.server.surfaces.commands import CannotDo, allow_read_option, db_option, store_argument, store_location

if TYPE_CHECKING:
    from troth.contract import Contract

# Claude Code ends an HTTP call that is silent for this long, and some versions of Codex end any call then.
_CLIENT_SECONDS = 60
# After its own time is up, a wait still has to reach the store and answer.
_SPARE_SECONDS = 30
_UNLIMITED_WAIT_SECONDS = 3600
# Claude Code's timers hold at most 2**31 - 1 milliseconds.
_LONGEST_TIMEOUT_SECONDS = 24 * 24 * 3600

# Those by which libpq finds a server and signs in. Any other PG variable is named only if it is set.
_POSTGRES_VARIABLES = (
    *("PGHOST", "PGHOSTADDR", "PGPORT", "PGDATABASE", "PGUSER", "PGPASSWORD", "PGPASSFILE", "PGSERVICE"),
    *("PGSERVICEFILE", "PGOPTIONS", "PGSSLMODE", "PGSSLROOTCERT", "PGSSLCERT", "PGSSLKEY"),
)


@click.command()
@click.argument("client", type=click.Choice(["codex", "claude"]))
@click.option("--url", help=f"The server's MCP endpoint.  [default: http://127.0.0.1:{DEFAULT_PORT}/mcp]")
@click.option("--stdio", is_flag=True, help="Have the client start its own server process instead.")
@click.option("--token-env", metavar="VAR", help="The variable from which the client takes its token.")
@click.option("--name", default="troth", show_default=True, help="What the client calls the server.")
@contracts_option
@handlers_option
@allow_read_option
@db_option
def connect(
    client: str,
    url: str | None,
    stdio: bool,
    token_env: str | None,
    name: str,
    contract_names: tuple[str, ...],
    handler_files: tuple[Path, ...],
    allow_read: tuple[Path, ...],
    db: str | None,
) -> None:
    """Print a client's configuration: TOML for ~/.codex/config.toml, or JSON for Claude Code's .mcp.json."""
    if stdio and (url or token_env):
        raise CannotDo("--stdio needs neither --url nor --token-env.")
    if allow_read and not stdio:
        raise CannotDo("--allow-read goes with --stdio. Otherwise give it to `troth serve`.")
    if not (name.isascii() and name.replace("-", "").replace("_", "").isalnum()):
        raise CannotDo("--name takes letters, digits, - and _.")
    if token_env and (not token_env.isidentifier() or re.fullmatch(r"troth_\w{43}", token_env)):
        raise CannotDo("--token-env takes the name of a variable, not the token.")
    if url and not re.fullmatch(r"https?://\S+", url, re.IGNORECASE):
        raise CannotDo(f"--url takes a whole address, such as http://127.0.0.1:{DEFAULT_PORT}/mcp.")
    server: dict[str, object] = (
        _own_process(contract_names, handler_files, allow_read, db)
        if stdio
        else {"url": url or f"http://127.0.0.1:{DEFAULT_PORT}/mcp"}
    )
    if not stdio:
        _tell_of_unused(handler_files)
    timeout = _timeout_seconds(_readable(contract_names))
    if client == "codex":
        _refuse_second_entry(name)
        # Claude Code passes on its whole environment, and Codex only a few variables and those named here.
        if stdio and (variables := [*_variables_of(contract_names, handler_files), *_store_variables(db)]):
            server["env_vars"] = variables
        server |= {"tool_timeout_sec": timeout} if timeout else {}
        # Without `required`, Codex silently drops a server that is slow to start.
        server |= {"required": True, "default_tools_approval_mode": "approve"}
        server |= {"bearer_token_env_var": token_env} if token_env else {}
        settings = (f"{key} = {_toml(value)}" for key, value in server.items())
        click.echo("\n".join(["", f"[mcp_servers.{name}]", *settings]))
        hint = "Add this to ~/.codex/config.toml."
    else:
        server = {"type": "stdio" if stdio else "http", **server}
        server |= {"timeout": timeout * 1000} if timeout else {}
        server |= {"headers": {"Authorization": f"Bearer ${{{token_env}}}"}} if token_env else {}
        click.echo(json.dumps({"mcpServers": {name: server}}, indent=2))
        hint = f"Save this as .mcp.json, or run: claude mcp add-json {name} {shlex.quote(json.dumps(server))}"
    if sys.stdout.isatty():
        click.echo(f"\n{hint}", err=True)


def _tell_of_unused(handler_files: tuple[Path, ...]) -> None:
    is_db_given = click.get_current_context().get_parameter_source("db") is ParameterSource.COMMANDLINE
    for flag, is_given in (("--handlers", handler_files), ("--db", is_db_given)):
        if is_given:
            click.echo(f"Warning: {flag} has no effect without --stdio. Give it to `troth serve`.", err=True)


def _readable(contract_names: tuple[str, ...]) -> "Iterator[Contract]":
    """A server elsewhere may have a contract that is not on this machine, and its entry works all the same."""
    for name in contract_names:
        try:
            yield load_contract(name)
        except CannotDo as error:
            click.echo(f"Warning: the entry has no time-out for --contract {name}. {error.message}", err=True)


def _timeout_seconds(contracts: "Iterable[Contract]") -> int | None:
    """What outlasts the longest wait that a tool allows, or None if the clients' own time-outs do."""
    waits = (tool.longest_wait for contract in contracts for tool in contract.tools.values())
    longest = max([0, *(_UNLIMITED_WAIT_SECONDS if each == math.inf else each for each in waits)])
    seconds = min(math.ceil(longest) + _SPARE_SECONDS, _LONGEST_TIMEOUT_SECONDS)
    return seconds if seconds > _CLIENT_SECONDS else None


def _variables_of(contract_names: tuple[str, ...], handler_files: tuple[Path, ...]) -> list[str]:
    """The environment variables that the served apps declare that they read."""
    from troth.server.assembly import bundled_modules
    from troth.server.failures import SetupError
    from troth.server.pipeline.loading import apps_in, run_file

    modules: list[ModuleType] = []
    sources: list[Contract | Path] = [*map(load_contract, contract_names), *handler_files]
    for source in sources:
        try:
            # What a file prints would end up in the client's configuration.
            with redirect_stdout(sys.stderr):
                modules += [run_file(source)] if isinstance(source, Path) else bundled_modules(source)
        except SetupError as error:
            click.echo(f"Warning: the entry names no variables for {source.name}. {error}", err=True)
    return list(dict.fromkeys(name for app in apps_in(modules) for name in app.variables))


def _store_variables(db: str | None) -> list[str]:
    if isinstance(store_location(db), Path):
        return []
    others = (name for name in sorted(os.environ) if re.fullmatch(r"PG[A-Z][A-Z_]*", name))
    return list(dict.fromkeys([*_POSTGRES_VARIABLES, *others]))


def _refuse_second_entry(name: str) -> None:
    """Codex does not start with a duplicate key in its configuration, which is what a second `>>` would leave."""
    import tomllib

    for folder in (os.environ.get("CODEX_HOME") or "~/.codex", ".codex"):
        config = Path(folder, "config.toml").expanduser()
        try:
            is_output = os.path.samestat(os.fstat(sys.stdout.fileno()), config.stat())
            servers = tomllib.loads(config.read_text(encoding="utf-8")).get("mcp_servers") if is_output else None
        except (OSError, ValueError):
            continue
        if isinstance(servers, dict) and name in servers:
            raise CannotDo(
                f"{config} already has [mcp_servers.{name}], and Codex refuses a duplicate key. "
                "Remove that entry first, or choose another --name."
            )


def _toml(value: object) -> str:
    """JSON's spelling is TOML's too, except for surrogate escapes and a raw DEL."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _own_process(
    contract_names: tuple[str, ...], handler_files: tuple[Path, ...], allow_read: tuple[Path, ...], db: str | None
) -> dict[str, object]:
    """Every path is absolute, since the client has its own folder, PATH and environment."""
    arguments = ["-P", "-m", "troth.cli", "serve", "--stdio", "--db", store_argument(db)]
    for contract in map(load_contract, contract_names):
        arguments += ["--contract", contract.name if contract.is_bundled else str(contract.folder.absolute())]
    for each in handler_files:
        arguments += ["--handlers", str(each.absolute())]
    for each in allow_read:
        arguments += ["--allow-read", str(each)]
    return {"command": sys.executable, "args": arguments}
