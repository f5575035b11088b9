"""troth open"""

import re
import sys

import click

from troth.cli.common import DEFAULT_PORT, in_store
from troth.server.surfaces.commands import CannotDo, db_option, missing_store


@click.command("open")
@click.option("--port", type=click.IntRange(1, 65535), default=DEFAULT_PORT, show_default=True)
@click.option("--url", help="Where the server is, if not on 127.0.0.1.")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@db_option
def open_(port: int, url: str | None, no_browser: bool, db: str | None) -> None:
    """Sign in to the owner's pages, with a link that works once."""
    import webbrowser

    from troth.server.storage import sign_ins

    if url and not re.fullmatch(r"https?://[^\s/?#]+(/mcp)?/*", url):
        raise CannotDo("--url takes an address such as https://inbox.example.org.")
    if name := missing_store(db):
        # A link into a new store would look right, and no server would know it.
        raise CannotDo(f"There is no store at {name}. Start `troth serve` first, and give both commands the same --db.")
    base = (url or f"http://127.0.0.1:{port}").rstrip("/").removesuffix("/mcp")
    link = base + in_store(db, sign_ins.new_link)
    click.echo(link)
    if sys.stdout.isatty() and not no_browser:
        webbrowser.open(link)
