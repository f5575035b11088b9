"""The priors of resolved sparks, beside what happened."""

from collections.abc import Iterator

from troth.server.problems.analysis.reliability import MINIMUM_PAIRS, Bin
from troth.server.problems.notebook import Notebook


def priors_lines(notebook: Notebook) -> Iterator[str]:
    sparks = notebook.forecasts
    if sparks:
        yield "Spark  Problem  Prior  Status"
        for each in sparks:
            yield f"{each['id']:>5}  {each['problemId']:>7}  {each['prior']:>5g}  {each['status']}"
        yield ""
    if len(sparks) < MINIMUM_PAIRS:
        yield f"Resolved sparks with a prior: {len(sparks)}. A comparison needs {MINIMUM_PAIRS - len(sparks)} more."
        return
    whole = Bin.of([(each["prior"], int(each["status"] == "worked")) for each in sparks])
    yield (
        f"Over {whole.count} sparks the mean prior is {whole.mean_prior:.0%}, and {whole.rate:.0%} worked "
        f"(95% interval {whole.low:.0%} to {whole.high:.0%})."
    )
