"""The report as one page that needs nothing else: no script, and no request."""

import json
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from troth.conformance.reports import wording
from troth.conformance.results import CheckResult, Report, ShownCall
from troth.contract.documents.values import Json
from troth.contract.terminal import printable


@dataclass(frozen=True)
class Bar:
    number: int
    call: ShownCall
    left: float
    width: float


def as_html(report: Report) -> str:
    templates = Environment(
        loader=PackageLoader("troth.conformance.reports", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_text,
    )
    templates.filters |= {"pretty": _pretty, "tally": wording.tally, "worst": wording.worst, "lanes": _lanes}
    return templates.get_template("report.html").render(report=report, left_behind=wording.left_behind(report))


def _text(value: object) -> object:
    return "\n".join(map(printable, value.split("\n"))) if type(value) is str else value


def _pretty(value: Json) -> str:
    if isinstance(value, str):
        return wording.one_line(value)
    return json.dumps(wording.abridged(value, characters=200, items=8), indent=2, ensure_ascii=False)


def _lanes(result: CheckResult) -> dict[int, list[Bar]]:
    """Each connection's calls, placed in per cent of the whole time."""
    span = max(call.ended_ms for call in result.calls) or 1
    lanes: dict[int, list[Bar]] = {}
    for number, call in enumerate(result.calls, 1):
        left, width = call.started_ms / span * 100, (call.ended_ms - call.started_ms) / span * 100
        lanes.setdefault(call.connection, []).append(Bar(number, call, round(left, 2), round(width, 2)))
    return dict(sorted(lanes.items()))
