"""The failures as a text for a bug report."""

from dataclasses import replace

from troth.conformance.engine.results import CheckResult, Report
from troth.conformance.reports.markup import as_block, as_code, as_plain
from troth.conformance.reports.wording import evidence_lines, harm


def as_markdown(report: Report) -> str:
    failures = [each for each in report.by_harm if each.status == "fail"]
    parts = [f"# What Troth found in {as_code(report.target)}" if report.target else "# Troth could not run"]
    parts += [as_plain(" ".join(filter(None, (report.verdict, report.stopped))))]
    parts += [f"Run on {report.date} as:", as_block([report.command])] if report.command else []
    parts += [part for number, each in enumerate(failures, 1) for part in _failure(number, each)]
    return "\n\n".join(parts) + "\n"


def _failure(number: int, result: CheckResult) -> list[str]:
    parts = [f"## {number}. {as_code(result.tool)}: {as_plain(result.message)}"]
    parts += [f"**Expected:** {as_plain(result.requirement)}"]
    parts += [f"**Harm:** {as_plain(harm(result))}"] if harm(result) else []
    parts += [f"**Case:** {as_plain(result.case)}"] if result.case else []
    parts += [as_block(evidence_lines(replace(result, other_cases=())))]
    return parts + ([f"To repeat it ({as_code(result.id)}):", as_block([result.rerun])] if result.rerun else [])
