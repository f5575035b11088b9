"""troth serve"""

import gc
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from troth.cli.common import DEFAULT_CONTRACT, DEFAULT_PORT, contracts_option, handlers_option, load_contract
from troth.server.surfaces.commands import CannotDo, allow_read_option, db_option, opened_store, reported

if TYPE_CHECKING:
    from troth.server.storage.store import Store
    from troth.server.surfaces.exposure import Exposure


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, help="0 picks one.")
@click.option("--stdio", is_flag=True, help="Serve MCP on standard input and output instead.")
@contracts_option
@handlers_option
@db_option
@click.option(
    "--page-bytes",
    type=click.IntRange(min=0),
    default=32 * 1024,
    show_default=True,
    help="End an MCP page before it grows past this; 0 for no limit.",
)
@click.option("--public-url", metavar="URL", help="The address behind a proxy or tunnel. Callers then sign in.")
@click.option("--allow-host", "allowed_hosts", metavar="HOST", multiple=True, help="Also serve this Host; repeatable.")
@click.option("--no-auth", is_flag=True, help="Ask no token at /mcp, for a tunnel that authenticates by itself.")
@allow_read_option
@click.option("--log-format", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option("--log-calls", is_flag=True, help="Log every call, and not only failures.")
def serve(
    host: str,
    port: int,
    stdio: bool,
    contract_names: tuple[str, ...],
    handler_files: tuple[Path, ...],
    db: str | None,
    page_bytes: int,
    public_url: str | None,
    allowed_hosts: tuple[str, ...],
    no_auth: bool,
    allow_read: tuple[Path, ...],
    log_format: str,
    log_calls: bool,
) -> None:
    """Run the reference server: MCP at /mcp, the same tools at /api/actions, and the owner's pages."""
    # Start-up makes a great many objects and frees none, so collecting meanwhile is wasted time.
    gc.disable()
    from troth.server import logs
    from troth.server.assembly import assembled
    from troth.server.failures import SetupError
    from troth.server.pipeline.dispatch import Pipeline
    from troth.server.pipeline.loading import run_file

    logs.configure(as_json=log_format == "json", with_calls=log_calls)
    contracts = [load_contract(name) for name in dict.fromkeys(contract_names or [DEFAULT_CONTRACT])]
    with reported(SetupError):
        served = assembled(contracts, [run_file(each) for each in handler_files])
        if stdio:
            from troth.server.surfaces.stdio import run_stdio

            with opened_store(db) as store:
                pipeline = Pipeline(store, served, allow_read)
                _resume_collecting()
                run_stdio(pipeline, page_bytes)
            return

        from troth.server.surfaces.listening import listen, serve_http
        from troth.server.surfaces.web import web_app

        exposure = _exposure(host, public_url, allowed_hosts, no_auth)
        with listen(host, port) as listener, opened_store(db) as store:
            url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
            names = [each.name for each in contracts]
            if log_format == "json":
                # With no sign-in link, since a collector keeps what it is given.
                announce = partial(logs.info, "serving", url=f"{url}/mcp", contracts=names, store=store.name)
            else:
                announce = partial(click.echo, _greeting(names, url, store, exposure), err=True)
            pipeline = Pipeline(store, served, allow_read)
            app = web_app(pipeline, exposure, page_bytes, announce)
            _resume_collecting()
            serve_http(app, listener, pipeline.hurry)


def _greeting(contracts: list[str], url: str, store: "Store", exposure: "Exposure") -> str:
    lines = [f"Serving {', '.join(contracts)} at {url}/mcp", f"Store: {store.name}"]
    lines.append(_invitation(store, url, exposure.public_origin))
    if exposure.oauth_resource:
        lines.append(
            f"Clients sign in at {exposure.oauth_resource} with OAuth, or send a token: see `troth token add`."
        )
    elif not exposure.is_local:
        lines.append(f"Callers{' outside /mcp' if exposure.open_mcp else ''} need a token: see `troth token add`.")
        if exposure.public_origin and not exposure.open_mcp:
            lines.append("OAuth is off, since it needs an https address.")
    return "\n".join(lines)


def _invitation(store: "Store", url: str, public_origin: str | None) -> str:
    from troth.server.failures import StoreError
    from troth.server.storage import sign_ins

    command = f"troth open --url {public_origin}" if public_origin else "troth open"
    try:
        link = store.run(sign_ins.new_link, write=True)
    except StoreError:
        return f"Sign in to your pages with `{command}`."
    reachable = public_origin or url.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
    return f"Your pages: {reachable}{link} (works once; `{command}` gives another)"


def _resume_collecting() -> None:
    gc.freeze()
    # A call makes hundreds of objects, and nearly all are freed without the collector.
    gc.set_threshold(20_000)
    gc.enable()


def _exposure(host: str, public_url: str | None, allowed_hosts: tuple[str, ...], no_auth: bool) -> "Exposure":
    from troth.server.surfaces.exposure import Exposure, origin_of, split_authority

    names = frozenset(split_authority(each)[0] for each in allowed_hosts)
    if "" in names:
        raise CannotDo("--allow-host takes one host name, such as inbox.example.org, without a scheme or path.")
    origin = origin_of(public_url or "")
    if public_url is not None and not origin:
        raise CannotDo(
            "--public-url takes an address such as https://inbox.example.org:8443, with its host in ASCII and no path."
        )
    return Exposure(host, names, no_auth, origin)
