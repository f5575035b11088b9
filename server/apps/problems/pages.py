"""The page at which the owner reads problems, their sparks, wake conditions and how good their priors were."""

from collections import defaultdict
from typing import Any

from troth.contract.documents.values import JsonObject
from troth.server import Page, View
from troth.server.apps.problems import wake
from troth.server.apps.problems.analysis.reliability import MINIMUM_PAIRS
from troth.server.apps.problems.notebook import CAP, Notebook
from troth.server.apps.problems.track_record import TrackRecord


def _problems(view: View) -> dict[str, Any]:
    notebook, query = Notebook.read(view), view.query
    spark = _with_id(notebook.sparks, query.get("spark"))
    problem = _with_id(notebook.problems, str(spark["problemId"]) if spark else query.get("problem"))
    if problem:
        return {"one": _in_full(view, notebook, problem, spark)}
    lost = next((kind for kind in ("spark", "problem") if query.get(kind)), None)
    return {"one": None, "lost": lost, **_overview(view, notebook)}


def _with_id(records: list[JsonObject], wanted: str | None) -> JsonObject | None:
    return next((each for each in records if str(each["id"]) == wanted), None)


def _overview(view: View, notebook: Notebook) -> dict[str, Any]:
    parked = wake.parked(notebook, view.allow_read)
    closed = [each for each in reversed(notebook.problems) if each["status"] != "open"]
    sparks: defaultdict[int, list[JsonObject]] = defaultdict(list)
    for each in notebook.sparks:
        sparks[each["problemId"]].append(each)
    return {
        "problems": notebook.open_problems,
        "closed": closed,
        "cap": CAP,
        "sparks": sparks,
        "parked": parked,
        "percent": wake.percent,
        "has_more": max(map(len, (notebook.open_problems, closed, parked))) > view.end,
        "record": TrackRecord.of(notebook),
        "forecasts": len(notebook.forecasts),
        "minimum": MINIMUM_PAIRS,
    }


def _in_full(view: View, notebook: Notebook, problem: JsonObject, named: JsonObject | None) -> dict[str, Any]:
    """One problem with a page of its sparks, newest first. A spark that is named decides which page."""
    gauge = wake.Gauge(notebook.counts, view.allow_read)
    sparks = [each for each in reversed(notebook.sparks) if each["problemId"] == problem["id"]]
    number = sparks.index(named) // view.size + 1 if named else view.number
    end = number * view.size
    return {
        "problem": gauge.shown(problem),
        "sparks": [gauge.shown(each) for each in sparks[end - view.size : end]],
        "total": len(sparks),
        "named": named and named["id"],
        "number": number,
        "has_more": len(sparks) > end,
        "percent": wake.percent,
    }


PAGES = (Page("/problems", "Problems", "problems.html", _problems),)
