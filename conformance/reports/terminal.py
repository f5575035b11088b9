"""Progress and results on a terminal."""

import shutil
import sys
import time
from collections import Counter

import click

from troth.conformance.engine.events import CallMade, CheckFinished, CheckStarted, Progress, RunFinished, RunStarted
from troth.conformance.engine.results import CheckResult, Report, Status
from troth.conformance.learned import Learned
from troth.conformance.reports.learned import learned_lines
from troth.conformance.reports.wording import coverage_lines, explanation, left_behind, tally, tone, worst
from troth.contract.terminal import printable

_PROGRESS_SECONDS, _REDRAW_SECONDS = 5, 0.1
_COLOURS: dict[Status, str] = {"pass": "green", "fail": "red", "warn": "yellow", "skip": "bright_black"}


class Terminal:
    """On a terminal, one line of progress that is rewritten. In a log, a line per check, unless it `is_brief`."""

    def __init__(self, *, err: bool = False, is_brief: bool = False) -> None:
        self._err, self._is_brief = err, is_brief
        self._last_progress = time.monotonic()
        self.learned: Learned | None = None
        self._live = (sys.stderr if err else sys.stdout).isatty()
        self._total = self._done = 0
        self._check = self._remains = ""

    def __call__(self, event: Progress) -> None:
        match event:
            case RunStarted(contract, target, seed, total):
                self._total = total
                what = (
                    f"\nRunning {total} check{'s' * (total != 1)}"
                    if self._is_brief
                    else printable(f"Checking {target} against {contract}")
                )
                self._say(f"{what}, with seed {seed}")
            case CheckStarted(name):
                self._check = name
                self._show_check()
            case CallMade(calls, cases_left):
                self._remains = f" {cases_left} case{'s' * (cases_left != 1)} left after {calls} calls:"
                if time.monotonic() > self._last_progress + _REDRAW_SECONDS:
                    self._show_check()
            case CheckFinished(result):
                self._done += 1
                if not (self._live or self._is_brief) or result.status in ("fail", "warn"):
                    self._say(f"{_label(result.status)} {printable(result.name)}{' (known)' * result.known}")
            case RunFinished(report):
                self._conclude(report)

    def say(self, text: str) -> None:
        self._say("\n".join(map(printable, text.split("\n"))))

    def show_progress(self, text: str) -> None:
        """In a log, only to end a silence."""
        if self._live:
            self._last_progress = time.monotonic()
            click.echo(f"\r\x1b[K{printable(text)[: shutil.get_terminal_size().columns - 1]}", nl=False, err=self._err)
        elif time.monotonic() > self._last_progress + _PROGRESS_SECONDS:
            self._last_progress = time.monotonic()
            click.echo(printable(text), err=self._err or self._is_brief)

    def end_progress(self) -> None:
        if self._live:
            self.show_progress("")

    def show_learned(self, learned: Learned) -> None:
        self.learned = learned
        self._say("\n" + "\n".join(map(printable, learned_lines(learned))))

    def _show_check(self) -> None:
        self.show_progress(f"[{min(self._done + 1, self._total)}/{self._total}]{self._remains} {self._check}".rstrip())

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
        self._last_progress = time.monotonic()
        click.echo(f"\r\x1b[K{text}" if self._live else text, err=self._err)


def _label(status: Status) -> str:
    return click.style(status.upper(), fg=_COLOURS[status])
