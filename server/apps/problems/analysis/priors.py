"""The priors of resolved sparks, beside what happened."""

from collections.abc import Iterator

from troth.server.apps.problems.analysis.reliability import MINIMUM_PAIRS
from troth.server.apps.problems.notebook import Notebook
from troth.server.apps.problems.track_record import TrackRecord


def priors_lines(notebook: Notebook) -> Iterator[str]:
    sparks = notebook.forecasts
    if sparks:
        yield "Spark  Problem  Prior  Status"
        for each in sparks:
            yield f"{each['id']:>5}  {each['problemId']:>7}  {each['prior']:>5g}  {each['status']}"
        yield ""
    if record := TrackRecord.of(notebook):
        yield record.summary
    else:
        yield f"Resolved sparks with a prior: {len(sparks)}. A comparison needs {MINIMUM_PAIRS - len(sparks)} more."
