"""Carry out `troth check`: ask, run, and write the reports."""

import json
import os
import signal
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import FrameType

import click

from troth.cli.check_request import CheckRequest
from troth.cli.common import CannotDo, load_contract, reported
from troth.conformance.client.deployment import Deployment
from troth.conformance.client.target import Unreachable
from troth.conformance.plan import Planned, items_left, plan
from troth.conformance.reports.baseline import as_baseline
from troth.conformance.reports.json_report import as_json
from troth.conformance.reports.junit import as_junit
from troth.conformance.reports.terminal import Terminal
from troth.conformance.results import Report
from troth.conformance.runner import Runner
from troth.contract import ContractError
from troth.contract.terminal import printable

_STDOUT = Path("-")

Outputs = list[tuple[Path, Callable[[Report], str | None]]]


def run_check(request: CheckRequest) -> int:
    contract = load_contract(request.contract_name)
    with reported(ValueError, ContractError):
        options = request.options(contract)
        planned = plan(contract, options)
        if not planned:
            raise CannotDo("No check is left to run.")
        if request.list_only:
            for each in planned:
                click.echo(printable(f"{each.name}: {each.check.requirement}"))
            return 0
        target, outputs = request.target(), _outputs(request)
    if not (request.is_throwaway or request.allow_writes):
        _ask_before_writing(target, planned)

    terminal = Terminal(err=any(path == _STDOUT for path, _ in outputs))
    runner = Runner(contract, options, request.seed, [terminal], partial(request.rerun, target))
    # As with Ctrl-C, the run then stops the server that it started.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for name in {"SIGTERM", "SIGHUP"} & signal.Signals.__members__.keys():
        if signal.getsignal(signal.Signals[name]) != signal.SIG_IGN:
            signal.signal(signal.Signals[name], _as_interrupt)
    try:
        report = runner.run(target, planned, throwaway=request.is_throwaway)
    except Unreachable as error:
        raise CannotDo(printable(target.without_secrets(str(error)))) from None

    with reported(OSError, ContractError):
        for path, render in outputs:
            if (text := render(report)) is not None:
                with click.open_file(path, "w", encoding="utf-8") as file:
                    file.write(text)
    if report.stopped:
        click.echo(f"Error: {printable(report.stopped)}", err=True)
    return report.exit_code


def _as_interrupt(number: int, frame: FrameType | None) -> None:
    if callable(handler := signal.getsignal(signal.SIGINT)):
        handler(number, frame)


def _outputs(request: CheckRequest) -> Outputs:
    """The files to write. A bad path is refused now, rather than after the run."""
    wanted: list[tuple[Path | None, Callable[[Report], str | None]]] = [
        (request.json_file, as_json),
        (request.junit_file, as_junit),
        (request.html_file, _as_html),
        (request.save_scenario, _found_scenario),
        (request.write_baseline, partial(as_baseline, replacing=request.write_baseline or _STDOUT)),
    ]
    outputs = [(path, render) for path, render in wanted if path]
    for path, _ in outputs:
        if path != _STDOUT and not os.access(path if path.exists() else path.parent, os.W_OK):
            raise CannotDo(f"Cannot write {printable(str(path))}: its folder is missing, or is not writable.")
    return outputs


def _as_html(report: Report) -> str:
    from troth.conformance.reports.html import as_html

    return as_html(report)


def _found_scenario(report: Report) -> str | None:
    return next((json.dumps(each.scenario, indent=2) + "\n" for each in report.checks if each.scenario), None)


def _ask_before_writing(target: Deployment, planned: list[Planned]) -> None:
    if not any(each.writes and not each.reason_to_skip for each in planned):
        return
    left = items_left(planned)
    staying = f"Roughly {left} items marked troth- will stay there for good" if left else "They delete what they make"
    warning = (
        f"The checks write to {printable(target.label)}. {staying}, and a faulty server can lose other people's "
        "writes under test."
    )
    if not (sys.stdin and sys.stdin.isatty()):
        raise CannotDo(f"{warning} Pass --allow-writes to go ahead, or --read-only.")
    click.echo(warning, err=True)
    if not click.confirm("Go ahead?", err=True):
        raise CannotDo("Nothing was sent. --read-only checks what it can without writing.")
