"""troth check"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from troth.cli.common import contract_option, handlers_option, reaching_options, with_options
from troth.cli.interruptions import treat_stop_signals_as_ctrl_c
from troth.server import apps

T = TypeVar("T")

_FILE = click.Path(dir_okay=False, path_type=Path)


def server_modules(contract_name: str) -> list[str]:
    """What a throw-away server imports. A contract of the user's own has no bundled handlers."""
    names = [*apps.ALWAYS_SERVED, *([contract_name] if contract_name.isidentifier() else [])]
    return ["troth.cli.preload", *(module for name in names for module in apps.module_names(name))]


def run_options(command: Callable[..., T]) -> Callable[..., T]:
    """What to check, and how to report it."""
    options = [
        click.option(
            "--processes",
            type=click.IntRange(1, 16),
            metavar="N",
            help="On stdio: how many processes share the store in the checks for that. 2 if its data is in {tmp}.",
        ),
        click.option("--only", metavar="P", multiple=True, help="Run these checks: an id, a guarantee or a glob."),
        click.option("--skip", metavar="P", multiple=True, help="Leave these checks out."),
        click.option("--seed", type=int, metavar="N", help="Repeat the random choices of an earlier run."),
        click.option("--json", "json_file", type=_FILE, help="Write the report as JSON; - is standard output."),
        click.option("--junit", "junit_file", type=_FILE, help="Write the report as JUnit XML."),
        click.option("--html", "html_file", type=_FILE, help="Write the report as one page."),
        click.option("--markdown", "markdown_file", type=_FILE, help="Write the failures as a text for a bug report."),
        click.option("--baseline", type=_FILE, help="Known failures, which do not fail the run."),
        click.option("--write-baseline", type=_FILE, help="Record this run's failures as known."),
        click.option(
            "--strict", is_flag=True, help="Also fail on a warning, or on a guarantee that was wholly skipped."
        ),
    ]
    return with_options(command, options)


@click.command()
@click.argument("urls", metavar="[URL]...", nargs=-1)
@click.option("--stdio", metavar="CMD", multiple=True, help="Start this command, and check it over stdio.")
@click.option(
    "--launch",
    metavar="CMD",
    multiple=True,
    help="Start the server behind URL, so that it can be killed and restarted. The nth goes with the nth URL.",
)
@click.option("--confine", is_flag=True, help="With --stdio: run the server in a sandbox, as troth probe does.")
@reaching_options
@click.option(
    "--oauth",
    is_flag=True,
    help="Sign in with a browser, or as the client in TROTH_OAUTH_CLIENT_ID and TROTH_OAUTH_CLIENT_SECRET.",
)
@contract_option
@handlers_option
@click.option("--allow-writes", is_flag=True, help="Write to the target without asking.")
@click.option("--read-only", is_flag=True, help="Call no tool that writes.")
@click.option("--gentle", is_flag=True, help="For a shared server: few writes, slowly, and no races or kills.")
@click.option("--owner-url", metavar="URL", help="The server's address, for checking the owner's actions.")
@click.option("--owner-token-env", metavar="VAR", help="The variable that holds the owner's token.")
@click.option("--without", metavar="FEATURE", multiple=True, help="The server lacks this optional part; repeatable.")
@click.option("--var", metavar="K=V", multiple=True, help="Your own value for a variable of the contract's set-up.")
@click.option("--list", "list_only", is_flag=True, help="Print the checks and run none.")
@click.option(
    "--fuzz", type=click.FloatRange(0, 10**6), default=0, metavar="SECONDS", help="Also try random sequences."
)
@click.option(
    "--scenario", "scenario_files", type=_FILE, multiple=True, help="Run this scenario, not the usual checks."
)
@click.option("--save-scenario", type=_FILE, help="Save what --fuzz finds, for --scenario to replay.")
@run_options
def check(**given: Any) -> None:
    """Check that the MCP server at URL keeps a contract.

    Several URLs are the replicas of one deployment, and the calls are spread over them.
    With no target, it checks a throw-away reference server, and touches no store of yours.
    """
    treat_stop_signals_as_ctrl_c()
    if not (given["urls"] or given["stdio"] or given["list_only"]):
        from troth.conformance.client.forking import prepare

        # The server's imports take longer than the suite's, so they begin first.
        prepare(server_modules(given["contract_name"]))
    from troth.cli.check_request import CheckRequest
    from troth.cli.checking import run_check

    sys.exit(run_check(CheckRequest(**given)))
