"""Progress and results on a terminal."""

import shutil
import sys
from collections import Counter

import click

from troth.conformance.engine.events import CheckFinished, CheckStarted, Progress, RunFinished, RunStarted
from troth.conformance.engine.results import CheckResult, Report, Status
from troth.conformance.reports.wording import coverage_lines, explanation, left_behind, tally, tone, worst
from troth.contract.terminal import printable

_COLOURS: dict[Status, str] = {"pass": "green", "fail": "red", "warn": "yellow", "skip": "bright_black"}


class Terminal:
    """On a terminal, one line of progress that is rewritten. In a log, a line per check."""

    def __init__(self, *, err: bool = False) -> None:
        self._err = err
        self._live = (sys.stderr if err else sys.stdout).isatty()
        self._total = self._done = 0

    def __call__(self, event: Progress) -> None:
        match event:
            case RunStarted(contract, target, seed, total):
                self._total = total
                self._say(printable(f"Checking {target} against {contract}, with seed {seed}"))
            case CheckStarted(name) if self._live:
                progress = f"[{self._done + 1}/{self._total}] {printable(name)}"
                click.echo(f"\r\x1b[K{progress[: shutil.get_terminal_size().columns - 1]}", nl=False, err=self._err)
            case CheckFinished(result):
                self._done += 1
                if not self._live or result.status in ("fail", "warn"):
                    self._say(f"{_label(result.status)} {printable(result.name)}{' (known)' * result.known}")
            case RunFinished(report):
                self._conclude(report)

    def _conclude(self, report: Report) -> None:
        for result in report.by_harm:
            if result.is_new_failure or result.status == "warn":
                self._explain(result)
        self._say("")
        for line in coverage_lines(report):
            self._say(line)
        self._say("")
        for guarantee, counts in report.by_guarantee().items():
            self._say(f"{_label(worst(counts))} {guarantee:<13} {tally(counts)}")
        total = tally(Counter(each.status for each in report.checks))
        self._say(f"\n{total}; {report.calls} calls in {report.seconds:.1f} s, on {report.date}")
        self._say(printable(f"Command: {report.command}"))
        if left := left_behind(report):
            self._say(printable(left))
        self._say(click.style(printable(report.verdict), fg=_COLOURS[tone(report)], bold=True))

    def _explain(self, result: CheckResult) -> None:
        self._say(f"\n{_label(result.status)} {click.style(printable(result.name), bold=True)}")
        for line in explanation(result):
            self._say(f"  {line}".rstrip())

    def _say(self, text: str) -> None:
        click.echo(f"\r\x1b[K{text}" if self._live else text, err=self._err)


def _label(status: Status) -> str:
    return click.style(status.upper(), fg=_COLOURS[status])
