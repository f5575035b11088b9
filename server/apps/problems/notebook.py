"""The stored problems and sparks."""

from functools import cached_property
from typing import Self

from troth.contract.documents.values import JsonObject
from troth.server import Data

CONTRACT = "problems"
CAP = 12
RESOLVED = ("worked", "failed")

PROBLEM_DEFAULTS: JsonObject = {
    "statement": "",
    "framing": "",
    "tags": [],
    "status": "open",
    **dict.fromkeys(("resolution", "origin", "wakeCondition")),
}
SPARK_DEFAULTS: JsonObject = {
    "status": "pending",
    **dict.fromkeys(("outcome", "prior", "claimType", "forbids", "exhaustion")),
    **dict.fromkeys(("costToOpen", "cost", "value", "resolvedAt", "wakeCondition")),
}


class Notebook:
    """Both lists are in id order."""

    def __init__(self, problems: list[JsonObject], sparks: list[JsonObject]) -> None:
        self.problems, self.sparks = problems, sparks

    @classmethod
    def read(cls, data: Data) -> Self:
        problems, sparks = (data.collection(name).all() for name in ("problems", "sparks"))
        return cls([each.value for each in problems], [each.value for each in sparks])

    @cached_property
    def open_problems(self) -> list[JsonObject]:
        return [each for each in self.problems if each["status"] == "open"]

    @cached_property
    def counts(self) -> dict[str, int]:
        """By the signal of the wake atom that measures each."""
        return {
            "sparkCount": len(self.sparks),
            "openProblemCount": len(self.open_problems),
            "resolvedSparkCount": sum(each["value"] is not None for each in self.sparks),
        }

    @cached_property
    def resolved(self) -> list[JsonObject]:
        return [each for each in self.sparks if each["status"] in RESOLVED]

    @cached_property
    def forecasts(self) -> list[JsonObject]:
        """The resolved sparks that have a prior."""
        return [each for each in self.resolved if each["prior"] is not None]
