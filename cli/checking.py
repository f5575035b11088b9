"""Carry out `troth check`: ask, run, and write the reports."""

import gc
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from troth.cli.check_request import CheckRequest
from troth.cli.common import load_contract
from troth.conformance.client.deployment import Deployment
from troth.conformance.client.first_start import confined
from troth.conformance.client.target import Unreachable
from troth.conformance.engine.plan import Plan, plan
from troth.conformance.engine.results import Report
from troth.conformance.engine.runner import Runner
from troth.conformance.reports.baseline import as_baseline
from troth.conformance.reports.json_report import as_json
from troth.conformance.reports.junit import as_junit
from troth.conformance.reports.markdown import as_markdown
from troth.conformance.reports.terminal import Terminal
from troth.contract import ContractError
from troth.contract.terminal import printable
from troth.server.surfaces.commands import CannotDo, reported

_STDOUT = Path("-")
_UNFINISHED = "The run has not come to its end."

Render = Callable[[Report], str | None]
Outputs = list[tuple[Path, Render]]


def run_check(request: CheckRequest) -> int:
    if request.list_only:
        for each in plan_for(request).checks:
            click.echo(printable(f"{each.name}: {each.check.requirement}"))
        return 0
    return carry_out(request, partial(_runner, request))


def carry_out(
    request: CheckRequest, prepared: Callable[[Terminal], AbstractContextManager[Runner]], *, is_brief: bool = False
) -> int:
    """Run what is prepared, and write the reports however that ends. Returns the exit code."""
    reports, findings = _outputs(request)
    # However this run ends, an earlier one's report must not be taken for its own.
    _write([each for each in reports if each[0].is_file() and not each[0].is_symlink()], _no_run(request, _UNFINISHED))
    terminal = Terminal(err=any(path == _STDOUT for path, _ in reports + findings), is_brief=is_brief)
    try:
        with prepared(terminal) as runner:
            report = _run(runner)
    except CannotDo as error:
        report = _no_run(request, error.message)
    except Unreachable as error:
        report = _no_run(request, str(error))
    except KeyboardInterrupt:
        report = _no_run(request, "Interrupted.")
    report = report if report.learned else replace(report, learned=terminal.learned)
    terminal.end_progress()
    _write(reports if report.was_cut_short else reports + findings, report)
    if report.stopped:
        click.echo("\n".join(map(printable, f"Error: {report.stopped}".split("\n"))), err=True)
    return report.exit_code


def plan_for(request: CheckRequest) -> Plan:
    contract = load_contract(request.contract_name)
    with reported(ValueError, ContractError):
        planned = plan(contract, request.options(contract))
    if not planned.checks:
        raise CannotDo(f"No check is left to run: none of those selected applies to {contract.name}.")
    return planned


@contextmanager
def _runner(request: CheckRequest, terminal: Terminal) -> Iterator[Runner]:
    planned = plan_for(request)
    with reported(ValueError):
        target = request.target()
    if not request.may_write_unasked:
        _ask_before_writing(target, planned)
    with confined(target[0], terminal.say) if request.confine else nullcontext(target) as server:
        yield Runner(planned, server, request.seed, [terminal], partial(request.command, target, planned))


def _run(runner: Runner) -> Report:
    # A run keeps its cases and calls to the end, so collecting at the usual pace finds nothing.
    gc.set_threshold(50_000)
    try:
        return runner.run()
    except Unreachable as error:
        return runner.report(printable(str(error)))
    except KeyboardInterrupt:
        return runner.report("Interrupted.")
    except BrokenPipeError:
        # Python would otherwise fail again as it exits, when it flushes what is left.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return runner.report("The output was closed.")


def _no_run(request: CheckRequest, why: str) -> Report:
    name, seed = request.contract_name, request.seed or 0
    return Report(contract=name, contract_version="", target="", seed=seed, checks=(), stopped=why, was_cut_short=True)


def _write(outputs: Outputs, report: Report) -> None:
    with reported(OSError, ContractError):
        for path, render in outputs:
            if (text := render(report)) is not None:
                with click.open_file(path, "w", encoding="utf-8") as file:
                    file.write(text)


def _outputs(request: CheckRequest) -> tuple[Outputs, Outputs]:
    """The reports to write, and the files for later runs. A bad path is refused now, rather than after the run."""
    reports: dict[Render, Path | None] = {
        as_json: request.json_file,
        as_junit: request.junit_file,
        _as_html: request.html_file,
        as_markdown: request.markdown_file,
    }
    baseline = partial(as_baseline, replacing=request.write_baseline or _STDOUT)
    findings: dict[Render, Path | None] = {_found_scenario: request.save_scenario, baseline: request.write_baseline}
    for path in filter(None, (*reports.values(), *findings.values())):
        if path != _STDOUT and not os.access(path if path.exists() else path.parent, os.W_OK):
            raise CannotDo(f"Cannot write {printable(str(path))}: its folder is missing, or is not writable.")
    return [(p, render) for render, p in reports.items() if p], [(p, render) for render, p in findings.items() if p]


def _as_html(report: Report) -> str:
    from troth.conformance.reports.html import as_html

    return as_html(report)


def _found_scenario(report: Report) -> str | None:
    return next((json.dumps(each.scenario, indent=2) + "\n" for each in report.checks if each.scenario), None)


def _ask_before_writing(target: Deployment, planned: Plan) -> None:
    if not any(each.writes and not each.obstacle for each in planned.checks):
        return
    left = planned.items_left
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
