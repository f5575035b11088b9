"""troth probe"""

import sys
import time
from pathlib import Path
from typing import Any

import click

from troth.cli.check import run_options
from troth.cli.common import timeout_option
from troth.cli.interruptions import treat_stop_signals_as_ctrl_c

DEFAULT_BUDGET = 120


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="[-- CMD...]", nargs=-1, type=click.UNPROCESSED)
@click.option("--stdio", metavar="CMD", multiple=True, help="The server's command as one text, in place of -- CMD.")
@click.option("--env", metavar="K=V", multiple=True, help="For the server. {tmp} is its throw-away working folder.")
@click.option(
    "--save",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write the learned contract there, with a scenario for each finding.",
)
@click.option(
    "--budget",
    type=click.FloatRange(1, 10**5),
    default=DEFAULT_BUDGET,
    metavar="SECONDS",
    help=f"For the whole run. The most harmful things are tried first.  [default: {DEFAULT_BUDGET}]",
)
@click.option("--unconfined", is_flag=True, help="Do without the sandbox. The tools can then do all that you can.")
@timeout_option
@run_options
def probe(**given: Any) -> None:
    """Find out how the MCP server that CMD starts can lose data, with no contract.

    The server runs confined: in throw-away folders, with no network. Troth learns by experiment what its tools do, and
    then checks it as `troth check` does.

    \b
      troth probe -- npx -y @scope/some-server
      troth probe --env DATA_DIR={tmp} -- python server.py
    """
    started = time.monotonic()
    treat_stop_signals_as_ctrl_c()
    from troth.cli.probing import ProbeRequest, run_probe

    sys.exit(run_probe(ProbeRequest(**given), started))
