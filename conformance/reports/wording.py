"""A result as plain text, for the terminal, JUnit and pytest alike."""

import json
from collections import Counter

from troth.conformance.engine.results import CheckResult, Gap, Harm, Report, ShownCall, Status
from troth.contract.documents.values import Json
from troth.contract.terminal import printable

_WORDS: dict[Status, str] = {"pass": "passed", "fail": "failed", "warn": "warned", "skip": "skipped"}
_HARMS: dict[Harm | None, str] = {"data": "lost or changed data", "answers": "a wrong answer, or none"}
_LONGEST_REPLY = 2000


def harm(result: CheckResult) -> str:
    """What is at stake, and what brings it about. Empty for a matter of form."""
    return f"{_HARMS[result.harm]}. It takes {result.met_by}." if result.harm in _HARMS else ""


def tally(counts: Counter[Status]) -> str:
    return ", ".join(f"{counts[status]} {word}" for status, word in _WORDS.items() if counts[status])


def worst(counts: Counter[Status]) -> Status:
    order: tuple[Status, ...] = ("fail", "warn", "pass")
    return next((status for status in order if counts[status]), "skip")


def tone(report: Report) -> Status:
    """Green is for a run that left nothing out."""
    return "fail" if report.exit_code else "warn" if report.coverage.gaps or report.failures else "pass"


def abridged(value: Json, characters: int = 140, items: int = 4) -> Json:
    """The value with the middle of long text and long arrays left out, and their lengths said."""
    if isinstance(value, str) and len(value) > characters:
        return f"{value[: characters // 3]}\u2026({len(value)} characters)\u2026{value[-8:]}"
    if isinstance(value, dict):
        return {name: abridged(each, characters, items) for name, each in value.items()}
    if isinstance(value, list):
        kept = [*value[: items - 2], f"\u2026({len(value)} items)\u2026", value[-1]] if len(value) > items else value
        return [abridged(each, characters, items) for each in kept]
    return value


def one_line(value: Json) -> str:
    if isinstance(value, str):
        # Quotes show where text with unusual edges begins and ends.
        return printable(abridged(value, 400) if value == value.strip() and value else json.dumps(value))
    return printable(json.dumps(abridged(value), ensure_ascii=False))


def explanation(result: CheckResult) -> list[str]:
    """Everything needed to fix it. Each line is safe for a terminal."""
    lines = [f"Requirement: {result.requirement}"]
    lines += [f"Harm: {harm(result)}"] if harm(result) else []
    lines += [f"Case: {result.case}"] if result.case else []
    lines += ["", result.message, *evidence_lines(result)]
    lines += (
        ["", f"Rerun{' (fill in the ***)' if '***' in result.rerun else ''}: {result.rerun}"] if result.rerun else []
    )
    return [printable(line) for line in lines]


def evidence_lines(result: CheckResult) -> list[str]:
    lines = []
    if result.expected is not None or result.actual is not None:
        lines += [f"  expected: {one_line(result.expected)}", f"  actual:   {one_line(result.actual)}"]
    for number, call in enumerate(result.calls, 1):
        lines += ["", *_call_lines(number, call, timed=result.overlaps)]
    lines += ["", "The end of the server's stderr:", *(f"  {each}" for each in result.stderr)] if result.stderr else []
    if result.other_cases:
        more = len(result.other_cases) - 5
        lines += ["", "Also in these cases:", *(f"  {each}" for each in result.other_cases[:5])]
        lines += [f"  and {more} more"] if more > 0 else []
    return lines


def _call_lines(number: int, call: ShownCall, *, timed: bool) -> list[str]:
    when = f" (connection {call.connection}, {call.started_ms:g} to {call.ended_ms:g} ms)" if timed else ""
    where = f" at {call.replica}" if call.replica else ""
    arguments = "without arguments" if call.arguments is None else one_line(call.arguments)
    reply = call.outcome if call.reply is None else one_line(call.reply)
    if isinstance(call.reply, str):
        reply = printable(abridged(call.reply, _LONGEST_REPLY))
    lines = [f"{number:>3}. {call.tool}{where}{when} {arguments}", f"     -> {reply}"]
    return [*lines, f"     ({call.note})"] if call.note else lines


def subject_of(gap: Gap) -> str:
    """What a gap is about, in few words."""
    what = ", ".join(gap.checks if 0 < len(gap.checks) <= 2 else gap.guarantees)
    count = f" ({len(gap.checks)} checks)" if len(gap.checks) > 2 else ""
    return f"{what}{count} on {', '.join(gap.tools) if len(gap.tools) <= 3 else f'{len(gap.tools)} tools'}"


def coverage_lines(report: Report) -> list[str]:
    """What was checked, and what was not, why, and what would let it be."""
    lines = report.coverage.sentences("checked", "in part", "not checked")
    for gap in report.coverage.gaps:
        lines += ["", f"Left out: {subject_of(gap)}", f"  Why:   {gap.reason}", f"  To do: {gap.remedy}"]
    return list(map(printable, lines))


def left_behind(report: Report) -> str | None:
    counts = ", ".join(f"{count} in {name}" for name, count in report.left_behind.items())
    return f"Items left behind: {counts}. They are marked {report.prefix}." if counts else None
