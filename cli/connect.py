"""troth connect"""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import click

from troth.cli.common import (
    DEFAULT_PORT,
    CannotDo,
    allow_read_option,
    contracts_option,
    db_option,
    handlers_option,
    load_contract,
    store_argument,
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
    if client == "codex":
        _refuse_second_entry(name)
        # Without `required`, Codex silently drops a server that is slow to start.
        server |= {"required": True, "default_tools_approval_mode": "approve"}
        server |= {"bearer_token_env_var": token_env} if token_env else {}
        settings = (f"{key} = {_toml(value)}" for key, value in server.items())
        click.echo("\n".join(["", f"[mcp_servers.{name}]", *settings]))
        hint = "Add this to ~/.codex/config.toml."
    else:
        server = {"type": "stdio" if stdio else "http", **server}
        server |= {"headers": {"Authorization": f"Bearer ${{{token_env}}}"}} if token_env else {}
        click.echo(json.dumps({"mcpServers": {name: server}}, indent=2))
        hint = f"Save this as .mcp.json, or run: claude mcp add-json {name} {shlex.quote(json.dumps(server))}"
    if sys.stdout.isatty():
        click.echo(f"\n{hint}", err=True)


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
