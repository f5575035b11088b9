"""troth serve"""

import gc
import logging
from typing import TYPE_CHECKING

import click

from troth.cli.common import (
    DEFAULT_CONTRACT,
    DEFAULT_PORT,
    CannotDo,
    contracts_option,
    db_option,
    load_contract,
    reported,
    store_path,
)

if TYPE_CHECKING:
    from troth.server.surfaces.access import Exposure


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, help="0 picks one.")
@click.option("--stdio", is_flag=True, help="Serve MCP on standard input and output instead.")
@contracts_option
@db_option
@click.option(
    "--page-bytes",
    type=click.IntRange(min=0),
    default=32 * 1024,
    show_default=True,
    help="End an MCP page before it grows past this; 0 for no limit.",
)
@click.option("--allow-host", "allowed_hosts", metavar="HOST", multiple=True, help="Also serve this Host; repeatable.")
@click.option("--no-auth", is_flag=True, help="Ask no token at /mcp, for a tunnel that authenticates by itself.")
def serve(
    host: str,
    port: int,
    stdio: bool,
    contract_names: tuple[str, ...],
    db: str | None,
    page_bytes: int,
    allowed_hosts: tuple[str, ...],
    no_auth: bool,
) -> None:
    """Run the reference server: MCP at /mcp, the same tools at /api/actions, health at /health."""
    # Start-up makes a great many objects and frees none, so collecting meanwhile is wasted time.
    gc.disable()
    from troth.server.failures import SetupError
    from troth.server.handlers import bundled_handlers
    from troth.server.pipeline import Pipeline
    from troth.server.storage.store import Store

    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    # The SDK's warnings quote the requests that they are about.
    logging.getLogger("mcp").setLevel(logging.CRITICAL)
    contracts = [load_contract(name) for name in dict.fromkeys(contract_names or [DEFAULT_CONTRACT])]
    with reported(SetupError):
        served = [(contract, bundled_handlers(contract)) for contract in contracts]
        if stdio:
            import asyncio

            from troth.server.surfaces.mcp import mcp_server
            from troth.server.surfaces.stdio import serve_stdio

            with Store(store_path(db)) as store:
                server = mcp_server(Pipeline(store, served), page_bytes)
                _resume_collecting()
                asyncio.run(serve_stdio(server))
            return

        from troth.server.surfaces.web import listen, serve_http, web_app

        exposure = _exposure(host, allowed_hosts, no_auth)
        with listen(host, port) as listener, Store(store_path(db)) as store:
            url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
            lines = [f"Serving {', '.join(each.name for each in contracts)} at {url}/mcp", f"Store: {store.path}"]
            if not exposure.is_local:
                lines.append(f"Callers{' outside /mcp' if no_auth else ''} need a token: see `troth token add`.")
            app = web_app(Pipeline(store, served), exposure, page_bytes, lambda: click.echo("\n".join(lines), err=True))
            _resume_collecting()
            serve_http(app, listener)


def _resume_collecting() -> None:
    gc.freeze()
    gc.enable()


def _exposure(host: str, allowed_hosts: tuple[str, ...], no_auth: bool) -> "Exposure":
    from troth.server.surfaces.access import Exposure, split_authority

    names = frozenset(split_authority(each)[0] for each in allowed_hosts)
    if "" in names:
        raise CannotDo("--allow-host takes one host name, such as inbox.example.org, without a scheme or path.")
    return Exposure(host, names, no_auth)
