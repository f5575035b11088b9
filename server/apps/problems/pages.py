"""The page at which the owner sees open problems, wake conditions and how good their priors were."""

from collections import defaultdict
from typing import Any

from troth.contract.documents.values import JsonObject
from troth.server import Page, View
from troth.server.apps.problems import wake
from troth.server.apps.problems.analysis.reliability import MINIMUM_PAIRS, reliability
from troth.server.apps.problems.notebook import CAP, Notebook
from troth.server.apps.problems.track_record import TrackRecord


def _problems(view: View) -> dict[str, Any]:
    notebook = Notebook.read(view)
    parked, record = wake.parked(notebook, view.allow_read), TrackRecord.of(notebook)
    sparks: defaultdict[int, list[JsonObject]] = defaultdict(list)
    for each in notebook.sparks:
        sparks[each["problemId"]].append(each)
    return {
        "problems": notebook.open_problems,
        "cap": CAP,
        "sparks": sparks,
        "parked": parked,
        "percent": wake.percent,
        "has_more": max(len(notebook.open_problems), len(parked)) > view.end,
        "record": record,
        "bins": reliability(record.pairs) if record else [],
        "forecasts": len(notebook.forecasts),
        "minimum": MINIMUM_PAIRS,
    }


PAGES = (Page("/problems", "Problems", "problems.html", _problems),)
