"""The report as one page that needs nothing else: no script, and no request."""

import json
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from troth.conformance.engine.results import CheckResult, Report, ShownCall
from troth.conformance.reports import wording
from troth.contract.documents.values import Json
from troth.contract.terminal import printable

# In per cent, and enough for its number.
_NARROWEST_BAR = 4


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
    templates.filters |= {"pretty": _pretty, "tally": wording.tally, "worst": wording.worst, "rows": _rows}
    templates.filters |= {"tone": wording.tone, "subject": wording.subject_of, "harm": wording.harm}
    return templates.get_template("report.html").render(report=report, left_behind=wording.left_behind(report))


def _text(value: object) -> object:
    return "\n".join(map(printable, value.split("\n"))) if type(value) is str else value


def _pretty(value: Json) -> str:
    if isinstance(value, str):
        return wording.one_line(value)
    return json.dumps(wording.abridged(value, characters=200, items=8), indent=2, ensure_ascii=False)


def _rows(result: CheckResult) -> list[tuple[int, list[Bar]]]:
    """Each connection's calls, placed in per cent of the whole time. Bars that would touch get rows of their own."""
    span = max(call.ended_ms for call in result.calls) or 1
    rows: list[tuple[int, list[Bar]]] = []
    for number, call in enumerate(result.calls, 1):
        width = max((call.ended_ms - call.started_ms) / span * 100, _NARROWEST_BAR)
        bar = Bar(number, call, round(min(call.started_ms / span * 100, 100 - width), 2), round(width, 2))
        own = (bars for connection, bars in rows if connection == call.connection)
        if row := next((bars for bars in own if bars[-1].left + bars[-1].width <= bar.left), None):
            row.append(bar)
        else:
            rows.append((call.connection, [bar]))
    return sorted(rows, key=lambda row: row[0])
